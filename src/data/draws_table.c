/* One problem's draws go to the table writer as if each draw were a problem. */
#include "data/draws_writer.h"

#include "data/table_writer.h"

#include <string.h>

enum { CHAIN_AXIS, DRAW_AXIS, LEADING_AXES };

/* As R's posterior package names them. They count from 1. */
static const char *const counter_names[] = {".chain", ".iteration", ".draw"};
static constexpr size_t COUNTERS = G_N_ELEMENTS(counter_names);

typedef struct {
    result_sink sink;
    problem_grid rows;      /* It has no axes, so the table has no key columns. */
    modelc_result *columns; /* The counters, then one draw of each result. */
    result_sink *table;
} draws_table;

static bool take_draws(result_sink *sink, size_t, size_t, const void *const *arrays, GError **error)
{
    draws_table *self = (draws_table *)sink;
    size_t length = sink->set.results[0].shape[DRAW_AXIS];
    const void **cells = g_new(const void *, COUNTERS + sink->set.count);
    bool is_written = true;
    for (size_t row = 0; arrays && is_written && row < self->rows.count; row++) {
        size_t chain = row / length;
        double counters[COUNTERS] = {(double)chain + 1, (double)(row % length) + 1,
                                     (double)row + 1};
        for (size_t k = 0; k < COUNTERS; k++)
            cells[k] = &counters[k];
        for (size_t k = 0; k < sink->set.count; k++)
            cells[COUNTERS + k] =
                (const char *)arrays[k] + row * result_size(&self->columns[COUNTERS + k]);
        is_written = sink_write(self->table, row, 1, cells, error);
    }
    g_free(cells);
    return is_written;
}

static bool finish_draws(result_sink *sink, GError **error)
{
    return sink_finish(((draws_table *)sink)->table, error);
}

static void free_draws(result_sink *sink)
{
    draws_table *self = (draws_table *)sink;
    g_clear_pointer(&self->table, sink_free);
    g_free(self->columns);
    g_free(self);
}

static modelc_result one_draw_of(const modelc_result *draws, size_t row_count)
{
    modelc_result result = {draws->subject,
                            draws->subject,
                            MODELC_RESULT_ESTIMATE,
                            draws->type,
                            draws->rank - LEADING_AXES,
                            .length = draws->length / row_count};
    memcpy(result.shape, draws->shape + LEADING_AXES, result.rank * sizeof(size_t));
    memcpy(result.axes, draws->axes + LEADING_AXES, result.rank * sizeof *result.axes);
    return result;
}

result_sink *draws_table_sink_new(const result_set *set, staged_file *file, GError **error)
{
    size_t rows = set->results[0].shape[CHAIN_AXIS] * set->results[0].shape[DRAW_AXIS];
    size_t columns = COUNTERS + set->count;
    draws_table *self = g_new(draws_table, 1);
    *self = (draws_table){.sink = {take_draws, finish_draws, free_draws, .set = *set},
                          .rows = {.size = rows, .count = rows},
                          .columns = g_new(modelc_result, columns)};
    for (size_t k = 0; k < COUNTERS; k++)
        self->columns[k] = (modelc_result){counter_names[k], counter_names[k],
                                           MODELC_RESULT_STATISTIC, MODELC_FLOAT64, .length = 1};
    for (size_t k = 0; k < set->count; k++)
        self->columns[COUNTERS + k] = one_draw_of(&set->results[k], rows);
    self->table = table_sink_new(
        &(result_set){
            .grid = &self->rows, .results = self->columns, .count = columns, .levels = set->levels},
        &csv_dialect, file, error);
    if (self->table)
        return &self->sink;
    free_draws(&self->sink);
    return nullptr;
}
