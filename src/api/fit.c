/* A job: a model compiled for one batch and device, in as many precisions as its problems need. */
#include "api/compile.h"

#include <string.h>

_Static_assert(MODELC_STATUS_COUNT == STATUS_COUNT && MODELC_STATUS_OK == STATUS_OK &&
                   MODELC_STATUS_AT_BOUND == STATUS_AT_BOUND &&
                   MODELC_STATUS_NOT_MIXED == STATUS_NOT_MIXED && MODELC_MAX_RANK == MAX_RANK,
               "modelc.h repeats these");

enum { LARGEST_TEAM = 256 };

struct modelc_fit {
    Arena *arena;
    const modelc_batch *given; /* Only while the fit is being created. */
    Request request;
    BoundBatch batch;
    Tier first_tier;
    Compiled compiled[TIER_COUNT];
    Pass *passes[TIER_COUNT];
    LIST(modelc_result) results;
    Job job;
    modelc_fit_report report;
};

const char *modelc_status_name(unsigned code)
{
#define STATUS_WORD(NAME, word) word,
    static const char *const WORDS[] = {EACH_STATUS(STATUS_WORD)};
    return code < STATUS_COUNT ? WORDS[code] : NULL;
}

const char *modelc_method_name(modelc_method method)
{
    static const char *const NAMES[MODELC_METHOD_COUNT] = {"auto",
                                                           "lm",
                                                           "powell",
                                                           "metropolis",
                                                           "random-walk",
                                                           "adaptive-random-walk",
                                                           "scam",
                                                           "adaptive-metropolis",
                                                           "adaptive-independence",
                                                           "t-walk"};
    return (unsigned)method < MODELC_METHOD_COUNT ? NAMES[method] : NULL;
}

static double seconds_since(gint64 microseconds)
{
    return (double)(g_get_monotonic_time() - microseconds) * 1e-6;
}

static void compile_wanted_tier(Diagnostics *diagnostics, void *context)
{
    modelc_fit *fit = context;
    static Compiled (*const COMPILERS[])(Arena *, Diagnostics *, const Request *) = {
        compile_fit, compile_sampler, compile_simulation};
    fit->compiled[fit->request.tier] =
        COMPILERS[fit->request.purpose](fit->arena, diagnostics, &fit->request);
}

static Pass *get_pass(void *context, int number, char **error)
{
    modelc_fit *fit = context;
    Tier tier = fit->request.tier = fit->first_tier + number;
    fit->request.has_next_pass = number + 1 < fit->job.pass_count;
    gint64 began = g_get_monotonic_time();
    if (!fit->passes[tier] && attempt(compile_wanted_tier, fit, error))
        fit->passes[tier] = pass_create(fit->job.device, fit->compiled[tier].plan, error);
    fit->report.build_seconds += seconds_since(began);
    return fit->passes[tier];
}

static void keep_options(Diagnostics *diagnostics, modelc_fit *fit)
{
    Request *options = &fit->request;
    if (options->team > LARGEST_TEAM || (options->team & (options->team - 1)))
        fail(diagnostics, (Span){0}, NULL, "a team's size must be a power of two, up to %d",
             LARGEST_TEAM);
    const char **only = NEW_ARRAY(fit->arena, const char *, options->only_count);
    for (size_t k = 0; k < options->only_count; k++)
        only[k] = arena_printf(fit->arena, "%s", options->only[k]);
    options->only = only;
}

static void prepare(Diagnostics *diagnostics, void *context)
{
    modelc_fit *fit = context;
    keep_options(diagnostics, fit);
    fit->batch = bind_batch(fit->arena, diagnostics, fit->request.model, fit->given);
    const modelc_device_info *device = &fit->job.device->info;
    modelc_precision precision = fit->request.precision;
    bool is_auto = precision == MODELC_PRECISION_AUTO;
    Purpose purpose = fit->request.purpose;
    bool is_double = !is_auto ? precision == MODELC_PRECISION_DOUBLE
                     : purpose == PURPOSE_SIMULATE
                         ? device->has_double
                         : needs_double(diagnostics, fit->request.model, &fit->batch);
    if (is_double && !device->has_double)
        fail(diagnostics, (Span){0}, "choose another device, or ask for single precision",
             "this run needs double precision, which %s lacks", device->name);
    fit->first_tier = is_double ? TIER_DOUBLE : TIER_SINGLE;
    bool can_refine = device->has_double && precision != MODELC_PRECISION_SINGLE;
    Tier last_tier = !can_refine || purpose == PURPOSE_SIMULATE ? fit->first_tier
                     : purpose == PURPOSE_FIT                   ? TIER_EXTENDED
                                                                : TIER_DOUBLE;
    fit->job.pass_count = (int)(last_tier - fit->first_tier) + 1;
    fit->request.result_bytes = is_double ? 8 : 4;
    fit->request.batch = &fit->batch;
    fit->batch.columns.sends_positions = purpose != PURPOSE_FIT;
    fit->job.trusts_last_pass = can_refine || !is_auto;
    fit->job.columns = fit->batch.columns;
    fit->job.chunk = fit->request.chunk;
    fit->report.precision = is_double ? MODELC_PRECISION_DOUBLE : MODELC_PRECISION_SINGLE;
}

static modelc_result describe_result(const Result *result)
{
    static const modelc_result_kind KINDS[] = {
        [RESULT_ESTIMATE] = MODELC_RESULT_ESTIMATE,     [RESULT_ERROR] = MODELC_RESULT_ERROR,
        [RESULT_COVARIANCE] = MODELC_RESULT_COVARIANCE, [RESULT_STATUS] = MODELC_RESULT_STATUS,
        [RESULT_SUMMARY] = MODELC_RESULT_SUMMARY,       [RESULT_BEST] = MODELC_RESULT_SUMMARY,
        [RESULT_DRAWS] = MODELC_RESULT_DRAWS,           [RESULT_DATA] = MODELC_RESULT_DATA};
    modelc_result described = {result->name,
                               result->subject,
                               result->kind < G_N_ELEMENTS(KINDS) ? KINDS[result->kind]
                                                                  : MODELC_RESULT_STATISTIC,
                               result->element_bytes == 8 ? MODELC_FLOAT64 : MODELC_FLOAT32,
                               (size_t)result->rank,
                               .length = (size_t)result->length};
    if (result->kind == RESULT_STATUS)
        described.type = MODELC_UINT8;
    if (result->kind == RESULT_ITERATIONS || result->kind == RESULT_OBSERVATIONS)
        described.type = MODELC_INT32;
    for (int axis = 0; axis < result->rank; axis++)
        described.shape[axis] = (size_t)result->shape[axis];
    return described;
}

static void describe(modelc_fit *fit)
{
    const Compiled *compiled = &fit->compiled[fit->first_tier];
    ResultPlace *places = NEW_ARRAY(fit->arena, ResultPlace, compiled->results.count);
    EACH_ITEM (Result, result, compiled->results) {
        if (result->kind == RESULT_STATUS)
            fit->job.status_result = fit->job.result_count;
        places[fit->job.result_count++] = (ResultPlace){
            (size_t)result->bytes_before, (size_t)(result->length * result->element_bytes)};
        PUSH(fit->arena, fit->results, describe_result(result));
    }
    fit->job.results = places;
    fit->report.method = compiled->method;
    fit->report.kernel_source = compiled->plan.launches[0].source;
}

static modelc_fit *create(modelc_device *device, const modelc_batch *batch, Request request,
                          char **error)
{
    modelc_fit *fit = g_new0(modelc_fit, 1);
    *fit = (modelc_fit){arena_create(), batch, request,
                        .job = {.device = device, .get_pass = get_pass, .context = fit}};
    char *message = NULL;
    if (attempt(prepare, fit, &message) && get_pass(fit, 0, &message))
        describe(fit);
    else
        modelc_fit_free(g_steal_pointer(&fit));
    hand_over(message, error);
    return fit;
}

/* `member` is the request's copy of `options`, which may be NULL. */
#define CREATE(PURPOSE, member)                                                                    \
    Request request = {model, device, .purpose = PURPOSE};                                         \
    memset(&request.member, 0, sizeof request.member);                                             \
    if (options)                                                                                   \
        request.member = *options;                                                                 \
    request.precision = request.member.precision;                                                  \
    request.only = request.member.only;                                                            \
    request.only_count = request.member.only_count;                                                \
    request.chunk = request.member.chunk;                                                          \
    request.team = request.member.team;                                                            \
    return create(device, batch, request, error)

modelc_fit *modelc_fit_create(const modelc_model *model, modelc_device *device,
                              const modelc_batch *batch, const modelc_fit_options *options,
                              char **error)
{
    CREATE(PURPOSE_FIT, fit);
}

modelc_fit *modelc_sample_create(const modelc_model *model, modelc_device *device,
                                 const modelc_batch *batch, const modelc_sample_options *options,
                                 char **error)
{
    CREATE(PURPOSE_SAMPLE, sample);
}

modelc_fit *modelc_simulate_create(const modelc_model *model, modelc_device *device,
                                   const modelc_batch *batch,
                                   const modelc_simulate_options *options, char **error)
{
    CREATE(PURPOSE_SIMULATE, simulate);
}

const modelc_result *modelc_fit_results(const modelc_fit *fit, size_t *count)
{
    *count = (size_t)fit->results.count;
    return fit->results.items;
}

bool modelc_fit_run(modelc_fit *fit, const modelc_destination *destination, char **error)
{
    modelc_fit_report *report = &fit->report;
    memset(report->status_counts, 0, sizeof report->status_counts);
    report->redone = 0;
    report->kernel_seconds = report->chain_seconds = 0;
    gint64 began = g_get_monotonic_time();
    char *message = NULL;
    bool has_run = pipeline_run(&fit->job, destination, report, &message);
    report->run_seconds = seconds_since(began);
    hand_over(message, error);
    return has_run;
}

const modelc_fit_report *modelc_fit_describe(const modelc_fit *fit)
{
    return &fit->report;
}

void modelc_fit_free(modelc_fit *fit)
{
    if (!fit)
        return;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        pass_destroy(fit->passes[tier]);
    arena_destroy(fit->arena);
    g_free(fit);
}
