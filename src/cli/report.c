/* `modelc report`, and --report. */
#include "cli/report.h"

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/model_source.h"
#include "cli/record.h"
#include "cli/sameness.h"
#include "cli/settings.h"
#include "cli/share.h"
#include "cli/text_file.h"
#include "report/folder.h"
#include "report/report.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const command_syntax syntax = {
    .name = "report",
    .operands = "DIR -o FILE.html",
    .summary = "Makes one page of plots, which works offline, for the folder of a finished run.\n"
               "Fitted curves need the run's inputs, unchanged.",
    .accepted = ACCEPTS(OPTION_OUTPUT) | ACCEPTS(OPTION_LINK) | ACCEPTS(OPTION_DEVICE),
    .most_operands = 1,
    .output_help = "Write the page to FILE.html"};

/* `coming_folder` may be null. It need not exist yet. */
static bool check_page_path(const char *path, const char *coming_folder, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (!g_str_has_suffix(lower, ".html") && !g_str_has_suffix(lower, ".htm"))
        return FAIL(error, "cannot write %s: a report goes to FILE.html", path);
    if (!check_ordinary_file(path, error))
        return false;
    g_autofree char *resolved = path_resolve(path), *parent = g_path_get_dirname(resolved);
    g_autofree char *coming = coming_folder ? path_resolve(coming_folder) : nullptr;
    return !g_strcmp0(parent, coming) || access(parent, W_OK | X_OK) == 0 ||
           FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
}

static bool write_page(report_request *request, const command_options *options, const char *path,
                       GError **error)
{
    const char *seed = json_string_value(json_object_get(request->record, "seed"));
    request->fit = fit_settings(options);
    request->sample = sample_settings(options, seed ? g_ascii_strtoull(seed, nullptr, 10) : 0);
    g_autofree char *page = report_page(request);
    for (size_t k = 0; k < request->omissions->len; k++) {
        const char *omission = request->omissions->pdata[k];
        print_warning("not in the report: %c%s", g_ascii_tolower(*omission), omission + 1);
    }
    return write_text_file(path, page, error);
}

/* The model with no --where: itself if there is none. Null after an error. */
static modelc_model *without_filter(modelc_model *model, const command_options *options,
                                    GError **error)
{
    if (!options->texts[OPTION_WHERE])
        return model;
    command_options plain = *options;
    plain.texts[OPTION_WHERE] = nullptr;
    json_auto_t *run = json_pack("{so}", "model", describe_model(model));
    return recompile_model_of_run(&plain, run, error);
}

bool report_check_path(const batch_job *job, GError **error)
{
    const char *path = option_text(job->options, OPTION_REPORT);
    const job_outlet *results = &job->outputs.outlets[OUTLET_RESULTS];
    return !path ||
           check_page_path(path, results->kind == TARGET_FOLDER ? results->path : nullptr, error);
}

bool report_on_job(const batch_job *job, GError **error)
{
    const char *path = option_text(job->options, OPTION_REPORT);
    if (!path)
        return true;
    /* A folder also has what an earlier process ran. */
    g_autoptr(results_folder) folder =
        job->outputs.survey ? nullptr
                            : folder_read(job->outputs.outlets[OUTLET_RESULTS].path, error);
    modelc_model *unfiltered =
        folder || job->outputs.survey ? without_filter(job->model, job->options, error) : nullptr;
    if (!unfiltered)
        return false;
    json_auto_t *record = folder ? json_incref(folder->record) : describe_run(job);
    if (!folder)
        json_object_set_new(record, "outcome", describe_outcome(job));
    g_autoptr(GPtrArray) omissions = g_ptr_array_new_with_free_func(g_free);
    report_request request = {record,
                              folder ? folder->survey : job->outputs.survey,
                              option_text(job->options, OPTION_SAVE_DRAWS),
                              job->bound,
                              job->model,
                              unfiltered,
                              job->device,
                              .omissions = omissions};
    bool is_written = write_page(&request, job->options, path, error);
    if (unfiltered != job->model)
        modelc_model_free(unfiltered);
    return is_written;
}

/* What a recorded run had, as far as it can be had again. */
typedef struct {
    const json_t *record;
    command_options options;
    modelc_model *model, *unfiltered;
    bound_data *bound;
    modelc_device *device;
} revived_run;

static void revived_clear(revived_run *run)
{
    g_clear_pointer(&run->bound, bound_data_free);
    modelc_device_free(run->device);
    if (run->unfiltered != run->model)
        modelc_model_free(run->unfiltered);
    modelc_model_free(run->model);
    options_clear(&run->options);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(revived_run, revived_clear)

static bool parse_command(revived_run *run)
{
    const json_t *command = json_object_get(run->record, "command");
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    for (size_t k = 0; json_is_string(json_array_get(command, k)); k++)
        g_ptr_array_add(arguments, (void *)json_string_value(json_array_get(command, k)));
    g_ptr_array_add(arguments, nullptr);
    return arguments->len > 1 && parse_job_command(&run->options, (char **)arguments->pdata);
}

/* The first of the run's inputs that is not a file here, or null. */
static const char *missing_input(const json_t *record)
{
    const json_t *inputs = json_object_get(record, "inputs");
    for (size_t k = 0; k < json_array_size(inputs); k++) {
        const char *path = json_string_value(json_object_get(json_array_get(inputs, k), "path"));
        if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_str_has_prefix(path, "/dev/"))
            return path ? path : "";
    }
    return nullptr;
}

/* Paths are relative to where the run was made, unless all has been moved here. */
static bool go_to_inputs(const json_t *record, GError **error)
{
    const char *folder = json_string_value(json_object_get(record, "directory"));
    g_autofree char *here = g_get_current_dir();
    if (folder && chdir(folder) == 0 && !missing_input(record))
        return true;
    if (chdir(here) != 0)
        return FAIL(error, "cannot return to %s", here);
    const char *missing = missing_input(record);
    return !missing || FAIL(error, "the input %s is gone, or was a pipe", missing);
}

static bool revive_model(revived_run *run, char **link, GError **error)
{
    /* Linked files are code, so a record alone never makes them run. */
    if (run->options.texts[OPTION_LINK] && !link)
        return FAIL(error, "the run linked OpenCL C; give `modelc report` the same `--link`");
    g_strfreev(run->options.texts[OPTION_LINK]);
    run->options.texts[OPTION_LINK] = g_strdupv(link);
    run->model = recompile_model_of_run(&run->options, run->record, error);
    return run->model && check_same_model(run->model, run->record, error) &&
           (run->unfiltered = without_filter(run->model, &run->options, error));
}

static bool revive_inputs(revived_run *run, const problem_grid *grid, GError **error)
{
    bind_request request = request_to_bind(&run->options, JOB_SAMPLE, true);
    run->bound = bind_data(run->model, &request, error);
    return run->bound && bound_data_check(run->bound, error) &&
           check_same_inputs(run->bound->catalog, json_object_get(run->record, "inputs"), error) &&
           ((run->bound->grid.count == grid->count && run->bound->grid.size == grid->size) ||
            FAIL(error, "the inputs make another batch than the results have"));
}

static bool revive(revived_run *run, const results_folder *folder, const command_options *options,
                   GError **error)
{
    g_autoptr(GPtrArray) link = g_ptr_array_new_with_free_func(g_free);
    for (char **path = options->texts[OPTION_LINK]; path && *path; path++)
        g_ptr_array_add(link, path_resolve(*path));
    g_ptr_array_add(link, nullptr);
    if (!go_to_inputs(run->record, error) ||
        !revive_model(run, link->len > 1 ? (char **)link->pdata : nullptr, error) ||
        !revive_inputs(run, &folder->grid, error))
        return false;
    g_auto(GStrv) choices = device_choices(options);
    char *message = nullptr;
    run->device = modelc_device_open(choices[0], &message);
    return run->device || take_library_error(message, error);
}

/* Draws inside the folder move with it. */
static char *find_saved_draws(const revived_run *run, const char *folder)
{
    const char *given = option_text(&run->options, OPTION_SAVE_DRAWS);
    if (!given)
        return nullptr;
    g_autofree char *name = g_path_get_basename(given);
    g_autofree char *inner = g_build_filename(folder, name, nullptr);
    const char *origin = json_string_value(json_object_get(run->record, "directory"));
    g_autofree char *outer =
        origin && g_path_is_absolute(origin) ? g_canonicalize_filename(given, origin) : nullptr;
    return path_resolve(g_file_test(inner, G_FILE_TEST_EXISTS)            ? inner
                        : outer && g_file_test(outer, G_FILE_TEST_EXISTS) ? outer
                                                                          : given);
}

static bool spare_inputs_of(const revived_run *run, const char *path, GError **error)
{
    const json_t *inputs = json_object_get(run->record, "inputs");
    for (size_t k = 0; k < json_array_size(inputs); k++) {
        const char *input = json_string_value(json_object_get(json_array_get(inputs, k), "path"));
        if (input && paths_are_same_file(path, input))
            return FAIL(error, "the report would replace the input %s", input);
    }
    return true;
}

static bool report_on_folder(const command_options *options, GError **error)
{
    const char *given = option_text(options, OPTION_OUTPUT);
    g_autoptr(results_folder) folder =
        check_page_path(given, nullptr, error) ? folder_read(options->operands[0], error) : nullptr;
    if (!folder)
        return false;
    g_auto(revived_run) run = {.record = folder->record};
    if (!parse_command(&run))
        return FAIL(error, "the command that %s records cannot be read", folder->path);
    g_autofree char *path = path_resolve(given), *draws = find_saved_draws(&run, folder->path);
    g_autoptr(GPtrArray) omissions = g_ptr_array_new_with_free_func(g_free);
    report_request request = {folder->record, folder->survey, draws, .omissions = omissions};
    g_autoptr(GError) cause = nullptr;
    if (report_runs_model(folder->record) && revive(&run, folder, options, &cause))
        request =
            (report_request){folder->record, folder->survey, draws,      run.bound,
                             run.model,      run.unfiltered, run.device, .omissions = omissions};
    if (cause)
        report_omit(&request,
                    folder->survey->is_sampled ? "Data, fitted curves, priors and predictive checks"
                                               : "Data, fitted curves and residuals",
                    cause->message);
    return spare_inputs_of(&run, path, error) && write_page(&request, &run.options, path, error);
}

int command_report(char **arguments)
{
    g_auto(command_options) options = {};
    int status;
    if (!options_parse(&options, &syntax, arguments, &status))
        return status;
    if (!options.operands || !option_is_given(&options, OPTION_OUTPUT))
        return complain(EXIT_USAGE, "report needs a folder of results, and -o FILE.html");
    g_autoptr(GError) error = nullptr;
    return report_on_folder(&options, &error) ? EXIT_FINISHED
                                              : complain(EXIT_ERROR, "%s", error->message);
}
