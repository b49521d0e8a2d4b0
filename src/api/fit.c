/* A fit: a model compiled for one batch and device, in as many precisions as its problems need. */
#include "api/internal.h"

#include <string.h>

_Static_assert(MODELC_STATUS_COUNT == STATUS_COUNT && MODELC_STATUS_OK == STATUS_OK &&
                   MODELC_STATUS_AT_BOUND == STATUS_AT_BOUND && MODELC_MAX_RANK == MAX_RANK,
               "modelc.h repeats these");

enum { LARGEST_TEAM = 256 };

struct modelc_fit {
    Arena *arena;
    const modelc_model *model;
    const modelc_batch *given; /* Only while the fit is being created. */
    modelc_fit_options options;
    BoundBatch batch;
    Tier first_tier, wanted_tier;
    CompiledFit compiled[TIER_COUNT];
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

static double seconds_since(gint64 microseconds)
{
    return (double)(g_get_monotonic_time() - microseconds) * 1e-6;
}

static void compile_wanted_tier(Diagnostics *diagnostics, void *context)
{
    modelc_fit *fit = context;
    FitRequest request = {fit->model,    fit->job.device,  &fit->batch,
                          &fit->options, fit->wanted_tier, fit->first_tier == TIER_SINGLE ? 4 : 8};
    fit->compiled[fit->wanted_tier] = compile_fit(fit->arena, diagnostics, request);
}

static Pass *get_pass(void *context, int number, char **error)
{
    modelc_fit *fit = context;
    Tier tier = fit->wanted_tier = fit->first_tier + number;
    gint64 began = g_get_monotonic_time();
    if (!fit->passes[tier] && attempt(compile_wanted_tier, fit, error))
        fit->passes[tier] = pass_create(fit->job.device, fit->compiled[tier].plan, error);
    fit->report.build_seconds += seconds_since(began);
    return fit->passes[tier];
}

static void keep_options(Diagnostics *diagnostics, modelc_fit *fit)
{
    modelc_fit_options *options = &fit->options;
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
    fit->batch = bind_batch(fit->arena, diagnostics, fit->model, fit->given);
    const modelc_device_info *device = &fit->job.device->info;
    modelc_precision precision = fit->options.precision;
    bool is_auto = precision == MODELC_PRECISION_AUTO;
    bool is_double = is_auto ? needs_double(diagnostics, fit->model, &fit->batch)
                             : precision == MODELC_PRECISION_DOUBLE;
    if (is_double && !device->has_double)
        fail(diagnostics, (Span){0}, "choose another device, or ask for single precision",
             "this fit needs double precision, which %s lacks", device->name);
    fit->first_tier = is_double ? TIER_DOUBLE : TIER_SINGLE;
    bool can_refine = device->has_double && precision != MODELC_PRECISION_SINGLE;
    fit->job.pass_count = can_refine ? (int)(TIER_COUNT - fit->first_tier) : 1;
    fit->job.trusts_last_pass = can_refine || !is_auto;
    fit->job.columns = fit->batch.columns;
    fit->job.chunk = fit->options.chunk;
    fit->report.precision = is_double ? MODELC_PRECISION_DOUBLE : MODELC_PRECISION_SINGLE;
}

static modelc_result describe_result(const Result *result)
{
    static const modelc_result_kind KINDS[] = {MODELC_RESULT_ESTIMATE, MODELC_RESULT_ERROR,
                                               MODELC_RESULT_COVARIANCE, MODELC_RESULT_STATUS};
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
    const CompiledFit *compiled = &fit->compiled[fit->first_tier];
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
    fit->report.kernel_source = compiled->plan.source;
}

modelc_fit *modelc_fit_create(const modelc_model *model, modelc_device *device,
                              const modelc_batch *batch, const modelc_fit_options *options,
                              char **error)
{
    modelc_fit *fit = g_new0(modelc_fit, 1);
    *fit = (modelc_fit){arena_create(), model, batch, options ? *options : (modelc_fit_options){0},
                        .job = {.device = device, .get_pass = get_pass, .context = fit}};
    char *message = NULL;
    if (attempt(prepare, fit, &message) && get_pass(fit, 0, &message))
        describe(fit);
    else
        modelc_fit_free(g_steal_pointer(&fit));
    hand_over(message, error);
    return fit;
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
    report->kernel_seconds = 0;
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
