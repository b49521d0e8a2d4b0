#include "cli/fit.h"

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/record.h"
#include "cli/screen.h"
#include "data/nifti_writer.h"
#include "data/npy_writer.h"
#include "data/table_writer.h"

static const command_syntax syntax = {
    .name = "fit",
    .operands = "MODEL [DATA...]",
    .summary = "Finds the best estimate and standard errors for every problem.\n"
               "MODEL is a file, or a standard model such as dmri/tensor. DATA is any of:\n\n"
               "  FILE.csv, FILE.json, DIR/       each column, key or file that the model names\n"
               "  NAME=FILE                       a whole NPY, NIfTI, bval, bvec or table\n"
               "  NAME=FILE:COLUMN, NAME=:COLUMN  a column of that table, or of the main one\n"
               "  NAME=:A,B,C                     several columns, as a matrix\n"
               "  NAME=2.5, NAME=1,0,1            a scalar, a size or a short array",
    .accepted = ACCEPTS_ALL,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX};

static bool is_quiet(const fit_job *job)
{
    return job->options->numbers[OPTION_QUIET];
}

static bool writes_folder(const fit_job *job)
{
    return job->staging && job->staging->kind == TARGET_FOLDER;
}

static bool open_output(fit_job *job, GError **error)
{
    const char *path = option_text(job->options, OPTION_OUTPUT);
    if (path)
        job->staging = staging_open(path, job->options->numbers[OPTION_FORCE], error);
    return !path || job->staging;
}

static void *open_device(void *context)
{
    fit_job *job = context;
    const char *choice = option_text(job->options, OPTION_DEVICE);
    if (!choice)
        choice = g_getenv("MODELC_DEVICE");
    job->device = modelc_device_open(choice && *choice ? choice : NULL, &job->device_error);
    return NULL;
}

static bool read_inputs(fit_job *job, GError **error)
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
                            .wants_checksums = writes_folder(job)};
    job->bound = bind_data(job->model, &request, error);
    job->read_seconds = g_timer_elapsed(job->timer, NULL);
    return job->bound != NULL;
}

static bool read_while_device_opens(fit_job *job, GError **error)
{
    GThread *opener = g_thread_new("device", open_device, job);
    bool is_read = read_inputs(job, error);
    g_thread_join(opener);
    return is_read &&
           (job->device || take_library_error(g_steal_pointer(&job->device_error), error));
}

static bool spare_input(const fit_job *job, const char *input, GError **error)
{
    const char *kernel = option_text(job->options, OPTION_SAVE_KERNEL);
    if (kernel && paths_are_same_file(kernel, input))
        return FAIL(error, "--save-kernel would replace the input %s", input);
    return !job->staging || staging_spare(job->staging, input, error);
}

static bool spare_inputs(const fit_job *job, GError **error)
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
static bool explain_failure(fit_job *job, char *message, GError **error)
{
    if (job->write_error)
        g_propagate_error(error, g_steal_pointer(&job->write_error));
    else if (bound_data_check(job->bound, error))
        return take_library_error(message, error);
    modelc_error_free(message);
    return false;
}

static bool create_fit(fit_job *job, GError **error)
{
    const size_t *numbers = job->options->numbers;
    char **only = job->options->texts[OPTION_ONLY];
    modelc_fit_options options = {.method = (modelc_method)numbers[OPTION_METHOD],
                                  .precision = (modelc_precision)numbers[OPTION_PRECISION],
                                  .errors = (modelc_errors)numbers[OPTION_ERRORS],
                                  .covariance = numbers[OPTION_COVARIANCE],
                                  .max_iterations = (unsigned)numbers[OPTION_MAX_ITERATIONS],
                                  .patience = (unsigned)numbers[OPTION_PATIENCE],
                                  .line_patience = (unsigned)numbers[OPTION_LINE_PATIENCE],
                                  .reset = (modelc_reset)numbers[OPTION_RESET],
                                  .only = (const char *const *)only,
                                  .only_count = only ? g_strv_length(only) : 0,
                                  .chunk = numbers[OPTION_CHUNK],
                                  .team = (unsigned)numbers[OPTION_TEAM]};
    if (!is_quiet(job))
        narrate_layout(job->bound);
    narrate_doubts(job->bound->catalog);
    char *message = NULL;
    job->fit = modelc_fit_create(job->model, job->device, &job->bound->batch, &options, &message);
    return job->fit || explain_failure(job, message, error);
}

/* Images have been loading while the kernel was built. */
static bool await_images(fit_job *job, GError **error)
{
    double started = g_timer_elapsed(job->timer, NULL);
    bool is_read = bound_data_check(job->bound, error);
    job->read_seconds += g_timer_elapsed(job->timer, NULL) - started;
    return is_read;
}

static bool save_kernel(const fit_job *job, GError **error)
{
    const char *path = option_text(job->options, OPTION_SAVE_KERNEL);
    if (!path)
        return true;
    /* The file is renamed into place, which would put it over a device such as /dev/stdout. */
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_file_test(path, G_FILE_TEST_IS_SYMLINK)))
        return FAIL(error, "cannot write %s: it is not an ordinary file", path);
    return g_file_set_contents(path, modelc_fit_describe(job->fit)->kernel_source, -1, error);
}

static result_sink *new_sink(fit_job *job, const result_set *set, GError **error)
{
    output_staging *staging = job->staging;
    if (!staging)
        return screen_sink_new(set, error);
    staged_file *file = staging_add(staging, writes_folder(job) ? RECORD_FILE : NULL, error);
    if (!file)
        return NULL;
    if (!writes_folder(job))
        return table_sink_new(set, staging->kind == TARGET_CSV ? &csv_dialect : &json_dialect, file,
                              error);
    job->record = file;
    return set->grid->image ? image_sink_new(set, staging, error)
                            : npy_sink_new(set, staging, error);
}

static bool receive_results(void *context, size_t first, size_t count, const void *const *arrays)
{
    fit_job *job = context;
    if (!is_quiet(job))
        progress_update(&job->progress, first + count);
    return sink_write(job->sink, first, count, arrays, &job->write_error);
}

static bool run_fit(fit_job *job, GError **error)
{
    result_set set = {.grid = &job->bound->grid, .groups = job->bound->groups};
    set.results = modelc_fit_results(job->fit, &set.count);
    job->sink = new_sink(job, &set, error);
    if (!job->sink)
        return false;
    char *message = NULL;
    modelc_destination destination = {.write = receive_results, .write_context = job};
    job->progress = progress_begin(set.grid->count);
    bool is_run = modelc_fit_run(job->fit, &destination, &message);
    progress_end(&job->progress);
    return is_run || explain_failure(job, message, error);
}

static bool finish_results(fit_job *job, GError **error)
{
    double started = g_timer_elapsed(job->timer, NULL);
    if (!sink_finish(job->sink, error))
        return false;
    job->write_seconds = g_timer_elapsed(job->timer, NULL) - started;
    return (!job->record || write_run_record(job, error)) &&
           (!job->staging || staging_commit(job->staging, error));
}

static int run_job(fit_job *job)
{
    g_autoptr(GError) error = NULL;
    if (!open_output(job, &error) || !read_while_device_opens(job, &error) ||
        !spare_inputs(job, &error) || !create_fit(job, &error) || !await_images(job, &error) ||
        !save_kernel(job, &error) || !run_fit(job, &error) || !finish_results(job, &error))
        return complain(EXIT_ERROR, "%s", error->message);

    const modelc_fit_report *report = modelc_fit_describe(job->fit);
    if (!is_quiet(job))
        narrate_outcome(report, &job->bound->grid, modelc_device_describe(job->device));
    if (report->status_counts[MODELC_STATUS_OK] + report->status_counts[MODELC_STATUS_AT_BOUND])
        return EXIT_FINISHED;
    return complain(EXIT_NONE_OK, "no problem is ok or at_bound");
}

static void clear_job(fit_job *job)
{
    g_clear_pointer(&job->sink, sink_free);
    g_clear_pointer(&job->staging, staging_free);
    modelc_fit_free(job->fit);
    g_clear_pointer(&job->bound, bound_data_free);
    modelc_device_free(job->device);
    modelc_error_free(job->device_error);
    modelc_model_free(job->model);
    g_timer_destroy(job->timer);
}

int command_fit(char **arguments)
{
    g_auto(command_options) options = {0};
    int status;
    if (!options_parse(&options, &syntax, arguments, &status))
        return status;
    fit_job job = {.arguments = arguments, .options = &options, .timer = g_timer_new()};
    status = run_job(&job);
    clear_job(&job);
    return status;
}
