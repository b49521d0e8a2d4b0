#include "data/earlier.h"

#include "data/bind_images.h"
#include "data/columns.h"
#include "data/levels.h"
#include "data/nifti.h"
#include "data/result_names.h"

#include <math.h>
#include <string.h>

#define MEAN_SUFFIX "_mean"

static const table_quantity position_columns = {.name = POSITION_COLUMN, .suffix = ""};

typedef struct {
    bound_data *bound;
    const char *path;
    const catalog_entry *entry; /* Null for a folder. */
    const char *suffix;         /* What follows a parameter's name. */
    bool gives_batch;
} earlier_run;

/* Whether earlier results hold parameters, and do not only start them. */
static bool gives_values(const bound_data *bound)
{
    return bound->is_simulation || bound->is_evaluation;
}

static bool report_unmatched(const bound_data *bound, const char *path, GError **error)
{
    if (bound->groups)
        return FAIL(error, "--from: %s has several problems, but not the group labels of --by",
                    path);
    return FAIL(error, "--from: the problems of %s are not the %s of this run", path,
                SHOW_EXTENTS(&bound->grid.shape));
}

/* Reads one row's subscripts, and widens `reached` to hold them. */
static bool read_position(const extents *shape, const double *cells, size_t *subscripts,
                          extents *reached)
{
    for (size_t axis = 0; axis < shape->rank; axis++) {
        double cell = cells[axis];
        if (!(cell >= 0 && cell < (double)shape->axes[axis] && cell == floor(cell)))
            return false;
        subscripts[axis] = (size_t)cell;
        reached->axes[axis] = MAX(reached->axes[axis], subscripts[axis] + 1);
    }
    return true;
}

/* Makes the grid that has a position for each row. */
static bool span_positions(bound_data *bound, const data_table *table, const data_array *positions,
                           GError **error)
{
    size_t rows = table->row_count, rank = extents_count(&positions->shape) / rows;
    extents limits = {.rank = MIN(rank, MODELC_MAX_RANK)}, reached = limits;
    for (size_t axis = 0; axis < limits.rank; axis++)
        limits.axes[axis] = rows;
    bool fits = true;
    for (size_t row = 0, subscripts[EXTENTS_MAX_RANK]; fits && row < rows; row++)
        fits =
            read_position(&limits, (double *)positions->values + row * rank, subscripts, &reached);
    if (!fits || extents_count(&reached) != rows)
        return FAIL(error, "--from: the `%s` column of %s does not number a whole batch from 0",
                    POSITION_COLUMN, table->path);
    bound->grid = grid_of(&reached, table->path);
    return true;
}

static data_array *place_by_position(const earlier_run *run, const data_table *table,
                                     const data_array *rows, GError **error)
{
    bound_data *bound = run->bound;
    const problem_grid *grid = &bound->grid;
    g_autoptr(data_array) positions = columns_of_quantity(table, &position_columns, error);
    if (!positions ||
        (run->gives_batch && !grid->origin && !span_positions(bound, table, positions, error)))
        return nullptr;
    extents item = extents_after(&rows->shape, 1), shape = extents_join(&grid->shape, &item);
    g_autoptr(data_array) placed = data_array_of_missing(rows->origin, &shape, error);
    if (!placed)
        return nullptr;
    size_t rank = grid->shape.rank, size = extents_bytes(&item, sizeof(double));
    extents reached = {.rank = rank};
    bool fits = extents_count(&positions->shape) == table->row_count * rank;
    for (size_t row = 0; fits && row < table->row_count; row++) {
        size_t subscripts[EXTENTS_MAX_RANK];
        fits = read_position(&grid->shape, (double *)positions->values + row * rank, subscripts,
                             &reached);
        if (fits)
            memcpy((char *)placed->values + extents_index(&grid->shape, false, subscripts) * size,
                   (char *)rows->values + row * size, size);
    }
    if (fits && extents_equal(&reached, &grid->shape))
        return g_steal_pointer(&placed);
    report_unmatched(bound, table->path, error);
    return nullptr;
}

static data_array *match_rows(const earlier_run *run, const data_table *table, data_array *rows,
                              GError **error)
{
    bound_data *bound = run->bound;
    if (table->labels)
        return catalog_keep(bound->catalog,
                            groups_constants(bound->groups, table, rows, true, error));
    if (table->row_count == 1)
        return catalog_keep(bound->catalog, groups_constants(nullptr, table, rows, true, error));
    if (!bound->groups && columns_hold(table, &position_columns))
        return catalog_keep(bound->catalog, place_by_position(run, table, rows, error));
    if (run->gives_batch)
        return rows;
    report_unmatched(bound, table->path, error);
    return nullptr;
}

static data_array *from_folder(const earlier_run *run, const char *name, GError **error)
{
    input_catalog *catalog = run->bound->catalog;
    g_autofree char *path = nullptr,
                    *labels_path = g_build_filename(run->path, GROUPS_FILE, nullptr);
    if (!catalog_find_in_folder(run->path, name, &path, error))
        return nullptr;
    data_array *array = catalog_array(catalog, path, name, error);
    if (!array || !g_file_test(labels_path, G_FILE_TEST_EXISTS))
        return array;
    const catalog_entry *labels = catalog_open(catalog, labels_path, error);
    if (!labels)
        return nullptr;
    if (array->image || array->shape.rank == 0 || array->shape.axes[0] != labels->table->row_count)
        return FAIL_NULL(error, "--from: %s has the shape %s, but %s has %zu rows", path,
                         SHOW_EXTENTS(&array->shape), labels_path, labels->table->row_count);
    data_array *rows = catalog_keep(catalog, feed_load_doubles(array, error));
    return rows ? match_rows(run, labels->table, rows, error) : nullptr;
}

static bool holds_estimate(const earlier_run *run, const input_binding *binding, const char *suffix)
{
    const modelc_variable *variable = binding->variable;
    table_quantity quantity = binding_quantity(run->bound, binding, suffix);
    if (variable->kind != MODELC_PARAMETER)
        return false;
    if (run->entry && run->entry->table)
        return columns_hold(run->entry->table, &quantity);
    g_autofree char *name = g_strconcat(variable->name, suffix, nullptr), *found = nullptr;
    if (run->entry)
        return json_object_get(run->entry->json, name) != nullptr;
    /* Two files of one name are an error when it is read. */
    return !catalog_find_in_folder(run->path, name, &found, nullptr) || found;
}

static size_t count_estimates(const earlier_run *run, const char *suffix)
{
    size_t count = 0;
    for (size_t k = 0; k < run->bound->binding_count; k++)
        count += holds_estimate(run, &run->bound->bindings[k], suffix);
    return count;
}

/* `*is_matched` says that rows were matched to the problems. */
static data_array *read_estimate(const earlier_run *run, const input_binding *binding,
                                 bool *is_matched, GError **error)
{
    input_catalog *catalog = run->bound->catalog;
    g_autofree char *name = g_strconcat(binding->variable->name, run->suffix, nullptr);
    if (!run->entry) {
        data_array *array = from_folder(run, name, error);
        *is_matched = array && !array->file && !array->image;
        return array;
    }
    const data_table *table = run->entry->table;
    *is_matched = table != nullptr;
    if (!table)
        return catalog_array(catalog, run->path, name, error);
    table_quantity quantity = binding_quantity(run->bound, binding, run->suffix);
    data_array *rows = catalog_keep(catalog, columns_of_quantity(table, &quantity, error));
    return rows ? match_rows(run, table, rows, error) : nullptr;
}

/* Draws that were saved under a mask have one axis of problems, and a file of their subscripts. */
static bool spread_over_grid(const earlier_run *run, data_array *draws, GError **error)
{
    input_catalog *catalog = run->bound->catalog;
    const extents *batch = &run->bound->grid.shape;
    g_autofree char *path = g_build_filename(run->path, POSITION_COLUMN ".npy", nullptr);
    if (run->entry || run->bound->groups || !g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    data_array *stored = catalog_array(catalog, path, POSITION_COLUMN, error);
    g_autoptr(data_array) positions = stored ? feed_load_doubles(stored, error) : nullptr;
    if (!positions)
        return false;
    size_t count = draws->shape.axes[0];
    bool fits = draws->shape.rank && !draws->is_column_major &&
                extents_equal(&positions->shape, &(extents){2, {count, batch->rank}});
    GArray *indices = draws->stored_problems = g_array_new(false, false, sizeof(size_t));
    for (size_t row = 0, subscripts[EXTENTS_MAX_RANK]; fits && row < count; row++) {
        extents reached = *batch;
        fits = read_position(batch, (double *)positions->values + row * batch->rank, subscripts,
                             &reached);
        size_t index = fits ? extents_index(batch, false, subscripts) : 0;
        fits &= !row || g_array_index(indices, size_t, row - 1) < index;
        g_array_append_val(indices, index);
    }
    if (!fits)
        return report_unmatched(run->bound, run->path, error);
    extents item = extents_after(&draws->shape, 1);
    draws->shape = extents_join(batch, &item);
    return true;
}

static bool adopt(const earlier_run *run, input_binding *binding, GError **error)
{
    bound_data *bound = run->bound;
    const char *name = binding->variable->name;
    if (gives_values(bound) && binding->variable->is_integer && *run->suffix)
        return FAIL(error,
                    "--from: %s has the posterior mean of `%s`, which must be a whole number; "
                    "give saved draws instead, or add --fix %s=SOURCE",
                    run->path, name, name);
    bool is_matched;
    binding->role = gives_values(bound) ? MODELC_VALUE : MODELC_START;
    binding->array = read_estimate(run, binding, &is_matched, error);
    if (!binding->array || (!run->entry && !levels_match_folder(bound, binding, run->path, error)))
        return false;
    if (bound->is_evaluation && !run->gives_batch && !spread_over_grid(run, binding->array, error))
        return false;
    if (!bind_whole_image(bound, binding, error))
        return false;
    const data_array *array = binding->array;
    size_t rank = binding->variable->rank;
    if (!array->image && (array->shape.rank == rank || array->shape.rank == 0))
        return true;
    size_t batch_rank = bound->grid.shape.rank;
    if (run->gives_batch && !bound->grid.origin)
        batch_rank =
            array->image ? IMAGE_SPATIAL_RANK : array->shape.rank - MIN(rank, array->shape.rank);
    else if (bound->is_evaluation && !array->image && array->shape.rank == batch_rank + 2 + rank)
        rank += 2; /* Saved draws: the chain and the draw follow the batch's axes. */
    if (batch_rank == 0 || (bound->groups && !is_matched) || array->shape.rank != batch_rank + rank)
        return report_unmatched(bound, array->origin, error);
    binding->layout = MODELC_PER_PROBLEM;
    return grid_include(&bound->grid, array, batch_rank, error);
}

bool take_earlier_estimates(bound_data *bound, const char *path, GError **error)
{
    earlier_run run = {bound, path, .gives_batch = gives_values(bound) && !bound->grid.origin};
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        run.entry = catalog_open(bound->catalog, path, error);
        if (!run.entry)
            return false;
    }
    /* One choice for all, since a model can have parameters named both `a` and `a_mean`. */
    run.suffix = count_estimates(&run, MEAN_SUFFIX) > count_estimates(&run, "") ? MEAN_SUFFIX : "";
    if (count_estimates(&run, run.suffix) == 0)
        return FAIL(error, "--from: %s holds none of the model's parameters", path);
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        if (!binding->array && holds_estimate(&run, binding, run.suffix) &&
            !adopt(&run, binding, error))
            return false;
    }
    return true;
}

bool check_earlier_mask(const bound_data *bound, GError **error)
{
    const problem_grid *grid = &bound->grid;
    for (size_t k = 0; k < bound->binding_count; k++) {
        const data_array *array = bound->bindings[k].array;
        for (grid_run run = {}; array && array->stored_problems && grid_next_run(grid, &run);)
            for (size_t at = run.start, place; at < run.end; at++)
                if (!data_array_place(array, grid_row_major_index(grid, at), &place))
                    return FAIL(error,
                                "--from: %s has draws for only some of these problems; add the "
                                "--mask that they were saved under",
                                array->origin);
    }
    return true;
}
