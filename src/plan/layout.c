/* Chooses teams, vectors and memory. The figures are tuned on an H100 and on PoCL. */
#include "plan/plan.h"

#include "plan/device_teams.h"
#include "plan/slices.h"

enum {
    GPU_GROUP = 128,
    RESIDENT_ITEMS_A_UNIT = 1024,
    FEWEST_OBSERVATIONS_AN_ITEM = 8,
    MOST_OBSERVATIONS_AN_ITEM = 64,
    LARGEST_SMALL_MATRIX = 32,
    SUMMARY_TEAM = 256,
    STATE_VECTORS = 14, /* More than any sampler keeps. */
    GPU_PRIVATE_BYTES = 4 << 10,
    CPU_PRIVATE_BYTES = 32 << 10
};

static int choose_team(Target target, Workload workload)
{
    if (workload.team || !target.is_gpu)
        return MAX(workload.team, 1);
    /* A team repeats the solver's own arithmetic, so it should be small. But it reads neighbouring
     * observations together, and it fills a device that has few problems. */
    double items = (double)target.compute_units * RESIDENT_ITEMS_A_UNIT;
    /* A warp waits for its slowest problem, so uneven ones are better few to a warp. */
    int team = 1, most = MOST_OBSERVATIONS_AN_ITEM / (workload.is_uneven ? 2 : 1);
    while (target.has_shuffle && team < WARP &&
           workload.observations / team > MAX(most, 2 * workload.repeated))
        team *= 2;
    while (team < LARGEST_TEAM && workload.problems * team < items &&
           workload.observations / team >= 2 * MAX(FEWEST_OBSERVATIONS_AN_ITEM, workload.repeated))
        team *= 2;
    return team;
}

/* A member's own copy of a large matrix must be worth its share of the observations. */
static int copying_team(const Model *model, Target target, Workload workload)
{
    bool has_large_matrix =
        workload.factorises && !workload.team && model->free_count > LARGEST_SMALL_MATRIX;
    double fewest = has_large_matrix ? model->free_count : 0;
    int team = choose_team(target, workload);
    while (team > target.largest_group || (team > 1 && workload.observations < fewest * team))
        team /= 2;
    return team;
}

static int64_t matrix_bytes(const Model *model, const Interface *interface, const Layout *layout)
{
    int64_t count = MAX(model->free_count, 1), slice = slice_length(layout, interface, count);
    /* Without a matrix, a part is just a diagonal. */
    int64_t triangle = interface->triangles ? count * (count + 1) / 2 : count + 1;
    int64_t numbers = interface->triangles * slice_length(layout, interface, triangle) +
                      (interface->is_sliced && interface->has_parts ? triangle : 0) +
                      interface->vectors * (slice + 1) +
                      interface->covariance_size * (slice + model->profiled_count);
    return numbers * (model->is_double ? 8 : 4);
}

int native_width(const Model *model, Target target)
{
    enum { WIDEST = 16 };
    return CLAMP(target.vector_bytes / (model->is_double ? 8 : 4), 4, WIDEST);
}

static int choose_width(const Model *model, Target target, double observations)
{
    if (target.is_gpu)
        return 1;
    int width = native_width(model, target);
    while (width > 4 && observations <= width / 2.0)
        width /= 2;
    return width;
}

Layout choose_layout(const Model *model, const Interface *interface, Target target,
                     Workload workload, bool is_extended)
{
    int real_bytes = model->is_double ? 8 : 4;
    workload.observations = MAX(workload.observations, workload.elements);
    /* In extended precision, only sliced teams and those that span groups gain. */
    Layout layout = {.team = interface->is_sliced ? sliced_team(model, interface, target, workload)
                             : is_extended        ? 1
                                                  : copying_team(model, target, workload)};
    layout.width = layout.team > 1 ? 1 : choose_width(model, target, workload.observations);
    layout.uses_shuffle = target.has_shuffle;
    /* A team that sums through local memory is a whole work-group, so barriers are uniform. */
    bool shares_group =
        target.is_gpu && !interface->is_sliced && layout.team <= (layout.uses_shuffle ? WARP : 1);
    layout.group = shares_group ? MIN(GPU_GROUP, target.largest_group) : layout.team;

    int64_t count = MAX(model->free_count, 1);
    int64_t bytes = matrix_bytes(model, interface, &layout) * (is_extended ? 2 : 1);
    int64_t budget = target.is_gpu ? GPU_PRIVATE_BYTES : CPU_PRIVATE_BYTES;
    layout.scratch_bytes = bytes > budget || interface->is_sliced ? bytes : 0;
    spread_over_device(&layout, model, interface, target, workload);
    int64_t kept = STATE_VECTORS * (count + 2) + (layout.scratch_bytes ? 0 : count * (count + 1));
    layout.state_bytes = model->purpose == PURPOSE_SAMPLE ? (kept * real_bytes + 15) / 16 * 16 : 0;
    layout.is_nvidia = target.has_shuffle;
    layout.cache_bytes = spans_groups(&layout) ? -1 : target.is_gpu ? 1 << 10 : 16 << 10;
    layout.most_private_tape_bytes =
        (target.is_gpu ? 8 << 10 : 128 << 10) / (target.is_gpu ? 1 : layout.group);
    layout.caches_loads = !target.is_gpu;
    return layout;
}

SummaryLayout summary_layout(Target target, int draws, int real_bytes)
{
    int team = target.is_gpu ? SUMMARY_TEAM : 1;
    while (team > target.largest_group)
        team /= 2;
    /* Two lists of values and 16-bit places. One size serves all shorter runs, so they share a
     * build. */
    int room =
        (MIN(target.local_bytes, 64 << 10) - (team + 16) * real_bytes) / (2 * (real_bytes + 2));
    return (SummaryLayout){team, target.is_gpu && draws <= room ? room : 0};
}

Layout simulation_layout(const Model *model, Target target, Workload workload)
{
    /* Neighbours that write neighbouring elements make the best use of a GPU's memory. */
    int team = 1;
    while (target.is_gpu && team < WARP && workload.observations >= 2 * UNIFORMS_A_CALL * team)
        team *= 2;
    workload.team = workload.team ? workload.team : MAX(team, choose_team(target, workload));
    Layout layout = choose_layout(model, &(Interface){}, target, workload, false);
    bool is_wider = !target.is_gpu && layout.team == 1 && workload.observations > UNIFORMS_A_CALL;
    layout.width = MAX(layout.width, is_wider ? BUSY_WIDTH : UNIFORMS_A_CALL);
    return layout;
}
