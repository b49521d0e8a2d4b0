#include "cli/settings.h"

/* The fields that the three kinds of options all have. */
#define COMMON_SETTINGS(options)                                                                   \
    .precision = (modelc_precision)(options)->numbers[OPTION_PRECISION],                           \
    .only = (const char *const *)(options)->texts[OPTION_ONLY],                                    \
    .only_count =                                                                                  \
        (options)->texts[OPTION_ONLY] ? g_strv_length((options)->texts[OPTION_ONLY]) : 0,          \
    .chunk = (options)->numbers[OPTION_CHUNK], .team = (unsigned)(options)->numbers[OPTION_TEAM]

static modelc_job *create_fit(const batch_job *job, char **message)
{
    const uint64_t *numbers = job->options->numbers;
    modelc_fit_options settings = {COMMON_SETTINGS(job->options),
                                   .method = (modelc_method)numbers[OPTION_METHOD],
                                   .errors = (modelc_errors)numbers[OPTION_ERRORS],
                                   .covariance = numbers[OPTION_COVARIANCE],
                                   .max_iterations = (unsigned)numbers[OPTION_MAX_ITERATIONS],
                                   .patience = (unsigned)numbers[OPTION_PATIENCE],
                                   .line_patience = (unsigned)numbers[OPTION_LINE_PATIENCE],
                                   .reset = (modelc_reset)numbers[OPTION_RESET],
                                   .starts = (unsigned)numbers[OPTION_STARTS]};
    return modelc_fit_create(job->model, job->device, &job->bound->batch, &settings, message);
}

static modelc_job *create_sampler(const batch_job *job, char **message)
{
    const command_options *options = job->options;
    const uint64_t *numbers = options->numbers;
    modelc_sample_options settings = {COMMON_SETTINGS(options),
                                      .method = (modelc_method)numbers[OPTION_METHOD],
                                      .seed = job->seed,
                                      .chains = (unsigned)numbers[OPTION_CHAINS],
                                      .warmup = (unsigned)numbers[OPTION_WARMUP],
                                      .skips_warmup = option_is_given(options, OPTION_WARMUP) &&
                                                      numbers[OPTION_WARMUP] == 0,
                                      .draws = (unsigned)numbers[OPTION_DRAWS],
                                      .thin = (unsigned)numbers[OPTION_THIN],
                                      .random_scan = numbers[OPTION_SCAN],
                                      .covariance = numbers[OPTION_COVARIANCE],
                                      .multivariate_ess = numbers[OPTION_MULTIVARIATE_ESS],
                                      .best = numbers[OPTION_BEST],
                                      .save_draws = option_is_given(options, OPTION_SAVE_DRAWS),
                                      .launch_length = (unsigned)numbers[OPTION_LAUNCH_LENGTH]};
    return modelc_sample_create(job->model, job->device, &job->bound->batch, &settings, message);
}

static modelc_job *create_without_solver(const batch_job *job, char **message)
{
    modelc_simulate_options settings = {COMMON_SETTINGS(job->options), .seed = job->seed};
    return (job->kind == JOB_EVALUATE ? modelc_eval_create : modelc_simulate_create)(
        job->model, job->device, &job->bound->batch, &settings, message);
}

modelc_job *create_with_settings(const batch_job *job, char **message)
{
    if (job->kind == JOB_FIT)
        return create_fit(job, message);
    return job->kind == JOB_SAMPLE ? create_sampler(job, message)
                                   : create_without_solver(job, message);
}
