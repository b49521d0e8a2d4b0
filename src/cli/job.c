#include "cli/job.h"

#include "cli/checkpoint.h"
#include "cli/commands.h"
#include "cli/crew.h"
#include "cli/interrupt.h"
#include "cli/messages.h"
#include "cli/model_source.h"
#include "cli/ranks.h"
#include "cli/record.h"
#include "cli/report.h"
#include "cli/resume.h"
#include "cli/settings.h"
#include "cli/text_file.h"

#include <unistd.h>

static constexpr size_t MOST_HELD_DRAWS_BYTES = 256 << 20;

static bool is_quiet(const batch_job *job)
{
    return option_is_given(job->options, OPTION_QUIET) || ranks_follows(job);
}

static void *open_device(void *context)
{
    batch_job *job = context;
    g_auto(GStrv) choices = device_choices(job->options);
    size_t turn = ranks_turn(job);
    job->device = modelc_device_open_in_turn(choices[turn % g_strv_length(choices)], turn,
                                             &job->device_error);
    return nullptr;
}

bind_request request_to_bind(const command_options *options, job_kind kind, bool wants_checksums)
{
    return (bind_request){.data = options->operands + 1,
                          .fix = options->texts[OPTION_FIX],
                          .start = options->texts[OPTION_START],
                          .by = options->texts[OPTION_BY],
                          .mask = option_text(options, OPTION_MASK),
                          .from = option_text(options, OPTION_FROM),
                          .wants_checksums = wants_checksums,
                          .wants_positions = kind != JOB_FIT,
                          .is_simulation = kind == JOB_SIMULATE,
                          .is_evaluation = kind == JOB_EVALUATE,
                          .problems = options->numbers[OPTION_PROBLEMS]};
}

static bool read_inputs(batch_job *job, GError **error)
{
    const command_options *options = job->options;
    job->model = load_model_of_run(options, resume_precedent(job), error);
    if (!job->model)
        return false;
    bind_request request = request_to_bind(options, job->kind, job->wants_checksums);
    job->bound = bind_data(job->model, &request, error);
    job->read_seconds = g_timer_elapsed(job->timer, nullptr);
    return job->bound && outputs_suit_grid(&job->outputs, &job->bound->grid, error);
}

static bool read_while_device_opens(batch_job *job, GError **error)
{
    GThread *opener = g_thread_new("device", open_device, job);
    bool is_read = read_inputs(job, error);
    g_thread_join(opener);
    return is_read &&
           (job->device || take_library_error(g_steal_pointer(&job->device_error), error));
}

static bool spare_input(const batch_job *job, const char *input, GError **error)
{
    const char *kernel = option_text(job->options, OPTION_SAVE_KERNEL);
    if (kernel && paths_are_same_file(kernel, input))
        return FAIL(error, "--save-kernel would replace the input %s", input);
    const char *report = option_text(job->options, OPTION_REPORT);
    if (report && paths_are_same_file(report, input))
        return FAIL(error, "--report would replace the input %s", input);
    return outputs_spare(&job->outputs, input, error);
}

GPtrArray *paths_read(const modelc_model *model, const bound_data *bound)
{
    GPtrArray *paths = g_ptr_array_new();
    size_t count;
    const modelc_source *sources = modelc_model_sources(model, &count);
    for (size_t k = 0; k < count; k++)
        if (!sources[k].is_standard)
            g_ptr_array_add(paths, (char *)sources[k].path);
    const input_catalog *catalog = bound->catalog;
    for (size_t k = 0; k < catalog->entries->len; k++)
        g_ptr_array_add(paths, catalog_file(catalog, k)->path);
    return paths;
}

static bool spare_inputs(const batch_job *job, GError **error)
{
    g_autoptr(GPtrArray) inputs = paths_read(job->model, job->bound);
    for (size_t k = 0; k < inputs->len; k++)
        if (!spare_input(job, inputs->pdata[k], error))
            return false;
    return true;
}

/* Draws change the kernel, which ranks and resumed runs must agree on. */
static bool wants_to_hold_draws(const batch_job *job)
{
    bool is_for_terminal = !option_is_given(job->options, OPTION_OUTPUT) && isatty(STDOUT_FILENO);
    return job->kind == JOB_SAMPLE && job->bound->grid.count == 1 && !job->ranks &&
           !outputs_can_be_resumed(&job->outputs) &&
           (is_for_terminal || option_is_given(job->options, OPTION_REPORT));
}

/* Null if the draws are too many to hold. */
static modelc_job *create_holding_draws(batch_job *job)
{
    job->holds_draws = true;
    modelc_job *fit = create_with_settings(job, nullptr);
    size_t count = 0, bytes = 0;
    const modelc_result *results = fit ? modelc_job_results(fit, &count) : nullptr;
    for (size_t k = 0; k < count; k++)
        bytes += result_size(&results[k]);
    if (bytes > MOST_HELD_DRAWS_BYTES)
        g_clear_pointer(&fit, modelc_job_free);
    job->holds_draws = fit != nullptr;
    return fit;
}

static bool create_fit(batch_job *job, GError **error)
{
    if (!is_quiet(job))
        narrate_layout(job->bound);
    if (!ranks_follows(job))
        narrate_doubts(job->bound);
    char *message = nullptr;
    if (wants_to_hold_draws(job))
        job->fit = create_holding_draws(job);
    if (!job->fit)
        job->fit = create_with_settings(job, &message);
    job->outputs.wants_survey = job->holds_draws || (option_is_given(job->options, OPTION_REPORT) &&
                                                     !outputs_can_be_resumed(&job->outputs));
    return job->fit || explain_failure(job, message, error);
}

/* Images have been loading while the kernel was built. */
static bool await_images(batch_job *job, GError **error)
{
    double started = g_timer_elapsed(job->timer, nullptr);
    bool is_read = bound_data_check(job->bound, error);
    job->read_seconds += g_timer_elapsed(job->timer, nullptr) - started;
    return is_read;
}

static bool save_kernel(const batch_job *job, GError **error)
{
    const char *path = option_text(job->options, OPTION_SAVE_KERNEL);
    return !path || write_text_file(path, modelc_job_describe(job->fit)->kernel_source, error);
}

static bool run_fit(batch_job *job, GError **error)
{
    if (!resume_begin(job, error))
        return false;
    if (modelc_job_describe(job->fit)->is_random && !is_quiet(job))
        narrate_seed(modelc_job_describe(job->fit), job->seed);
    return crew_run(job, error);
}

static bool finish_results(batch_job *job, GError **error)
{
    double started = g_timer_elapsed(job->timer, nullptr);
    if (!outputs_finish(&job->outputs, error))
        return false;
    job->write_seconds = g_timer_elapsed(job->timer, nullptr) - started;
    for (outlet_id id = 0; id < OUTLET_COUNT; id++) {
        const job_outlet *outlet = &job->outputs.outlets[id];
        if (outlet->record && !write_run_record(job, outlet, error))
            return false;
    }
    if (!outputs_seal(&job->outputs, error))
        return false;
    checkpoint_end(job);
    return outputs_commit(&job->outputs, error);
}

static int conclude(const batch_job *job)
{
    const modelc_job_report *report = &job->report;
    if (!is_quiet(job) && job->is_finished_already)
        fprintf(stderr, "%s is finished already\n", option_text(job->options, OPTION_OUTPUT));
    else if (!is_quiet(job))
        narrate_outcome(report, &job->bound->grid, modelc_device_describe(job->device),
                        job->devices->len);
    if (report->status_counts[MODELC_STATUS_OK] + report->status_counts[MODELC_STATUS_AT_BOUND])
        return EXIT_FINISHED;
    char *reason = nullptr;
    if (report->status_counts[MODELC_STATUS_BAD_DATA] && job->fit &&
        !modelc_job_check_problem(job->fit, 0, &reason))
        complain(EXIT_NONE_OK, "in the first problem: %s", reason);
    modelc_error_free(reason);
    return complain(EXIT_NONE_OK, "no problem is ok%s", job->kind == JOB_FIT ? " or at_bound" : "");
}

static bool open_outputs(batch_job *job, GError **error)
{
    bool is_open = outputs_open(&job->outputs, job->options, error) &&
                   report_check_path(job, error) && resume_find(job, error);
    job->wants_checksums = outputs_have_folder(&job->outputs);
    return ranks_agree(job, is_open);
}

static int lead(batch_job *job)
{
    g_autoptr(GError) error = nullptr;
    if (open_outputs(job, &error) && read_while_device_opens(job, &error) &&
        spare_inputs(job, &error) && create_fit(job, &error) && await_images(job, &error) &&
        resume_compare(job, &error) && save_kernel(job, &error) &&
        (job->is_finished_already || (run_fit(job, &error) && finish_results(job, &error))) &&
        report_on_job(job, &error))
        return conclude(job);
    complain(EXIT_ERROR, "%s", error->message);
    resume_advise(job);
    return EXIT_ERROR;
}

/* The leader reports every error, and its exit status is the job's. */
static int follow(batch_job *job)
{
    g_autoptr(GError) error = nullptr;
    if (!ranks_agree(job, true))
        return EXIT_FINISHED;
    bool is_built = read_while_device_opens(job, &error) && create_fit(job, &error) &&
                    await_images(job, &error);
    ranks_follow(job, is_built ? nullptr : error);
    return EXIT_FINISHED;
}

static void clear_job(batch_job *job)
{
    ranks_close(job);
    g_clear_pointer(&job->checkpoint, checkpoint_free);
    outputs_clear(&job->outputs);
    json_decref(job->earlier);
    g_free(job->chains_folder);
    g_array_unref(job->devices);
    modelc_job_free(job->fit);
    g_clear_pointer(&job->bound, bound_data_free);
    /* The process is about to end, and after a build PoCL takes 0.1 s to free its compiler. */
    [[maybe_unused]] static modelc_device *volatile abandoned;
    abandoned = job->device;
    modelc_error_free(job->device_error);
    modelc_model_free(job->model);
    g_timer_destroy(job->timer);
}

static uint64_t choose_seed(const command_options *options)
{
    if (option_is_given(options, OPTION_SEED))
        return options->numbers[OPTION_SEED];
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

int run_job(job_kind kind, const command_options *options)
{
    batch_job job = {kind, options, choose_seed(options), .timer = g_timer_new(),
                     .devices = g_array_new(false, false, sizeof(device_work))};
    g_autoptr(GError) error = nullptr;
    int status = !check_long_run_options(options, &error)
                     ? complain(EXIT_USAGE, "%s", error->message)
                 : !ranks_open(&job, &error) ? complain(EXIT_ERROR, "%s", error->message)
                 : ranks_follows(&job)       ? follow(&job)
                                             : lead(&job);
    clear_job(&job);
    obey_interrupt();
    return status;
}
