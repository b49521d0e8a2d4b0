/* Finds the examples' draws: among the results, where they were saved, or by sampling again. */
#include "report/trial.h"

#include <math.h>
#include <string.h>

#define PLOTS "Traces, posteriors and predictive checks"

static GHashTable *draws_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)data_array_free);
}

static double *add_room(GHashTable *draws, const char *name, const extents *shape, GError **error)
{
    data_array *array = data_array_of_doubles(name, shape, error);
    if (array)
        g_hash_table_insert(draws, g_strdup(name), array);
    return array ? array->values : nullptr;
}

static void add_copy(GHashTable *draws, const modelc_result *result, const double *values)
{
    extents shape = result_shape(result);
    double *room = values ? add_room(draws, result->subject, &shape, nullptr) : nullptr;
    if (room)
        memcpy(room, values, result->length * sizeof *room);
}

/* Whether the draws have the means that the results give, and so are the run's own. */
static bool are_of_row(GHashTable *draws, const result_survey *survey, const survey_row *row)
{
    for (size_t k = 0; k < survey->set.count; k++) {
        const modelc_result *result = &survey->set.results[k];
        const data_array *array = g_hash_table_lookup(draws, result->subject);
        const double *means = survey_values(survey, row, result);
        if (!is_estimate(result) || !array || !means)
            continue;
        size_t count = array->shape.axes[0] * array->shape.axes[1];
        double sum = 0, size = 0;
        for (size_t draw = 0; draw < count; draw++) {
            double value = ((double *)array->values)[draw * result->length];
            sum += value;
            size += fabs(value);
        }
        if (fabs(sum - means[0] * (double)count) > 1e-5 * size)
            return false;
    }
    return true;
}

/* Only a run of one problem keeps them among its results. */
static GHashTable *held_draws(const result_survey *survey, const survey_row *row)
{
    g_autoptr(GHashTable) draws = draws_new();
    for (size_t k = 0; k < survey->set.count; k++) {
        const modelc_result *result = &survey->set.results[k];
        if (result->kind == MODELC_RESULT_DRAWS)
            add_copy(draws, result, survey_values(survey, row, result));
    }
    return g_hash_table_size(draws) ? g_steal_pointer(&draws) : nullptr;
}

/* A problem's place in a folder of draws, which has the picked ones in row-major order. */
static size_t saved_place(const problem_grid *grid, size_t problem)
{
    if (!grid->image)
        return problem;
    size_t index = grid_row_major_index(grid, grid_position(grid, problem)), place = 0;
    if (!grid->picked)
        return index;
    for (grid_run run = {}; grid_next_run(grid, &run);)
        for (size_t position = run.start; position < run.end; position++)
            place += grid_row_major_index(grid, position) < index;
    return place;
}

typedef struct {
    const report_request *request;
    input_catalog *catalog;
    extents axes; /* Chains and draws. */
    bool is_table;
} saved_draws;

static data_array *open_saved(const saved_draws *saved, const modelc_result *result, GError **error)
{
    const char *path = saved->request->draws_path;
    if (!saved->is_table) {
        g_autofree char *file = g_strdup_printf("%s/%s.npy", path, result->subject);
        return catalog_array(saved->catalog, file, result->subject, error);
    }
    const catalog_entry *entry = catalog_open(saved->catalog, path, error);
    if (entry && !entry->table)
        return FAIL_NULL(error, "%s is not a table", path);
    table_quantity quantity = {
        result->subject, "",
        .labels = labels_of_axes(saved->request->survey->set.levels, result->axes, result->rank)};
    return entry ? catalog_keep(saved->catalog, columns_of_quantity(entry->table, &quantity, error))
                 : nullptr;
}

static bool read_saved(const saved_draws *saved, const modelc_result *result, size_t place,
                       GHashTable *draws, GError **error)
{
    data_array *array = open_saved(saved, result, error);
    if (!array)
        return false;
    extents item = result_shape(result), shape = extents_join(&saved->axes, &item);
    size_t length = extents_count(&shape), bytes = length * modelc_type_size(array->type);
    if (extents_count(&array->shape) != saved->request->survey->set.grid->count * length ||
        (array->file && array->is_column_major))
        return FAIL(error, "%s is not as the run wrote it", array->origin);
    double *values = add_room(draws, result->subject, &shape, error);
    if (values && saved->is_table) {
        g_autoptr(data_array) loaded = feed_load_doubles(array, error);
        return loaded && memcpy(values, loaded->values, length * sizeof *values);
    }
    g_autofree void *stored = values ? checked_alloc(1, bytes, array->origin, error) : nullptr;
    if (!stored || !data_array_read(array, place * bytes, bytes, stored, error))
        return false;
    data_array_unswap(array, stored, length);
    data_array_decode(array, values, stored, length);
    return true;
}

static GHashTable *saved_draws_of(const saved_draws *saved, const survey_row *row, GError **error)
{
    const result_survey *survey = saved->request->survey;
    g_autoptr(GHashTable) draws = draws_new();
    size_t place = saved_place(survey->set.grid, row->problem);
    for (size_t k = 0; k < survey->set.count; k++)
        if (is_estimate(&survey->set.results[k]) &&
            !read_saved(saved, &survey->set.results[k], place, draws, error))
            return nullptr;
    if (!are_of_row(draws, survey, row))
        return FAIL_NULL(error, "%s holds the draws of another run", saved->request->draws_path);
    return g_steal_pointer(&draws);
}

static bool has_chains(const page_example *example)
{
    return example->row->status <= MODELC_STATUS_NOT_MIXED;
}

static bool take_saved(const report_request *request, page_examples *examples, GError **error)
{
    size_t draws = (size_t)json_integer_value(json_object_get(request->record, "draws"));
    size_t chains = request->sample.chains ? request->sample.chains : 4;
    saved_draws saved = {request,
                         catalog_new(nullptr, false),
                         {2, {chains, draws}},
                         !g_file_test(request->draws_path, G_FILE_TEST_IS_DIR)};
    bool is_read = draws || FAIL(error, "the record has no number of draws");
    for (page_example *at = examples->of; is_read && at < examples->of + examples->count; at++)
        if (has_chains(at))
            is_read = (at->draws = saved_draws_of(&saved, at->row, error)) != nullptr;
    catalog_free(saved.catalog);
    return is_read;
}

static bool sample_again(const report_request *request, page_examples *examples, GError **error)
{
    g_autoptr(trial_batch) trial = trial_new(request, examples->of, examples->count, 1);
    modelc_sample_options options = request->sample;
    options.only_count = 0;
    options.save_draws = true;
    char *message = nullptr;
    modelc_job *job =
        modelc_sample_create(request->model, request->device, &trial->batch, &options, &message);
    if (!trial_run(trial, job, &message, error))
        return false;
    size_t count;
    const modelc_result *results = modelc_job_results(job, &count);
    for (size_t k = 0; k < examples->count; k++) {
        page_example *example = &examples->of[k];
        g_clear_pointer(&example->draws, g_hash_table_unref);
        if (!has_chains(example))
            continue;
        example->draws = draws_new();
        for (const modelc_result *result = results; result < results + count; result++)
            if (result->kind == MODELC_RESULT_DRAWS)
                add_copy(example->draws, result, trial_values(trial, result, k));
        if (!are_of_row(example->draws, request->survey, example->row))
            ADD_PARAGRAPH(example->section,
                          "The plots are of new chains, since the run's own could not be repeated "
                          "exactly. The table is the run's. `--save-draws` keeps its chains.");
    }
    return true;
}

/* --only can leave a parameter's out. */
static bool lacks_draws(const report_request *request, const page_example *example)
{
    size_t count;
    const modelc_variable *variables = modelc_model_variables(request->model, &count);
    for (size_t k = 0; example->draws && request->sample.only_count && k < count; k++)
        if (variables[k].kind == MODELC_PARAMETER && !input_of_run(request, variables[k].name) &&
            !g_hash_table_contains(example->draws, variables[k].name))
            return true;
    return has_chains(example) && !example->draws;
}

void find_draws(const report_request *request, page_examples *examples)
{
    g_autoptr(GError) unread = nullptr;
    g_autoptr(GError) error = nullptr;
    if (examples->count == 1 && has_chains(examples->of))
        examples->of[0].draws = held_draws(request->survey, examples->of[0].row);
    if (!examples->of[0].draws && request->draws_path)
        take_saved(request, examples, &unread);
    if (!request->bound && (unread || !request->draws_path))
        report_omit(request, PLOTS, unread ? unread->message : "the draws were not saved");
    for (size_t k = 0; request->bound && k < examples->count; k++) {
        if (!lacks_draws(request, &examples->of[k]))
            continue;
        if (!sample_again(request, examples, &error))
            report_omit(request, PLOTS, error->message);
        return;
    }
}
