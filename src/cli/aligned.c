#include "cli/aligned.h"

aligned_table aligned_table_of(size_t column_count, size_t text_columns)
{
    return (aligned_table){g_ptr_array_new_with_free_func(g_free), column_count, text_columns};
}

void aligned_add(aligned_table *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    /* Labels come from files, and must not steer the terminal. */
    for (char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    g_ptr_array_add(table->cells, g_utf8_make_valid(text, -1));
}

static int display_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

void aligned_print(const aligned_table *table, const char *indent, FILE *stream)
{
    char **cells = (char **)table->cells->pdata;
    size_t columns = table->column_count;
    int *widths = g_new0(int, columns);
    for (size_t k = 0; k < table->cells->len; k++)
        widths[k % columns] = MAX(widths[k % columns], display_width(cells[k]));

    g_autoptr(GString) line = g_string_new(nullptr);
    for (size_t k = 0; k < table->cells->len; k++) {
        size_t column = k % columns;
        int padding = widths[column] - display_width(cells[k]);
        bool is_text = column < table->text_columns;
        g_string_append_printf(line, "%*s%s%*s  ", is_text ? 0 : padding, "", cells[k],
                               is_text ? padding : 0, "");
        if (column + 1 == columns) {
            fprintf(stream, "%s%s\n", indent, g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
    g_free(widths);
}

void aligned_clear(aligned_table *table)
{
    g_clear_pointer(&table->cells, g_ptr_array_unref);
}
