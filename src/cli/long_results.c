#include "cli/long_results.h"

#include "cli/aligned.h"
#include "cli/screen.h"

#include <math.h>

enum { LONGEST_LISTED = 512, BLOCK = 4096 };

typedef struct {
    double lowest, highest, sum;
    size_t count;
} value_range;

typedef struct {
    result_sink sink;
    result_sink *listing;
    modelc_result *listed;
    value_range *ranges; /* For each result. */
} abridging_sink;

static bool is_long(const modelc_result *result)
{
    return result->length > LONGEST_LISTED;
}

static void widen(value_range *range, const modelc_result *result, const char *values, size_t count)
{
    double block[BLOCK];
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t length = MIN(BLOCK, count - first);
        modelc_convert(block, MODELC_FLOAT64, values + first * modelc_type_size(result->type),
                       result->type, length);
        for (size_t k = 0; k < length; k++) {
            double value = block[k];
            if (!isnan(value))
                *range = (value_range){MIN(range->lowest, value), MAX(range->highest, value),
                                       range->sum + value, range->count + 1};
        }
    }
}

static bool take_results(result_sink *sink, size_t, size_t count, const void *const *arrays,
                         GError **error)
{
    abridging_sink *self = (abridging_sink *)sink;
    if (!arrays)
        return true;
    g_autofree const void **listed = g_new(const void *, sink->set.count);
    for (size_t k = 0, kept = 0; k < sink->set.count; k++) {
        const modelc_result *result = &sink->set.results[k];
        if (is_long(result))
            widen(&self->ranges[k], result, arrays[k], count * result->length);
        else
            listed[kept++] = arrays[k];
    }
    return sink_write(self->listing, sink->received, count, listed, error);
}

static void add_line(aligned_table *table, const modelc_result *result, const value_range *range,
                     size_t problems)
{
    extents shape = result_shape(result);
    aligned_add(table, "%s", result->name);
    aligned_add(table, "%s", SHOW_EXTENTS(&shape));
    double figures[] = {range->lowest, range->sum / (double)range->count, range->highest};
    for (size_t k = 0; k < G_N_ELEMENTS(figures); k++)
        if (range->count && !isnan(figures[k]))
            aligned_add(table, "%.6g", figures[k]);
        else
            aligned_add(table, "NaN");
    aligned_add(table, "%zu", problems * result->length - range->count);
}

static bool print_ranges(result_sink *sink, GError **error)
{
    static const char *const headings[] = {"array", "shape", "lowest", "mean", "highest", "NaN"};
    abridging_sink *self = (abridging_sink *)sink;
    if (!sink_finish(self->listing, error))
        return false;
    g_auto(aligned_table) table = aligned_table_of(G_N_ELEMENTS(headings), 2);
    for (size_t k = 0; k < G_N_ELEMENTS(headings); k++)
        aligned_add(&table, "%s", headings[k]);
    for (size_t k = 0; k < sink->set.count; k++)
        if (is_long(&sink->set.results[k]))
            add_line(&table, &sink->set.results[k], &self->ranges[k], sink->received);
    putchar('\n');
    aligned_print(&table, "", stdout);
    printf("\nArrays of over %d elements are not listed. -o DIR/ writes them.\n", LONGEST_LISTED);
    fflush(stdout);
    return true;
}

static void free_sink(result_sink *sink)
{
    abridging_sink *self = (abridging_sink *)sink;
    g_clear_pointer(&self->listing, sink_free);
    g_free(self->listed);
    g_free(self->ranges);
    g_free(self);
}

result_sink *abridging_sink_new(const result_set *set, const result_survey *survey, GError **error)
{
    abridging_sink *self = g_new(abridging_sink, 1);
    *self = (abridging_sink){.sink = {take_results, print_ranges, free_sink, .set = *set},
                             .listed = g_new(modelc_result, set->count),
                             .ranges = g_new(value_range, set->count)};
    result_set listed = *set;
    listed.results = self->listed;
    listed.count = 0;
    for (size_t k = 0; k < set->count; k++) {
        self->ranges[k] = (value_range){INFINITY, -INFINITY, 0, 0};
        if (!is_long(&set->results[k]))
            self->listed[listed.count++] = set->results[k];
    }
    if (listed.count == set->count) {
        free_sink(&self->sink);
        return screen_sink_new(set, survey, error);
    }
    self->listing = screen_sink_new(&listed, survey, error);
    if (self->listing)
        return &self->sink;
    free_sink(&self->sink);
    return nullptr;
}
