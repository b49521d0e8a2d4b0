/* The compiler's passes for a sampler and for a simulation, in order. */
#include "api/compile.h"

#include "api/compile_gibbs.h"
#include "emit/emit.h"
#include "model/sampling.h"
#include "model/starts.h"

#include <math.h>

enum {
    DEFAULT_CHAINS = 4,
    DEFAULT_WARMUP = 1000,
    DEFAULT_DRAWS = 1000,
    FEWEST_DRAWS = 4, /* Two for each half of a chain. */
    MOST_DRAWS = 1 << 25,
    ITERATIONS_TO_MODE = 500,
    /* With more, a warm-up cannot learn a covariance, and a move's algebra outweighs the model. */
    MOST_FOR_JOINT_MOVES = 32,
    SUMMARY_GROUPS_A_UNIT = 8,
    SORTING_BUDGET = 256 << 20
};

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

static modelc_method choose_sampler(Model *model, const modelc_sample_options *options)
{
    modelc_method method = options->method;
    if (method == MODELC_METHOD_AUTO || method == MODELC_METHOD_METROPOLIS)
        method = options->random_scan || model->free_count > MOST_FOR_JOINT_MOVES
                     ? MODELC_METHOD_ADAPTIVE_RANDOM_WALK
                     : MODELC_METHOD_ADAPTIVE_INDEPENDENCE;
    if (method >= MODELC_METHOD_COUNT || (!SAMPLERS[method].file && method != MODELC_METHOD_GIBBS))
        fail(model->diagnostics, (Span){0}, NULL, "that method is not a sampler");
    if (options->random_scan && method > MODELC_METHOD_SCAM)
        fail(model->diagnostics, (Span){0}, NULL,
             "%s moves all parameters at once, so it has no scan", modelc_method_name(method));
    if (!model->free_count)
        fail(model->diagnostics, (Span){0}, NULL,
             "every parameter is fixed, so there is nothing to sample");
    return method;
}

static Options seeded(unsigned long long seed)
{
    return (Options){.seed_low = (unsigned)seed, .seed_high = (unsigned)(seed >> 32)};
}

static Options chain_options(Diagnostics *diagnostics, const Request *request)
{
    const modelc_sample_options *given = &request->sample;
    double chains = given->chains ? given->chains : DEFAULT_CHAINS, thin = MAX(given->thin, 1);
    double draws = given->draws ? given->draws : DEFAULT_DRAWS;
    double warmup = given->skips_warmup ? 0 : given->warmup ? given->warmup : DEFAULT_WARMUP;
    if (draws < FEWEST_DRAWS || chains * draws > MOST_DRAWS || warmup + draws * thin > INT32_MAX)
        fail(diagnostics, (Span){0}, NULL,
             "a chain keeps at least %d draws and runs at most %d iterations, and a problem's "
             "chains keep at most %d draws in all",
             FEWEST_DRAWS, INT32_MAX, MOST_DRAWS);
    Options options = seeded(given->seed);
    options.max_iterations = ITERATIONS_TO_MODE;
    options.chains = (int)chains;
    options.warmup = (int)warmup;
    options.draws = (int)draws;
    options.thin = (int)thin;
    options.scans_at_random = given->random_scan;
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
        } while (fabs(change) > 1e-8);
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
    size_t groups =
        MIN((size_t)target.compute_units * SUMMARY_GROUPS_A_UNIT, MAX(SORTING_BUDGET / room, 1));
    return (Launch){emit_summaries(model->arena, model->is_double, layout.team, layout.local_draws),
                    "summarise",
                    (size_t)options.rows * team,
                    team,
                    groups,
                    .work_bytes = {[WORK_SORTING] = layout.local_draws ? 0 : room}};
}

Compiled compile_sampler(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    const modelc_sample_options *given = &request->sample;
    Options options = chain_options(diagnostics, request);
    Model *model = build_model(arena, diagnostics, request);
    modelc_method method = choose_sampler(model, given);
    Results results = list_results(
        model, (ResultChoice){request->only, request->only_count, request->result_bytes,
                              given->covariance, given->multivariate_ess, given->best,
                              given->save_draws ? options.chains : 0, .draws = options.draws});
    GibbsPlan gibbs = {0};
    Interface interface;
    Layout layout;
    if (method == MODELC_METHOD_GIBBS) {
        gibbs = plan_gibbs(model, request, results, options.chains);
        interface = gibbs.interface;
        layout = gibbs.layout;
    } else {
        interface = build_sampler_interface(model, results, summing_for(request));
        interface_set(arena, &interface, SAMPLERS[method].setting, SAMPLERS[method].value);
        add_later_starts(model, &interface, 0);
        layout = plan_layout(model, &interface, request, (Workload){.problems = options.chains});
    }
    Stages stages = stage_routines(model, &interface, &layout);
    options.rows = (int)interface.rows;
    options.ranked_rows = (int)interface.ranked_rows;
    options.scores_at =
        append_normal_scores(stages.reals, 2 * options.chains * (options.draws / 2));
    const char *source =
        gibbs.blocks ? write_program(model, &interface, &stages, &layout, request,
                                     "algebra.cl philox.cl random.cl record.cl " GIBBS_HELPERS,
                                     GIBBS_DRIVERS " conclude.cl")
                     : write_program(model, &interface, &stages, &layout, request,
                                     "algebra.cl philox.cl random.cl record.cl",
                                     arena_printf(arena,
                                                  "optimum.cl levenberg_marquardt.cl starts.cl "
                                                  "chain.cl seam.cl %s sample.cl conclude.cl",
                                                  SAMPLERS[method].file));

    size_t real_bytes = model->is_double ? 8 : 4;
    KernelPlan plan = plan_with(model, &stages, results);
    plan.launches[plan.launch_count++] =
        launch_of(source, "begin", &layout, options.chains * layout.team);
    plan.launches[plan.launch_count] =
        launch_of(source, "advance_chains", &layout, options.chains * layout.team);
    plan.launches[plan.launch_count++].is_iterated = true;
    plan.launches[plan.launch_count++] = summary_launch(model, request, options, real_bytes);
    plan.launches[plan.launch_count++] = launch_of(source, "conclude", &layout, 1);
    plan.iterations = options.warmup + options.draws * options.thin;
    plan.launch_length = (int)MIN(given->launch_length, INT32_MAX);
    plan.draw_bytes = (size_t)options.rows *
                      (size_t)(options.chains * options.draws + SUMMARY_COUNT) * real_bytes;
    plan.options = options;
    return (Compiled){plan, results, method, .blocks = gibbs.blocks};
}

Compiled compile_simulation(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    Model *model = build_model(arena, diagnostics, request);
    Results results = list_results(model, (ResultChoice){request->only, request->only_count,
                                                         .real_bytes = request->result_bytes});
    Interface interface = build_simulation_interface(model, results);
    int64_t longest = 1;
    EACH_ITEM (Result, result, results)
        longest = MAX(longest, result->length);
    Layout layout = simulation_layout(model, target_of(request->device),
                                      (Workload){(double)request->batch->count_before_masking,
                                                 (double)longest, .team = (int)request->team});
    Stages stages = stage_routines(model, &interface, &layout);
    const char *source = write_program(model, &interface, &stages, &layout, request,
                                       "philox.cl random.cl", "simulate.cl");
    KernelPlan plan = plan_with(model, &stages, results);
    plan.launches[plan.launch_count++] = launch_of(source, "simulate", &layout, layout.team);
    plan.options = seeded(request->simulate.seed);
    return (Compiled){plan, results, .method = MODELC_METHOD_AUTO};
}
