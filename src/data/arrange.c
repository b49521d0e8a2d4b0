#include "data/arrange.h"

#include "data/bind_images.h"
#include "data/columns.h"
#include "data/levels.h"
#include "data/nifti.h"

#include <string.h>

char *show_declaration(const modelc_variable *variable)
{
    GString *text = g_string_new(variable->name);
    for (size_t axis = 0; axis < variable->rank; axis++)
        g_string_append_printf(text, "%s%s", axis ? ", " : "[", variable->axes[axis]);
    return g_string_free(g_string_append(text, variable->rank ? "]" : ""), false);
}

static bool report_shape(const input_binding *binding, const char *reason, GError **error)
{
    g_autofree char *declared = show_declaration(binding->variable);
    size_t rank = binding->variable->rank;
    return FAIL(error, "`%s` has %zu %s, but %s has the shape %s%s", declared, rank,
                rank == 1 ? "axis" : "axes", binding->array->origin,
                SHOW_EXTENTS(&binding->array->shape), reason);
}

static bool report_unlabelled(char *const *by, const data_table *table, GError **error)
{
    char *const *name = by;
    while (name[1] && data_table_match(table, *name))
        name++;
    columns_report_missing(table, *name, error);
    g_prefix_error(error, "--by: ");
    return false;
}

static bool make_groups(bound_data *bound, GError **error)
{
    const data_table *table = bound->wide_headers ? bound->wide_headers : bound->main_table;
    if (!table)
        return FAIL(error, "--by groups the rows of a table, but no table was given");
    if (!table->labels)
        return report_unlabelled(bound->catalog->by, table, error);
    bound->groups = groups_new(table, bound->catalog->by, error);
    if (!bound->groups)
        return false;
    bound->grid = grid_of(&(extents){1, {bound->groups->count}}, table->path);
    return true;
}

/* Whether the rows of the binding's table run along its variable's first axis. */
static bool has_row_axis(const input_binding *binding)
{
    return binding->table && binding->array->shape.rank <= binding->variable->rank;
}

/* Whether some variable takes this table's rows as observations, so that they are not problems. */
static bool is_long_table(const bound_data *bound, const data_table *table)
{
    for (size_t k = 0; k < bound->binding_count; k++)
        if (bound->bindings[k].wide_table == table ||
            (bound->bindings[k].table == table && has_row_axis(&bound->bindings[k])))
            return true;
    return false;
}

static bool arrange_row_axis(bound_data *bound, input_binding *binding, GError **error)
{
    extents *shape = &binding->array->shape;
    if (shape->rank == 1 && binding->variable->rank == 2)
        shape->axes[shape->rank++] = 1;
    if (shape->rank != binding->variable->rank)
        return report_shape(binding, "", error);
    const row_groups *groups = bound->groups;
    if (!binding->table->labels)
        return true;
    binding->array = catalog_keep(bound->catalog,
                                  groups_sort_rows(groups, binding->table, binding->array, error));
    if (!binding->array)
        return false;
    if (groups->shortest < groups->longest) {
        binding->layout = MODELC_RAGGED;
    } else {
        extents item = extents_after(shape, 1);
        binding->array->shape =
            extents_join(&(extents){2, {groups->count, groups->longest}}, &item);
    }
    return true;
}

static bool arrange_row_values(bound_data *bound, input_binding *binding, bool is_long,
                               GError **error)
{
    const data_table *table = binding->table;
    if (binding->array->shape.rank > binding->variable->rank + 1)
        return report_shape(binding, "", error);
    if (!table->labels && !is_long && table->row_count > 1)
        return !bound->groups || report_unlabelled(bound->groups->by, table, error);
    const row_groups *groups = table->labels ? bound->groups : nullptr;
    data_array *constants =
        groups_constants(groups, table, binding->array, binding->role == MODELC_START, error);
    binding->array = catalog_keep(bound->catalog, constants);
    return constants != nullptr;
}

static bool arrange_tables(bound_data *bound, GError **error)
{
    /* Values first, while the other bindings still show which tables are long. */
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        if (!binding->table || has_row_axis(binding))
            continue;
        if (!arrange_row_values(bound, binding, is_long_table(bound, binding->table), error))
            return false;
        binding->table = nullptr;
    }
    if (!levels_gather_rows(bound, error))
        return false;
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        if (binding->table && !arrange_row_axis(bound, binding, error))
            return false;
    }
    return true;
}

/* Drops axes of length 1 from `first` on, last first, while there are more than `rank` axes. */
static void squeeze(extents *shape, size_t first, size_t rank)
{
    for (size_t axis = shape->rank; axis-- > first && shape->rank > rank;) {
        if (shape->axes[axis] != 1)
            continue;
        shape->rank--;
        memmove(&shape->axes[axis], &shape->axes[axis + 1], (shape->rank - axis) * sizeof(size_t));
    }
}

/* Text cannot tell a list from a matrix of one row or column, nor NIfTI leave out an inner axis. */
static void drop_unmeant_axes(data_array *array, file_format format, size_t rank)
{
    extents *shape = &array->shape;
    if (array->image)
        squeeze(shape, IMAGE_SPATIAL_RANK, IMAGE_SPATIAL_RANK + rank);
    else if (format == FORMAT_TEXT)
        squeeze(shape, 0, rank);
    else if (shape->rank == 2 && rank == 1)
        squeeze(shape, 1, rank);
}

static bool arrange_axes(bound_data *bound, input_binding *binding, GError **error)
{
    if (!bind_whole_image(bound, binding, error))
        return false;
    data_array *array = binding->array;
    size_t rank = binding->variable->rank;
    if (binding->format != FORMAT_NONE)
        drop_unmeant_axes(array, binding->format, rank);
    if (array->image && array->shape.rank != IMAGE_SPATIAL_RANK + rank)
        return report_shape(binding, ", whose first three axes are the batch", error);
    if (array->shape.rank == 0 && binding->variable->kind == MODELC_PARAMETER)
        return true;
    if (array->shape.rank < rank)
        return report_shape(binding, "", error);
    if (array->shape.rank == rank)
        return true;
    if (binding->variable->kind == MODELC_SIZE)
        return report_shape(binding, "; a size is one number", error);
    binding->layout = MODELC_PER_PROBLEM;
    return grid_include(&bound->grid, array, array->shape.rank - rank, error);
}

bool arrange_bindings(bound_data *bound, GError **error)
{
    if ((bound->catalog->by && !make_groups(bound, error)) || !arrange_tables(bound, error))
        return false;
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        if (binding->array && binding->layout != MODELC_RAGGED &&
            !arrange_axes(bound, binding, error))
            return false;
    }
    return true;
}

bool arrange_problem_count(bound_data *bound, size_t count, GError **error)
{
    problem_grid *grid = &bound->grid;
    if (!grid->origin)
        *grid = grid_of(&(extents){1, {count}}, PROBLEMS_OPTION);
    return grid->size == count ||
           FAIL(error, PROBLEMS_OPTION " is %zu, but %s has %s problem%s", count, grid->origin,
                SHOW_EXTENTS(&grid->shape), PLURAL(grid->size));
}

bool arrange_mask(bound_data *bound, const char *path, GError **error)
{
    problem_grid *grid = &bound->grid;
    if (!grid->origin && !bound->is_simulation)
        return FAIL(error, "the mask %s picks among problems, but the data hold only one", path);
    data_array *mask = catalog_array(bound->catalog, path, "mask", error);
    if (!mask)
        return false;
    if (mask->image || format_of(path) == FORMAT_TEXT)
        drop_unmeant_axes(mask, format_of(path), mask->image ? 0 : MAX(grid->shape.rank, 1));
    if (grid->origin && !extents_equal(&mask->shape, &grid->shape))
        return FAIL(error, "the mask %s has the shape %s, but %s has %s problem%s", path,
                    SHOW_EXTENTS(&mask->shape), grid->origin, SHOW_EXTENTS(&grid->shape),
                    PLURAL(grid->size));
    return grid_include(grid, mask, mask->shape.rank, error) && grid_apply_mask(grid, mask, error);
}
