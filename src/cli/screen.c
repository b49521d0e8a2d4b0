#include "cli/screen.h"

#include "cli/aligned.h"
#include "data/rows.h"

#include <math.h>
#include <stdlib.h>

#define MOST_ROWS 100
#define MOST_SAMPLED_PROBLEMS 100000
#define MOST_SAMPLED_VALUES ((size_t)4 << 20)

typedef struct {
    result_sink sink;
    row_layout layout;
    size_t seen;  /* Problems so far. */
    size_t every; /* One problem in so many is kept. */
    size_t kept, capacity;
    double *values; /* Column after column, `capacity` apart. */
} screen_sink;

static const row_column *column_at(const screen_sink *self, size_t index)
{
    return &g_array_index(self->layout.columns, row_column, index);
}

static bool take_sample(result_sink *sink, size_t position, size_t count, const void *const *arrays,
                        GError **error)
{
    screen_sink *self = (screen_sink *)sink;
    (void)position;
    (void)error;
    if (!arrays)
        return true;
    for (; self->kept * self->every < self->seen + count; self->kept++)
        for (size_t k = 0; k < self->layout.columns->len; k++)
            self->values[k * self->capacity + self->kept] = row_value(
                &self->layout, column_at(self, k), arrays, self->kept * self->every - self->seen);
    self->seen += count;
    return true;
}

static void add_number(aligned_table *table, double value)
{
    if (isnan(value))
        aligned_add(table, "NaN");
    else
        aligned_add(table, value == trunc(value) && fabs(value) < 1e10 ? "%.0f" : "%.6g", value);
}

static void add_cell(const screen_sink *self, aligned_table *table, size_t column, size_t problem)
{
    double value = self->values[column * self->capacity + problem];
    const char *word = row_word(&self->layout, column_at(self, column), value);
    if (word)
        aligned_add(table, "%s", word);
    else
        add_number(table, value);
}

static aligned_table tabulate_one(const screen_sink *self)
{
    aligned_table table = aligned_table_of(2, 1);
    for (size_t k = 0; k < self->layout.columns->len; k++) {
        aligned_add(&table, "%s", column_at(self, k)->name);
        add_cell(self, &table, k, 0);
    }
    return table;
}

static aligned_table tabulate_rows(const screen_sink *self)
{
    const row_layout *layout = &self->layout;
    size_t keys = layout->keys->len, columns = layout->columns->len;
    aligned_table table = aligned_table_of(keys + columns, keys);
    for (size_t k = 0; k < keys + columns; k++)
        aligned_add(&table, "%s",
                    k < keys ? (char *)layout->keys->pdata[k] : column_at(self, k - keys)->name);
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t problem = 0; problem < self->kept; problem++) {
        for (size_t k = 0; k < keys; k++) {
            row_key(layout, grid_position(layout->set.grid, problem), k, key);
            aligned_add(&table, "%s", key->str);
        }
        for (size_t k = 0; k < columns; k++)
            add_cell(self, &table, k, problem);
    }
    return table;
}

static int compare_numbers(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Reorders `values`. */
static void add_quantiles(aligned_table *table, double *values, const double *statuses,
                          size_t count)
{
    static const double levels[] = {0.05, 0.25, 0.5, 0.75, 0.95};
    size_t used = 0;
    for (size_t k = 0; k < count; k++)
        if ((statuses[k] == MODELC_STATUS_OK || statuses[k] == MODELC_STATUS_AT_BOUND) &&
            !isnan(values[k]))
            values[used++] = values[k];
    qsort(values, used, sizeof *values, compare_numbers);
    for (size_t k = 0; k < G_N_ELEMENTS(levels); k++)
        add_number(table, used ? values[lround(levels[k] * (double)(used - 1))] : NAN);
}

static aligned_table summarise(screen_sink *self)
{
    static const char *const headings[] = {"result", "5%", "25%", "median", "75%", "95%"};
    aligned_table table = aligned_table_of(G_N_ELEMENTS(headings), 1);
    for (size_t k = 0; k < G_N_ELEMENTS(headings); k++)
        aligned_add(&table, "%s", headings[k]);
    size_t status = 0;
    while (!row_word(&self->layout, column_at(self, status), MODELC_STATUS_OK))
        status++;
    for (size_t k = 0; k < self->layout.columns->len; k++) {
        if (k == status)
            continue;
        aligned_add(&table, "%s", column_at(self, k)->name);
        add_quantiles(&table, self->values + k * self->capacity,
                      self->values + status * self->capacity, self->kept);
    }
    return table;
}

static bool print_results(result_sink *sink, GError **error)
{
    screen_sink *self = (screen_sink *)sink;
    (void)error;
    bool is_summary = self->seen > MOST_ROWS;
    g_auto(aligned_table) table = is_summary               ? summarise(self)
                                  : self->layout.keys->len ? tabulate_rows(self)
                                                           : tabulate_one(self);
    aligned_print(&table, "", stdout);
    if (is_summary && self->every > 1)
        printf("\nOver the ok and at_bound among one in %zu of %zu problems.", self->every,
               self->seen);
    else if (is_summary)
        printf("\nOver the ok and at_bound among %zu problems.", self->seen);
    if (is_summary)
        puts(" -o writes every problem's results.");
    fflush(stdout);
    return true;
}

static void free_screen(result_sink *sink)
{
    screen_sink *self = (screen_sink *)sink;
    row_layout_clear(&self->layout);
    g_free(self->values);
    g_free(self);
}

result_sink *screen_sink_new(const result_set *set, GError **error)
{
    screen_sink *self = g_new(screen_sink, 1);
    *self = (screen_sink){.sink = {take_sample, print_results, free_screen, .set = *set}};
    if (row_layout_init(&self->layout, set, error)) {
        size_t columns = self->layout.columns->len, count = set->grid->count;
        size_t most = CLAMP(MOST_SAMPLED_VALUES / columns, MOST_ROWS, MOST_SAMPLED_PROBLEMS);
        self->every = (count + most - 1) / most;
        self->capacity = MIN(count, most);
        self->values =
            checked_alloc(self->capacity * columns, sizeof(double), "the results", error);
    }
    if (self->values)
        return &self->sink;
    free_screen(&self->sink);
    return NULL;
}
