#include "data/decimal_marks.h"

#include <string.h>

static bool could_mark_thousands(const char *text, const char *mark)
{
    const char *digits = text + strcspn(text, "0123456789");
    return digits < mark && mark - digits <= 3 && *digits != '0' &&
           strspn(mark + 1, "0123456789") == 3 && mark[4] != 'e' && mark[4] != 'E';
}

void decimal_marks_note(const data_table *table, table_column *column, const char *text)
{
    const char *mark = text;
    while (*mark && *mark != '.' && *mark != ',')
        mark++;
    mark_use *use = *mark == ',' ? &column->comma : &column->point;
    if (!*mark || use->is_decimal)
        return;
    use->is_decimal = !could_mark_thousands(text, mark);
    if (!use->cell) {
        use->cell = g_strdup(text);
        use->line = table->line;
    }
}

static void refuse(table_column *column, const mark_use *use, const char *fault)
{
    g_clear_pointer(&column->values, g_free);
    column->bad_cell = g_strdup(use->cell);
    column->bad_line = use->line;
    column->fault = fault;
}

void decimal_marks_settle(data_table *table)
{
    bool has_commas = false, has_points = false;
    for (size_t k = 0; k < table->column_count; k++) {
        const table_column *column = &table->columns[k];
        has_commas |= column->values && column->comma.is_decimal;
        has_points |= column->values && column->point.is_decimal;
    }
    for (size_t k = 0; k < table->column_count; k++) {
        table_column *column = &table->columns[k];
        const mark_use *comma = &column->comma, *point = &column->point;
        if (!column->values)
            continue;
        if (comma->cell && point->cell)
            refuse(column, comma->line > point->line ? comma : point,
                   "is in a column with both points and commas; write one kind of decimal mark, "
                   "and no thousands separators");
        else if (comma->cell && !comma->is_decimal && (has_points || !has_commas))
            refuse(column, comma,
                   "could have a decimal comma or a thousands separator; write a decimal point, "
                   "or no separator");
        else if (point->cell && !point->is_decimal && has_commas && !has_points)
            refuse(column, point,
                   "could have a decimal point or, among decimal commas, a thousands separator; "
                   "write a decimal comma, or no separator");
    }
}
