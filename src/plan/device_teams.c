#include "plan/device_teams.h"

#include "ir/iterate.h"

#include <math.h>

enum {
    /* One group always fits a compute unit, since the compiler keeps to the registers it leaves. */
    LARGEST_GROUP = 512,
    SMALLEST_GROUP = 128,
    MOST_FREE_IN_LARGEST_GROUP = 6,
    FEWEST_AN_ITEM = 8,
    FEWEST_ON_A_GPU = 1 << 14,
    FEWEST_A_CORE = 1 << 15,
    OBSERVATIONS_AT_ONCE = 1 << 26
};

bool spans_groups(const Layout *layout)
{
    return layout->team > layout->group;
}

/* Every member would run all of it, and keep tapes of its own. */
static bool has_long_recurrence(const Model *model, double observations)
{
    enum { LONG_SHARE = 64 };
    EACH_ITEM (Factor, factor, model->factors) {
        Nodes nodes = ir_collect(model->ir, factor->log_density);
        EACH_ITEM (Node *, node, nodes)
            if (ir_is_loop(*node) && !(*node)->free && is_counted(*node) &&
                (*node)->operands[0]->operands[0]->high * LONG_SHARE > observations)
                return true;
    }
    return false;
}

static int choose_groups(const Model *model, Target target, Workload workload, double teams)
{
    if (workload.groups)
        return workload.groups;
    if (workload.observations < FEWEST_ON_A_GPU ||
        (!workload.elements && has_long_recurrence(model, workload.observations)))
        return 1;
    double fewest = target.is_gpu ? SMALLEST_GROUP * FEWEST_AN_ITEM : FEWEST_A_CORE;
    return (int)fmin(target.compute_units / teams, workload.observations / fewest);
}

static int choose_group(const Model *model, Target target, Workload workload, int groups)
{
    if (!target.is_gpu)
        return 1;
    bool is_light = workload.elements || model->free_count <= MOST_FREE_IN_LARGEST_GROUP;
    int group = is_light ? LARGEST_GROUP : LARGEST_GROUP / 2;
    while (group > SMALLEST_GROUP &&
           workload.observations / groups / group < fmax(FEWEST_AN_ITEM, 8 * workload.repeated))
        group /= 2;
    return group;
}

void spread_over_device(Layout *layout, const Model *model, Target target, Workload workload)
{
    if (!workload.teams_a_problem || workload.team || (target.is_gpu && !target.has_shuffle))
        return;
    double problems = workload.problems / workload.teams_a_problem;
    /* A CPU's chunks have a problem for each core, however large. */
    if (target.is_gpu)
        problems = fmin(problems, ceil(OBSERVATIONS_AT_ONCE / workload.observations));
    if (workload.groups)
        problems =
            fmin(problems, target.compute_units / workload.groups / workload.teams_a_problem);
    problems = fmax(floor(problems), 1);
    int groups = choose_groups(model, target, workload, problems * workload.teams_a_problem);
    if (groups < 2)
        return;
    layout->group = choose_group(model, target, workload, groups);
    layout->team = groups * layout->group;
    layout->problems_at_once = (int)problems;
    layout->uses_shuffle = target.is_gpu;
}
