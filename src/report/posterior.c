/* One example's traces, priors against posteriors, and pairs. */
#include "report/trial.h"

#include <math.h>
#include <string.h>

static constexpr size_t MOST_TRACES = 8;
static constexpr size_t MOST_PAIRED = 4;
static constexpr size_t MOST_CHAINS = 8;
static constexpr size_t MOST_ELEMENTS = 3;
static constexpr size_t MOST_BINS = 50;
static constexpr size_t PRIOR_DRAWS = 40000;

/* One element's draws, chain after chain. */
typedef struct {
    char *name;
    const char *subject;
    size_t element, chains, count;
    double *values;
} element_draws;

static void clear_element(void *element)
{
    g_free(((element_draws *)element)->name);
    g_free(((element_draws *)element)->values);
}

static void add_element(GArray *elements, const result_set *set, const modelc_result *result,
                        const data_array *draws, size_t index)
{
    size_t chains = draws->shape.axes[0], count = chains * draws->shape.axes[1];
    element_draws element = {row_element_name(set, result, index, ""),
                             result->subject,
                             index,
                             chains,
                             count,
                             g_new(double, count)};
    for (size_t k = 0; k < count; k++)
        element.values[k] = ((double *)draws->values)[k * result->length + index];
    g_array_append_val(elements, element);
}

/* The element that mixed worst comes first, if it mixed badly. */
static void add_worst_element(GArray *elements, const result_survey *survey,
                              const page_example *example)
{
    const modelc_result *worst = nullptr;
    size_t worst_index = 0;
    double highest = 1.05;
    for (size_t k = 0; k < survey->set.count; k++) {
        const modelc_result *result = &survey->set.results[k];
        const double *rhats =
            survey_values(survey, example->row, survey_result(survey, result->subject, "_rhat"));
        if (!is_estimate(result) || !rhats ||
            !g_hash_table_contains(example->draws, result->subject))
            continue;
        for (size_t index = 0; index < result->length; index++)
            if (rhats[index] > highest) {
                highest = rhats[index];
                worst = result;
                worst_index = index;
            }
    }
    if (worst)
        add_element(elements, &survey->set, worst,
                    g_hash_table_lookup(example->draws, worst->subject), worst_index);
}

static GArray *choose_elements(const result_survey *survey, const page_example *example)
{
    GArray *elements = g_array_new(false, false, sizeof(element_draws));
    g_array_set_clear_func(elements, clear_element);
    add_worst_element(elements, survey, example);
    size_t total = 0;
    for (size_t k = 0; k < survey->set.count; k++)
        total += is_estimate(&survey->set.results[k]) ? survey->set.results[k].length : 0;
    for (size_t k = 0; k < survey->set.count; k++) {
        const modelc_result *result = &survey->set.results[k];
        const data_array *draws = g_hash_table_lookup(example->draws, result->subject);
        size_t shown = total > MOST_TRACES ? MIN(result->length, MOST_ELEMENTS) : result->length;
        for (size_t index = 0; is_estimate(result) && draws && index < shown; index++) {
            const element_draws *first = elements->len ? (void *)elements->data : nullptr;
            bool is_there = first && first->subject == result->subject && first->element == index;
            if (!is_there && elements->len < MOST_TRACES)
                add_element(elements, &survey->set, result, draws, index);
        }
    }
    return elements;
}

static void add_trace(json_t *figures, const element_draws *element)
{
    json_t *plot = add_plot(figures, element->name, "draw", "");
    size_t length = element->count / element->chains;
    for (size_t chain = 0; chain < MIN(element->chains, MOST_CHAINS); chain++) {
        json_t *layer = add_layer(plot, (plot_layer){"line", "chain", nullptr, length,
                                                     .y = element->values + chain * length});
        json_object_set_new(layer, "chain", json_integer((json_int_t)chain));
    }
}

/* The prior's draws, twice over with the same random numbers. Parameters without a prior are held,
 * at other values in each half, so whatever depends on them shows by differing. */
typedef struct {
    trial_batch *trial;
    size_t half;
    GPtrArray *flat; /* The names of those without a prior. */
} prior_draws;

static const char *hold_flat_parameter(prior_draws *prior, const page_example *example,
                                       const char *message)
{
    GHashTableIter each;
    void *name, *value;
    g_hash_table_iter_init(&each, example->draws);
    while (g_hash_table_iter_next(&each, &name, &value)) {
        g_autofree char *complaint = g_strdup_printf("`%s` has no prior", (char *)name);
        if (!strstr(message, complaint) || g_ptr_array_find(prior->flat, name, nullptr))
            continue;
        const data_array *draws = value;
        extents shape = extents_after(&draws->shape, 2);
        size_t length = extents_count(&shape), last = extents_count(&draws->shape) - length;
        while (last && ((double *)draws->values)[last] == *(double *)draws->values)
            last -= length;
        double *values = trial_give(prior->trial, name, MODELC_VALUE, &shape);
        for (size_t k = 0; k < 2 * prior->half; k++)
            memcpy(values + k * length, (double *)draws->values + (k < prior->half ? 0 : last),
                   length * sizeof *values);
        g_ptr_array_add(prior->flat, name);
        return name;
    }
    return nullptr;
}

static bool draw_prior(prior_draws *prior, const report_request *request,
                       const page_example *example, const GArray *elements, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    size_t longest = longest_input(request);
    for (size_t k = 0; k < elements->len; k++) {
        const char *subject = g_array_index(elements, element_draws, k).subject;
        const data_array *draws = g_hash_table_lookup(example->draws, subject);
        extents shape = extents_after(&draws->shape, 2);
        longest = MAX(longest, extents_count(&shape));
        g_ptr_array_add(names, (void *)subject);
    }
    prior->half = MIN(PRIOR_DRAWS, TRIAL_BUDGET / 2 / longest);
    if (prior->half < 200)
        return FAIL(error, "the problems are too large to be simulated often enough");
    trial_batch *trial = prior->trial = trial_new(request, example, 1, 2 * prior->half);
    trial_drop_filter(trial);
    for (size_t k = 0; k < prior->half; k++)
        trial->positions[prior->half + k] = k;
    modelc_simulate_options options = {.seed = request->sample.seed,
                                       .only = (const char *const *)names->pdata,
                                       .only_count = names->len};
    for (;;) {
        char *message = nullptr;
        modelc_job *job = modelc_simulate_create(request->unfiltered, request->device,
                                                 &trial->batch, &options, &message);
        if (job || !hold_flat_parameter(prior, example, message))
            return trial_run(trial, job, &message, error);
        modelc_error_free(message);
    }
}

/* Sorted, for g_free. Null if the element has no prior of its own. */
static double *prior_of(const prior_draws *prior, const element_draws *element, size_t *count)
{
    const modelc_result *result =
        prior->trial ? trial_result(prior->trial, element->subject) : nullptr;
    if (!result ||
        g_ptr_array_find_with_equal_func(prior->flat, element->subject, g_str_equal, nullptr))
        return nullptr;
    g_autofree double *values = missing_values(prior->half);
    for (size_t k = 0; k < prior->half; k++) {
        values[k] = trial_values(prior->trial, result, k)[element->element];
        double again = trial_values(prior->trial, result, prior->half + k)[element->element];
        if (values[k] < again || values[k] > again)
            return nullptr;
    }
    *count = sort_finite(values, prior->half);
    return *count ? g_steal_pointer(&values) : nullptr;
}

static void add_density(json_t *plot, const char *style, const char *label,
                        const histogram_bins *bins, const double *values, size_t count)
{
    double heights[MOST_BINS];
    bins_fill(bins, values, count, heights);
    for (size_t k = 0; k < bins->count; k++)
        heights[k] /= (double)count * bins->width;
    add_bars(plot, style, label, bins, heights);
}

static void add_marginal(json_t *figures, const element_draws *element, const prior_draws *prior)
{
    g_autofree double *sorted = g_memdup2(element->values, element->count * sizeof *sorted);
    size_t count = sort_finite(sorted, element->count), prior_count = 0;
    g_autofree double *before = prior_of(prior, element, &prior_count);
    json_t *plot = add_plot(figures, element->name, "", "density");
    if (!count)
        return;
    histogram_bins bins = bins_for(sorted, count, before ? MOST_BINS : MOST_BINS * 3 / 4);
    if (before) {
        /* As much of the prior as leaves the posterior a third of the axis. */
        double span = bins.width * (double)bins.count, margin = bins.is_whole ? 0.5 : 0;
        double low =
            CLAMP(quantile(before, prior_count, 0.005), bins.low - span, bins.low + margin);
        double high = CLAMP(quantile(before, prior_count, 0.995), bins.low + span - margin,
                            bins.low + 2 * span);
        bins = bins_between(low, high, bins.is_whole, MOST_BINS);
        add_density(plot, "prior", "prior", &bins, before, prior_count);
    } else if (prior->trial) {
        SET_TEXT(plot, "caption", "It has no proper prior to show.");
    }
    add_density(plot, "fit", "posterior", &bins, sorted, count);
}

static void add_marginals(const report_request *request, const page_example *example,
                          const GArray *elements)
{
    g_autoptr(GError) error = nullptr;
    prior_draws prior = {.flat = g_ptr_array_new()};
    if (request->bound && !draw_prior(&prior, request, example, elements, &error)) {
        report_omit(request, "Priors", error->message);
        g_clear_pointer(&prior.trial, trial_free);
    }
    json_t *section =
        add_section(example->section, prior.trial ? "Prior and posterior" : "Posterior");
    if (prior.trial)
        ADD_PARAGRAPH(section, "The more the two differ, the more the data have taught. Where "
                               "they are alike, the answer is mostly the prior's.");
    json_t *figures = add_figures(section, "small");
    for (size_t k = 0; k < elements->len; k++)
        add_marginal(figures, &g_array_index(elements, element_draws, k), &prior);
    g_clear_pointer(&prior.trial, trial_free);
    g_ptr_array_unref(prior.flat);
}

static void add_pairs(json_t *parent, const GArray *elements)
{
    size_t count = MIN(elements->len, MOST_PAIRED);
    json_t *section = add_section(parent, "Pairs");
    ADD_PARAGRAPH(section, "Each point is a draw. A narrow ridge means that the data fix a "
                           "combination of two values better than either one.");
    json_t *figures = add_figures(section, "small");
    for (size_t row = 1; row < count; row++)
        for (size_t column = 0; column < row; column++) {
            const element_draws *x = &g_array_index(elements, element_draws, column);
            const element_draws *y = &g_array_index(elements, element_draws, row);
            g_autofree char *title = g_strdup_printf("%s against %s", y->name, x->name);
            json_t *plot = add_plot(figures, title, x->name, y->name);
            add_layer(plot, (plot_layer){"points", "draws", nullptr, x->count, x->values,
                                         .y = y->values});
            json_object_del(plot, "thinning");
        }
}

void add_posterior(const report_request *request, const page_example *example)
{
    g_autoptr(GArray) elements = choose_elements(request->survey, example);
    if (!elements->len)
        return;
    add_marginals(request, example, elements);
    json_t *section = add_section(example->section, "Traces");
    ADD_PARAGRAPH(section, "Each colour is a chain, after its warm-up. Chains that have mixed "
                           "overlap, and none drifts or sticks.");
    json_t *figures = add_figures(section, "wide");
    for (size_t k = 0; k < elements->len; k++)
        add_trace(figures, &g_array_index(elements, element_draws, k));
    if (elements->len > 1)
        add_pairs(example->section, elements);
}
