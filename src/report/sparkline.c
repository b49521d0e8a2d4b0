#include "report/sparkline.h"

#include "report/histogram.h"

#include <math.h>
#include <string.h>

static constexpr size_t WIDTH = 16;

static const modelc_result *find_draws_of(const result_survey *survey, const char *subject)
{
    for (size_t k = 0; k < survey->set.count; k++) {
        const modelc_result *result = &survey->set.results[k];
        if (result->kind == MODELC_RESULT_DRAWS && survey_reads(survey, k) &&
            (!subject || !strcmp(result->subject, subject)))
            return result;
    }
    return nullptr;
}

bool survey_has_draws(const result_survey *survey)
{
    return find_draws_of(survey, nullptr) != nullptr;
}

char *sparkline_of(const result_survey *survey, const char *subject, size_t element)
{
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const modelc_result *result = find_draws_of(survey, subject);
    if (!result)
        return g_strdup("");
    size_t count = result->shape[0] * result->shape[1], stride = result->length / count;
    const double *draws = survey_values(survey, survey->pool, result);
    g_autofree double *values = g_new(double, count);
    for (size_t k = 0; k < count; k++)
        values[k] = draws[k * stride + element];
    count = sort_finite(values, count);
    if (!count)
        return g_strdup("");
    histogram_bins bins = bins_for(values, count, WIDTH);
    double heights[WIDTH] = {}, tallest = 1;
    bins_fill(&bins, values, count, heights);
    for (size_t k = 0; k < WIDTH; k++)
        tallest = fmax(tallest, heights[k]);
    GString *line = g_string_new(nullptr);
    for (size_t k = 0; k < WIDTH; k++)
        g_string_append(line, bars[(size_t)ceil(8 * heights[k] / tallest)]);
    return g_string_free(line, false);
}
