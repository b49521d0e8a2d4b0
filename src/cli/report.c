/* `modelc report`, and --report. */
#include "cli/report.h"

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/model_source.h"
#include "cli/record.h"
#include "cli/revive.h"
#include "cli/settings.h"
#include "cli/text_file.h"
#include "data/json_text.h"
#include "report/folder.h"
#include "report/report.h"

#include <errno.h>
#include <unistd.h>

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
           FAIL_TO_WRITE(error, path);
}

static bool write_page(report_request *request, const command_options *options, const char *path,
                       GError **error)
{
    const char *seed = json_string_at(request->record, "seed");
    request->fit = fit_settings(options);
    request->sample = sample_settings(options, seed ? g_ascii_strtoull(seed, nullptr, 10) : 0);
    g_autofree char *page = report_page(request);
    for (size_t k = 0; k < request->omissions->len; k++) {
        const char *omission = request->omissions->pdata[k];
        print_warning("not in the report: %c%s", g_ascii_tolower(*omission), omission + 1);
    }
    return write_text_file(path, page, error);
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

/* Draws inside the folder move with it. */
static char *find_saved_draws(const revived_run *run, const char *folder)
{
    const char *given = option_text(&run->options, OPTION_SAVE_DRAWS);
    if (!given)
        return nullptr;
    g_autofree char *name = g_path_get_basename(given);
    g_autofree char *inner = g_build_filename(folder, name, nullptr);
    const char *origin = json_string_at(run->record, "directory");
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
        const char *input = json_string_at(json_array_get(inputs, k), "path");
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
    if (!revive_command(&run))
        return FAIL(error, "the command that %s records cannot be read", folder->path);
    g_autofree char *path = path_resolve(given), *draws = find_saved_draws(&run, folder->path);
    g_autoptr(GPtrArray) omissions = g_ptr_array_new_with_free_func(g_free);
    report_request request = {folder->record, folder->survey, draws, .omissions = omissions};
    g_autoptr(GError) cause = nullptr;
    if (report_runs_model(folder->record) && revive_rest(&run, folder, options, &cause))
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

static int run_report(const command_options *options)
{
    if (!options->operands || !option_is_given(options, OPTION_OUTPUT))
        return complain(EXIT_USAGE, "report needs a folder of results, and -o FILE.html");
    g_autoptr(GError) error = nullptr;
    return report_on_folder(options, &error) ? EXIT_FINISHED
                                             : complain(EXIT_ERROR, "%s", error->message);
}

const command_spec report_command = {
    .name = "report",
    .run = run_report,
    .brief = "Make a page of plots for a finished run",
    .operands = "DIR -o FILE.html",
    .summary = "Makes one page of plots, which works offline, for the folder of a finished run.\n"
               "Fitted curves need the run's inputs, unchanged.",
    .accepted = ACCEPTS(OPTION_OUTPUT) | ACCEPTS(OPTION_LINK) | ACCEPTS(OPTION_DEVICE),
    .most_operands = 1,
    .output_help = "Write the page to FILE.html"};
