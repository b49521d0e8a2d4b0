#include "data/label_reader.h"

#include "data/columns.h"
#include "data/feed.h"
#include "data/json_reader.h"
#include "data/nifti.h"
#include "data/npy.h"
#include "data/voxels.h"

#include <math.h>
#include <string.h>

static bool add_column(const input_catalog *catalog, const data_table *table, const char *name,
                       data_array *array, size_t index, GError **error)
{
    const table_column *column = columns_take(table, name, error);
    g_autoptr(data_table) again =
        column ? catalog_relabel(catalog, table, column->name, error) : nullptr;
    if (!again)
        return false;
    if (again->row_count != table->row_count)
        return FAIL(error, "%s changed while it was being read", table->path);
    g_autofree double *places =
        checked_alloc(again->labels->len, sizeof *places, table->path, error);
    if (!places)
        return false;
    for (size_t k = 0; k < again->labels->len; k++) {
        const char *label = again->labels->pdata[k];
        places[k] =
            label_list_add(array->labels, label + (table->is_csv && label_has_apostrophe(label)));
    }
    size_t width = extents_count(&array->shape) / table->row_count;
    for (size_t row = 0; row < table->row_count; row++)
        ((double *)array->values)[row * width + index] = places[again->row_labels[row]];
    return true;
}

static data_array *new_array(input_catalog *catalog, const char *origin, const extents *shape,
                             GError **error)
{
    data_array *array = catalog_keep(catalog, data_array_of_doubles(origin, shape, error));
    if (array)
        array->labels = label_list_new(nullptr);
    return array;
}

data_array *labels_from_columns(input_catalog *catalog, const data_table *table, const char *names,
                                GError **error)
{
    g_auto(GStrv) list = columns_split_names(table, names, error);
    if (!list)
        return nullptr;
    size_t width = g_strv_length(list);
    g_autofree char *origin = g_strconcat(table->path, ":", names, nullptr);
    data_array *array =
        new_array(catalog, origin, &(extents){1 + (width > 1), {table->row_count, width}}, error);
    for (size_t k = 0; array && k < width; k++)
        if (!add_column(catalog, table, list[k], array, k, error))
            return nullptr;
    if (array)
        array->blank_line = table->blank_line;
    return array;
}

char *labels_file_name(const char *size)
{
    return g_strconcat(size, ".labels.csv", nullptr);
}

bool labels_from_folder(input_catalog *catalog, const char *folder, const char *size,
                        label_list **labels, GError **error)
{
    g_autofree char *name = labels_file_name(size), *path = g_build_filename(folder, name, nullptr);
    *labels = nullptr;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    const catalog_entry *entry = catalog_open(catalog, path, error);
    data_array *rows = entry ? labels_from_columns(catalog, entry->table, size, error) : nullptr;
    if (!rows)
        return false;
    if (rows->labels->texts->len != entry->table->row_count)
        return FAIL(error, "%s has a label that is missing, or given twice", path);
    *labels = g_steal_pointer(&rows->labels);
    return true;
}

/* Leaves the array with doubles of its own, and an image with its geometry and order. */
static bool load_doubles(data_array *array, GError **error)
{
    g_autoptr(data_array) copy = array->image
                                     ? data_array_of_doubles(array->origin, &array->shape, error)
                                     : feed_load_doubles(array, error);
    if (copy && array->image) {
        problem_grid all = grid_of(&array->shape, array->origin);
        g_autofree void *stored = voxels_load(array, &all, error);
        if (!stored)
            return false;
        data_array_decode(array, copy->values, stored, all.size);
    }
    if (!copy)
        return false;
    copy->image = g_steal_pointer(&array->image);
    copy->is_column_major = copy->image != nullptr;
    data_array old = *array;
    *array = *copy;
    *copy = old;
    return true;
}

static bool label_numbers(data_array *array, GError **error)
{
    bool is_single = array->type == MODELC_FLOAT32;
    if (!load_doubles(array, error))
        return false;
    array->labels = label_list_new(nullptr);
    double *values = array->values;
    for (size_t k = 0, count = extents_count(&array->shape); k < count; k++) {
        if (!label_check_number(values[k], array->origin, error))
            return false;
        values[k] = label_list_add_number(array->labels, values[k], is_single);
    }
    return true;
}

/* A simulation's folder holds places, beside the labels that they stand for. */
static bool name_places(data_array *array, label_list *labels, GError **error)
{
    bool is_loaded = load_doubles(array, error);
    array->labels = labels;
    for (size_t k = 0, count = is_loaded ? extents_count(&array->shape) : 0; k < count; k++) {
        double place = ((double *)array->values)[k];
        if (!isnan(place) && !(place >= 0 && place < labels->texts->len && place == floor(place)))
            return FAIL(error, "%s holds %g, but its folder has %u label%s, which count from 0",
                        array->origin, place, labels->texts->len, PLURAL(labels->texts->len));
    }
    return is_loaded;
}

static data_array *read_file(input_catalog *catalog, const catalog_entry *entry, const char *path,
                             const char *name, GError **error)
{
    const data_table *table = entry->table;
    if (table && table->has_header && table->column_count == 1 && data_table_match(table, name))
        return labels_from_columns(catalog, table, name, error);
    if (table && table->has_header)
        return FAIL_NULL(
            error, "%s, %s %zu could be a header or labels; name the column, as in %s=%s:NAME",
            table->path, table->line_word, table->first_line, name, path);
    if (entry->json)
        return catalog_keep(catalog,
                            json_entry_array(entry->json, entry->file->path, name, true, error));
    if (entry->format == FORMAT_NPY)
        return catalog_keep(catalog, npy_open_labels(entry->file, error));
    return catalog_array(catalog, path, name, error);
}

data_array *labels_from_file(input_catalog *catalog, const char *path, const char *name,
                             const char *size, GError **error)
{
    const catalog_entry *entry = catalog_open(catalog, path, error);
    data_array *array = entry ? read_file(catalog, entry, path, name, error) : nullptr;
    if (!array || array->labels)
        return array;
    g_autofree char *folder = g_path_get_dirname(path);
    label_list *saved = nullptr;
    if (folder_holds_results(folder) && !labels_from_folder(catalog, folder, size, &saved, error))
        return nullptr;
    return (saved ? name_places(array, saved, error) : label_numbers(array, error)) ? array
                                                                                    : nullptr;
}
