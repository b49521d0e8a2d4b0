#include "data/array.h"

#include "data/nifti.h"

#include <math.h>
#include <nifti2_io.h>

static constexpr size_t CONVERTED_AT_ONCE = 4096;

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
        return nullptr;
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

static float widen_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                     : ldexpf((float)fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

static bool read_converted(const data_array *array, size_t first, size_t count, void *into,
                           GError **error)
{
    union {
        uint16_t halves[CONVERTED_AT_ONCE];
        long double extended[CONVERTED_AT_ONCE];
    } stored;
    size_t size = array->stored_size;
    for (size_t done = 0, part; done < count; done += part) {
        part = MIN(count - done, CONVERTED_AT_ONCE);
        if (!input_file_read(array->file, array->file_offset + (first + done) * size, part * size,
                             &stored, error))
            return false;
        if (array->is_swapped)
            nifti_swap_Nbytes((int64_t)part, (int)size, &stored);
        for (size_t k = 0; k < part; k++) {
            if (array->type == MODELC_FLOAT32)
                ((float *)into)[done + k] = widen_half(stored.halves[k]);
            else
                ((double *)into)[done + k] = (double)stored.extended[k];
        }
    }
    return true;
}

bool data_array_read(const data_array *array, size_t start, size_t size, void *into, GError **error)
{
    size_t unit = modelc_type_size(array->type);
    return array->stored_size
               ? read_converted(array, start / unit, size / unit, into, error)
               : input_file_read(array->file, array->file_offset + start, size, into, error);
}

void data_array_unswap(const data_array *array, void *numbers, size_t count)
{
    size_t size = modelc_type_size(array->type);
    if (array->is_swapped && size > 1 && !array->stored_size)
        nifti_swap_Nbytes((int64_t)count, (int)size, numbers);
}

void data_array_decode(const data_array *array, double *into, const void *numbers, size_t count)
{
    modelc_convert(into, MODELC_FLOAT64, numbers, array->type, count);
    for (size_t k = 0; array->scale != 0 && k < count; k++)
        into[k] = into[k] * array->scale + array->offset;
}

int compare_indices(const void *left, const void *right)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

bool data_array_place(const data_array *array, size_t index, size_t *place)
{
    guint found = 0;
    bool is_stored = !array->stored_problems ||
                     g_array_binary_search(array->stored_problems, &index, compare_indices, &found);
    *place = array->stored_problems ? found : index;
    return is_stored;
}

void data_array_free(data_array *array)
{
    g_clear_pointer(&array->stored_problems, g_array_unref);
    if (array->owns_values)
        g_free(array->values);
    g_clear_pointer(&array->stream, stream_free);
    g_clear_pointer(&array->image, image_header_free);
    g_clear_pointer(&array->labels, label_list_free);
    g_free(array->origin);
    g_free(array);
}
