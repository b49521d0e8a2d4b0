/* Chooses the problems that a page shows in full, and tabulates their results. */
#include "report/parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr size_t MOST_ROWS_AN_ARRAY = 20;
static constexpr size_t MOST_ROWS = 60;

static void choose(page_examples *examples, const survey_row *row, const char *role)
{
    for (size_t k = 0; k < examples->count; k++)
        if (row->values && examples->of[k].row->problem == row->problem)
            return;
    if (row->values && examples->count < MOST_EXAMPLES)
        examples->of[examples->count++] = (page_example){.row = row, .role = role};
}

static int compare_badness(const void *left, const void *right)
{
    const survey_row *a = *(const survey_row *const *)left, *b = *(const survey_row *const *)right;
    int order = (a->badness > b->badness) - (a->badness < b->badness);
    return order ? order : (a->problem > b->problem) - (a->problem < b->problem);
}

static void choose_typical(page_examples *examples, const result_survey *survey, size_t wanted)
{
    const survey_row *good[SURVEY_POOL];
    size_t count = 0;
    for (size_t k = 0; k < SURVEY_POOL; k++)
        if (survey->pool[k].values && is_good(survey->pool[k].status))
            good[count++] = &survey->pool[k];
    qsort((void *)good, count, sizeof *good, compare_badness);
    for (size_t k = 0; k < wanted && k < (count + 1) / 2; k++)
        choose(examples, good[(count - 1) / 2 - k], survey->worst[0].values ? "Typical" : nullptr);
    if (!count)
        choose(examples, &survey->first_with[MODELC_STATUS_OK], "First that is ok");
}

static bool shows_status(const page_examples *examples, unsigned status)
{
    for (size_t k = 0; k < examples->count; k++)
        if (examples->of[k].row->status == status)
            return true;
    return false;
}

/* A sampler's take more room on the page, and more time. */
static page_examples choose_examples(const result_survey *survey)
{
    page_examples examples = {};
    size_t count = survey->set.grid->count, each = survey->is_sampled ? 1 : SURVEY_WORST;
    if (count <= MIN(3 * each, survey->pool_room)) {
        for (size_t k = 0; k < count; k++)
            choose(&examples, &survey->pool[k], nullptr);
        return examples;
    }
    choose_typical(&examples, survey, each);
    for (size_t k = 0; k < each; k++)
        choose(&examples, &survey->worst[k], k ? "Next worst" : "Worst");
    for (unsigned code = MODELC_STATUS_AT_BOUND; code < MODELC_STATUS_COUNT; code++)
        if (!shows_status(&examples, code))
            choose(&examples, &survey->first_with[code], "First with its status");
    return examples;
}

static void add_statistics(json_t *section, const result_survey *survey, const survey_row *row)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t k = 0; k < survey->set.count; k++) {
        const modelc_result *result = &survey->set.results[k];
        if (result->kind == MODELC_RESULT_STATISTIC && result->length == 1 &&
            !isnan(*survey_values(survey, row, result)))
            g_string_append_printf(text, "%s%s\u00a0%.*g", text->len ? " · " : "", result->name,
                                   result->type < MODELC_FLOAT32 ? 15 : 5,
                                   *survey_values(survey, row, result));
    }
    SET_TEXT(section, "facts", "%s", text->str);
}

typedef struct {
    const char *suffixes[8], *headings[9];
    size_t count;
} table_columns;

static table_columns choose_columns(const result_survey *survey)
{
    static const char *const known[][2] = {
        {"_mean", "mean"}, {"_sd", "sd"},   {"_q05", "5%"},     {"_q50", "median"},
        {"_q95", "95%"},   {"_ess", "ESS"}, {"_rhat", "R-hat"}, {"_se", "standard error"}};
    table_columns columns = {{""}, {"", "value"}, .count = !survey->is_sampled};
    for (size_t k = 0; k < G_N_ELEMENTS(known); k++) {
        size_t found = 0;
        while (found < survey->set.count &&
               (survey->set.results[found].kind == MODELC_RESULT_DRAWS ||
                strcmp(result_suffix(&survey->set.results[found]), known[k][0]) != 0))
            found++;
        if (found == survey->set.count || columns.count == G_N_ELEMENTS(columns.suffixes))
            continue;
        columns.suffixes[columns.count++] = known[k][0];
        columns.headings[columns.count] = known[k][1];
    }
    return columns;
}

static void add_estimates(json_t *section, const result_survey *survey, const survey_row *row)
{
    table_columns columns = choose_columns(survey);
    json_t *table = add_table(section, columns.headings);
    size_t rows = 0, left = 0;
    for (size_t k = 0; k < survey->set.count; k++) {
        const modelc_result *result = &survey->set.results[k];
        size_t length = is_estimate(result) ? result->length : 0;
        size_t shown =
            is_plotted_array(result) ? 0 : MIN(MIN(length, MOST_ROWS_AN_ARRAY), MOST_ROWS - rows);
        rows += shown;
        left += length - shown;
        for (size_t element = 0; element < shown; element++) {
            g_autofree char *name = row_element_name(&survey->set, result, element, "");
            json_t *cells = add_row(table, name);
            for (size_t column = 0; column < columns.count; column++) {
                const double *values = survey_values(
                    survey, row, survey_result(survey, result->subject, columns.suffixes[column]));
                if (values)
                    add_number(cells, values[element]);
                else
                    json_array_append_new(cells, json_string(""));
            }
        }
    }
    if (left)
        SET_TEXT(table, "caption", "And %zu more, in the results.", left);
}

static void open_example(json_t *parent, const result_survey *survey, page_example *example)
{
    g_autofree char *label = survey_label(survey, example->row->problem);
    example->section = add_section(parent, survey->keys.keys->len ? label : "Results");
    json_object_set_new(
        example->section, "status",
        json_pack("[is]", (int)example->row->status, modelc_status_name(example->row->status)));
    if (example->role)
        SET_TEXT(example->section, "role", "%s", example->role);
    add_statistics(example->section, survey, example->row);
    add_estimates(example->section, survey, example->row);
    add_long_arrays(survey, example);
}

static const char *measure_of(const result_survey *survey)
{
    return survey->is_sampled              ? "their largest R-hat"
           : survey->objective != SIZE_MAX ? "their objective, with the highest as the worst"
           : survey->n_obs != SIZE_MAX     ? "their log likelihood for each observation"
                                           : "their log likelihood";
}

void add_examples(json_t *page, const report_request *request)
{
    const result_survey *survey = request->survey;
    page_examples examples = choose_examples(survey);
    bool are_all = examples.count == survey->set.grid->count;
    json_t *parent =
        survey->set.grid->count == 1
            ? page
            : add_section(page, are_all                   ? "Each problem"
                                : survey->worst[0].values ? "Typical and worst problems"
                                                          : "Some problems");
    if (!are_all && survey->worst[0].values)
        ADD_PARAGRAPH(parent,
                      "Problems are ranked by %s. The typical ones are in the middle of a random "
                      "%zu, and the worst are of all that reached an answer.",
                      measure_of(survey), MIN(survey->pool_room, survey->seen));
    for (size_t k = 0; k < examples.count; k++)
        open_example(parent, survey, &examples.of[k]);
    if (survey->is_sampled)
        find_draws(request, &examples);
    add_fits(request, &examples);
    for (page_example *example = examples.of; example < examples.of + examples.count; example++) {
        if (!example->draws)
            continue;
        add_posterior(request, example);
        add_predictive_checks(request, example);
        g_hash_table_unref(example->draws);
    }
}
