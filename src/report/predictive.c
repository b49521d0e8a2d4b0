/* Compares an example's data with data that are simulated from its posterior. */
#include "report/variants.h"

#include <math.h>

static constexpr size_t MOST_CHECKED = 2;
static constexpr size_t REPLICATES = 30;
static constexpr size_t MOST_STEPS = 100;
static constexpr size_t MOST_RANGES = 60;

/* Sorts the values. */
static void add_cumulative(json_t *plot, const char *style, const char *label, double *values,
                           size_t count)
{
    count = sort_finite(values, count);
    size_t steps = MIN(count, MOST_STEPS);
    double x[MOST_STEPS + 1], shares[MOST_STEPS + 1];
    for (size_t k = 0; count && k <= steps; k++) {
        size_t below = k * count / steps;
        x[k] = values[below ? below - 1 : 0];
        shares[k] = (double)below / (double)count;
    }
    add_layer(plot, (plot_layer){"steps", style, label, count ? steps + 1 : 0, x, .y = shares});
}

static void add_distributions(json_t *figures, const parameter_variants *variants,
                              const trial_batch *trial, const modelc_result *drawn,
                              const double *data)
{
    json_t *plot = add_plot(figures, "Data among simulated sets", drawn->name, "share at or below");
    g_autofree double *values = g_new(double, drawn->length);
    for (size_t set = 0; set <= REPLICATES; set++) {
        bool is_data = set == REPLICATES;
        const double *source =
            is_data ? data : trial_values(trial, drawn, set * variants->count / REPLICATES);
        for (size_t k = 0; k < drawn->length; k++)
            values[k] = isnan(data[k]) ? NAN : source[k];
        add_cumulative(plot, is_data ? "data" : "replicate",
                       is_data ? "data"
                       : set   ? nullptr
                               : "simulated",
                       values, drawn->length);
    }
}

static void add_intervals(json_t *figures, const parameter_variants *variants,
                          const trial_batch *trial, const modelc_result *drawn, const double *data)
{
    g_auto(prediction_band) band = variants_band(variants, trial, drawn, 0);
    size_t count = 0, inside = 0;
    for (size_t k = 0; k < drawn->length; k++) {
        count += !isnan(data[k]) && !isnan(band.low[k]);
        inside += data[k] >= band.low[k] && data[k] <= band.high[k];
    }
    json_t *plot = add_plot(figures, "Data and predictive intervals", "observation", drawn->name);
    json_object_set_new(plot, "isWhole", json_true());
    add_layer(plot,
              (plot_layer){drawn->length > MOST_RANGES ? "band" : "ranges", "predictive",
                           "95% of simulated values", drawn->length, nullptr, band.low, band.high});
    add_layer(plot, (plot_layer){"points", "data", "data", drawn->length, .y = data});
    SET_TEXT(plot, "caption", "%zu of %zu observations lie within their intervals.", inside, count);
}

static bool add_checks(const report_request *request, const page_example *example, GError **error)
{
    g_autoptr(parameter_variants) variants = variants_new(request, example, 1, error);
    if (!variants)
        return false;
    size_t count, checked = 0;
    const char *names[MOST_CHECKED];
    const modelc_variable *variables = modelc_model_variables(request->unfiltered, &count);
    for (size_t k = 0; k < count && checked < MOST_CHECKED; k++)
        if (variables[k].is_observed && input_of_run(request, variables[k].name))
            names[checked++] = variables[k].name;
    if (!checked)
        return true;
    g_autoptr(trial_batch) trial = variants_trial(variants);
    trial_drop_filter(trial);
    for (size_t k = 0; k < checked; k++)
        trial_drop_observed(trial, names[k]);
    modelc_simulate_options options = {
        .seed = request->sample.seed, .only = names, .only_count = checked};
    char *message = nullptr;
    modelc_job *job = modelc_simulate_create(request->unfiltered, request->device, &trial->batch,
                                             &options, &message);
    if (!trial_run(trial, job, &message, error))
        return false;
    json_t *section = add_section(example->section, "Predictive checks");
    ADD_PARAGRAPH(
        section,
        "New data, simulated from %zu draws of the posterior. If the model suits the real "
        "data, they look like one more simulated set.%s",
        variants->count,
        request->model != request->unfiltered
            ? " These include the observations that `--where` kept from the sampler."
            : "");
    json_t *figures = add_figures(section, "medium");
    for (size_t k = 0; k < checked; k++) {
        const modelc_result *drawn = trial_result(trial, names[k]);
        g_autoptr(data_array) data = input_values(request, names[k], example->row->problem);
        if (!drawn || !data || extents_count(&data->shape) != drawn->length)
            continue;
        add_intervals(figures, variants, trial, drawn, data->values);
        add_distributions(figures, variants, trial, drawn, data->values);
    }
    return true;
}

void add_predictive_checks(const report_request *request, const page_example *example)
{
    g_autoptr(GError) error = nullptr;
    if (request->bound && !add_checks(request, example, &error))
        report_omit(request, "Predictive checks", error->message);
}
