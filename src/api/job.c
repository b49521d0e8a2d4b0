/* A job: a model compiled for one batch and device, in as many precisions as its problems need. */
#include "api/compile.h"
#include "api/large_inputs.h"

#include <string.h>

static_assert(MODELC_STATUS_COUNT == STATUS_COUNT && MODELC_STATUS_OK == STATUS_OK &&
                  MODELC_STATUS_AT_BOUND == STATUS_AT_BOUND &&
                  MODELC_STATUS_NOT_MIXED == STATUS_NOT_MIXED && MODELC_MAX_RANK == MAX_RANK,
              "modelc.h repeats these");

struct modelc_job {
    Arena *arena;
    Arena *rebound;            /* Holds the batch's columns, once they have been replaced. */
    const modelc_batch *given; /* Only while the job is being created. */
    Request request;
    BoundBatch batch;
    bool keeps_shared; /* However large they are. */
    Tier first_tier;
    Compiled compiled[TIER_COUNT];
    Pass *passes[2 * TIER_COUNT]; /* The second half has no teams that span work-groups. */
    LIST(modelc_result) results;
    Task task;
    modelc_job_report report;
};

static void compile_wanted_tier(Diagnostics *diagnostics, void *context)
{
    modelc_job *job = context;
    static Compiled (*const COMPILERS[])(Arena *, Diagnostics *, const Request *) = {
        compile_fit, compile_sampler, compile_simulation, compile_evaluation};
    job->compiled[job->request.tier] =
        COMPILERS[job->request.purpose](job->arena, diagnostics, &job->request);
}

static Pass *make_pass(modelc_job *job, int number, bool keeps_to_groups, char **error)
{
    Tier tier = job->request.tier = job->first_tier + number;
    Pass **pass = &job->passes[tier + keeps_to_groups * TIER_COUNT];
    job->request.keeps_to_groups = keeps_to_groups;
    job->request.has_next_pass = number + 1 < job->task.pass_count;
    gint64 began = g_get_monotonic_time();
    if (!*pass && attempt(compile_wanted_tier, job, error))
        *pass = pass_create(job->task.device, job->compiled[tier].plan, error);
    job->report.build_seconds += seconds_since(began);
    return *pass;
}

static Pass *get_pass(void *context, int number, char **error)
{
    return make_pass(context, number, false, error);
}

static Pass *get_plain_pass(void *context, int number, char **error)
{
    return make_pass(context, number, true, error);
}

void require_team_size(Diagnostics *diagnostics, unsigned team)
{
    if (team > LARGEST_TEAM || (team & (team - 1)))
        fail(diagnostics, (Span){}, nullptr, "a team's size must be a power of two, up to %d",
             LARGEST_TEAM);
}

static void keep_options(Diagnostics *diagnostics, modelc_job *job)
{
    Request *options = &job->request;
    require_team_size(diagnostics, options->team);
    const char **only = NEW_ARRAY(job->arena, const char *, options->only_count);
    for (size_t k = 0; k < options->only_count; k++)
        only[k] = arena_printf(job->arena, "%s", options->only[k]);
    options->only = only;
}

static bool has_solver(Purpose purpose)
{
    return purpose == PURPOSE_FIT || purpose == PURPOSE_SAMPLE;
}

static BoundBatch bind_for(Arena *arena, Diagnostics *diagnostics, const modelc_job *job,
                           const modelc_batch *given)
{
    Purpose purpose = job->request.purpose;
    BoundBatch batch = (purpose == PURPOSE_EVALUATE ? bind_evaluation
                        : has_solver(purpose) && !job->keeps_shared
                            ? bind_for_solver
                            : bind_batch)(arena, diagnostics, job->request.model, given);
    batch.columns.sends_positions = purpose != PURPOSE_FIT;
    return batch;
}

static bool starts_in_double(Diagnostics *diagnostics, const Request *request,
                             const BoundBatch *batch)
{
    if (request->precision != MODELC_PRECISION_AUTO)
        return request->precision == MODELC_PRECISION_DOUBLE;
    return has_solver(request->purpose) ? needs_double(diagnostics, request->model, batch)
                                        : request->device->info.has_double;
}

static void prepare(Diagnostics *diagnostics, void *context)
{
    modelc_job *job = context;
    keep_options(diagnostics, job);
    Purpose purpose = job->request.purpose;
    job->batch = bind_for(job->arena, diagnostics, job, job->given);
    const modelc_device_info *device = &job->task.device->info;
    modelc_precision precision = job->request.precision;
    bool is_auto = precision == MODELC_PRECISION_AUTO;
    bool is_double = starts_in_double(diagnostics, &job->request, &job->batch);
    if (is_double && !device->has_double)
        fail(diagnostics, (Span){}, "choose another device, or ask for single precision",
             "this run needs double precision, which %s lacks", device->name);
    job->first_tier = is_double ? TIER_DOUBLE : TIER_SINGLE;
    bool can_refine = device->has_double && precision != MODELC_PRECISION_SINGLE;
    Tier last_tier = !can_refine || !has_solver(purpose) ? job->first_tier
                     : purpose == PURPOSE_FIT            ? TIER_EXTENDED
                                                         : TIER_DOUBLE;
    job->task.pass_count = (int)(last_tier - job->first_tier) + 1;
    job->request.result_bytes = is_double ? 8 : 4;
    job->request.batch = &job->batch;
    job->task.trusts_last_pass = can_refine || !is_auto;
    job->task.columns = job->batch.columns;
    job->task.chunk = job->request.chunk;
    job->report.precision = is_double ? MODELC_PRECISION_DOUBLE : MODELC_PRECISION_SINGLE;
}

modelc_result describe_result(const Result *result)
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
    if (is_count(result))
        described.type = MODELC_INT32;
    if (result->is_whole)
        described.type = MODELC_INT64;
    for (int axis = 0; axis < result->rank; axis++) {
        described.shape[axis] = (size_t)result->shape[axis];
        described.axes[axis] = result->axes[axis];
    }
    return described;
}

static void describe(modelc_job *job)
{
    const Compiled *compiled = &job->compiled[job->first_tier];
    ResultPlace *places = NEW_ARRAY(job->arena, ResultPlace, compiled->results.count);
    job->report.is_random =
        job->request.purpose == PURPOSE_SAMPLE || job->request.purpose == PURPOSE_SIMULATE;
    EACH_ITEM (Result, result, compiled->results) {
        job->report.is_random |= result->is_random;
        if (result->kind == RESULT_STATUS)
            job->task.status_result = job->task.result_count;
        places[job->task.result_count++] = (ResultPlace){
            (size_t)result->bytes_before, (size_t)(result->length * result->element_bytes)};
        PUSH(job->arena, job->results, describe_result(result));
    }
    job->task.results = places;
    job->report.method = compiled->method;
    job->report.method_reason = compiled->method_reason;
    job->report.blocks = compiled->blocks;
    if (compiled->plan.iterations) {
        job->report.draws = (size_t)compiled->plan.options.draws;
        job->report.chain_bytes = plan_work_bytes(&compiled->plan) + compiled->plan.result_bytes;
    }
    const KernelPlan *plan = &compiled->plan;
    job->report.kernel_source = plan->flows.count ? plan->flows.source : plan->launches[0].source;
}

static modelc_job *create(modelc_device *device, const modelc_batch *batch, Request request,
                          char **error)
{
    modelc_job *job = g_new0(modelc_job, 1);
    *job = (modelc_job){arena_create(), nullptr, batch, request,
                        .task = {.device = device,
                                 .get_pass = get_pass,
                                 .get_plain_pass = get_plain_pass,
                                 .context = job}};
    char *message = nullptr;
    bool is_built = attempt(prepare, job, &message) && get_pass(job, 0, &message);
    /* Some models need the host to know such data, as for a size that is computed from them. */
    if (!is_built && job->batch.has_large_inputs &&
        !job->compiled[job->first_tier].plan.launch_count) {
        g_clear_pointer(&message, g_free);
        job->keeps_shared = true;
        is_built = attempt(prepare, job, &message) && get_pass(job, 0, &message);
    }
    if (is_built)
        describe(job);
    else
        modelc_job_free(g_steal_pointer(&job));
    hand_over(message, error);
    return job;
}

modelc_job *modelc_fit_create(const modelc_model *model, modelc_device *device,
                              const modelc_batch *batch, const modelc_fit_options *options,
                              char **error)
{
    Request request = {.model = model, .device = device};
    TAKE_OPTIONS(request, PURPOSE_FIT, fit, options);
    return create(device, batch, request, error);
}

modelc_job *modelc_sample_create(const modelc_model *model, modelc_device *device,
                                 const modelc_batch *batch, const modelc_sample_options *options,
                                 char **error)
{
    Request request = {.model = model, .device = device};
    TAKE_OPTIONS(request, PURPOSE_SAMPLE, sample, options);
    return create(device, batch, request, error);
}

modelc_job *modelc_simulate_create(const modelc_model *model, modelc_device *device,
                                   const modelc_batch *batch,
                                   const modelc_simulate_options *options, char **error)
{
    Request request = {.model = model, .device = device};
    TAKE_OPTIONS(request, PURPOSE_SIMULATE, simulate, options);
    return create(device, batch, request, error);
}

modelc_job *modelc_eval_create(const modelc_model *model, modelc_device *device,
                               const modelc_batch *batch, const modelc_eval_options *options,
                               char **error)
{
    Request request = {.model = model, .device = device};
    TAKE_OPTIONS(request, PURPOSE_EVALUATE, evaluate, options);
    return create(device, batch, request, error);
}

typedef struct {
    modelc_job *job;
    const modelc_batch *given;
    Arena *arena;
    bool is_done;
} Rebinding;

static void rebind(Diagnostics *diagnostics, void *context)
{
    Rebinding *rebinding = context;
    modelc_job *job = rebinding->job;
    BoundBatch batch = bind_for(rebinding->arena, diagnostics, job, rebinding->given);
    rebinding->is_done =
        batches_are_alike(&job->batch, &batch) &&
        starts_in_double(diagnostics, &job->request, &batch) == (job->first_tier == TIER_DOUBLE);
    if (!rebinding->is_done)
        return;
    job->task.columns = job->batch.columns = batch.columns;
    Arena *earlier = job->rebound;
    job->rebound = rebinding->arena;
    rebinding->arena = earlier;
}

bool modelc_job_rebind(modelc_job *job, const modelc_batch *batch)
{
    Rebinding rebinding = {job, batch, arena_create(), false};
    attempt(rebind, &rebinding, nullptr);
    arena_destroy(rebinding.arena);
    return rebinding.is_done;
}

void modelc_job_reseed(modelc_job *job, unsigned long long seed)
{
    Request *request = &job->request;
    if (request->purpose == PURPOSE_FIT)
        return;
    *(request->purpose == PURPOSE_SAMPLE ? &request->sample.seed : &request->simulate.seed) = seed;
    for (size_t k = 0; k < G_N_ELEMENTS(job->passes); k++)
        if (job->passes[k])
            set_seed(&job->passes[k]->plan.options, seed);
}

void modelc_job_control(modelc_job *job, const modelc_control *control)
{
    job->task.control = *control;
}

const modelc_result *modelc_job_results(const modelc_job *job, size_t *count)
{
    *count = (size_t)job->results.count;
    return job->results.items;
}

bool modelc_job_run(modelc_job *job, const modelc_destination *destination, char **error)
{
    modelc_job_report *report = &job->report;
    memset(report->status_counts, 0, sizeof report->status_counts);
    report->redone = 0;
    report->kernel_seconds = report->chain_seconds = 0;
    gint64 began = g_get_monotonic_time();
    char *message = nullptr;
    bool has_run = pipeline_run(&job->task, destination, report, &message);
    /* The host would have refused a smaller problem's data, with the reason. */
    if (has_run && job->batch.has_large_inputs && job->batch.count_before_masking == 1 &&
        report->status_counts[STATUS_BAD_DATA])
        has_run = check_problem(&job->request, 0, &message);
    report->run_seconds = seconds_since(began);
    hand_over(message, error);
    return has_run;
}

const modelc_job_report *modelc_job_describe(const modelc_job *job)
{
    return &job->report;
}

bool modelc_job_check_problem(const modelc_job *job, size_t problem, char **error)
{
    return check_problem(&job->request, problem, error);
}

void modelc_job_free(modelc_job *job)
{
    if (!job)
        return;
    for (size_t k = 0; k < G_N_ELEMENTS(job->passes); k++)
        pass_destroy(job->passes[k]);
    arena_destroy(job->rebound);
    arena_destroy(job->arena);
    g_free(job);
}
