#include "data/shared_writer.h"

#include "data/npy_writer.h"

#include <string.h>

static bool is_axis_of_data(const bound_data *bound, const char *size)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *binding = &bound->bindings[k];
        const modelc_variable *variable = binding->variable;
        if (variable->kind != MODELC_DATA || !(binding->array || is_left_out(bound, binding)))
            continue;
        for (size_t axis = 0; axis < variable->rank; axis++)
            if (!strcmp(variable->axes[axis], size))
                return true;
    }
    return false;
}

static bool is_needed(const bound_data *bound, const input_binding *binding)
{
    const modelc_variable *variable = binding->variable;
    return binding->array && binding->layout == MODELC_SHARED &&
           (variable->kind == MODELC_DATA ||
            (variable->kind == MODELC_SIZE && !is_axis_of_data(bound, variable->name)));
}

bool write_shared_inputs(const bound_data *bound, output_staging *staging, GError **error)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *binding = &bound->bindings[k];
        if (!is_needed(bound, binding))
            continue;
        const data_feed *feed = binding->feed;
        staged_file *file =
            npy_begin(staging, "", binding->variable->name, feed->array->type, &feed->item, error);
        if (!file || !staged_file_write(file, feed->values, feed->item_size, error))
            return false;
    }
    return true;
}
