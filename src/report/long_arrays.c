/* Plots an example's long arrays, such as fields, of which a table could show only a corner. */
#include "report/parts.h"

static constexpr size_t LONGEST_TABULATED = 100;
static constexpr size_t MOST_PLOTTED = 12;

bool is_plotted_array(const modelc_result *result)
{
    return is_estimate(result) && result->length > LONGEST_TABULATED;
}

/* Of over two axes, the middle plane along the third last, at the start of any earlier ones. */
static void add_plane(json_t *figures, const modelc_result *result, const double *values)
{
    size_t rank = result->rank, width = result->shape[rank - 1], height = result->shape[rank - 2];
    size_t plane = rank > 2 ? result->shape[rank - 3] / 2 : 0, count = width * height;
    g_autoptr(GString) place = g_string_new(nullptr);
    for (size_t axis = 0; axis + 2 < rank; axis++)
        g_string_append_printf(place, "%zu, ", axis + 3 == rank ? plane : 0);
    g_autofree char *title = g_strdup_printf("[%s↓, →]", place->str);
    values += plane * count;
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    size_t finite = sort_finite(sorted, count);
    if (finite)
        add_panel(add_picture(figures, result->name, "sequential", sorted[0], sorted[finite - 1]),
                  title, values, width, height);
}

void add_long_arrays(const result_survey *survey, const page_example *example)
{
    json_t *figures = nullptr;
    for (size_t k = 0, plotted = 0; k < survey->set.count && plotted < MOST_PLOTTED; k++) {
        const modelc_result *result = &survey->set.results[k];
        const double *values = survey_values(survey, example->row, result);
        if (!values || !is_plotted_array(result))
            continue;
        figures = plotted++ ? figures : add_figures(example->section, "medium");
        if (result->rank > 1)
            add_plane(figures, result, values);
        else
            add_layer(add_plot(figures, result->name, "element", result->subject),
                      (plot_layer){"line", "fit", nullptr, result->length, .y = values});
    }
}
