#include "data/table.h"

#include "data/decimal_marks.h"
#include "data/headers.h"
#include "data/number.h"
#include "data/row_labels.h"

#include <string.h>

static constexpr size_t FIRST_CAPACITY = 16;
static constexpr size_t SHOWN_CELL_SIZE = 60;

/* From this row on, rows follow line by line. */
typedef struct {
    size_t row, line;
} line_mark;

typedef struct table_builder {
    label_request labels;
    GPtrArray *first_row;
    GHashTable *named; /* From a header to its first column. */
    GArray *line_marks;
    size_t capacity;
    size_t next_line;
    size_t blank_line;

    /* Of the row being read. */
    bool is_comment;
    size_t cell_count;
    size_t filled_count; /* Cells up to the last one that is not empty. */
} table_builder;

data_table *data_table_new(const char *path, const char *line_word, const label_request *labels)
{
    data_table *table = g_new0(data_table, 1);
    table->path = g_strdup(path);
    table->line_word = line_word;
    table->line = 1;
    table_builder *builder = table->builder = g_new0(table_builder, 1);
    builder->labels = *labels;
    builder->first_row = g_ptr_array_new_with_free_func(g_free);
    builder->named = g_hash_table_new(g_str_hash, g_str_equal);
    builder->line_marks = g_array_new(false, false, sizeof(line_mark));
    return table;
}

const table_column *data_table_find(const data_table *table, const char *name)
{
    return g_hash_table_lookup(table->builder->named, name);
}

const table_column *data_table_match(const data_table *table, const char *name)
{
    const table_column *match = data_table_find(table, name);
    header_likeness best = match ? HEADER_SAME : HEADER_UNLIKE;
    for (size_t k = 0; best != HEADER_SAME && table->has_header && k < table->column_count; k++) {
        header_likeness likeness = header_compare(table->columns[k].name, name);
        if (likeness >= best)
            match = likeness > best ? &table->columns[k] : nullptr;
        best = MAX(best, likeness);
    }
    return match;
}

bool data_table_check_unique(const data_table *table, const table_column *column, GError **error)
{
    return !column->has_namesake ||
           FAIL(error, "%s has two columns named `%s`", table->path, column->name);
}

size_t data_table_line(const data_table *table, size_t row)
{
    const line_mark *marks = (void *)table->builder->line_marks->data;
    size_t k = table->builder->line_marks->len - 1;
    while (marks[k].row > row)
        k--;
    return marks[k].line + row - marks[k].row;
}

bool data_table_ends_in_total(const data_table *table)
{
    return table->row_count > 1 &&
           table->total_line == data_table_line(table, table->row_count - 1);
}

static bool is_total(const char *cell)
{
    static const char *const words[] = {"total", "totals", "sum", "grand total", "average", "mean"};
    for (size_t k = 0; k < G_N_ELEMENTS(words); k++)
        if ((*cell | ' ') == *words[k] && !g_ascii_strcasecmp(cell, words[k]))
            return true;
    return false;
}

void data_table_add_cell(data_table *table, const char *text, size_t length)
{
    table_builder *builder = table->builder;
    size_t index = builder->cell_count++;
    if (length)
        builder->filled_count = builder->cell_count;
    if (!table->columns)
        g_ptr_array_add(builder->first_row, g_utf8_make_valid(text, (gssize)length));
    if (!table->columns || index >= table->column_count)
        return;

    table_column *column = &table->columns[index];
    if (column->label)
        g_string_append_len(g_string_truncate(column->label, 0), text, (gssize)length);
    if (column->values && number_parse_as_typed(text, length, &column->values[table->row_count])) {
        decimal_marks_note(table, column, text);
    } else if (column->values) {
        g_clear_pointer(&column->values, g_free);
        column->bad_cell = g_utf8_make_valid(text, (gssize)MIN(length, SHOWN_CELL_SIZE));
        column->bad_line = table->line;
    }
    if (!column->values && !table->total_line && is_total(text))
        table->total_line = table->line;
}

/* Keeps room for the row being read. */
static bool grow(data_table *table, GError **error)
{
    size_t capacity = table->builder->capacity = MAX(FIRST_CAPACITY, 2 * table->builder->capacity);
    for (size_t k = 0; k < table->column_count; k++) {
        table_column *column = &table->columns[k];
        if (column->bad_cell)
            continue;
        void *values = checked_resize(column->values, capacity, sizeof(double), table->path, error);
        if (!values)
            return false;
        column->values = values;
    }
    if (!table->labels)
        return true;
    void *labels =
        checked_resize(table->row_labels, capacity, sizeof(uint32_t), table->path, error);
    if (labels)
        table->row_labels = labels;
    return labels != nullptr;
}

static bool add_row(data_table *table, GError **error)
{
    table_builder *builder = table->builder;
    size_t cells = builder->cell_count;
    if (cells < table->column_count || builder->filled_count > table->column_count)
        return FAIL(error, "%s, %s %zu has %zu cell%s, but %s %zu has %zu%s", table->path,
                    table->line_word, table->line, cells, PLURAL(cells), table->line_word,
                    table->first_line, table->column_count,
                    cells < table->column_count
                        ? ". Start a note with #; write a missing value as NA"
                    : table->row_count == 0 ? ". Start a title line with #; name every column; "
                                              "put semicolons between decimal commas"
                                            : ". Quote a cell that holds the separator");
    if (table->line != builder->next_line)
        g_array_append_val(builder->line_marks, ((line_mark){table->row_count, table->line}));
    builder->next_line = table->line + 1;
    table->blank_line = builder->blank_line;
    table->row_count++;
    return (!table->labels || row_labels_add(table, error)) &&
           (table->row_count < builder->capacity || grow(table, error));
}

static void inspect_first_row(data_table *table, char *const *cells, size_t count)
{
    size_t skipped = count > 1 && !*cells[0];
    table->starts_by_counting = count > 1;
    for (size_t k = 0; k < count; k++) {
        double value;
        char counted[NUMBER_TEXT_SIZE];
        *number_format_whole(counted, k - skipped) = 0;
        table->has_header |= !number_parse_as_typed(cells[k], strlen(cells[k]), &value);
        table->starts_by_counting &= k < skipped || !strcmp(cells[k], counted);
    }
}

static void name_column(data_table *table, table_column *column, char *name)
{
    column->name = name;
    table_column *earlier = g_hash_table_lookup(table->builder->named, name);
    if (earlier)
        earlier->has_namesake = column->has_namesake = true;
    else if (table->has_header)
        g_hash_table_insert(table->builder->named, name, column);
}

static bool take_first_row(data_table *table, GError **error)
{
    table_builder *builder = table->builder;
    char *const *cells = (char **)builder->first_row->pdata;
    inspect_first_row(table, cells, builder->cell_count);
    table->first_line = table->line;
    table->column_count = table->has_header ? builder->filled_count : builder->cell_count;
    table->columns = g_new0(table_column, table->column_count);
    for (size_t k = 0; k < table->column_count; k++)
        name_column(table, &table->columns[k],
                    table->has_header ? g_strdup(cells[k]) : g_strdup_printf("%zu", k + 1));
    if (!row_labels_begin(table, &builder->labels, error) || !grow(table, error))
        return false;
    if (table->has_header) {
        builder->blank_line = 0;
        return true;
    }
    builder->cell_count = 0;
    for (size_t k = 0; k < table->column_count; k++)
        data_table_add_cell(table, cells[k], strlen(cells[k]));
    return add_row(table, error);
}

bool data_table_end_row(data_table *table, GError **error)
{
    table_builder *builder = table->builder;
    bool is_read = true, is_lone_column = table->column_count == 1;
    /* A lone column can only write a missing value as "". */
    if (builder->filled_count || (is_lone_column && builder->cell_count == 1))
        is_read = table->columns ? add_row(table, error) : take_first_row(table, error);
    else if (!builder->blank_line && (builder->cell_count || is_lone_column) &&
             !builder->is_comment)
        builder->blank_line = table->line;
    if (builder->first_row->len)
        g_ptr_array_set_size(builder->first_row, 0);
    builder->cell_count = builder->filled_count = 0;
    builder->is_comment = false;
    return is_read;
}

void data_table_skip_row(data_table *table)
{
    table->builder->is_comment = true;
}

bool data_table_finish(data_table *table, GError **error)
{
    decimal_marks_settle(table);
    return !table->labels || row_labels_flush(table, error);
}

void data_table_free(data_table *table)
{
    for (size_t k = 0; k < table->column_count; k++) {
        table_column *column = &table->columns[k];
        g_free(column->name);
        g_free(column->values);
        g_free(column->bad_cell);
        g_free(column->point.cell);
        g_free(column->comma.cell);
        if (column->label)
            g_string_free(column->label, true);
    }
    g_ptr_array_unref(table->builder->first_row);
    g_hash_table_unref(table->builder->named);
    g_array_unref(table->builder->line_marks);
    g_free(table->builder);
    g_clear_pointer(&table->labels, g_ptr_array_unref);
    g_clear_pointer(&table->labeller, row_labels_free);
    g_free(table->row_labels);
    g_free(table->columns);
    g_free(table->path);
    g_free(table);
}
