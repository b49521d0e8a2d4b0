#include "report/variants.h"

#include <math.h>
#include <string.h>

static constexpr size_t MOST_DRAWS = 400;
static constexpr size_t FEWEST_DRAWS_FOR_BAND = 40;
/* In standard errors. */
static constexpr double STEP = 0.05;

static double *set_of(const parameter_variants *self, size_t example, size_t variant)
{
    return self->values + (example * self->count + variant) * self->length;
}

static const parameter_place *place_at(const parameter_variants *self, size_t index)
{
    return &g_array_index(self->places, parameter_place, index);
}

static void add_place(parameter_variants *self, const char *name, extents shape)
{
    parameter_place place = {name, shape, self->length};
    g_array_append_val(self->places, place);
    self->length += extents_count(&shape);
}

static size_t most_sets(const parameter_variants *self)
{
    return TRIAL_BUDGET / MAX(self->example_count, 1) /
           MAX(longest_input(self->request), self->length + 1);
}

static void take_draws(parameter_variants *self, size_t example)
{
    GHashTable *all = self->examples[example].draws;
    for (size_t k = 0; all && k < self->places->len; k++) {
        const parameter_place *place = place_at(self, k);
        const data_array *draws = g_hash_table_lookup(all, place->name);
        size_t length = extents_count(&place->shape);
        size_t total = draws ? draws->shape.axes[0] * draws->shape.axes[1] : 0;
        for (size_t variant = 0; total && variant < self->count; variant++)
            memcpy(set_of(self, example, variant) + place->start,
                   (double *)draws->values + variant * total / self->count * length,
                   length * sizeof(double));
    }
}

static bool gather_draws(parameter_variants *self, GError **error)
{
    GHashTable *some = nullptr;
    for (size_t k = 0; !some && k < self->example_count; k++)
        some = self->examples[k].draws;
    if (!some)
        return FAIL(error, "there are no draws");
    size_t count;
    const modelc_variable *variables = modelc_model_variables(self->request->model, &count);
    for (size_t k = 0; k < count; k++) {
        const data_array *draws = g_hash_table_lookup(some, variables[k].name);
        if (variables[k].kind == MODELC_PARAMETER && draws)
            add_place(self, variables[k].name, extents_after(&draws->shape, 2));
    }
    self->count = MIN(most_sets(self), MOST_DRAWS);
    if (self->count < FEWEST_DRAWS_FOR_BAND)
        return FAIL(error, "the problems are too large to be evaluated at enough draws");
    self->values = missing_values(self->example_count * self->count * self->length);
    for (size_t k = 0; k < self->example_count; k++)
        take_draws(self, k);
    return true;
}

static const modelc_result *recorded(const parameter_variants *self, const char *name)
{
    const result_survey *survey = self->request->survey;
    const modelc_result *result = survey_result(survey, name, "");
    return result && survey_values(survey, self->examples[0].row, result) ? result : nullptr;
}

static const double *recorded_values(const parameter_variants *self, const modelc_result *result,
                                     size_t example)
{
    return survey_values(self->request->survey, self->examples[example].row, result);
}

static bool has_every_estimate(const parameter_variants *self)
{
    size_t count;
    const modelc_variable *variables = modelc_model_variables(self->request->model, &count);
    for (size_t k = 0; k < count; k++)
        if (variables[k].kind == MODELC_PARAMETER && !recorded(self, variables[k].name) &&
            !input_of_run(self->request, variables[k].name))
            return false;
    return true;
}

static void start_at_estimates(const parameter_variants *self, trial_batch *trial)
{
    size_t count;
    const modelc_variable *variables = modelc_model_variables(self->request->model, &count);
    for (size_t k = 0; k < count; k++) {
        const char *name = variables[k].name;
        if (variables[k].kind != MODELC_PARAMETER || input_of_run(self->request, name))
            continue;
        const modelc_result *result = recorded(self, name);
        extents shape = result_shape(result);
        double *starts = trial_give(trial, name, MODELC_START, &shape);
        for (size_t example = 0; example < self->example_count; example++)
            memcpy(starts + example * result->length, recorded_values(self, result, example),
                   result->length * sizeof *starts);
    }
}

/* For the covariance, and for estimates that --only left out. */
static trial_batch *fit_again(const parameter_variants *self, bool covariance, GError **error)
{
    const report_request *request = self->request;
    g_autoptr(trial_batch) trial = trial_new(request, self->examples, self->example_count, 1);
    modelc_fit_options options = request->fit;
    options.only_count = 0;
    options.covariance = covariance;
    if (has_every_estimate(self)) {
        start_at_estimates(self, trial);
        options.starts = 1;
    }
    char *message = nullptr;
    modelc_job *job =
        modelc_fit_create(request->model, request->device, &trial->batch, &options, &message);
    return trial_run(trial, job, &message, error) ? g_steal_pointer(&trial) : nullptr;
}

static const modelc_result *refitted(const trial_batch *again, const char *name)
{
    return again ? trial_result(again, name) : nullptr;
}

/* False if the second fit went elsewhere, so that its covariance says nothing of this estimate. */
static bool take_estimates(parameter_variants *self, const trial_batch *again, size_t example)
{
    double *estimates = set_of(self, example, 0);
    const double *covariance =
        self->covariances ? self->covariances + example * self->length * self->length : nullptr;
    bool agrees = true;
    for (size_t k = 0; k < self->places->len; k++) {
        const parameter_place *place = place_at(self, k);
        const modelc_result *first = recorded(self, place->name);
        const modelc_result *second = refitted(again, place->name);
        const double *values =
            first ? recorded_values(self, first, example) : trial_values(again, second, example);
        for (size_t element = 0; element < extents_count(&place->shape); element++) {
            size_t at = place->start + element;
            estimates[at] = values[element];
            double error = covariance ? sqrt(covariance[at * self->length + at]) : 0;
            if (second && error > 0 &&
                fabs(trial_values(again, second, example)[element] - values[element]) > error / 2)
                agrees = false;
        }
    }
    return agrees;
}

static void take_steps(parameter_variants *self, size_t example, bool has_band)
{
    double *covariance = self->covariances + example * self->length * self->length;
    for (size_t variant = 1; variant < self->count; variant++) {
        size_t at = (variant - 1) / 2;
        double *set = set_of(self, example, variant),
               *variance = &covariance[at * self->length + at];
        memcpy(set, set_of(self, example, 0), self->length * sizeof *set);
        if (!has_band)
            *variance = NAN;
        if (*variance > 0)
            set[at] += (variant % 2 ? STEP : -STEP) * sqrt(*variance);
    }
}

static bool gather_estimates(parameter_variants *self, GError **error)
{
    const report_request *request = self->request;
    g_autoptr(GError) failure = nullptr;
    g_autoptr(trial_batch) again =
        request->survey->objective == SIZE_MAX ? fit_again(self, true, &failure) : nullptr;
    if (failure)
        report_omit(request, "Bands around the fitted curves", failure->message);
    if (!again && !has_every_estimate(self)) {
        again = fit_again(self, false, error);
        if (!again)
            return false;
    }
    size_t count;
    const modelc_variable *variables = modelc_model_variables(request->model, &count);
    for (size_t k = 0; k < count; k++) {
        const modelc_result *result = recorded(self, variables[k].name);
        result = result ? result : refitted(again, variables[k].name);
        if (variables[k].kind == MODELC_PARAMETER && result)
            add_place(self, variables[k].name, result_shape(result));
    }
    const modelc_result *covariance = refitted(again, "covariance");
    bool has_band = covariance && covariance->length == self->length * self->length;
    if (has_band && 2 * self->length >= most_sets(self)) {
        report_omit(request, "Bands around the fitted curves", "the problems are too large");
        has_band = false;
    }
    if (has_band)
        self->covariances = g_memdup2(trial_values(again, covariance, 0),
                                      self->example_count * covariance->length * sizeof(double));
    self->count = has_band ? 1 + 2 * self->length : 1;
    self->values = missing_values(self->example_count * self->count * self->length);
    for (size_t k = 0; k < self->example_count; k++) {
        bool agrees = take_estimates(self, again, k);
        if (has_band)
            take_steps(self, k,
                       agrees && is_good(self->examples[k].row->status) &&
                           is_good((unsigned)*trial_values(again, refitted(again, "status"), k)));
    }
    return true;
}

parameter_variants *variants_new(const report_request *request, const page_example *examples,
                                 size_t count, GError **error)
{
    parameter_variants *self = g_new(parameter_variants, 1);
    *self = (parameter_variants){request, examples, count,
                                 .places = g_array_new(false, false, sizeof(parameter_place))};
    bool is_gathered =
        request->survey->is_sampled ? gather_draws(self, error) : gather_estimates(self, error);
    if (is_gathered)
        return self;
    variants_free(self);
    return nullptr;
}

trial_batch *variants_trial(const parameter_variants *variants)
{
    trial_batch *trial =
        trial_new(variants->request, variants->examples, variants->example_count, variants->count);
    for (size_t k = 0; k < variants->places->len; k++) {
        const parameter_place *place = place_at(variants, k);
        size_t length = extents_count(&place->shape);
        double *values = trial_give(trial, place->name, MODELC_VALUE, &place->shape);
        for (size_t set = 0; set < trial->batch.problem_count; set++)
            memcpy(values + set * length, variants->values + set * variants->length + place->start,
                   length * sizeof *values);
    }
    return trial;
}

/* g' C g, for the gradient g. A step that left the bounds gives way to the other one. */
static double delta_variance(const parameter_variants *self, size_t example,
                             const double *predictions, double *gradient)
{
    size_t length = self->length;
    const double *covariance = self->covariances + example * length * length;
    double variance = NAN;
    for (size_t k = 0; k < length; k++) {
        double step = STEP * sqrt(covariance[k * length + k]);
        double up = predictions[1 + 2 * k] - predictions[0];
        double down = predictions[0] - predictions[2 + 2 * k];
        gradient[k] = step > 0 ? (isnan(up) ? down : isnan(down) ? up : (up + down) / 2) / step : 0;
        if (step > 0)
            variance = 0;
    }
    for (size_t row = 0; row < length; row++)
        for (size_t column = 0; gradient[row] != 0 && column < length; column++)
            if (gradient[column] != 0)
                variance += gradient[row] * covariance[row * length + column] * gradient[column];
    return variance;
}

prediction_band variants_band(const parameter_variants *variants, const trial_batch *trial,
                              const modelc_result *result, size_t example)
{
    size_t length = result->length, count = variants->count;
    prediction_band band = {missing_values(length), missing_values(length), missing_values(length)};
    const double *all = trial_values(trial, result, example * count);
    g_autofree double *values = missing_values(count);
    g_autofree double *gradient = missing_values(variants->length);
    for (size_t k = 0; k < length; k++) {
        double sum = 0;
        for (size_t variant = 0; variant < count; variant++)
            sum += values[variant] = all[variant * length + k];
        band.centre[k] = values[0];
        if (variants->request->survey->is_sampled) {
            size_t used = sort_finite(values, count);
            band.centre[k] = sum / (double)count;
            band.low[k] = quantile(values, used, TAIL);
            band.high[k] = quantile(values, used, 1 - TAIL);
        } else if (variants->covariances) {
            double reach = NORMAL_REACH * sqrt(delta_variance(variants, example, values, gradient));
            band.low[k] = values[0] - reach;
            band.high[k] = values[0] + reach;
        }
    }
    return band;
}

void band_clear(prediction_band *band)
{
    g_free(band->centre);
    g_free(band->low);
    g_free(band->high);
}

void variants_free(parameter_variants *variants)
{
    g_array_unref(variants->places);
    g_free(variants->values);
    g_free(variants->covariances);
    g_free(variants);
}
