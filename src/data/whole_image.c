#include "data/whole_image.h"

#include "data/nifti.h"
#include "data/voxels.h"

#include <string.h>

/* The axis of the file that is this axis of the array. */
static size_t stored_axis(size_t axis, size_t rank, bool is_space_last)
{
    return is_space_last && rank ? (axis + IMAGE_SPATIAL_RANK) % rank : axis;
}

#define COPY_ROW(type)                                                                             \
    for (size_t k = 0; k < length; k++)                                                            \
    ((type *)into)[k * into_step] = ((const type *)from)[k * from_step]

static void copy_row(void *into, size_t into_step, const void *from, size_t from_step,
                     size_t length, size_t size)
{
    if (size == 1)
        COPY_ROW(uint8_t);
    else if (size == 2)
        COPY_ROW(uint16_t);
    else if (size == 4)
        COPY_ROW(uint32_t);
    else
        COPY_ROW(uint64_t);
}

/* Copies between the file's order and the array's, a row of the array at a time. */
static void reorder(char *into, const char *from, size_t size, const extents *stored,
                    bool is_space_last, bool is_loading)
{
    size_t rank = stored->rank, steps[EXTENTS_MAX_RANK] = {1};
    for (size_t axis = 1; axis < rank; axis++)
        steps[axis] = steps[axis - 1] * stored->axes[axis - 1];
    size_t last = stored_axis(rank - 1, rank, is_space_last), length = stored->axes[last];
    for (size_t first = 0, count = extents_count(stored); first < count; first += length) {
        size_t place = 0, rest = first / length;
        for (size_t axis = rank - 1; axis-- > 0;) {
            size_t own = stored_axis(axis, rank, is_space_last);
            place += rest % stored->axes[own] * steps[own];
            rest /= stored->axes[own];
        }
        if (is_loading)
            copy_row(into + first * size, 1, from + place * size, steps[last], length, size);
        else
            copy_row(into + place * size, steps[last], from + first * size, 1, length, size);
    }
}

/* Scaled numbers become doubles, so that nothing later needs the scale. */
static data_array *decoded(data_array *array, const data_array *image, GError **error)
{
    data_array *doubles = data_array_of_doubles(array->origin, &array->shape, error);
    if (doubles)
        data_array_decode(image, doubles->values, array->values, extents_count(&array->shape));
    data_array_free(array);
    return doubles;
}

data_array *whole_image_load(data_array *image, bool is_space_last, GError **error)
{
    problem_grid all = grid_of(&image->shape, image->origin);
    g_autofree void *loaded = image->values ? nullptr : voxels_load(image, &all, error);
    size_t size = modelc_type_size(image->type);
    void *values =
        image->values || loaded ? checked_alloc(all.size, size, image->origin, error) : nullptr;
    if (!values)
        return nullptr;
    reorder(values, loaded ? loaded : image->values, size, &image->shape, is_space_last, true);
    data_array *array = data_array_new(image->origin, image->type, &image->shape);
    for (size_t axis = 0, rank = image->shape.rank; axis < rank; axis++)
        array->shape.axes[axis] = image->shape.axes[stored_axis(axis, rank, is_space_last)];
    array->values = values;
    array->owns_values = true;
    if (image->scale != 0)
        array = decoded(array, image, error);
    if (array)
        array->geometry = image;
    return array;
}

bool whole_image_fits(const data_array *image, const extents *shape, bool *is_space_last)
{
    if (shape->rank < IMAGE_SPATIAL_RANK || shape->rank > IMAGE_MAX_RANK || !extents_count(shape))
        return false;
    size_t others = shape->rank - IMAGE_SPATIAL_RANK, bytes = IMAGE_SPATIAL_RANK * sizeof(size_t);
    *is_space_last = others && !memcmp(shape->axes + others, image->shape.axes, bytes);
    return *is_space_last != !memcmp(shape->axes, image->shape.axes, bytes);
}

void *whole_image_store(const void *values, size_t size, extents *shape, bool is_space_last,
                        const char *name, GError **error)
{
    extents own = *shape;
    for (size_t axis = 0; axis < own.rank; axis++)
        shape->axes[stored_axis(axis, own.rank, is_space_last)] = own.axes[axis];
    void *stored = checked_alloc(extents_count(shape), size, name, error);
    if (stored)
        reorder(stored, values, size, shape, is_space_last, false);
    return stored;
}
