#include "cli/screen.h"

#include "cli/aligned.h"
#include "data/rows.h"
#include "report/histogram.h"
#include "report/sparkline.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static constexpr size_t MOST_ROWS = 100;
static constexpr size_t MOST_SAMPLED_PROBLEMS = 100000;
static constexpr size_t MOST_SAMPLED_VALUES = 4 << 20;

typedef struct {
    result_sink sink;
    row_layout layout;
    const result_survey *survey; /* For histograms, or null. */
    size_t seen;                 /* Problems so far. */
    size_t every;                /* One problem in so many is kept. */
    size_t kept, capacity;
    double *values;  /* Column after column, `capacity` apart. */
    int64_t *wholes; /* Exact, for the rows that can be shown: one row after another. */
} screen_sink;

static const row_column *column_at(const screen_sink *self, size_t index)
{
    return &g_array_index(self->layout.columns, row_column, index);
}

static const modelc_result *result_at(const screen_sink *self, size_t column)
{
    return &self->layout.set.results[column_at(self, column)->result];
}

static bool take_sample(result_sink *sink, size_t, size_t count, const void *const *arrays,
                        GError **)
{
    screen_sink *self = (screen_sink *)sink;
    if (!arrays)
        return true;
    for (; self->kept * self->every < self->seen + count; self->kept++)
        for (size_t k = 0, columns = self->layout.columns->len; k < columns; k++) {
            size_t problem = self->kept * self->every - self->seen;
            self->values[k * self->capacity + self->kept] =
                row_value(&self->layout, column_at(self, k), arrays, problem);
            if (self->kept < MOST_ROWS)
                row_whole(&self->layout, column_at(self, k), arrays, problem,
                          &self->wholes[self->kept * columns + k]);
        }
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
    else if (result_at(self, column)->type == MODELC_INT64)
        aligned_add(table, "%" PRId64, self->wholes[problem * self->layout.columns->len + column]);
    else
        add_number(table, value);
}

static bool is_summary(const screen_sink *self, size_t column)
{
    return result_at(self, column)->kind == MODELC_RESULT_SUMMARY;
}

static void add_key_names(const screen_sink *self, aligned_table *table)
{
    for (size_t k = 0; k < self->layout.keys->len; k++)
        aligned_add(table, "%s", (char *)self->layout.keys->pdata[k]);
}

static void add_keys(const screen_sink *self, aligned_table *table, size_t problem)
{
    g_autoptr(GString) key = g_string_new(nullptr);
    for (size_t k = 0; k < self->layout.keys->len; k++) {
        row_key(&self->layout, grid_position(self->layout.set.grid, problem), k, key);
        aligned_add(table, "%s", key->str);
    }
}

/* The distinct endings of the summaries' names, in order. */
static GPtrArray *list_suffixes(const result_set *set)
{
    GPtrArray *suffixes = g_ptr_array_new();
    for (size_t k = 0; k < set->count; k++) {
        const char *suffix = result_suffix(&set->results[k]);
        if (set->results[k].kind == MODELC_RESULT_SUMMARY &&
            !g_ptr_array_find_with_equal_func(suffixes, suffix, g_str_equal, nullptr))
            g_ptr_array_add(suffixes, (void *)suffix);
    }
    return suffixes;
}

/* The end of the columns, from a summary on, that describe the same element. */
static size_t element_end(const screen_sink *self, size_t first)
{
    size_t end = first + 1;
    while (end < self->layout.columns->len && is_summary(self, end) &&
           column_at(self, end)->element == column_at(self, first)->element &&
           !strcmp(result_at(self, end)->subject, result_at(self, first)->subject))
        end++;
    return end;
}

static void add_element(const screen_sink *self, aligned_table *table, const GPtrArray *suffixes,
                        size_t first, size_t problem)
{
    g_autofree char *name = row_element_name(&self->layout.set, result_at(self, first),
                                             column_at(self, first)->element, "");
    add_keys(self, table, problem);
    aligned_add(table, "%s", name);
    for (size_t k = 0, end = element_end(self, first); k < suffixes->len; k++) {
        size_t column = first;
        while (column < end &&
               strcmp(result_suffix(result_at(self, column)), suffixes->pdata[k]) != 0)
            column++;
        if (column < end)
            add_cell(self, table, column, problem);
        else
            aligned_add(table, "%s", "");
    }
    if (self->survey) {
        g_autofree char *histogram = sparkline_of(self->survey, result_at(self, first)->subject,
                                                  column_at(self, first)->element);
        aligned_add(table, "%s", histogram);
    }
}

/* A row for each element of each problem, and a column for each kind of summary. */
static void print_posterior(const screen_sink *self)
{
    g_autoptr(GPtrArray) suffixes = list_suffixes(&self->layout.set);
    if (suffixes->len == 0)
        return;
    size_t labels = self->layout.keys->len + 1;
    g_auto(aligned_table) table =
        aligned_table_of(labels + suffixes->len + (self->survey != nullptr), labels);
    add_key_names(self, &table);
    aligned_add(&table, "name");
    for (size_t k = 0; k < suffixes->len; k++)
        aligned_add(&table, "%s", (char *)suffixes->pdata[k] + strlen("_"));
    if (self->survey)
        aligned_add(&table, "histogram");
    for (size_t problem = 0; problem < self->kept; problem++)
        for (size_t k = 0; k < self->layout.columns->len;
             k = is_summary(self, k) ? element_end(self, k) : k + 1)
            if (is_summary(self, k))
                add_element(self, &table, suffixes, k, problem);
    aligned_print(&table, "", stdout);
    putchar('\n');
}

/* This and the next leave the summaries to print_posterior. */
static aligned_table tabulate_one(const screen_sink *self)
{
    aligned_table table = aligned_table_of(2, 1);
    for (size_t k = 0; k < self->layout.columns->len; k++) {
        if (is_summary(self, k))
            continue;
        aligned_add(&table, "%s", column_at(self, k)->name);
        add_cell(self, &table, k, 0);
    }
    return table;
}

static aligned_table tabulate_rows(const screen_sink *self)
{
    size_t columns = self->layout.columns->len;
    aligned_table table = aligned_table_of(0, self->layout.keys->len);
    add_key_names(self, &table);
    for (size_t k = 0; k < columns; k++)
        if (!is_summary(self, k))
            aligned_add(&table, "%s", column_at(self, k)->name);
    table.column_count = table.cells->len;
    for (size_t problem = 0; problem < self->kept; problem++) {
        add_keys(self, &table, problem);
        for (size_t k = 0; k < columns; k++)
            if (!is_summary(self, k))
                add_cell(self, &table, k, problem);
    }
    return table;
}

/* Reorders `values`. */
static void add_quantiles(aligned_table *table, double *values, const double *statuses,
                          size_t count)
{
    static const double levels[] = {0.05, 0.25, 0.5, 0.75, 0.95};
    size_t used = 0;
    for (size_t k = 0; k < count; k++)
        if (is_good((unsigned)statuses[k]) && !isnan(values[k]))
            values[used++] = values[k];
    sort_numbers(values, used);
    for (size_t k = 0; k < G_N_ELEMENTS(levels); k++)
        add_number(table, quantile(values, used, levels[k]));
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

static bool print_results(result_sink *sink, GError **)
{
    screen_sink *self = (screen_sink *)sink;
    bool is_large = self->seen > MOST_ROWS;
    if (!is_large)
        print_posterior(self);
    g_auto(aligned_table) table = is_large                 ? summarise(self)
                                  : self->layout.keys->len ? tabulate_rows(self)
                                                           : tabulate_one(self);
    aligned_print(&table, "", stdout);
    if (is_large && self->every > 1)
        printf("\nOver the ok and at_bound among one in %zu of %zu problems.", self->every,
               self->seen);
    else if (is_large)
        printf("\nOver the ok and at_bound among %zu problems.", self->seen);
    if (is_large)
        puts(" -o writes every problem's results.");
    fflush(stdout);
    return true;
}

static void free_screen(result_sink *sink)
{
    screen_sink *self = (screen_sink *)sink;
    row_layout_clear(&self->layout);
    g_free(self->values);
    g_free(self->wholes);
    g_free(self);
}

result_sink *screen_sink_new(const result_set *set, const result_survey *survey, GError **error)
{
    screen_sink *self = g_new(screen_sink, 1);
    *self = (screen_sink){.sink = {take_sample, print_results, free_screen, .set = *set}};
    self->survey = survey && survey_has_draws(survey) && isatty(STDOUT_FILENO) ? survey : nullptr;
    if (row_layout_init(&self->layout, set, error)) {
        size_t columns = self->layout.columns->len, count = set->grid->count;
        size_t most = CLAMP(MOST_SAMPLED_VALUES / columns, MOST_ROWS, MOST_SAMPLED_PROBLEMS);
        self->every = (count + most - 1) / most;
        self->capacity = MIN(count, most);
        self->values =
            checked_alloc(self->capacity * columns, sizeof(double), "the results", error);
        if (self->values)
            self->wholes = checked_alloc(MIN(count, MOST_ROWS) * columns, sizeof(int64_t),
                                         "the results", error);
    }
    if (self->wholes)
        return &self->sink;
    free_screen(&self->sink);
    return nullptr;
}
