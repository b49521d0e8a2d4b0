/* The batch as the user sees it: a grid of problems, of which a mask may pick some.
 *
 * A *position* counts through the whole grid, in row-major order or, for an image, as its voxels
 * are stored. The library sees only the picked *problems*, numbered in order of position. */
#ifndef DATA_GRID_H
#define DATA_GRID_H

#include "data/array.h"

typedef struct {
    extents shape;           /* Rank 0 for a single problem. */
    size_t size;             /* Positions. */
    size_t count;            /* Problems. */
    const char *origin;      /* The input that gave the shape. */
    const data_array *image; /* The input that gave the geometry, or null. */
    uint64_t *picked;        /* A bit for each position, or null without a mask. */
    size_t *picked_before;   /* For each word of `picked`, the bits set in earlier words. */
} problem_grid;

static constexpr problem_grid GRID_OF_ONE = {.size = 1, .count = 1};

problem_grid grid_of(const extents *shape, const char *origin);
/* Takes the first `rank` axes of an array as the grid's, or checks that they are. */
bool grid_include(problem_grid *grid, const data_array *array, size_t rank, GError **error);
/* Picks the positions where the mask is neither 0 nor NaN. */
bool grid_apply_mask(problem_grid *grid, data_array *mask, GError **error);
size_t grid_position(const problem_grid *grid, size_t problem);
size_t grid_row_major_index(const problem_grid *grid, size_t position);
/* That of each problem, for g_free. */
size_t *grid_row_major_indices(const problem_grid *grid, GError **error);
/* The first position from `from` on that is picked, or that is not; else the grid's size. */
size_t grid_find(const problem_grid *grid, size_t from, bool is_picked);
void grid_clear(problem_grid *grid);

/* Consecutive picked positions. Start from {}; grid_next_run is false after the last one. */
typedef struct {
    size_t start, end;
} grid_run;

bool grid_next_run(const problem_grid *grid, grid_run *run);

#endif
