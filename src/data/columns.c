#include "data/columns.h"

#include "data/number.h"

#include <math.h>
#include <string.h>

static constexpr size_t MOST_NAMES_SHOWN = 20;

char *columns_describe(const data_table *table)
{
    if (!table->has_header)
        return g_strdup_printf("%s has no header row: %s %zu holds only numbers", table->path,
                               table->line_word, table->first_line);
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "%s has the column%s", table->path, PLURAL(table->column_count));
    for (size_t k = 0; k < MIN(table->column_count, MOST_NAMES_SHOWN); k++)
        g_string_append_printf(text, "%s `%s`", k ? "," : "", table->columns[k].name);
    if (table->column_count > MOST_NAMES_SHOWN)
        g_string_append_printf(text, " and %zu more", table->column_count - MOST_NAMES_SHOWN);
    if (table->is_csv)
        g_string_append_printf(text, ", on line %zu", table->first_line);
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
    if (g_regex_match_simple("^[-+]?[0-9]{1,3}([.,' \u00a0\u202f][0-9]{3})+([.,][0-9]+)?$", cell, 0,
                             0))
        return "; write numbers without thousands separators";
    if (!g_str_is_ascii(cell))
        return "; it holds a character that is not ASCII";
    return strpbrk(cell, "0123456789") ? "" : "; write a missing value as NA or leave it empty";
}

/* Whether the cell is in the first row below the header, and that row has no numbers. */
static bool is_below_header(const data_table *table, const table_column *column)
{
    for (size_t k = 0; k < table->column_count; k++)
        if (table->columns[k].values && !isnan(table->columns[k].values[0]))
            return false;
    return table->is_csv && column->bad_line == data_table_line(table, 0);
}

bool columns_check_numbers(const data_table *table, const table_column *column, GError **error)
{
    const char *cell = column->bad_cell;
    if (column->fault)
        return FAIL(error, "%s, %s %zu, column `%s`: `%s` %s", table->path, table->line_word,
                    column->bad_line, column->name, cell, column->fault);
    if (cell)
        return FAIL(error, "%s, %s %zu, column `%s`: `%s` is not a number%s%s", table->path,
                    table->line_word, column->bad_line, column->name, cell,
                    !strcmp(cell, column->name) ? "; the header appears twice" : advice_on(cell),
                    is_below_header(table, column) ? ". Start a title or a row of units with #"
                                                   : "");
    /* Among groups it is at worst one more, and gets a warning. */
    return table->labels || !data_table_ends_in_total(table) ||
           FAIL(error, "%s, %s %zu looks like a total; remove it or, if it is data, reword it",
                table->path, table->line_word, table->total_line);
}

/* A column that is null is one of missing values. */
static data_array *stack(const data_table *table, const char *origin, const GPtrArray *columns,
                         const extents *item, GError **error)
{
    for (size_t k = 0; k < columns->len; k++)
        if (columns->pdata[k] && !columns_check_numbers(table, columns->pdata[k], error))
            return nullptr;
    extents shape = extents_join(&(extents){1, {table->row_count}}, item);
    size_t width = columns->len;
    bool borrows = width == 1 && columns->pdata[0];
    data_array *array = borrows ? data_array_new(origin, MODELC_FLOAT64, &shape)
                                : data_array_of_doubles(origin, &shape, error);
    if (!array)
        return nullptr;
    array->blank_line = table->blank_line;
    for (size_t k = 0; k < width; k++) {
        const table_column *column = columns->pdata[k];
        if (borrows)
            array->values = column->values;
        for (size_t row = 0; !borrows && row < table->row_count; row++)
            ((double *)array->values)[row * width + k] = column ? column->values[row] : NAN;
    }
    return array;
}

const table_column *columns_take(const data_table *table, const char *name, GError **error)
{
    const table_column *column = data_table_match(table, name);
    if (!column)
        columns_report_missing(table, name, error);
    if (!column || !data_table_check_unique(table, column, error))
        return nullptr;
    table->columns[column - table->columns].is_taken = true;
    return column;
}

static bool add_column(const data_table *table, const char *name, GPtrArray *columns,
                       GError **error)
{
    const table_column *column = columns_take(table, name, error);
    g_ptr_array_add(columns, (void *)column);
    return column != nullptr;
}

char **columns_split_names(const data_table *table, const char *names, GError **error)
{
    if (!*names)
        return FAIL_NULL(error, "a column's name must follow the colon after %s", table->path);
    char **list = g_strsplit(names, ",", data_table_find(table, names) ? 1 : 0);
    for (char **name = list; *name; name++)
        g_strstrip(*name);
    return list;
}

data_array *columns_named(const data_table *table, const char *names, GError **error)
{
    g_auto(GStrv) list = columns_split_names(table, names, error);
    if (!list)
        return nullptr;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (char **name = list; *name; name++)
        if (!add_column(table, *name, columns, error))
            return nullptr;
    g_autofree char *origin = g_strconcat(table->path, ":", names, nullptr);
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
    for (double unused; number_parse_as_typed(column->name, strlen(column->name), &unused);)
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
    if (table->could_be_split)
        return FAIL(error,
                    "%s, line %zu: the comma in `%s` could be a decimal mark or a separator; write "
                    "decimal points, or choose the column as in %s:NAME",
                    table->path, table->columns->comma.line, table->columns->comma.cell,
                    table->path);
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
        return nullptr;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (size_t k = 0; k < table->column_count; k++)
        g_ptr_array_add(columns, &table->columns[k]);
    return stack(table, table->path, columns, &(extents){1, {columns->len}}, error);
}

char *columns_element_name(const table_quantity *quantity, const extents *shape, size_t index)
{
    size_t subscripts[EXTENTS_MAX_RANK];
    extents_subscripts(shape, false, index, subscripts);
    GString *text = g_string_new(quantity->name);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        const label_list *labels = axis < MODELC_MAX_RANK ? quantity->labels.of[axis] : nullptr;
        g_string_append_c(text, axis ? ',' : '[');
        if (labels)
            g_string_append(text, labels->texts->pdata[subscripts[axis]]);
        else
            g_string_append_printf(text, "%zu", subscripts[axis]);
    }
    g_string_append_printf(text, "%s%s", shape->rank ? "]" : "", quantity->suffix);
    return g_string_free(text, false);
}

/* Matches an element's column, with a group for each subscript. Labels can hold anything. */
static GRegex *element_pattern(const table_quantity *quantity)
{
    g_autofree char *name = g_regex_escape_string(quantity->name, -1);
    g_autoptr(GString) rest = g_string_new(nullptr);
    size_t rank = quantity->labels.rank;
    for (size_t axis = rank ? rank : MODELC_MAX_RANK; axis-- > 0;) {
        g_string_prepend(rest, quantity->labels.of[axis] ? "(.+)" : "([0-9]{1,9})");
        g_string_prepend(rest, axis ? "(?:," : "(?:");
        g_string_append(rest, rank || axis == 0 ? ")" : ")?");
    }
    g_autofree char *pattern =
        g_strdup_printf("^%s\\[%s\\]%s\\z", name, rest->str, quantity->suffix);
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, nullptr);
}

static extents quantity_shape(const data_table *table, const table_quantity *quantity)
{
    extents shape = {};
    g_autoptr(GRegex) pattern = element_pattern(quantity);
    for (size_t k = 0; k < table->column_count; k++) {
        g_autoptr(GMatchInfo) match = nullptr;
        if (!g_str_has_prefix(table->columns[k].name, quantity->name) ||
            !g_regex_match(pattern, table->columns[k].name, 0, &match))
            continue;
        size_t rank = (size_t)g_match_info_get_match_count(match) - 1;
        for (size_t axis = 0; axis < rank; axis++) {
            const label_list *labels = quantity->labels.of[axis];
            g_autofree char *subscript = g_match_info_fetch(match, (int)axis + 1);
            /* "dose[mg]" has a unit, and not a label. */
            if (rank == 1 && labels && isnan(label_list_find(labels, subscript)))
                rank = 0;
            size_t length =
                labels ? labels->texts->len : g_ascii_strtoull(subscript, nullptr, 10) + 1;
            shape.axes[axis] = MAX(shape.axes[axis], length);
        }
        shape.rank = MAX(shape.rank, rank);
    }
    return shape;
}

bool columns_hold(const data_table *table, const table_quantity *quantity)
{
    g_autofree char *whole = g_strconcat(quantity->name, quantity->suffix, nullptr);
    return data_table_find(table, whole) || quantity_shape(table, quantity).rank > 0;
}

/* Whether the table has columns enough for the axes without labels, which it alone gives. */
static bool could_lack_labels(const data_table *table, const table_quantity *quantity,
                              extents shape)
{
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.axes[axis] = quantity->labels.of[axis] ? 1 : shape.axes[axis];
    return quantity->may_lack_labels && quantity->labels.rank &&
           extents_count(&shape) <= table->column_count;
}

data_array *columns_of_quantity(const data_table *table, const table_quantity *quantity,
                                GError **error)
{
    extents item = quantity_shape(table, quantity);
    bool may_lack = could_lack_labels(table, quantity, item);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (size_t k = 0; k < extents_count(&item); k++) {
        g_autofree char *element = columns_element_name(quantity, &item, k);
        bool is_absent = item.rank && !data_table_find(table, element);
        if (is_absent && may_lack)
            g_ptr_array_add(columns, nullptr);
        else if (is_absent ? !columns_report_missing(table, element, error)
                           : !add_column(table, element, columns, error))
            return nullptr;
    }
    g_autofree char *origin =
        g_strconcat(table->path, ":", quantity->name, quantity->suffix, nullptr);
    return stack(table, origin, columns, &item, error);
}
