#include "data/columns.h"

#include "data/number.h"

#include <math.h>
#include <string.h>

#define MOST_NAMES_SHOWN 20

char *columns_describe(const data_table *table)
{
    if (!table->has_header)
        return g_strdup_printf("%s has no header row: %s %zu holds only numbers", table->path,
                               table->line_word, table->first_line);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s has the column%s", table->path, PLURAL(table->column_count));
    for (size_t k = 0; k < MIN(table->column_count, MOST_NAMES_SHOWN); k++)
        g_string_append_printf(text, "%s `%s`", k ? "," : "", table->columns[k].name);
    if (table->column_count > MOST_NAMES_SHOWN)
        g_string_append_printf(text, " and %zu more", table->column_count - MOST_NAMES_SHOWN);
    return g_string_free(text, false);
}

bool columns_report_missing(const data_table *table, const char *name, GError **error)
{
    g_autofree char *present = columns_describe(table);
    return FAIL(error, "there is no column `%s`: %s", name, present);
}

/* Why a cell is not a number, where that can be told. */
static const char *advice_on(const char *cell)
{
    if (g_regex_match_simple("^[-+]?[0-9.]*,[0-9]", cell, 0, 0))
        return "; write numbers with a decimal point and no commas";
    if (!g_str_is_ascii(cell))
        return "; it holds a character that is not ASCII";
    return strpbrk(cell, "0123456789") ? "" : "; write a missing value as NA or leave it empty";
}

static bool check_numbers(const data_table *table, const table_column *column, GError **error)
{
    const char *cell = column->bad_cell;
    return !cell ||
           FAIL(error, "%s, %s %zu, column `%s`: `%s` is not a number%s", table->path,
                table->line_word, column->bad_line, column->name, cell,
                !strcmp(cell, column->name) ? "; the header appears twice" : advice_on(cell));
}

static data_array *stack(const data_table *table, const char *origin, const GPtrArray *columns,
                         const extents *item, GError **error)
{
    for (size_t k = 0; k < columns->len; k++)
        if (!check_numbers(table, columns->pdata[k], error))
            return NULL;
    extents shape = extents_join(&(extents){1, {table->row_count}}, item);
    size_t width = columns->len;
    data_array *array = width == 1 ? data_array_new(origin, MODELC_FLOAT64, &shape)
                                   : data_array_of_doubles(origin, &shape, error);
    if (!array)
        return NULL;
    array->blank_line = table->blank_line;
    for (size_t k = 0; k < width; k++) {
        const table_column *column = columns->pdata[k];
        if (width == 1)
            array->values = column->values;
        for (size_t row = 0; width > 1 && row < table->row_count; row++)
            ((double *)array->values)[row * width + k] = column->values[row];
    }
    return array;
}

static bool add_column(const data_table *table, const char *name, GPtrArray *columns,
                       GError **error)
{
    const table_column *column = data_table_match(table, name);
    if (!column)
        return columns_report_missing(table, name, error);
    g_ptr_array_add(columns, (void *)column);
    return data_table_check_unique(table, column, error);
}

data_array *columns_named(const data_table *table, const char *names, GError **error)
{
    g_auto(GStrv) list = g_strsplit(names, ",", data_table_find(table, names) ? 1 : 0);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (char **name = list; *name; name++)
        if (!add_column(table, g_strstrip(*name), columns, error))
            return NULL;
    if (columns->len == 0)
        return FAIL_NULL(error, "a column's name must follow the colon after %s", table->path);
    g_autofree char *origin = g_strconcat(table->path, ":", names, NULL);
    return stack(table, origin, columns, &(extents){columns->len > 1, {columns->len}}, error);
}

static bool has_fraction(const data_table *table)
{
    for (size_t k = 0; k < table->column_count; k++)
        for (size_t row = 0; table->columns[k].values && row < table->row_count; row++)
            if (fabs(fmod(table->columns[k].values[row], 1)) > 0)
                return true;
    return false;
}

static bool report_mixed_row(const data_table *table, GError **error)
{
    const table_column *column = table->columns;
    for (double unused; number_parse(column->name, strlen(column->name), &unused);)
        column++;
    return FAIL(error,
                "%s, %s %zu is neither all numbers nor all names: `%s` is not a number%s. If it is "
                "a header, choose columns as in %s:A,B",
                table->path, table->line_word, table->first_line, column->name,
                advice_on(column->name), table->path);
}

/* Taking a header for numbers, or the reverse, would shift every row. */
static bool check_first_row(const data_table *table, GError **error)
{
    if (table->starts_by_counting && has_fraction(table))
        return FAIL(error,
                    "%s, %s %zu counts 0, 1, ..., and could be a header or numbers; remove it, or "
                    "put a header of names above it",
                    table->path, table->line_word, table->first_line);
    for (size_t k = 0; table->has_header && k < table->column_count; k++) {
        const char *name = table->columns[k].name;
        if (!*name)
            return FAIL(error,
                        "%s: column %zu has no name, and could be row numbers; remove it, or "
                        "choose columns as in %s:A,B",
                        table->path, k + 1, table->path);
        if (strchr("0123456789+-.", *name))
            return report_mixed_row(table, error);
    }
    return true;
}

data_array *columns_all(const data_table *table, GError **error)
{
    if (!check_first_row(table, error))
        return NULL;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (size_t k = 0; k < table->column_count; k++)
        g_ptr_array_add(columns, &table->columns[k]);
    return stack(table, table->path, columns, &(extents){1, {columns->len}}, error);
}

char *columns_element_name(const char *name, const extents *shape, size_t index, const char *suffix)
{
    size_t subscripts[EXTENTS_MAX_RANK];
    extents_subscripts(shape, false, index, subscripts);
    GString *text = g_string_new(name);
    for (size_t axis = 0; axis < shape->rank; axis++)
        g_string_append_printf(text, "%c%zu", axis ? ',' : '[', subscripts[axis]);
    g_string_append_printf(text, "%s%s", shape->rank ? "]" : "", suffix);
    return g_string_free(text, false);
}

/* Widens `shape` to hold the element that a column such as "beta[2,0]" names. */
static void include_element(const char *column, const char *name, const char *suffix,
                            extents *shape)
{
    if (!g_str_has_prefix(column, name) ||
        !g_regex_match_simple("^\\[[0-9]{1,9}(,[0-9]{1,9}){0,7}\\]", column + strlen(name), 0, 0) ||
        strcmp(strchr(column + strlen(name), ']') + 1, suffix) != 0)
        return;
    char *at = (char *)column + strlen(name);
    for (size_t axis = 0; *at != ']'; axis++) {
        size_t length = g_ascii_strtoull(at + 1, &at, 10) + 1;
        shape->axes[axis] = MAX(shape->axes[axis], length);
        shape->rank = MAX(shape->rank, axis + 1);
    }
}

static extents quantity_shape(const data_table *table, const char *name, const char *suffix)
{
    extents shape = {0};
    for (size_t k = 0; k < table->column_count; k++)
        include_element(table->columns[k].name, name, suffix, &shape);
    return shape;
}

bool columns_hold(const data_table *table, const char *name, const char *suffix)
{
    g_autofree char *whole = g_strconcat(name, suffix, NULL);
    return data_table_find(table, whole) || quantity_shape(table, name, suffix).rank > 0;
}

data_array *columns_of_quantity(const data_table *table, const char *name, const char *suffix,
                                GError **error)
{
    extents item = quantity_shape(table, name, suffix);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (size_t k = 0; k < extents_count(&item); k++) {
        g_autofree char *element = columns_element_name(name, &item, k, suffix);
        if (!add_column(table, element, columns, error))
            return NULL;
    }
    g_autofree char *origin = g_strconcat(table->path, ":", name, suffix, NULL);
    return stack(table, origin, columns, &item, error);
}
