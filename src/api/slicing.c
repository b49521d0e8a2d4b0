#include "api/slicing.h"

#include "ir/expand.h"
#include "plan/device_teams.h"

enum { SMALL_BATCH = 4096, LEAST_TEAM = 4 };

bool takes_slices(Model *model, const Request *request, int teams, bool factorises)
{
    if (model->free_count <= LONGEST_UNROLLED || !request->device->info.is_gpu)
        return false;
    if (request->team && request->tier != TIER_EXTENDED)
        return request->team > 1;
    if (request->batch->count_before_masking * (size_t)teams <= SMALL_BATCH)
        return true;
    /* In a batch that fills the device, a warp for each problem must have work to share. */
    Layout plain = plan_layout(model, &(Interface){}, request, (Workload){.problems = teams});
    return longest_recurrence(model) <= LONGEST_UNROLLED &&
           (factorises || plain.team >= LEAST_TEAM || model->free_count > 2 * WARP);
}

const char *set_slices(Model *model, Interface *interface, bool is_sliced)
{
    interface->is_sliced = is_sliced;
    if (!is_sliced)
        return "";
    interface_set(model->arena, interface, "IS_SLICED", true);
    interface_set(model->arena, interface, "HAS_PARTS", interface->has_parts);
    return "slices.cl ";
}
