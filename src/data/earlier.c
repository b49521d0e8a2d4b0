#include "data/earlier.h"

#include "data/columns.h"

#include <math.h>
#include <string.h>

static bool report_unmatched(const bound_data *bound, const char *path, GError **error)
{
    if (bound->groups)
        return FAIL(error, "--from: %s has several problems, but not the group labels of --by",
                    path);
    return FAIL(error, "--from: the problems of %s are not the %s of this run", path,
                SHOW_EXTENTS(&bound->grid.shape));
}

/* Reads one row's subscripts, and widens `reached` to hold them. */
static bool read_position(const problem_grid *grid, const double *cells, size_t *subscripts,
                          extents *reached)
{
    for (size_t axis = 0; axis < grid->shape.rank; axis++) {
        double cell = cells[axis];
        if (!(cell >= 0 && cell < (double)grid->shape.axes[axis] && cell == floor(cell)))
            return false;
        subscripts[axis] = (size_t)cell;
        reached->axes[axis] = MAX(reached->axes[axis], subscripts[axis] + 1);
    }
    return true;
}

static data_array *place_by_position(const bound_data *bound, const data_table *table,
                                     const data_array *rows, GError **error)
{
    const problem_grid *grid = &bound->grid;
    g_autoptr(data_array) positions = columns_of_quantity(table, POSITION_COLUMN, error);
    extents item = extents_after(&rows->shape, 1), shape = extents_join(&grid->shape, &item);
    g_autoptr(data_array) placed =
        positions ? data_array_of_missing(rows->origin, &shape, error) : NULL;
    if (!placed)
        return NULL;
    size_t rank = grid->shape.rank, size = extents_bytes(&item, sizeof(double));
    extents reached = {.rank = rank};
    bool fits = extents_count(&positions->shape) == table->row_count * rank;
    for (size_t row = 0; fits && row < table->row_count; row++) {
        size_t subscripts[EXTENTS_MAX_RANK];
        fits = read_position(grid, (double *)positions->values + row * rank, subscripts, &reached);
        if (fits)
            memcpy((char *)placed->values + extents_index(&grid->shape, false, subscripts) * size,
                   (char *)rows->values + row * size, size);
    }
    if (fits && extents_equal(&reached, &grid->shape))
        return g_steal_pointer(&placed);
    report_unmatched(bound, table->path, error);
    return NULL;
}

static data_array *match_rows(bound_data *bound, const data_table *table, data_array *rows,
                              GError **error)
{
    if (table->labels)
        return catalog_keep(bound->catalog,
                            groups_constants(bound->groups, table, rows, true, error));
    if (table->row_count == 1)
        return catalog_keep(bound->catalog, groups_constants(NULL, table, rows, true, error));
    if (!bound->groups && columns_hold(table, POSITION_COLUMN))
        return catalog_keep(bound->catalog, place_by_position(bound, table, rows, error));
    report_unmatched(bound, table->path, error);
    return NULL;
}

static data_array *from_folder(bound_data *bound, const char *folder, const char *path,
                               const char *name, GError **error)
{
    data_array *array = catalog_array(bound->catalog, path, name, error);
    g_autofree char *labels_path = g_build_filename(folder, GROUPS_FILE, NULL);
    if (!array || !g_file_test(labels_path, G_FILE_TEST_EXISTS))
        return array;
    const catalog_entry *labels = catalog_open(bound->catalog, labels_path, error);
    if (!labels)
        return NULL;
    if (array->image || array->shape.rank == 0 || array->shape.axes[0] != labels->table->row_count)
        return FAIL_NULL(error, "--from: %s has the shape %s, but %s has %zu rows", path,
                         SHOW_EXTENTS(&array->shape), labels_path, labels->table->row_count);
    data_array *rows = catalog_keep(bound->catalog, feed_load_doubles(array, error));
    return rows ? match_rows(bound, labels->table, rows, error) : NULL;
}

/* Sets `*array`, unless the results lack the name. `*is_matched` says that labels were used. */
static bool find_estimate(bound_data *bound, const char *path, const char *name, data_array **array,
                          bool *is_matched, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_autofree char *found = NULL;
        if (!catalog_find_in_folder(path, name, &found, error))
            return false;
        *array = found ? from_folder(bound, path, found, name, error) : NULL;
        *is_matched = *array && !(*array)->file && !(*array)->image;
        return !found || *array;
    }
    const catalog_entry *entry = catalog_open(bound->catalog, path, error);
    if (!entry)
        return false;
    if (entry->table && columns_hold(entry->table, name)) {
        data_array *rows =
            catalog_keep(bound->catalog, columns_of_quantity(entry->table, name, error));
        *array = rows ? match_rows(bound, entry->table, rows, error) : NULL;
        *is_matched = true;
        return *array != NULL;
    }
    if (!json_object_get(entry->json, name))
        return true;
    *array = catalog_array(bound->catalog, path, name, error);
    return *array != NULL;
}

static bool adopt(bound_data *bound, input_binding *binding, data_array *array, bool is_matched,
                  GError **error)
{
    size_t rank = binding->variable->rank;
    binding->array = array;
    binding->role = MODELC_START;
    if (!array->image && (array->shape.rank == rank || array->shape.rank == 0))
        return true;
    if (!bound->grid.origin || (bound->groups && !is_matched) ||
        array->shape.rank != bound->grid.shape.rank + rank)
        return report_unmatched(bound, array->origin, error);
    binding->layout = MODELC_PER_PROBLEM;
    return grid_include(&bound->grid, array, bound->grid.shape.rank, error);
}

bool start_from_earlier(bound_data *bound, const char *path, GError **error)
{
    bool has_any = false;
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        data_array *array = NULL;
        bool is_matched = false;
        if (binding->variable->kind != MODELC_PARAMETER)
            continue;
        if (!find_estimate(bound, path, binding->variable->name, &array, &is_matched, error))
            return false;
        has_any |= array != NULL;
        if (array && !binding->array && !adopt(bound, binding, array, is_matched, error))
            return false;
    }
    return has_any || FAIL(error, "--from: %s holds none of the model's parameters", path);
}
