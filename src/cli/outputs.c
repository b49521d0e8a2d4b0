#include "cli/outputs.h"

#include "cli/long_results.h"
#include "cli/narrate.h"
#include "data/draws_writer.h"
#include "data/labels_writer.h"
#include "data/nifti_writer.h"
#include "data/npy_writer.h"
#include "data/shared_writer.h"
#include "data/table_writer.h"

#include <string.h>

static bool choose_kind(job_outlet *outlet, const command_options *options, option_id option,
                        GError **error)
{
    outlet->path = option_text(options, option);
    if (!outlet->path)
        return true;
    if (!*outlet->path)
        return FAIL(error, "--%s needs a path", option_name(option));
    outlet->kind = target_kind_of(outlet->path);
    bool is_draws = option == OPTION_SAVE_DRAWS;
    if (outlet->kind == TARGET_UNKNOWN || (is_draws && outlet->kind == TARGET_JSON))
        return FAIL(error, "cannot write %s: %s or a folder, DIR/", outlet->path,
                    is_draws ? "draws go to FILE.csv" : "results go to FILE.csv, FILE.json");
    return true;
}

static bool lies_in(const char *path, const char *folder)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return !strcmp(parent, folder);
}

static bool relate_paths(job_outputs *outputs, GError **error)
{
    const job_outlet *results = &outputs->outlets[OUTLET_RESULTS];
    const job_outlet *draws = &outputs->outlets[OUTLET_DRAWS];
    if (!results->path || !draws->path)
        return true;
    g_autofree char *results_path = path_resolve(results->path);
    g_autofree char *draws_path = path_resolve(draws->path);
    if (!strcmp(results_path, draws_path) || lies_in(results_path, draws_path))
        return FAIL(error, "--save-draws needs a file or folder of its own, as in "
                           "-o out/ --save-draws out/draws/");
    if (results->kind == TARGET_FOLDER && lies_in(draws_path, results_path))
        outputs->inner_name = g_path_get_basename(draws_path);
    return true;
}

static bool stage(job_outlet *outlet, bool can_be_resumed, GError **error)
{
    if (outlet->path)
        outlet->staging = staging_open(outlet->path, can_be_resumed, error);
    return !outlet->path || outlet->staging;
}

bool outputs_open(job_outputs *outputs, const command_options *options, GError **error)
{
    job_outlet *results = &outputs->outlets[OUTLET_RESULTS];
    job_outlet *draws = &outputs->outlets[OUTLET_DRAWS];
    return choose_kind(results, options, OPTION_OUTPUT, error) &&
           choose_kind(draws, options, OPTION_SAVE_DRAWS, error) && relate_paths(outputs, error) &&
           stage(results, outputs_can_be_resumed(outputs), error) &&
           (outputs->inner_name || stage(draws, outputs_can_be_resumed(outputs), error));
}

bool outputs_can_be_resumed(const job_outputs *outputs)
{
    return outputs->outlets[OUTLET_RESULTS].kind == TARGET_FOLDER;
}

/* Draws first, so that results which look finished have theirs. */
#define ALL_STAGINGS(outputs)                                                                      \
    (output_staging *[]){(outputs)->outlets[OUTLET_DRAWS].staging,                                 \
                         (outputs)->outlets[OUTLET_RESULTS].staging},                              \
        OUTLET_COUNT

bool outputs_recover(job_outputs *outputs, GError **error)
{
    return staging_recover(ALL_STAGINGS(outputs), error);
}

bool outputs_check_folders(job_outputs *outputs, bool may_replace, GError **error)
{
    for (outlet_id id = 0; id < OUTLET_COUNT; id++) {
        output_staging *staging = outputs->outlets[id].staging;
        if (staging && !staging_check_folder(staging, may_replace, error))
            return false;
    }
    return true;
}

static bool stages_folder(const job_outlet *outlet)
{
    return outlet->staging && outlet->kind == TARGET_FOLDER;
}

bool outputs_have_folder(const job_outputs *outputs)
{
    return stages_folder(&outputs->outlets[OUTLET_RESULTS]) ||
           stages_folder(&outputs->outlets[OUTLET_DRAWS]);
}

bool outputs_spare(const job_outputs *outputs, const char *input, GError **error)
{
    for (outlet_id id = 0; id < OUTLET_COUNT; id++) {
        const output_staging *staging = outputs->outlets[id].staging;
        if (staging && !staging_spare(staging, input, error))
            return false;
    }
    return true;
}

bool outputs_suit_grid(const job_outputs *outputs, const problem_grid *grid, GError **error)
{
    const job_outlet *draws = &outputs->outlets[OUTLET_DRAWS];
    return draws->kind != TARGET_CSV || grid->count == 1 ||
           FAIL(error,
                "%s can hold the draws of one problem, but there are %zu; "
                "give --save-draws a folder, DIR/",
                draws->path, grid->count);
}

static result_set take_share(job_outlet *outlet, outlet_id id, const bound_data *bound,
                             const modelc_job *fit)
{
    size_t count;
    const modelc_result *all = modelc_job_results(fit, &count);
    outlet->results = g_new(modelc_result, count);
    outlet->sources = g_new(size_t, count);
    result_set set = {&bound->grid, bound->groups,           outlet->results,
                      .count = 0,   .levels = bound->levels, .whole_images = bound->whole_images};
    for (size_t k = 0; k < count; k++) {
        if ((all[k].kind == MODELC_RESULT_DRAWS) != (id == OUTLET_DRAWS))
            continue;
        outlet->results[set.count] = all[k];
        outlet->sources[set.count++] = k;
    }
    return set;
}

static result_sink *new_results_sink(const job_outputs *outputs, const result_set *set,
                                     GError **error)
{
    const job_outlet *outlet = &outputs->outlets[OUTLET_RESULTS];
    if (!outlet->path)
        return abridging_sink_new(set, outputs->survey, error);
    if (outlet->kind == TARGET_FOLDER &&
        !write_level_labels(set->levels, outlet->staging, "", error))
        return nullptr;
    if (outlet->kind == TARGET_FOLDER)
        return set->grid->image ? image_sink_new(set, outlet->staging, error)
                                : npy_sink_new(set, outlet->staging, error);
    staged_file *file = staging_add(outlet->staging, nullptr, error);
    const table_dialect *dialect = outlet->kind == TARGET_CSV ? &csv_dialect : &json_dialect;
    result_sink *table = file ? table_sink_new(set, dialect, file, error) : nullptr;
    if (table)
        narrate_wide_table(set, outlet->path);
    return table;
}

static result_sink *new_draws_sink(const job_outputs *outputs, const result_set *set,
                                   GError **error)
{
    const char *inner = outputs->inner_name;
    output_staging *staging = outputs->outlets[inner ? OUTLET_RESULTS : OUTLET_DRAWS].staging;
    if (outputs->outlets[OUTLET_DRAWS].kind == TARGET_FOLDER)
        return draws_folder_sink_new(set, staging, inner ? inner : "", error);
    staged_file *file = staging_add(staging, inner, error);
    return file ? draws_table_sink_new(set, file, error) : nullptr;
}

static bool begin_outlet(job_outputs *outputs, outlet_id id, const bound_data *bound,
                         const modelc_job *fit, GError **error)
{
    job_outlet *outlet = &outputs->outlets[id];
    if (stages_folder(outlet)) {
        outlet->record = staging_add(outlet->staging, RECORD_FILE, error);
        if (!outlet->record ||
            (bound->is_simulation && !write_shared_inputs(bound, outlet->staging, error)))
            return false;
    }
    result_set set = take_share(outlet, id, bound, fit);
    outlet->sink = id == OUTLET_DRAWS ? new_draws_sink(outputs, &set, error)
                                      : new_results_sink(outputs, &set, error);
    return outlet->sink != nullptr;
}

bool outputs_begin(job_outputs *outputs, const bound_data *bound, const modelc_job *fit,
                   bool goes_on, GError **error)
{
    for (outlet_id id = 0; id < OUTLET_COUNT; id++) {
        output_staging *staging = outputs->outlets[id].staging;
        if (!staging || !staging->work)
            continue;
        staging->reopens = goes_on;
        if (!goes_on && !staging_restart(staging, error))
            return false;
    }
    result_set all = {&bound->grid, bound->groups, .levels = bound->levels};
    all.results = modelc_job_results(fit, &all.count);
    outputs->survey = outputs->wants_survey ? survey_new(&all) : nullptr;
    return begin_outlet(outputs, OUTLET_RESULTS, bound, fit, error) &&
           (!outputs->outlets[OUTLET_DRAWS].path ||
            begin_outlet(outputs, OUTLET_DRAWS, bound, fit, error));
}

void outputs_keep(job_outputs *outputs)
{
    staging_keep(ALL_STAGINGS(outputs));
}

static bool write_share(const job_outlet *outlet, size_t first, size_t count,
                        const void *const *arrays, GError **error)
{
    g_autofree const void **share = g_new(const void *, outlet->sink->set.count);
    for (size_t k = 0; k < outlet->sink->set.count; k++)
        share[k] = arrays[outlet->sources[k]];
    return sink_write(outlet->sink, first, count, share, error);
}

bool outputs_write(job_outputs *outputs, size_t first, size_t count, const void *const *arrays,
                   GError **error)
{
    if (outputs->survey)
        survey_take(outputs->survey, first, count, arrays);
    for (outlet_id id = 0; id < OUTLET_COUNT; id++)
        if (outputs->outlets[id].sink &&
            !write_share(&outputs->outlets[id], first, count, arrays, error))
            return false;
    return true;
}

bool outputs_finish(job_outputs *outputs, GError **error)
{
    /* Draws first, so that nothing is on the screen if they fail. */
    result_sink *draws = outputs->outlets[OUTLET_DRAWS].sink;
    return (!draws || sink_finish(draws, error)) &&
           sink_finish(outputs->outlets[OUTLET_RESULTS].sink, error);
}

bool outputs_seal(job_outputs *outputs, GError **error)
{
    return staging_seal(ALL_STAGINGS(outputs), error);
}

bool outputs_commit(job_outputs *outputs, GError **error)
{
    return staging_commit(ALL_STAGINGS(outputs), error);
}

void outputs_clear(job_outputs *outputs)
{
    /* Draws first, so that a kill leaves none without their checkpoint. */
    for (int id = OUTLET_COUNT - 1; id >= 0; id--) {
        job_outlet *outlet = &outputs->outlets[id];
        g_clear_pointer(&outlet->sink, sink_free);
        g_clear_pointer(&outlet->staging, staging_free);
        g_free(outlet->results);
        g_free(outlet->sources);
    }
    g_free(outputs->inner_name);
    g_clear_pointer(&outputs->survey, survey_free);
}
