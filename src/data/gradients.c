#include "data/gradients.h"

#include "data/columns.h"
#include "data/csv_reader.h"

#include <math.h>

static constexpr size_t COMPONENTS = 3;

/* Reads `width` numbers a volume. FSL has a column for each volume, which settles a square. */
static data_array *read_volumes(input_file *file, size_t width, const char *expected,
                                GError **error)
{
    g_autoptr(data_table) table = read_spaced_table(file, error);
    if (table && table->has_header)
        return FAIL_NULL(error, "%s, line %zu holds something other than numbers", file->path,
                         table->first_line);
    g_autoptr(data_array) stored = table ? columns_all(table, error) : nullptr;
    if (!stored)
        return nullptr;
    bool is_transposed = table->row_count == width;
    if (!is_transposed && table->column_count != width)
        return FAIL_NULL(error, "%s has %zu row%s of %zu numbers, but should have %s", file->path,
                         table->row_count, PLURAL(table->row_count), table->column_count, expected);

    size_t count = is_transposed ? table->column_count : table->row_count;
    extents shape = {width > 1 ? 2 : 1, {count, width}};
    data_array *array = data_array_of_doubles(file->path, &shape, error);
    for (size_t k = 0; array && k < count * width; k++)
        ((double *)array->values)[k] =
            ((double *)stored->values)[is_transposed ? k % width * count + k / width : k];
    return array;
}

data_array *read_b_values(input_file *file, GError **error)
{
    return read_volumes(file, 1, "one row or one column of b-values", error);
}

data_array *read_directions(input_file *file, GError **error)
{
    return read_volumes(file, COMPONENTS, "three rows or three columns of directions", error);
}

bool clear_unweighted_directions(data_array *directions, const double *b_values,
                                 const char *b_origin, GError **error)
{
    for (size_t k = 0; k < directions->shape.axes[0]; k++) {
        double *direction = (double *)directions->values + k * COMPONENTS;
        if (!isnan(direction[0] + direction[1] + direction[2]) || isnan(b_values[k]))
            continue;
        if (b_values[k] != 0)
            return FAIL(error, "%s: direction %zu is NaN, but its b-value in %s is %g, not 0",
                        directions->origin, k + 1, b_origin, b_values[k]);
        direction[0] = direction[1] = direction[2] = 0;
    }
    return true;
}
