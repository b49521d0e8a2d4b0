/* A table of text cells, kept as columns of numbers and one label a row. Readers of CSV and JSON
 * build it cell by cell. */
#ifndef DATA_TABLE_H
#define DATA_TABLE_H

#include "data/array.h"

/* Joins the cells of a label that spans several columns. */
#define LABEL_SEPARATOR "\x1f"

static constexpr uint32_t NO_LABEL = UINT32_MAX;

typedef struct row_labeller row_labeller;

/* Points, or commas, in a column's numbers. */
typedef struct {
    char *cell; /* The first with that mark, or null. */
    size_t line;
    bool is_decimal; /* In some cell it cannot be a thousands separator. */
} mark_use;

typedef struct {
    char *name;
    bool has_namesake;
    bool is_taken;     /* Some variable is bound to it. */
    double *values;    /* Null once a cell is not a number, */
    char *bad_cell;    /* which is this one, */
    size_t bad_line;   /* on this line. */
    const char *fault; /* What is wrong with it, if it looks like a number. */
    mark_use point, comma;
    GString *label; /* The current row's cell, if the column is part of the label. */
} table_column;

typedef struct {
    char *path;
    const char *line_word; /* What `line` counts: "line" or "record". */
    size_t line;           /* Where the row being read starts. Set by the reader. */

    table_column *columns;
    size_t column_count, row_count;
    bool has_header;
    bool is_csv; /* So its labels may have the apostrophes of earlier results. */
    size_t first_line;
    bool has_title;          /* Lines above the first were passed over as a title. */
    bool could_be_split;     /* A lone column whose decimal commas could be separators. */
    bool starts_by_counting; /* No header, but the first row is 0, 1, 2, ... */
    size_t blank_line;       /* As in data_array. */
    size_t total_line;       /* The first line with a cell such as "Total", or 0. */

    /* If the table has all the label columns: its distinct labels in order of first appearance,
     * and each row's place among them. Else null. */
    GPtrArray *labels;
    uint32_t *row_labels;
    row_labeller *labeller;

    struct table_builder *builder;
} data_table;

typedef struct {
    char *const *columns; /* The names of those that make up a row's label, or null. */
    bool allows_empty;
} label_request;

data_table *data_table_new(const char *path, const char *line_word, const label_request *labels);
/* `text` has a NUL at `length`. The first row is the header, unless it holds only numbers. */
void data_table_add_cell(data_table *table, const char *text, size_t length);
bool data_table_end_row(data_table *table, GError **error);
/* Says that the row being read, which has no cells, is a comment and not a blank row. */
void data_table_skip_row(data_table *table);
/* After the last row. */
bool data_table_finish(data_table *table, GError **error);
void data_table_free(data_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(data_table, data_table_free)

size_t data_table_line(const data_table *table, size_t row);
bool data_table_ends_in_total(const data_table *table);
/* The label's place, or NO_LABEL. The table must have labels. */
uint32_t data_table_find_label(const data_table *table, const char *label);
/* The first column of that name, or null. */
const table_column *data_table_find(const data_table *table, const char *name);
/* The same, else the one column whose header is most like the name, as header_compare sees it. */
const table_column *data_table_match(const data_table *table, const char *name);
/* Fails if another column has the same name. */
bool data_table_check_unique(const data_table *table, const table_column *column, GError **error);

#endif
