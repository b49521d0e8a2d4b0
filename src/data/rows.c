#include "data/rows.h"

#include "data/columns.h"
#include "data/number.h"
#include "data/result_names.h"

#include <string.h>

static constexpr int MOST_COLUMNS = 2000000;

static void add_keys(row_layout *layout)
{
    const row_groups *groups = layout->set.groups;
    size_t rank = layout->set.grid->shape.rank;
    for (size_t k = 0; groups && groups->by[k]; k++)
        g_ptr_array_add(layout->keys, g_strdup(groups->by[k]));
    for (size_t axis = 0; !groups && axis < rank; axis++)
        g_ptr_array_add(layout->keys, columns_element_name(
                                          &(table_quantity){.name = POSITION_COLUMN, .suffix = ""},
                                          &(extents){rank > 1, {rank}}, axis));
}

char *row_element_name(const result_set *set, const modelc_result *result, size_t element,
                       const char *suffix)
{
    extents shape = result_shape(result);
    table_quantity quantity = {result->subject, suffix,
                               .labels = labels_of_axes(set->levels, result->axes, result->rank)};
    return columns_element_name(&quantity, &shape, element);
}

static bool are_companions(const modelc_result *a, const modelc_result *b)
{
    return a == b || (a->kind == MODELC_RESULT_SUMMARY && b->kind == MODELC_RESULT_SUMMARY &&
                      !strcmp(a->subject, b->subject));
}

static size_t first_companion(const result_set *set, size_t index)
{
    size_t first = 0;
    while (!are_companions(&set->results[first], &set->results[index]))
        first++;
    return first;
}

/* The summaries of one element come together. */
static void add_columns(row_layout *layout, size_t first)
{
    const modelc_result *results = layout->set.results, *leader = &results[first];
    for (size_t element = 0; element < leader->length; element++) {
        for (size_t k = first; k < layout->set.count; k++) {
            if (!are_companions(leader, &results[k]))
                continue;
            row_column column = {
                row_element_name(&layout->set, leader, element, result_suffix(&results[k])), k,
                element};
            g_array_append_val(layout->columns, column);
        }
    }
}

static bool check_key(const row_layout *layout, const char *key, GError **error)
{
    g_autofree char *folded_key = g_utf8_casefold(key, -1);
    for (size_t k = 0; k < layout->columns->len; k++) {
        const char *name = g_array_index(layout->columns, row_column, k).name;
        g_autofree char *folded = g_utf8_casefold(name, -1);
        if (!strcmp(folded, folded_key))
            return FAIL(error, "the result `%s` collides with the column `%s`, which %s", name, key,
                        layout->set.groups ? "labels the groups; rename one of them"
                                           : "numbers the problems; rename the result");
    }
    return true;
}

bool row_layout_init(row_layout *layout, const result_set *set, GError **error)
{
    *layout = (row_layout){*set, g_ptr_array_new_with_free_func(g_free),
                           g_array_new(false, false, sizeof(row_column))};
    add_keys(layout);
    size_t columns = 0;
    for (size_t k = 0; k < set->count; k++)
        columns += set->results[k].length;
    if (columns > MOST_COLUMNS)
        return FAIL(error,
                    "a table has at most %d columns, but a problem has %zu results; "
                    "write them to a folder, with -o DIR/",
                    MOST_COLUMNS, columns);
    for (size_t k = 0; k < set->count; k++)
        if (first_companion(set, k) == k)
            add_columns(layout, k);
    for (size_t k = 0; k < layout->keys->len; k++)
        if (!check_key(layout, layout->keys->pdata[k], error))
            return false;
    return true;
}

void row_layout_clear(row_layout *layout)
{
    for (size_t k = 0; k < layout->columns->len; k++)
        g_free(g_array_index(layout->columns, row_column, k).name);
    g_array_unref(layout->columns);
    g_ptr_array_unref(layout->keys);
}

void row_key(const row_layout *layout, size_t position, size_t key, GString *text)
{
    const result_set *set = &layout->set;
    g_string_truncate(text, 0);
    if (set->groups) {
        const char *cell = set->groups->table->labels->pdata[position];
        while (key--)
            cell += strcspn(cell, LABEL_SEPARATOR) + 1;
        g_string_append_len(text, cell, (gssize)strcspn(cell, LABEL_SEPARATOR));
    } else {
        size_t subscripts[EXTENTS_MAX_RANK];
        char digits[NUMBER_TEXT_SIZE];
        extents_subscripts(&set->grid->shape, set->grid->image != nullptr, position, subscripts);
        g_string_append_len(text, digits, number_format_whole(digits, subscripts[key]) - digits);
    }
}

double row_value(const row_layout *layout, const row_column *column, const void *const *arrays,
                 size_t problem)
{
    const modelc_result *result = &layout->set.results[column->result];
    size_t index = problem * result->length + column->element;
    double blank, value;
    if (!arrays)
        result_fill_blank(result, &blank, 1);
    const void *stored =
        arrays ? (const char *)arrays[column->result] + index * modelc_type_size(result->type)
               : (const void *)&blank;
    modelc_convert(&value, MODELC_FLOAT64, stored, result->type, 1);
    return value;
}

bool row_whole(const row_layout *layout, const row_column *column, const void *const *arrays,
               size_t problem, int64_t *whole)
{
    const modelc_result *result = &layout->set.results[column->result];
    if (result->type != MODELC_INT64 || !arrays)
        return false;
    *whole = ((const int64_t *)arrays[column->result])[problem * result->length + column->element];
    return true;
}

const char *row_word(const row_layout *layout, const row_column *column, double value)
{
    bool is_status = layout->set.results[column->result].kind == MODELC_RESULT_STATUS;
    return is_status ? modelc_status_name((unsigned)value) : nullptr;
}

void row_append_number(const row_layout *layout, const row_column *column, double value,
                       GString *text)
{
    char digits[NUMBER_TEXT_SIZE];
    bool is_single = layout->set.results[column->result].type == MODELC_FLOAT32;
    g_string_append_len(text, digits, number_format(digits, value, is_single) - digits);
}
