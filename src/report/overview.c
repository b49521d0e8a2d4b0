/* The batch as a whole: statuses, estimates and maps. */
#include "report/parts.h"

#include "data/nifti.h"

#include <math.h>
#include <string.h>

static constexpr size_t MOST_LISTED = 30;
static constexpr size_t MOST_BINS = 40;

static const struct {
    const char *meaning, *advice;
} statuses[MODELC_STATUS_COUNT] = {
    {"The mask leaves these out.", "Nothing, if the mask is right."},
    {"The run did what was asked.",
     "Look at the residuals below: a method can succeed with a model that does not suit the data."},
    {"The best fit lies on a bound or a constraint.",
     "A parameter on its bound has no standard error. Widen the bound if it is arbitrary; if not, "
     "`modelc sample` gives an interval."},
    {"The data do not determine some parameter.",
     "Find the standard errors that are NaN. Hold such a parameter with `--fix`, give it a prior, "
     "or simplify the model."},
    {"The search ran out of iterations.",
     "Raise `--max-iterations`, or give a better `start`. Bound a parameter that runs away."},
    {"The search stopped making progress, short of an optimum.",
     "Try `--precision double`, more `--starts`, or `--method powell` if the model has kinks."},
    {"The chains disagree, hold too few effective draws, or diverged.",
     "Do not trust these summaries yet. Look at the traces, then raise `--warmup` and `--draws`, "
     "try another `--method`, or tighten the priors."},
    {"No starting point had a finite density.",
     "Give the parameters a `start` at which the model can produce the data, or use `--start`."},
    {"There are too few usable observations, or one that the model does not allow.",
     "Look for missing values, and for those outside a distribution's range or an `assert`. "
     "`--mask` and `--where` leave them out."},
};

void add_statuses(json_t *page, const result_survey *survey)
{
    json_t *section = add_section(page, "Outcome");
    json_t *list = add_to(section, "blocks", json_object());
    for (unsigned code = 0; code < MODELC_STATUS_COUNT; code++) {
        if (!survey->status_counts[code])
            continue;
        json_t *entry = add_to(list, "statuses",
                               json_pack("{si ss sI ss ss}", "code", (int)code, "name",
                                         modelc_status_name(code), "count",
                                         (json_int_t)survey->status_counts[code], "meaning",
                                         statuses[code].meaning, "advice", statuses[code].advice));
        if (code == MODELC_STATUS_OK && survey->is_sampled)
            SET_TEXT(entry, "meaning", "The chains pass their diagnostics.");
    }
}

static double pooled_value(const result_survey *survey, size_t problem, const row_column *column,
                           const char *suffix)
{
    const modelc_result *result =
        survey_result(survey, survey->set.results[column->result].subject, suffix);
    const double *values = survey_values(survey, &survey->pool[problem], result);
    return values ? values[column->element] : NAN;
}

static void add_comparison(json_t *figures, const result_survey *survey, const row_column *column)
{
    size_t count = survey->set.grid->count;
    double good[MOST_LISTED], doubtful[MOST_LISTED], low[MOST_LISTED], high[MOST_LISTED];
    json_t *plot = add_plot(figures, column->name, "", "");
    g_autoptr(GString) key = g_string_new(nullptr);
    for (size_t k = 0; k < count; k++) {
        double value = pooled_value(survey, k, column, survey->is_sampled ? "_mean" : "");
        double reach = NORMAL_REACH * pooled_value(survey, k, column, "_se");
        good[k] = is_good(survey->pool[k].status) ? value : NAN;
        doubtful[k] = is_good(survey->pool[k].status) ? NAN : value;
        low[k] = survey->is_sampled ? pooled_value(survey, k, column, "_q05") : value - reach;
        high[k] = survey->is_sampled ? pooled_value(survey, k, column, "_q95") : value + reach;
        g_autoptr(GString) label = g_string_new(nullptr);
        for (size_t part = 0; part < survey->keys.keys->len; part++) {
            row_key(&survey->keys, grid_position(survey->set.grid, k), part, key);
            g_string_append_printf(label, "%s%s", part ? ", " : "", key->str);
        }
        add_to(plot, "categories", text_of("%s", label->str));
    }
    add_layer(plot, (plot_layer){"ranges", "fit", nullptr, count, .y = low, .y_end = high});
    add_layer(plot, (plot_layer){"points", "fit", nullptr, count, .y = good});
    add_layer(plot, (plot_layer){"points", "excluded", nullptr, count, .y = doubtful});
}

static void add_comparisons(json_t *section, const result_survey *survey)
{
    bool has_errors = false;
    for (size_t k = 0; k < survey->set.count; k++)
        has_errors |= survey->set.results[k].kind == MODELC_RESULT_ERROR;
    ADD_PARAGRAPH(section, "Each problem's %s. A hollow point is neither ok nor at_bound.",
                  survey->is_sampled ? "posterior mean and 90% interval"
                  : has_errors ? "estimate and 95% interval, which is 1.96 standard errors each way"
                               : "value");
    json_t *figures = add_figures(section, "small");
    for (size_t k = 0; k < survey->columns->len; k++) {
        const row_column *column = &g_array_index(survey->columns, row_column, k);
        if (is_estimate(&survey->set.results[column->result]))
            add_comparison(figures, survey, column);
    }
}

/* The finite values of a column's sample, in order. For g_free. */
static double *sorted_sample(const result_survey *survey, size_t column, size_t *count)
{
    *count = MIN(survey->good_count, survey->sample_room);
    double *values =
        g_memdup2(survey->sample + column * survey->sample_room, *count * sizeof *values);
    *count = sort_finite(values, *count);
    return values;
}

static void add_histogram(json_t *figures, const result_survey *survey, size_t column)
{
    size_t count;
    g_autofree double *values = sorted_sample(survey, column, &count);
    if (!count)
        return;
    double heights[MOST_BINS];
    histogram_bins bins = bins_for(values, count, MIN(MOST_BINS, 6 + (size_t)sqrt((double)count)));
    size_t outside = bins_fill(&bins, values, count, heights);
    json_t *plot =
        add_plot(figures, g_array_index(survey->columns, row_column, column).name, "", "problems");
    add_bars(plot, "fit", nullptr, &bins, heights);
    g_autofree char *beyond = g_strdup_printf(" %zu beyond the axis.", outside);
    SET_TEXT(plot, "caption", "Median %.4g; 90%% from %.4g to %.4g.%s",
             quantile(values, count, 0.5), quantile(values, count, 0.05),
             quantile(values, count, 0.95), outside ? beyond : "");
}

static void add_histograms(json_t *section, const result_survey *survey)
{
    if (survey->good_count > survey->sample_room)
        ADD_PARAGRAPH(section, "A random %zu of the %zu problems that are ok or at_bound.",
                      survey->sample_room, survey->good_count);
    else
        ADD_PARAGRAPH(section, "The problems that are ok or at_bound: %zu of %zu.",
                      survey->good_count, survey->set.grid->count);
    json_t *figures = add_figures(section, "small");
    for (size_t k = 0; k < survey->columns->len; k++)
        add_histogram(figures, survey, k);
}

void add_batch_estimates(json_t *page, const result_survey *survey)
{
    size_t count = survey->set.grid->count;
    if (count == 1 || !survey->columns->len)
        return;
    json_t *section = add_section(page, "Across the batch");
    if (count <= MIN(MOST_LISTED, survey->pool_room))
        add_comparisons(section, survey);
    else
        add_histograms(section, survey);
    if (survey->columns_left)
        ADD_PARAGRAPH(section, "The results hold %zu more value%s for each problem.",
                      survey->columns_left, PLURAL(survey->columns_left));
}

static double side_length(const batch_slices *slices, size_t axis)
{
    const data_array *image = slices->grid->image;
    return (double)slices->sizes[axis] * (image ? image_voxel_edge(image->image, axis) : 1);
}

static void add_slices(json_t *picture, const batch_slices *slices, size_t layer)
{
    static const char letters[] = "ijk";
    for (const batch_slice *slice = slices->of; slice < slices->of + slices->count; slice++) {
        g_autofree char *title =
            slices->sizes[slice->normal] > 1
                ? g_strdup_printf("%c = %zu", letters[slice->normal], slice->plane)
                : g_strdup("");
        json_t *panel = add_panel(picture, title, slices_layer(slices, layer) + slice->start,
                                  slice->width, slice->height);
        json_object_set_new(panel, "sides",
                            json_pack("[ff]", side_length(slices, slice->across),
                                      side_length(slices, slice->along)));
        json_object_set_new(panel, "rises", json_boolean(slices->grid->image));
    }
}

static void add_map(json_t *figures, const result_survey *survey, size_t column)
{
    size_t count;
    g_autofree double *values = sorted_sample(survey, column, &count);
    if (!count) {
        g_free(values);
        values =
            g_memdup2(slices_layer(survey->slices, column), survey->slices->cells * sizeof *values);
        count = sort_finite(values, survey->slices->cells);
    }
    double low = quantile(values, count, 0.02), high = quantile(values, count, 0.98);
    bool is_signed = low < 0 && high > 0 && fmin(-low, high) > fmax(-low, high) / 4;
    if (is_signed) {
        high = fmax(-low, high);
        low = -high;
    }
    add_slices(add_picture(figures, g_array_index(survey->columns, row_column, column).name,
                           is_signed ? "diverging" : "sequential", low, high),
               survey->slices, column);
}

void add_maps(json_t *page, const result_survey *survey)
{
    const batch_slices *slices = survey->slices;
    if (!slices)
        return;
    json_t *section = add_section(page, "Maps");
    bool is_thinned = slices->steps[0] * slices->steps[1] * slices->steps[2] > 1;
    ADD_PARAGRAPH(section,
                  "Slices through the middle of the batch, whose axes are i, j and k. %s Colours "
                  "cover the middle 96%% of the values, and grey has none.%s",
                  slices->grid->image
                      ? "They are as the file stores them, and not turned to an anatomical view: "
                        "the earlier axis runs to the right and the later one up."
                      : "The earlier axis runs down, and the later one to the right.",
                  is_thinned ? " Long axes are thinned." : "");
    json_t *figures = add_figures(section, slices->count > 1 ? "medium" : "small");
    json_t *picture = add_picture(figures, "status", "status", 0, MODELC_STATUS_COUNT - 1);
    add_slices(picture, slices, survey->columns->len);
    for (unsigned code = 1; code < MODELC_STATUS_COUNT; code++)
        if (survey->status_counts[code])
            add_to(picture, "keys", json_pack("[is]", (int)code, modelc_status_name(code)));
    for (size_t k = 0; k < survey->columns->len; k++)
        add_map(figures, survey, k);
}
