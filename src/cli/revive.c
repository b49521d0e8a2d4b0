#include "cli/revive.h"

#include "cli/model_source.h"
#include "cli/sameness.h"
#include "cli/share.h"
#include "data/json_text.h"

#include <unistd.h>

void revived_clear(revived_run *run)
{
    g_clear_pointer(&run->bound, bound_data_free);
    modelc_device_free(run->device);
    if (run->unfiltered != run->model)
        modelc_model_free(run->unfiltered);
    modelc_model_free(run->model);
    options_clear(&run->options);
    g_strfreev(run->arguments);
}

bool revive_command(revived_run *run)
{
    const json_t *command = json_object_get(run->record, "command");
    run->arguments = json_strings(command);
    return *run->arguments && parse_job_command(&run->options, run->arguments);
}

/* The first of the run's inputs that is not a file here, or null. */
static const char *missing_input(const json_t *record)
{
    const json_t *inputs = json_object_get(record, "inputs");
    for (size_t k = 0; k < json_array_size(inputs); k++) {
        const char *path = json_string_at(json_array_get(inputs, k), "path");
        if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_str_has_prefix(path, "/dev/"))
            return path ? path : "";
    }
    return nullptr;
}

/* Paths are relative to where the run was made, unless all has been moved here. */
static bool go_to_inputs(const json_t *record, GError **error)
{
    const char *folder = json_string_at(record, "directory");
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

bool revive_rest(revived_run *run, const results_folder *folder, const command_options *options,
                 GError **error)
{
    g_auto(GStrv) link = g_strdupv(options->texts[OPTION_LINK]);
    for (char **path = link; path && *path; path++) {
        g_autofree char *given = *path;
        *path = path_resolve(given);
    }
    if (!go_to_inputs(run->record, error) || !revive_model(run, link, error) ||
        !revive_inputs(run, &folder->grid, error))
        return false;
    g_auto(GStrv) choices = device_choices(options);
    char *message = nullptr;
    run->device = modelc_device_open(choices[0], &message);
    return run->device || take_library_error(message, error);
}
