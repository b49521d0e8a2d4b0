#include "plan/device_teams.h"

#include "ir/iterate.h"
#include "plan/slices.h"

#include <math.h>

enum {
    /* One group always fits a compute unit, since the compiler keeps to the registers it leaves. */
    LARGEST_GROUP = 512,
    SMALL_GROUP = 128,
    MOST_FREE_IN_LARGEST_GROUP = 6,
    MOST_FREE_IN_MIDDLE_GROUP = 24,
    MEMORY_SHARE = 16,
    LONG_SHARE = 64,
    FEWEST_AN_ITEM = 8,
    FEWEST_ON_A_GPU = 1 << 14,
    FEWEST_A_CORE = 1 << 15,
    /* Chains meet at every step, and on a busy CPU each meeting can cost a time slice. */
    FEWEST_A_CORE_OF_A_CHAIN = 1 << 17,
    OBSERVATIONS_AT_ONCE = 1 << 26
};

/* For the matrices and vectors of which every member has a copy. */
static constexpr double MOST_COPIED_BYTES = 1 << 30;
static constexpr double CHAIN_BYTES_A_REPEAT = 1024;

bool spans_groups(const Layout *layout)
{
    return layout->team > layout->group;
}

double longest_recurrence(const Model *model)
{
    double longest = 0;
    EACH_ITEM (Factor, factor, model->factors) {
        Nodes nodes = ir_collect(model->ir, factor->log_density);
        EACH_ITEM (Node *, node, nodes)
            if (ir_is_loop(*node) && !(*node)->free && is_counted(*node))
                longest = fmax(longest, (*node)->operands[0]->operands[0]->high);
    }
    return longest;
}

static int choose_groups(const Model *model, Target target, Workload workload, double teams)
{
    if (workload.groups)
        return workload.groups;
    if (workload.observations < FEWEST_ON_A_GPU ||
        (!workload.elements && longest_recurrence(model) * LONG_SHARE > workload.observations))
        return 1;
    double fewest = target.is_gpu                      ? SMALL_GROUP * FEWEST_AN_ITEM
                    : model->purpose == PURPOSE_SAMPLE ? FEWEST_A_CORE_OF_A_CHAIN
                                                       : FEWEST_A_CORE;
    return (int)fmin(target.compute_units / teams, workload.observations / fewest);
}

/* Members hide each other's waits for memory, but they all repeat the solver's own work. */
static int choose_group(const Model *model, Workload workload, int groups, double most_members)
{
    int free = workload.elements ? 0 : model->free_count;
    int group = free <= MOST_FREE_IN_LARGEST_GROUP                       ? LARGEST_GROUP
                : free <= MOST_FREE_IN_MIDDLE_GROUP || workload.repeated ? LARGEST_GROUP / 2
                                                                         : SMALL_GROUP;
    double each = workload.observations / MAX(groups, 1);
    while (group > SMALL_GROUP && each / group < fmax(FEWEST_AN_ITEM, 8 * workload.repeated))
        group /= 2;
    while (group > WARP && (group * groups > most_members || each / group < free / 2.0))
        group /= 2;
    return group;
}

void spread_over_device(Layout *layout, const Model *model, const Interface *interface,
                        Target target, Workload workload)
{
    bool takes_team = workload.groups && workload.team >= WARP;
    if (!workload.teams_a_problem || (workload.team && !takes_team) ||
        (target.is_gpu && !target.has_shuffle))
        return;
    double problems = workload.problems / workload.teams_a_problem;
    /* A CPU's chunks have a problem for each core, however large. */
    if (target.is_gpu)
        problems = fmin(problems, ceil(OBSERVATIONS_AT_ONCE / workload.observations));
    if (workload.groups)
        problems = fmin(problems,
                        (double)target.compute_units / workload.groups / workload.teams_a_problem);
    problems = fmax(floor(problems), 1);
    double teams = problems * workload.teams_a_problem;
    double copied = fmax((double)layout->scratch_bytes, CHAIN_BYTES_A_REPEAT * workload.repeated);
    /* Chains are also saved in checkpoints. */
    double room = model->purpose == PURPOSE_FIT ? target.memory_bytes / MEMORY_SHARE : 0;
    double most_members =
        workload.elements ? INFINITY : fmax(room, MOST_COPIED_BYTES) / teams / fmax(copied, 1);
    int groups = choose_groups(model, target, workload, teams);
    int group = takes_team      ? workload.team
                : target.is_gpu ? choose_group(model, workload, groups, most_members)
                                : 1;
    if (interface->is_sliced && !takes_team)
        group = largest_sliced_group(model, interface, target);
    if (!workload.groups)
        groups = (int)fmin(groups, most_members / group);
    if (groups < 2)
        return;
    layout->group = group;
    layout->team = groups * group;
    layout->problems_at_once = (int)problems;
    layout->uses_shuffle = target.is_gpu;
}
