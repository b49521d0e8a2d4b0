#include "data/array.h"

#include "data/nifti.h"

#include <math.h>
#include <nifti2_io.h>

data_array *data_array_new(const char *origin, modelc_type type, const extents *shape)
{
    data_array *array = g_new0(data_array, 1);
    array->origin = g_strdup(origin);
    array->type = type;
    array->shape = *shape;
    return array;
}

data_array *data_array_of_doubles(const char *origin, const extents *shape, GError **error)
{
    void *values = checked_alloc(extents_count(shape), sizeof(double), origin, error);
    if (!values)
        return NULL;
    data_array *array = data_array_new(origin, MODELC_FLOAT64, shape);
    array->values = values;
    array->owns_values = true;
    return array;
}

data_array *data_array_of_missing(const char *origin, const extents *shape, GError **error)
{
    data_array *array = data_array_of_doubles(origin, shape, error);
    for (size_t k = 0, count = array ? extents_count(shape) : 0; k < count; k++)
        ((double *)array->values)[k] = NAN;
    return array;
}

void data_array_unswap(const data_array *array, void *numbers, size_t count)
{
    size_t size = modelc_type_size(array->type);
    if (array->is_swapped && size > 1)
        nifti_swap_Nbytes((int64_t)count, (int)size, numbers);
}

void data_array_decode(const data_array *array, double *into, const void *numbers, size_t count)
{
    modelc_convert(into, MODELC_FLOAT64, numbers, array->type, count);
    for (size_t k = 0; array->scale != 0 && k < count; k++)
        into[k] = into[k] * array->scale + array->offset;
}

void data_array_free(data_array *array)
{
    if (array->owns_values)
        g_free(array->values);
    g_clear_pointer(&array->stream, stream_free);
    g_clear_pointer(&array->image, image_header_free);
    g_free(array->origin);
    g_free(array);
}
