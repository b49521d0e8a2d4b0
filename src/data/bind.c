#include "data/bind.h"

#include "data/arrange.h"
#include "data/earlier.h"
#include "data/gradients.h"
#include "data/sources.h"

#include <string.h>

bool is_left_out(const bound_data *bound, const input_binding *binding)
{
    const modelc_variable *variable = binding->variable;
    if (binding->array)
        return false;
    if (bound->needs_no_data)
        return !variable->is_optional;
    return (bound->is_simulation || bound->is_evaluation) &&
           (variable->is_observed || variable->kind == MODELC_PARAMETER);
}

table_quantity binding_quantity(const bound_data *bound, const input_binding *binding,
                                const char *suffix)
{
    const modelc_variable *variable = binding->variable;
    return (table_quantity){variable->name, suffix,
                            labels_of_axes(bound->levels, variable->axes, variable->rank),
                            binding->role == MODELC_START};
}

/* The b-values of `count` volumes: a bval file, else a shared list named b. */
static data_array *find_b_values(const bound_data *bound, size_t count)
{
    data_array *found = nullptr;
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *binding = &bound->bindings[k];
        if (!binding->array || !extents_equal(&binding->array->shape, &(extents){1, {count}}))
            continue;
        if (binding->format == FORMAT_BVAL || (!found && !strcmp(binding->variable->name, "b")))
            found = binding->array;
    }
    return found;
}

static bool complete_directions(const bound_data *bound, data_array *directions, GError **error)
{
    data_array *stored = find_b_values(bound, directions->shape.axes[0]);
    if (!stored)
        return true;
    g_autoptr(data_array) b_values = feed_load_doubles(stored, error);
    return b_values &&
           clear_unweighted_directions(directions, b_values->values, stored->origin, error);
}

static bool open_feed(bound_data *bound, input_binding *binding, GError **error)
{
    const problem_grid *grid = &bound->grid;
    if (binding->format == FORMAT_BVEC && !complete_directions(bound, binding->array, error))
        return false;
    if (binding->layout == MODELC_RAGGED && grid->picked)
        binding->array = catalog_keep(
            bound->catalog, groups_picked_rows(bound->groups, grid, binding->array, error));
    if (binding->array)
        binding->feed = binding->layout == MODELC_PER_PROBLEM ? feed_open(binding->array, grid)
                                                              : feed_load(binding->array, error);
    return binding->feed != nullptr;
}

static modelc_input input_of(const bound_data *bound, const input_binding *binding)
{
    const data_array *array = binding->array;
    data_feed *feed = binding->feed;
    modelc_input input = {.name = binding->variable->name,
                          .origin = array->origin,
                          .role = binding->role,
                          .layout = binding->layout,
                          .type = array->type,
                          .rank = feed->item.rank,
                          .values = feed->values,
                          .read = feed->values ? nullptr : feed_read,
                          .read_context = feed,
                          .scale = array->scale,
                          .offset = array->offset};
    memcpy(input.shape, feed->item.axes, input.rank * sizeof(size_t));
    if (binding->layout == MODELC_RAGGED)
        input.shape[0] = bound->groups->longest;
    return input;
}

static bool make_batch(bound_data *bound, GError **error)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        if (!binding->array)
            continue;
        if (!open_feed(bound, binding, error))
            return false;
        modelc_input input = input_of(bound, binding);
        g_array_append_val(bound->inputs, input);
    }
    const problem_grid *grid = &bound->grid;
    bound->batch = (modelc_batch){.problem_count = grid->count,
                                  .count_before_masking = grid->picked ? grid->size : 0,
                                  .inputs = (void *)bound->inputs->data,
                                  .input_count = bound->inputs->len};
    if (!bound->groups || bound->groups->shortest == bound->groups->longest)
        return true;
    bound->batch.row_starts = bound->picked_row_starts =
        groups_picked_starts(bound->groups, grid, error);
    return bound->picked_row_starts != nullptr;
}

/* Row-major even in an image, so that random numbers do not depend on an input's format. */
static bool add_positions(bound_data *bound, GError **error)
{
    if (!bound->grid.picked && !bound->grid.image)
        return true;
    bound->batch.positions = bound->positions = grid_row_major_indices(&bound->grid, error);
    return bound->positions != nullptr;
}

static bool arrange_batch(bound_data *bound, const bind_request *request, GError **error)
{
    /* Earlier results come before the mask, since an image among them sets the grid's order. */
    return arrange_bindings(bound, error) &&
           (!request->from || take_earlier_estimates(bound, request->from, error)) &&
           (!request->problems || arrange_problem_count(bound, request->problems, error)) &&
           (!request->mask || arrange_mask(bound, request->mask, error)) &&
           check_earlier_mask(bound, error);
}

bound_data *bind_data(const modelc_model *model, const bind_request *request, GError **error)
{
    bound_data *bound = g_new0(bound_data, 1);
    const modelc_variable *variables = modelc_model_variables(model, &bound->binding_count);
    bound->bindings = g_new0(input_binding, bound->binding_count);
    for (size_t k = 0; k < bound->binding_count; k++)
        bound->bindings[k].variable = &variables[k];
    bound->catalog = catalog_new(request->by, request->wants_checksums);
    bound->inputs = g_array_new(false, false, sizeof(modelc_input));
    bound->levels = g_ptr_array_new_with_free_func((GDestroyNotify)label_list_free);
    bound->whole_images = g_ptr_array_new();
    bound->grid = GRID_OF_ONE;
    bound->is_simulation = request->is_simulation;
    bound->is_evaluation = request->is_evaluation;
    bound->needs_no_data = request->needs_no_data;

    if (sources_collect(bound, request, error) && arrange_batch(bound, request, error) &&
        make_batch(bound, error) && (!request->wants_positions || add_positions(bound, error)))
        return bound;
    bound_data_free(bound);
    return nullptr;
}

bool bound_data_check(const bound_data *bound, GError **error)
{
    for (size_t k = 0; k < bound->binding_count; k++)
        if (bound->bindings[k].feed && !feed_check(bound->bindings[k].feed, error))
            return false;
    return true;
}

void bound_data_free(bound_data *bound)
{
    for (size_t k = 0; k < bound->binding_count; k++)
        g_clear_pointer(&bound->bindings[k].feed, feed_free);
    g_clear_pointer(&bound->groups, groups_free);
    g_clear_pointer(&bound->wide_headers, data_table_free);
    g_ptr_array_unref(bound->levels);
    g_ptr_array_unref(bound->whole_images);
    grid_clear(&bound->grid);
    catalog_free(bound->catalog);
    g_array_unref(bound->inputs);
    g_free(bound->picked_row_starts);
    g_free(bound->positions);
    g_free(bound->bindings);
    g_free(bound);
}
