/* The discrete Hartley transform, H[k] = sum of x[j] (cos + sin)(2 pi j.k / n), on 1 to 3 axes. It
 * keeps reals real, diagonalises every symmetric circulant matrix, and is its own adjoint and, up
 * to a factor of the grid's size, its own inverse.
 *
 * An IR_HARTLEY node has no free index. It transforms each grid of a stack, and IR_ELEMENT reads
 * it as it would a tape. */
#ifndef IR_HARTLEY_H
#define IR_HARTLEY_H

#include "ir/ir.h"

enum { GRID_AXES = 3, LONGEST_LEADING_AXIS = 65535 };

/* In row-major order. A grid of fewer axes starts with extents of 1. */
typedef struct {
    int64_t extents[GRID_AXES];
    /* Along each axis of n, element n - i equals element i. The transform's input is then only the
     * corner in which i <= n / 2, and its elements are still those of the whole grid. */
    bool is_even;
} Grid;

int64_t grid_size(Grid grid);
/* The part that is the transform's input. */
Grid input_grid(Grid grid);

/* A place in a stack of grids. */
typedef struct {
    Node *layer, *subscripts[GRID_AXES];
} GridPlace;

GridPlace place_in(Ir *ir, Grid grid, Node *position);
Node *position_in(Ir *ir, Grid grid, GridPlace place);
/* min(i, n - i): where element `subscript` of an even axis has its value. */
Node *folded(Ir *ir, Node *subscript, int64_t extent);

/* Of `value`, as `index` runs over a whole number of input grids. */
Node *ir_hartley(Ir *ir, Node *index, Node *value, Grid grid);
Grid hartley_grid(const Node *transform);

/* The tag of an IR_ELEMENT that gives (H[k] - H[-k]) / 2, which is 0 for a symmetric input. */
enum { ODD_PART = 1 };

/* Whether the evaluator would be slow beside a device, or if it is patient, hopelessly so. */
bool is_transformed_on_device(const Ir *ir, const Node *transform);

/* The plain reference, in place. */
void hartley_transform(Grid grid, Number *values);
/* Where the element at `position` of a stack has its input. */
int64_t input_position(Grid grid, int64_t position);
/* Where -k lies, if k is at `position` in a stack of grids. */
int64_t mirror_position(Grid grid, int64_t position);

#endif
