#include "plan/slices.h"

enum {
    BUSY_ITEMS_A_UNIT = 256,
    MOST_EXCHANGED = 2305, /* Reals, in wide_team.cl. */
    FEWEST_FOR_A_FACTOR = 4
};

int largest_sliced_group(const Model *model, const Interface *interface, Target target)
{
    int64_t room = target.local_bytes / (model->is_double ? 8 : 4) - MOST_EXCHANGED;
    int group = LARGEST_TEAM;
    while (group > target.largest_group ||
           (group > WARP && group / WARP * interface->gradient_room > room))
        group /= 2;
    return group;
}

/* Each warp repeats the solver's own work, so more than one only serve a device with room to spare.
 */
int sliced_team(const Model *model, const Interface *interface, Target target, Workload workload)
{
    if (workload.team)
        return MIN(workload.team, largest_sliced_group(model, interface, target));
    int team = largest_sliced_group(model, interface, target);
    double fewest = workload.factorises ? FEWEST_FOR_A_FACTOR : 1;
    while (team > WARP && (workload.problems * team > target.compute_units * BUSY_ITEMS_A_UNIT ||
                           workload.observations < fewest * team))
        team /= 2;
    return team;
}

int64_t slice_length(const Layout *layout, const Interface *interface, int64_t count)
{
    int sharers = !interface->is_sliced  ? 1
                  : layout->uses_shuffle ? MIN(layout->team, WARP)
                                         : layout->team;
    return (count + sharers - 1) / sharers;
}
