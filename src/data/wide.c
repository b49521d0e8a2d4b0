#include "data/wide.h"

#include "data/arrange.h"
#include "data/columns.h"

#include <math.h>
#include <string.h>

char *const wide_label_columns[] = {"column", nullptr};

static bool is_spacer(const data_table *table, const table_column *column)
{
    bool is_empty = !*column->name && column->values;
    for (size_t row = 0; is_empty && row < table->row_count; row++)
        is_empty = isnan(column->values[row]);
    return is_empty;
}

static bool add_header(data_table *headers, const char *name, GError **error)
{
    data_table_add_cell(headers, name, strlen(name));
    return data_table_end_row(headers, error);
}

static bool check_column(const data_table *table, size_t index, GError **error)
{
    const table_column *column = &table->columns[index];
    if (!*column->name)
        return FAIL(error,
                    "%s: column %zu has no name, and could be row numbers; name or remove it",
                    table->path, index + 1);
    if (!g_utf8_strchr(column->name, -1, 0xFFFD))
        return data_table_check_unique(table, column, error);
    return FAIL(error,
                "%s, line %zu: the name of column %zu is not UTF-8 text; save the file as UTF-8",
                table->path, table->first_line, index + 1);
}

/* A table with a row for each problem's header. */
static data_table *list_headers(const data_table *table, GError **error)
{
    g_autoptr(data_table) headers =
        data_table_new(table->path, "column", &(label_request){.columns = wide_label_columns});
    add_header(headers, *wide_label_columns, nullptr);
    for (size_t k = 0; k < table->column_count; k++) {
        const table_column *column = &table->columns[k];
        headers->line = k + 1;
        if (!column->is_taken && !is_spacer(table, column) &&
            (!check_column(table, k, error) || !add_header(headers, column->name, error)))
            return nullptr;
    }
    if (headers->row_count == 0)
        return FAIL_NULL(error, "%s has no column left for `%s`", table->path, WIDE_MARK);
    if (!data_table_finish(headers, error))
        return nullptr;
    if (headers->labels->len < headers->row_count)
        return FAIL_NULL(error, "%s has two columns whose names look the same", table->path);
    return g_steal_pointer(&headers);
}

static bool check_table(const input_binding *binding, GError **error)
{
    const data_table *table = binding->wide_table;
    g_autofree char *declared = show_declaration(binding->variable);
    if (!table->has_header)
        return FAIL(error,
                    "%s has no header to label its columns: line %zu holds only numbers; put a "
                    "letter before each name, or a header above it",
                    table->path, table->first_line);
    if (table->labels)
        return FAIL(error, "%s is a wide table, so it cannot have a column `%s`; rename it",
                    table->path, *wide_label_columns);
    size_t rank = binding->variable->rank;
    return rank == 1 || (rank == 0 && table->row_count == 1) ||
           FAIL(error, "`%s` has %zu axes, but each column of %s is a list of %zu", declared, rank,
                table->path, table->row_count);
}

/* The columns of the groups' labels, one after another. */
static data_array *stack_columns(const input_binding *binding, const data_table *headers,
                                 GError **error)
{
    const data_table *table = binding->wide_table;
    size_t count = headers->row_count, size = table->row_count * sizeof(double);
    g_autofree char *origin = g_strconcat(table->path, ":", WIDE_MARK, nullptr);
    g_autoptr(data_array) array = data_array_of_doubles(
        origin, &(extents){1 + binding->variable->rank, {count, table->row_count}}, error);
    for (size_t k = 0; array && k < count; k++) {
        const table_column *column = columns_take(table, headers->labels->pdata[k], error);
        if (!column || !columns_check_numbers(table, column, error))
            return nullptr;
        memcpy((char *)array->values + k * size, column->values, size);
    }
    return g_steal_pointer(&array);
}

bool wide_bind(bound_data *bound, GError **error)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        if (!binding->wide_table)
            continue;
        if (!check_table(binding, error))
            return false;
        if (!bound->wide_headers)
            bound->wide_headers = list_headers(binding->wide_table, error);
        if (bound->wide_headers)
            binding->array =
                catalog_keep(bound->catalog, stack_columns(binding, bound->wide_headers, error));
        if (!binding->array)
            return false;
    }
    return true;
}
