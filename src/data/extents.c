#include "data/extents.h"

#include <glib.h>
#include <stdckdint.h>
#include <stdint.h>
#include <string.h>

extents extents_of(const size_t *axes, size_t rank)
{
    extents shape = {.rank = rank};
    memcpy(shape.axes, axes, rank * sizeof *axes);
    return shape;
}

extents extents_after(const extents *shape, size_t first)
{
    return extents_of(shape->axes + first, shape->rank - first);
}

extents extents_join(const extents *outer, const extents *inner)
{
    extents shape = *outer;
    g_assert(outer->rank + inner->rank <= EXTENTS_MAX_RANK);
    memcpy(shape.axes + outer->rank, inner->axes, inner->rank * sizeof *inner->axes);
    shape.rank += inner->rank;
    return shape;
}

bool extents_equal(const extents *a, const extents *b)
{
    return a->rank == b->rank && !memcmp(a->axes, b->axes, a->rank * sizeof *a->axes);
}

size_t extents_count(const extents *shape)
{
    return extents_bytes(shape, 1);
}

size_t extents_bytes(const extents *shape, size_t item_size)
{
    size_t size = item_size;
    for (size_t axis = 0; axis < shape->rank; axis++)
        if (ckd_mul(&size, size, shape->axes[axis]))
            return SIZE_MAX;
    return size;
}

void extents_subscripts(const extents *shape, bool is_column_major, size_t index,
                        size_t *subscripts)
{
    for (size_t k = 0; k < shape->rank; k++) {
        size_t axis = is_column_major ? k : shape->rank - 1 - k;
        subscripts[axis] = index % shape->axes[axis];
        index /= shape->axes[axis];
    }
}

size_t extents_index(const extents *shape, bool is_column_major, const size_t *subscripts)
{
    size_t index = 0;
    for (size_t k = 0; k < shape->rank; k++) {
        size_t axis = is_column_major ? shape->rank - 1 - k : k;
        index = index * shape->axes[axis] + subscripts[axis];
    }
    return index;
}

size_t extents_reorder(const extents *shape, bool is_column_major, size_t index)
{
    size_t subscripts[EXTENTS_MAX_RANK] = {};
    extents_subscripts(shape, is_column_major, index, subscripts);
    return extents_index(shape, !is_column_major, subscripts);
}

extents_text extents_show(const extents *shape)
{
    extents_text shown = {"1"};
    int length = 0;
    for (size_t axis = 0; axis < shape->rank; axis++)
        length += g_snprintf(shown.text + length, sizeof shown.text - (size_t)length, "%s%zu",
                             axis ? "×" : "", shape->axes[axis]);
    return shown;
}
