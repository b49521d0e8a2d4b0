/* Each example's data, with what the model makes of them, and the residuals. */
#include "report/smooth.h"

#include <math.h>
#include <string.h>

static constexpr size_t MOST_SERIES = 4;
static constexpr size_t MOST_MARKERS = 40;
static constexpr size_t SHORTEST_LINE = 12;
#define PREDICTED "_predicted"

/* One observed array of one example. */
typedef struct {
    const char *name;
    extents shape;
    const char *axis;           /* The name of its first, or null. */
    const double *data;         /* On the scale of the prediction. */
    const double *kept;         /* 0 where --where leaves an observation out. May be null. */
    const prediction_band *fit; /* Or null. */
    const smooth_curve *curve;  /* Or null. */
} observed_series;

static void widen(const double *values, size_t count, double *low, double *high)
{
    for (size_t k = 0; k < count; k++)
        if (isfinite(values[k])) {
            *low = fmin(*low, values[k]);
            *high = fmax(*high, values[k]);
        }
}

static bool has_any(const double *values, size_t count)
{
    double low = INFINITY, high = -INFINITY;
    widen(values, count, &low, &high);
    return low <= high;
}

static double *residuals_of(const observed_series *series)
{
    size_t count = extents_count(&series->shape);
    double *residuals = missing_values(count);
    for (size_t k = 0; k < count; k++)
        residuals[k] = series->data[k] - series->fit->centre[k];
    return residuals;
}

static void add_images(json_t *figures, const observed_series *series)
{
    size_t height = series->shape.axes[0], width = series->shape.axes[1], count = width * height;
    double low = INFINITY, high = -INFINITY;
    widen(series->data, count, &low, &high);
    if (series->fit)
        widen(series->fit->centre, count, &low, &high);
    json_t *picture = add_picture(figures, series->name, "sequential", low, high);
    add_panel(picture, "data", series->data, width, height);
    if (!series->fit)
        return;
    add_panel(picture, "model", series->fit->centre, width, height);
    g_autofree double *residuals = residuals_of(series);
    for (size_t k = 0; series->kept && k < count; k++)
        residuals[k] = series->kept[k] ? residuals[k] : NAN;
    low = high = 0;
    widen(residuals, count, &low, &high);
    high = fmax(high, -low);
    add_panel(add_picture(figures, "Residuals", "diverging", -high, high), "data − model",
              residuals, width, height);
}

static void add_points(json_t *plot, const observed_series *series, const double *x,
                       const double *y, const char *label)
{
    size_t count = extents_count(&series->shape);
    g_autofree double *used = missing_values(2 * count);
    double *unused = used + count;
    for (size_t k = 0; k < count; k++) {
        bool is_kept = !series->kept || series->kept[k] != 0;
        used[k] = is_kept ? y[k] : NAN;
        unused[k] = is_kept ? NAN : y[k];
    }
    add_layer(plot, (plot_layer){"points", "data", label, count, x, .y = used});
    if (label && has_any(unused, count))
        add_layer(plot, (plot_layer){"points", "excluded", "not used", count, x, .y = unused});
}

static void add_model(json_t *plot, const prediction_band *band, const double *x, size_t count,
                      bool is_line)
{
    if (has_any(band->low, count))
        add_layer(plot, (plot_layer){is_line ? "band" : "ranges", "fit",
                                     is_line ? "95% band" : "95% interval", count, x, band->low,
                                     band->high});
    add_layer(plot, (plot_layer){is_line ? "line" : "points", "fit", "model", count, x,
                                 .y = band->centre});
}

static bool rises(const double *values, size_t count)
{
    for (size_t k = 1; k < count; k++)
        if (!(values[k] > values[k - 1]))
            return false;
    return count >= SHORTEST_LINE;
}

static void add_plots(json_t *figures, const report_request *request, size_t problem,
                      const observed_series *series)
{
    size_t count = extents_count(&series->shape);
    const modelc_variable *variable =
        request->bound && series->shape.rank == 1 ? find_abscissa(request, series->axis) : nullptr;
    g_autoptr(data_array) abscissa =
        variable ? input_values(request, variable->name, problem) : nullptr;
    const smooth_curve *curve = series->curve;
    bool has_x = abscissa && extents_count(&abscissa->shape) == count &&
                 (curve || !series->fit || rises(abscissa->values, count));
    const double *x = has_x ? abscissa->values : nullptr;
    const char *x_label = has_x ? variable->name : "observation";

    json_t *plot =
        add_plot(figures, series->fit ? "Data and model" : series->name, x_label, series->name);
    json_t *scale =
        json_pack("{sb sb}", "isLogarithmic", curve && curve->is_logarithmic, "isWhole", !x);
    json_object_update(plot, scale);
    if (curve)
        add_model(plot, &curve->band, curve->x, curve->count, true);
    else if (series->fit)
        add_model(plot, series->fit, x, count, has_x || count > MOST_MARKERS);
    add_points(plot, series, x, series->data, "data");
    if (series->fit) {
        g_autofree double *residuals = residuals_of(series);
        bool is_by_fit = !x && count > MOST_MARKERS;
        plot = add_plot(figures, "Residuals", is_by_fit ? "model" : x_label, "data − model");
        if (!is_by_fit)
            json_object_update(plot, scale);
        json_object_set_new(plot, "hasZeroLine", json_true());
        add_points(plot, series, is_by_fit ? series->fit->centre : x, residuals, nullptr);
    }
    json_decref(scale);
}

static void add_series(const report_request *request, const page_example *example,
                       const observed_series *series)
{
    if (!series->fit && !has_any(series->data, extents_count(&series->shape))) {
        ADD_PARAGRAPH(example->section, "`%s` has no finite values.", series->name);
        return;
    }
    if (!extents_count(&series->shape))
        return;
    json_t *figures = add_figures(example->section, "medium");
    const size_t *axes = series->shape.axes;
    if (series->shape.rank == 2 && axes[0] > 2 && axes[1] > 2)
        add_images(figures, series);
    else
        add_plots(figures, request, example->row->problem, series);
}

static void add_bare_data(const report_request *request, const page_example *example)
{
    size_t count, shown = 0;
    const modelc_variable *variables = modelc_model_variables(request->model, &count);
    for (size_t k = 0; k < count && shown < MOST_SERIES; k++) {
        const modelc_variable *variable = &variables[k];
        g_autoptr(data_array) data =
            variable->is_observed ? input_values(request, variable->name, example->row->problem)
                                  : nullptr;
        if (!data)
            continue;
        shown++;
        add_series(request, example,
                   &(observed_series){variable->name, data->shape, variable->axes[0],
                                      .data = data->values});
    }
}

/* What a simulation drew, or an evaluation gave. */
static void add_array_results(const report_request *request, const page_example *example)
{
    const result_survey *survey = request->survey;
    for (size_t k = 0, shown = 0; k < survey->set.count && shown < MOST_SERIES; k++) {
        const modelc_result *result = &survey->set.results[k];
        const double *values = survey_values(survey, example->row, result);
        if (!values || result->length == 1)
            continue;
        shown++;
        add_series(request, example,
                   &(observed_series){result->name, result_shape(result), result->axes[0],
                                      .data = values});
    }
}

static const modelc_result *sibling(const trial_batch *trial, const char *name, const char *suffix)
{
    g_autofree char *full = g_strconcat(name, suffix, nullptr);
    return trial_result(trial, full);
}

/* A group that is shorter than the longest has been padded. */
static extents shape_for(const report_request *request, const modelc_result *result, size_t problem)
{
    extents shape = result_shape(result);
    const modelc_batch *batch = &request->bound->batch;
    for (size_t k = 0; result->rank && result->axes[0] && k < batch->input_count; k++) {
        const modelc_input *input = &batch->inputs[k];
        if (input->layout == MODELC_RAGGED &&
            !strcmp(find_model_variable(request->model, input->name)->axes[0], result->axes[0]))
            shape.axes[0] = batch->row_starts[problem + 1] - batch->row_starts[problem];
    }
    return shape;
}

static void add_prediction(const parameter_variants *variants, const trial_batch *trial,
                           const char *name, bool *has_fit)
{
    const modelc_result *predicted = sibling(trial, name, PREDICTED);
    const modelc_result *residual = sibling(trial, name, "_residual");
    const modelc_result *kept = sibling(trial, name, "_kept");
    prediction_band bands[MOST_EXAMPLES];
    smooth_curve curves[MOST_EXAMPLES] = {};
    for (size_t k = 0; k < variants->example_count; k++)
        bands[k] = variants_band(variants, trial, predicted, k);
    find_smooth_curves(variants, predicted, bands, curves);
    g_autofree double *data = missing_values(predicted->length);
    for (size_t k = 0; k < variants->example_count; k++) {
        const page_example *example = &variants->examples[k];
        size_t first = k * variants->count;
        for (size_t at = 0; at < predicted->length; at++)
            data[at] = trial_values(trial, predicted, first)[at] +
                       trial_values(trial, residual, first)[at];
        if (has_any(bands[k].centre, predicted->length)) {
            has_fit[k] = true;
            bool has_mask = kept && kept->length == predicted->length;
            add_series(variants->request, example,
                       &(observed_series){
                           name, shape_for(variants->request, predicted, example->row->problem),
                           predicted->axes[0], data,
                           has_mask ? trial_values(trial, kept, first) : nullptr, &bands[k],
                           curves[k].x ? &curves[k] : nullptr});
        }
        band_clear(&bands[k]);
        smooth_curve_clear(&curves[k]);
    }
}

static bool add_predictions(const report_request *request, const page_examples *examples,
                            bool *has_fit, GError **error)
{
    g_autoptr(parameter_variants) variants =
        variants_new(request, examples->of, examples->count, error);
    if (!variants)
        return false;
    g_autoptr(trial_batch) trial = variants_trial(variants);
    char *message = nullptr;
    modelc_job *job = modelc_eval_create(request->model, request->device, &trial->batch,
                                         &(modelc_eval_options){}, &message);
    if (!trial_run(trial, job, &message, error))
        return false;
    size_t count, shown = 0;
    const modelc_result *results = modelc_job_results(job, &count);
    for (size_t k = 0; k < count && shown < MOST_SERIES; k++) {
        if (!g_str_has_suffix(results[k].name, PREDICTED))
            continue;
        g_autofree char *name =
            g_strndup(results[k].name, strlen(results[k].name) - strlen(PREDICTED));
        const modelc_result *residual = sibling(trial, name, "_residual");
        if (!residual || residual->length != results[k].length)
            continue;
        add_prediction(variants, trial, name, has_fit);
        shown++;
    }
    return shown || FAIL(error, "the model has no `~` whose distribution has a mean");
}

static bool observes_data(const modelc_model *model)
{
    size_t count;
    const modelc_variable *variables = modelc_model_variables(model, &count);
    for (size_t k = 0; k < count; k++)
        if (variables[k].is_observed)
            return true;
    return false;
}

void add_fits(const report_request *request, const page_examples *examples)
{
    bool has_method = report_runs_model(request->record);
    bool has_fit[MOST_EXAMPLES] = {};
    g_autoptr(GError) error = nullptr;
    if (has_method && request->bound && observes_data(request->model) &&
        !add_predictions(request, examples, has_fit, &error))
        report_omit(request, "Fitted curves and residuals", error->message);
    for (size_t k = 0; k < examples->count; k++) {
        if (!has_method)
            add_array_results(request, &examples->of[k]);
        else if (request->bound && !has_fit[k])
            add_bare_data(request, &examples->of[k]);
    }
}
