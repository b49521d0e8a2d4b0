#include "data/table_writer.h"

#include <inttypes.h>
#include <math.h>

static constexpr size_t FLUSH_SIZE = 65536;

typedef struct {
    result_sink sink;
    row_layout layout;
    const table_dialect *dialect;
    staged_file *file;
    GPtrArray *prefixes; /* What comes before each cell of a row. */
    GString *text, *key;
} table_sink;

static bool flush(table_sink *self, GError **error)
{
    bool is_written = staged_file_write(self->file, self->text->str, self->text->len, error);
    g_string_truncate(self->text, 0);
    return is_written;
}

static void append_cell(table_sink *self, const row_column *column, double value)
{
    const table_dialect *dialect = self->dialect;
    const char *word = row_word(&self->layout, column, value);
    if (word)
        dialect->append_text(self->text, word);
    else if (isfinite(value))
        row_append_number(&self->layout, column, value, self->text);
    else if (isnan(value))
        g_string_append(self->text, dialect->missing);
    else
        g_string_append(self->text, value > 0 ? dialect->infinity : dialect->minus_infinity);
}

static void append_row(table_sink *self, size_t position, const void *const *arrays, size_t problem)
{
    const row_layout *layout = &self->layout;
    char **prefix = (char **)self->prefixes->pdata;
    g_string_append(self->text, position ? self->dialect->between_rows : "");
    for (size_t key = 0; key < layout->keys->len; key++) {
        g_string_append(self->text, *prefix++);
        row_key(layout, position, key, self->key);
        if (layout->set.groups)
            self->dialect->append_text(self->text, self->key->str);
        else
            g_string_append(self->text, self->key->str);
    }
    for (size_t k = 0; k < layout->columns->len; k++) {
        const row_column *column = &g_array_index(layout->columns, row_column, k);
        g_string_append(self->text, *prefix++);
        int64_t whole;
        if (row_whole(layout, column, arrays, problem, &whole))
            g_string_append_printf(self->text, "%" PRId64, whole);
        else
            append_cell(self, column, row_value(layout, column, arrays, problem));
    }
    g_string_append(self->text, self->dialect->row_closing);
}

static bool take_rows(result_sink *sink, size_t position, size_t count, const void *const *arrays,
                      GError **error)
{
    table_sink *self = (table_sink *)sink;
    for (size_t k = 0; k < count; k++) {
        append_row(self, position + k, arrays, k);
        if (self->text->len >= FLUSH_SIZE && !flush(self, error))
            return false;
    }
    return true;
}

static bool finish_table(result_sink *sink, GError **error)
{
    table_sink *self = (table_sink *)sink;
    g_string_append(self->text, self->dialect->closing);
    return flush(self, error);
}

static void free_table(result_sink *sink)
{
    table_sink *self = (table_sink *)sink;
    row_layout_clear(&self->layout);
    g_ptr_array_unref(self->prefixes);
    g_string_free(self->text, true);
    g_string_free(self->key, true);
    g_free(self);
}

static void introduce_column(table_sink *self, const char *name)
{
    const table_dialect *dialect = self->dialect;
    GString *prefix =
        g_string_new(self->prefixes->len ? dialect->between_cells : dialect->row_opening);
    if (dialect->after_name) {
        dialect->append_text(prefix, name);
        g_string_append(prefix, dialect->after_name);
    } else {
        dialect->append_text(g_string_append(self->text, prefix->str), name);
    }
    g_ptr_array_add(self->prefixes, g_string_free(prefix, false));
}

result_sink *table_sink_new(const result_set *set, const table_dialect *dialect, staged_file *file,
                            GError **error)
{
    table_sink *self = g_new(table_sink, 1);
    *self = (table_sink){.sink = {take_rows, finish_table, free_table, .set = *set},
                         .dialect = dialect,
                         .file = file,
                         .prefixes = g_ptr_array_new_with_free_func(g_free),
                         .text = g_string_new(dialect->opening),
                         .key = g_string_new(nullptr)};
    if (!row_layout_init(&self->layout, set, error)) {
        free_table(&self->sink);
        return nullptr;
    }
    for (size_t k = 0; k < self->layout.keys->len; k++)
        introduce_column(self, self->layout.keys->pdata[k]);
    for (size_t k = 0; k < self->layout.columns->len; k++)
        introduce_column(self, g_array_index(self->layout.columns, row_column, k).name);
    if (!dialect->after_name)
        g_string_append(self->text, dialect->row_closing);
    return &self->sink;
}
