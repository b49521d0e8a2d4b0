#include "cli/settings.h"

#include "cli/resume.h"
#include "data/json_text.h"

/* The fields that the three kinds of options all have. */
#define COMMON_SETTINGS(options)                                                                   \
    .precision = (modelc_precision)(options)->numbers[OPTION_PRECISION],                           \
    .only = (const char *const *)(options)->texts[OPTION_ONLY],                                    \
    .only_count =                                                                                  \
        (options)->texts[OPTION_ONLY] ? g_strv_length((options)->texts[OPTION_ONLY]) : 0,          \
    .chunk = (options)->numbers[OPTION_CHUNK], .team = (unsigned)(options)->numbers[OPTION_TEAM]

modelc_fit_options fit_settings(const command_options *options)
{
    const uint64_t *numbers = options->numbers;
    modelc_fit_options settings = {COMMON_SETTINGS(options),
                                   .method = (modelc_method)numbers[OPTION_METHOD],
                                   .errors = (modelc_errors)numbers[OPTION_ERRORS],
                                   .covariance = numbers[OPTION_COVARIANCE],
                                   .max_iterations = (unsigned)numbers[OPTION_MAX_ITERATIONS],
                                   .patience = (unsigned)numbers[OPTION_PATIENCE],
                                   .line_patience = (unsigned)numbers[OPTION_LINE_PATIENCE],
                                   .reset = (modelc_reset)numbers[OPTION_RESET],
                                   .starts = (unsigned)numbers[OPTION_STARTS]};
    return settings;
}

modelc_sample_options sample_settings(const command_options *options, uint64_t seed)
{
    const uint64_t *numbers = options->numbers;
    modelc_sample_options settings = {
        COMMON_SETTINGS(options),
        .method = (modelc_method)numbers[OPTION_METHOD],
        .seed = seed,
        .chains = (unsigned)numbers[OPTION_CHAINS],
        .warmup = (unsigned)numbers[OPTION_WARMUP],
        .skips_warmup = option_is_given(options, OPTION_WARMUP) && numbers[OPTION_WARMUP] == 0,
        .draws = (unsigned)numbers[OPTION_DRAWS],
        .thin = (unsigned)numbers[OPTION_THIN],
        .random_scan = numbers[OPTION_SCAN],
        .covariance = numbers[OPTION_COVARIANCE],
        .multivariate_ess = numbers[OPTION_MULTIVARIATE_ESS],
        .best = numbers[OPTION_BEST],
        .waic = numbers[OPTION_WAIC],
        .mass = (modelc_mass)numbers[OPTION_MASS],
        .max_depth = (unsigned)numbers[OPTION_MAX_DEPTH],
        .target_acceptance = option_real(options, OPTION_TARGET_ACCEPTANCE),
        .step_size = option_real(options, OPTION_STEP_SIZE),
        .path_length = option_real(options, OPTION_PATH_LENGTH),
        .save_draws = option_is_given(options, OPTION_SAVE_DRAWS),
        .launch_length = (unsigned)numbers[OPTION_LAUNCH_LENGTH]};
    return settings;
}

static modelc_job *create(const batch_job *job, modelc_method method, char **message)
{
    const modelc_batch *batch = &job->bound->batch;
    if (job->kind == JOB_FIT) {
        modelc_fit_options settings = fit_settings(job->options);
        settings.method = method;
        return modelc_fit_create(job->model, job->device, batch, &settings, message);
    }
    if (job->kind == JOB_SAMPLE) {
        modelc_sample_options settings = sample_settings(job->options, job->seed);
        settings.method = method;
        settings.save_draws |= job->holds_draws;
        return modelc_sample_create(job->model, job->device, batch, &settings, message);
    }
    modelc_simulate_options settings = {COMMON_SETTINGS(job->options), .seed = job->seed};
    return (job->kind == JOB_EVALUATE ? modelc_eval_create : modelc_simulate_create)(
        job->model, job->device, batch, &settings, message);
}

/* MODELC_METHOD_AUTO if there is none. */
static modelc_method method_of_run(const json_t *run)
{
    const char *name = json_string_at(json_object_get(run, "outcome"), "method");
    for (modelc_method method = 0; method < MODELC_METHOD_COUNT; method++)
        if (!g_strcmp0(name, modelc_method_name(method)))
            return method;
    return MODELC_METHOD_AUTO;
}

modelc_job *create_with_settings(const batch_job *job, char **message)
{
    modelc_job *fit = create(job, (modelc_method)job->options->numbers[OPTION_METHOD], message);
    modelc_method earlier = method_of_run(resume_precedent(job));
    if (!fit || earlier == MODELC_METHOD_AUTO || earlier == modelc_job_describe(fit)->method)
        return fit;
    /* An earlier version can have chosen otherwise. If this fails, so will resume_compare. */
    modelc_job *as_before = create(job, earlier, nullptr);
    modelc_job_free(as_before ? fit : nullptr);
    return as_before ? as_before : fit;
}
