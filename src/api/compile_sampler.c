/* The compiler's passes for a sampler, in order. */
#include "api/compile.h"

#include "api/choose_sampler.h"
#include "api/sampler_plan.h"
#include "emit/emit.h"
#include "model/sampling.h"
#include "model/starts.h"
#include "model/waic.h"

#include <math.h>

enum {
    DEFAULT_CHAINS = 4,
    DEFAULT_WARMUP = 1000,
    DEFAULT_DRAWS = 1000,
    FEWEST_DRAWS = 4, /* Two for each half of a chain. */
    MOST_DRAWS = 1 << 25,
    ITERATIONS_TO_MODE = 500,
    SUMMARY_GROUPS_A_UNIT = 8,
    SORTING_BUDGET = 256 << 20,
    GPU_SORTING_SHARE = 32 /* Of its memory, if that is more. A GPU sorts each row slowly. */
};

static constexpr double DEFAULT_ACCEPTANCE = 0.85;

static const struct {
    const char *file, *setting;
    int value;
} SAMPLERS[MODELC_METHOD_COUNT] = {
    [MODELC_METHOD_RANDOM_WALK] = {"componentwise.cl", "WIDTHS_FIXED", 1},
    [MODELC_METHOD_ADAPTIVE_RANDOM_WALK] = {"componentwise.cl", "WIDTHS_BY_RATE", 1},
    [MODELC_METHOD_SCAM] = {"componentwise.cl", "WIDTHS_BY_VARIANCE", 1},
    [MODELC_METHOD_ADAPTIVE_METROPOLIS] = {"adaptive_metropolis.cl", "JUMPS", 0},
    [MODELC_METHOD_ADAPTIVE_INDEPENDENCE] = {"adaptive_metropolis.cl", "JUMPS", 1},
    [MODELC_METHOD_T_WALK] = {"t_walk.cl", "T_WALK", 1},
};

static Options chain_options(Diagnostics *diagnostics, const Request *request)
{
    const modelc_sample_options *given = &request->sample;
    double chains = given->chains ? given->chains : DEFAULT_CHAINS, thin = MAX(given->thin, 1);
    double draws = given->draws ? given->draws : DEFAULT_DRAWS;
    double warmup = given->skips_warmup ? 0 : given->warmup ? given->warmup : DEFAULT_WARMUP;
    if (draws < FEWEST_DRAWS || chains * draws > MOST_DRAWS || warmup + draws * thin > INT32_MAX)
        fail(diagnostics, (Span){}, nullptr,
             "a chain keeps at least %d draws and runs at most %d iterations, and a problem's "
             "chains keep at most %d draws in all",
             FEWEST_DRAWS, INT32_MAX, MOST_DRAWS);
    Options options = {};
    set_seed(&options, given->seed);
    options.max_iterations = ITERATIONS_TO_MODE;
    options.chains = (int)chains;
    options.warmup = (int)warmup;
    options.draws = (int)draws;
    options.thin = (int)thin;
    options.scans_at_random = given->random_scan;
    options.target_acceptance =
        (float)(given->target_acceptance > 0 ? given->target_acceptance : DEFAULT_ACCEPTANCE);
    options.step_size = (float)given->step_size;
    options.path_length = (float)given->path_length;
    options.has_next_pass = request->has_next_pass;
    return options;
}

/* The normal quantile of (rank - 3/8) / (count + 1/4), for the ranks 1, 1.5, ..., count. Each is
 * found by Newton's method from the one before, and the upper half mirrors the lower. */
static int append_normal_scores(GArray *table, int count)
{
    guint start = table->len, last = 2 * (guint)count - 2;
    g_array_set_size(table, start + last + 1);
    double *scores = &g_array_index(table, double, start), z = 0;
    for (guint k = last / 2 + 1; k-- > 0;) {
        double chance = (k / 2.0 + 0.625) / (count + 0.25), change;
        do {
            change = (erfc(-z / G_SQRT2) / 2 - chance) * sqrt(2 * G_PI) * exp(z * z / 2);
            z -= change;
        } while (fabs(change) > 1e-6);
        scores[k] = z;
        scores[last - k] = -z;
    }
    return (int)start;
}

static Launch summary_launch(Model *model, const Request *request, Options options,
                             size_t real_bytes)
{
    Target target = target_of(request->device);
    SummaryLayout layout = summary_layout(target, options.chains * options.draws, (int)real_bytes);
    size_t team = (size_t)layout.team,
           room = SORTING_BYTES(options.chains * options.draws, real_bytes);
    size_t share = target.is_gpu ? request->device->info.memory_bytes / GPU_SORTING_SHARE : 0;
    size_t budget = MAX(SORTING_BUDGET, share);
    size_t groups =
        MIN((size_t)target.compute_units * SUMMARY_GROUPS_A_UNIT, MAX(budget / room, 1));
    return (Launch){emit_summaries(model->arena, model->is_double, layout.team, layout.local_draws),
                    "summarise",
                    (size_t)options.rows * team,
                    team,
                    groups,
                    .work_bytes = {[WORK_SORTING] = layout.local_draws ? 0 : room}};
}

static SamplerPlan plan_metropolis(Model *model, const Request *request, Results results,
                                   int chains, modelc_method method)
{
    SamplerPlan plan = {build_sampler_interface(model, results, summing_for(request)),
                        .helpers = SAMPLER_HELPERS, .begins_apart = true};
    interface_set(model->arena, &plan.interface, SAMPLERS[method].setting, SAMPLERS[method].value);
    add_later_starts(model, &plan.interface, 0);
    plan.layout = plan_layout(model, &plan.interface, request, (Workload){.problems = chains});
    plan.drivers = arena_printf(
        model->arena, "optimum.cl levenberg_marquardt.cl starts.cl chain.cl seam.cl %s sample.cl",
        SAMPLERS[method].file);
    return plan;
}

static SamplerPlan plan_sampler(Model *model, const Request *request, Results results, int chains,
                                modelc_method method)
{
    if (model->is_spread)
        return plan_spread(model, request, results, chains);
    if (is_hamiltonian(method))
        return plan_hamiltonian(model, request, results, chains);
    if (method == MODELC_METHOD_GIBBS)
        return plan_gibbs(model, request, results, chains);
    return plan_metropolis(model, request, results, chains, method);
}

Compiled compile_sampler(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    const modelc_sample_options *given = &request->sample;
    Options options = chain_options(diagnostics, request);
    Model *model = build_model(arena, diagnostics, request);
    SamplerChoice choice = choose_sampler(model, given);
    modelc_method method = choice.method;
    Results results = list_results(
        model,
        (ResultChoice){request->only, request->only_count, request->result_bytes, given->covariance,
                       given->multivariate_ess, given->best, given->save_draws ? options.chains : 0,
                       options.draws, given->waic, .has_trajectories = is_hamiltonian(method),
                       .has_trees = method == MODELC_METHOD_NUTS});
    SamplerPlan sampler = plan_sampler(model, request, results, options.chains, method);
    Layout layout = sampler.layout;
    if (given->waic)
        add_waic(model, &sampler.interface, results, options.chains * options.draws,
                 layout.width > 1);
    Stages stages = stage_routines(model, &sampler.interface, &layout);
    options.between_meetings =
        is_hamiltonian(method) && !model->is_spread ? options.warmup / (MEETINGS + 2) : 0;
    options.is_plain = method == MODELC_METHOD_HMC;
    options.rows = (int)sampler.interface.rows;
    options.ranked_rows = (int)sampler.interface.ranked_rows;
    options.scores_at =
        append_normal_scores(stages.reals, 2 * options.chains * (options.draws / 2));
    const char *source =
        write_program(model, &sampler.interface, &stages, &layout, request,
                      arena_printf(arena, "%s%s", sampler.helpers, given->waic ? " waic.cl" : ""),
                      arena_printf(arena, "%s conclude.cl", sampler.drivers));

    size_t real_bytes = model->is_double ? 8 : 4;
    const char *flows = sampler.spread
                            ? write_spread_flows(model, request, &sampler, &stages, options.chains)
                            : nullptr;
    KernelPlan plan = plan_with(model, &stages, results);
    plan.flows.source = flows;
    if (sampler.begins_apart)
        plan.launches[plan.launch_count++] =
            launch_of(source, "begin", &layout, options.chains * layout.team);
    plan.launches[plan.launch_count] =
        launch_of(source, "advance_chains", &layout, options.chains * layout.team);
    plan.launches[plan.launch_count].takes_turns = flows != nullptr;
    plan.launches[plan.launch_count++].is_iterated = true;
    if (flows)
        plan.launches[plan.launch_count++] = launch_of(source, "sum_up", &layout, layout.team);
    plan.launches[plan.launch_count++] = summary_launch(model, request, options, real_bytes);
    plan.launches[plan.launch_count++] = launch_of(source, "conclude", &layout, 1);
    if (given->waic)
        plan.launches[plan.launch_count++] = launch_of(source, "weigh", &layout, layout.team);
    plan.iterations = options.warmup + options.draws * options.thin;
    plan.launch_length = (int)MIN(given->launch_length, INT32_MAX);
    plan.problem_bytes[WORK_SCRATCH] = (size_t)(options.chains * sampler.chain_bytes);
    plan.problem_bytes[WORK_STATES] = flows ? (size_t)options.chains * SPREAD_STATE_BYTES : 0;
    plan.problem_bytes[WORK_DRAWS] = (size_t)options.rows *
                                     (size_t)(options.chains * options.draws + SUMMARY_COUNT) *
                                     real_bytes;
    plan.options = options;
    return (Compiled){plan, results, method, .method_reason = choice.reason,
                      .blocks = sampler.blocks};
}
