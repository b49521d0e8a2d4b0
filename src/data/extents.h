/* The shape of an array. */
#ifndef DATA_EXTENTS_H
#define DATA_EXTENTS_H

#include "public/modelc.h"

/* Room for a batch's axes and then a variable's. */
static constexpr size_t EXTENTS_MAX_RANK = (size_t)2 * MODELC_MAX_RANK;

typedef struct {
    size_t rank;
    size_t axes[EXTENTS_MAX_RANK];
} extents;

extents extents_of(const size_t *axes, size_t rank);
/* The axes from `first` on. */
extents extents_after(const extents *shape, size_t first);
extents extents_join(const extents *outer, const extents *inner);
bool extents_equal(const extents *a, const extents *b);
/* The number of elements. */
size_t extents_count(const extents *shape);
/* The size of so many items, or SIZE_MAX if that overflows. */
size_t extents_bytes(const extents *shape, size_t item_size);

/* Column-major order has the first axis fastest, and row-major order the last. */
void extents_subscripts(const extents *shape, bool is_column_major, size_t index,
                        size_t *subscripts);
size_t extents_index(const extents *shape, bool is_column_major, const size_t *subscripts);
/* The same element's index in the other order. */
size_t extents_reorder(const extents *shape, bool is_column_major, size_t index);

typedef struct {
    char text[EXTENTS_MAX_RANK * 24];
} extents_text;

/* "64×4×40", for use within one expression. */
#define SHOW_EXTENTS(shape) (extents_show(shape).text)
extents_text extents_show(const extents *shape);

#endif
