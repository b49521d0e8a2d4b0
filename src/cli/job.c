#include "cli/job.h"

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/record.h"
#include "cli/settings.h"

static bool is_quiet(const batch_job *job)
{
    return option_is_given(job->options, OPTION_QUIET);
}

static void *open_device(void *context)
{
    batch_job *job = context;
    const char *choice = option_text(job->options, OPTION_DEVICE);
    if (!choice)
        choice = g_getenv("MODELC_DEVICE");
    job->device = modelc_device_open(choice && *choice ? choice : NULL, &job->device_error);
    return NULL;
}

static bool read_inputs(batch_job *job, GError **error)
{
    const command_options *options = job->options;
    job->model = options_load_model(options, error);
    if (!job->model)
        return false;
    bind_request request = {.data = options->operands + 1,
                            .fix = options->texts[OPTION_FIX],
                            .start = options->texts[OPTION_START],
                            .by = options->texts[OPTION_BY],
                            .mask = option_text(options, OPTION_MASK),
                            .from = option_text(options, OPTION_FROM),
                            .wants_checksums = outputs_have_folder(&job->outputs),
                            .wants_positions = job->kind != JOB_FIT,
                            .is_simulation = job->kind == JOB_SIMULATE,
                            .is_evaluation = job->kind == JOB_EVALUATE,
                            .problems = options->numbers[OPTION_PROBLEMS]};
    job->bound = bind_data(job->model, &request, error);
    job->read_seconds = g_timer_elapsed(job->timer, NULL);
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
    return outputs_spare(&job->outputs, input, error);
}

static bool spare_inputs(const batch_job *job, GError **error)
{
    size_t count;
    const modelc_source *sources = modelc_model_sources(job->model, &count);
    for (size_t k = 0; k < count; k++)
        if (!sources[k].is_standard && !spare_input(job, sources[k].path, error))
            return false;
    const GPtrArray *entries = job->bound->catalog->entries;
    for (size_t k = 0; k < entries->len; k++)
        if (!spare_input(job, ((catalog_entry *)entries->pdata[k])->file->path, error))
            return false;
    return true;
}

/* A reader or writer that stopped the library knows why; the library does not. */
static bool explain_failure(batch_job *job, char *message, GError **error)
{
    if (job->write_error)
        g_propagate_error(error, g_steal_pointer(&job->write_error));
    else if (bound_data_check(job->bound, error))
        return take_library_error(message, error);
    modelc_error_free(message);
    return false;
}

static bool create_fit(batch_job *job, GError **error)
{
    if (!is_quiet(job))
        narrate_layout(job->bound);
    narrate_doubts(job->bound);
    char *message = NULL;
    job->fit = create_with_settings(job, &message);
    return job->fit || explain_failure(job, message, error);
}

/* Images have been loading while the kernel was built. */
static bool await_images(batch_job *job, GError **error)
{
    double started = g_timer_elapsed(job->timer, NULL);
    bool is_read = bound_data_check(job->bound, error);
    job->read_seconds += g_timer_elapsed(job->timer, NULL) - started;
    return is_read;
}

static bool save_kernel(const batch_job *job, GError **error)
{
    const char *path = option_text(job->options, OPTION_SAVE_KERNEL);
    if (!path)
        return true;
    /* The file is renamed into place, which would put it over a device such as /dev/stdout. */
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_file_test(path, G_FILE_TEST_IS_SYMLINK)))
        return FAIL(error, "cannot write %s: it is not an ordinary file", path);
    return g_file_set_contents(path, modelc_job_describe(job->fit)->kernel_source, -1, error);
}

static bool receive_results(void *context, size_t first, size_t count, const void *const *arrays)
{
    batch_job *job = context;
    if (!is_quiet(job))
        progress_update(&job->progress, first + count);
    return outputs_write(&job->outputs, first, count, arrays, &job->write_error);
}

static bool run_fit(batch_job *job, GError **error)
{
    if (!outputs_begin(&job->outputs, job->bound, job->fit, error))
        return false;
    if (modelc_job_describe(job->fit)->is_random && !is_quiet(job))
        narrate_seed(modelc_job_describe(job->fit)->method, job->seed);
    char *message = NULL;
    modelc_destination destination = {.write = receive_results, .write_context = job};
    job->progress = progress_begin(job->bound->grid.count);
    bool is_run = modelc_job_run(job->fit, &destination, &message);
    progress_end(&job->progress);
    return is_run || explain_failure(job, message, error);
}

static bool finish_results(batch_job *job, GError **error)
{
    double started = g_timer_elapsed(job->timer, NULL);
    if (!outputs_finish(&job->outputs, error))
        return false;
    job->write_seconds = g_timer_elapsed(job->timer, NULL) - started;
    for (outlet_id id = 0; id < OUTLET_COUNT; id++) {
        const job_outlet *outlet = &job->outputs.outlets[id];
        if (outlet->record && !write_run_record(job, outlet, error))
            return false;
    }
    return outputs_commit(&job->outputs, error);
}

static int conclude(const batch_job *job)
{
    const modelc_job_report *report = modelc_job_describe(job->fit);
    if (!is_quiet(job))
        narrate_outcome(report, &job->bound->grid, modelc_device_describe(job->device));
    if (report->status_counts[MODELC_STATUS_OK] + report->status_counts[MODELC_STATUS_AT_BOUND])
        return EXIT_FINISHED;
    return complain(EXIT_NONE_OK, "no problem is ok%s", job->kind == JOB_FIT ? " or at_bound" : "");
}

static int run_steps(batch_job *job)
{
    g_autoptr(GError) error = NULL;
    if (!outputs_open(&job->outputs, job->options, &error) ||
        !read_while_device_opens(job, &error) || !spare_inputs(job, &error) ||
        !create_fit(job, &error) || !await_images(job, &error) || !save_kernel(job, &error) ||
        !run_fit(job, &error) || !finish_results(job, &error))
        return complain(EXIT_ERROR, "%s", error->message);
    return conclude(job);
}

static void clear_job(batch_job *job)
{
    outputs_clear(&job->outputs);
    modelc_job_free(job->fit);
    g_clear_pointer(&job->bound, bound_data_free);
    modelc_device_free(job->device);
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

int run_job(job_kind kind, const command_options *options, char *const *arguments)
{
    batch_job job = {kind, arguments, options, choose_seed(options), .timer = g_timer_new()};
    int status = run_steps(&job);
    clear_job(&job);
    return status;
}
