#include "data/levels.h"

#include "data/label_reader.h"
#include "data/number.h"

#include <math.h>
#include <string.h>

static constexpr size_t EXACT_DIGITS = 15;

static bool is_counted_by(const input_binding *binding, const char *size)
{
    return binding->array && !g_strcmp0(binding->variable->levels, size);
}

static const data_array *find_holder(const bound_data *bound, const char *size, const char *label,
                                     const char *other)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        const data_array *array = bound->bindings[k].array;
        if (is_counted_by(&bound->bindings[k], size) &&
            !isnan(label_list_find(array->labels, label) + label_list_find(array->labels, other)))
            return array;
    }
    return nullptr;
}

/* 7 in an array and "7.0" in a table were probably meant as one label; within a table, as two. */
static bool check_spellings(const bound_data *bound, const label_list *levels, GError **error)
{
    double last = NAN, value;
    for (size_t k = 0; k < levels->texts->len; last = value, k++) {
        const char *label = levels->texts->pdata[k];
        number_parse_as_typed(label, strlen(label), &value);
        if (value != last || strspn(label, "0123456789") > EXACT_DIGITS)
            continue;
        const char *before = levels->texts->pdata[k - 1];
        if (!find_holder(bound, levels->size, before, label))
            return FAIL(error, "%s has the label `%s` and %s has `%s`; spell them alike",
                        find_holder(bound, levels->size, before, before)->origin, before,
                        find_holder(bound, levels->size, label, label)->origin, label);
    }
    return true;
}

static void renumber(data_array *array, const label_list *levels)
{
    const GPtrArray *texts = array->labels->texts;
    double *places = g_new(double, texts->len);
    for (size_t k = 0; k < texts->len; k++)
        places[k] = label_list_find(levels, texts->pdata[k]);
    double *values = array->values;
    for (size_t k = 0, count = extents_count(&array->shape); k < count; k++)
        if (!isnan(values[k]))
            values[k] = places[(size_t)values[k]];
    g_free(places);
    g_clear_pointer(&array->labels, label_list_free);
}

static bool number_size(bound_data *bound, const input_binding *first, GError **error)
{
    const input_binding *end = bound->bindings + bound->binding_count;
    label_list *levels = label_list_new(first->variable->levels);
    g_ptr_array_add(bound->levels, levels);
    for (const input_binding *at = first; at < end; at++)
        for (size_t k = 0; is_counted_by(at, levels->size) && k < at->array->labels->texts->len;
             k++)
            label_list_add(levels, at->array->labels->texts->pdata[k]);
    if (levels->texts->len == 0)
        return FAIL(error, "%s has no labels for `%s`: all are missing", first->array->origin,
                    first->variable->name);
    if (label_list_sort(levels) && !check_spellings(bound, levels, error))
        return false;
    for (const input_binding *at = first; at < end; at++)
        if (is_counted_by(at, levels->size))
            renumber(at->array, levels);
    return true;
}

bool levels_number(bound_data *bound, GError **error)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *binding = &bound->bindings[k];
        if (binding->array && binding->array->labels && !number_size(bound, binding, error))
            return false;
    }
    return true;
}

static bool give_size(bound_data *bound, input_binding *size, const label_list *levels,
                      GError **error)
{
    unsigned count = levels->texts->len;
    const input_binding *first = bound->bindings;
    while (!is_counted_by(first, levels->size))
        first++;
    if (size->array && extents_count(&size->array->shape) == 1 && !size->array->image) {
        g_autoptr(data_array) given = feed_load_doubles(size->array, error);
        if (!given)
            return false;
        if (*(double *)given->values != count)
            return FAIL(error, "%s gives `%s` as %g, but `%s` has %u label%s, from %s",
                        given->origin, levels->size, *(double *)given->values,
                        first->variable->name, count, PLURAL(count), first->array->origin);
    }
    if (size->array)
        return true;
    g_autofree char *origin = g_strconcat("the labels of ", first->array->origin, nullptr);
    size->array = catalog_keep(bound->catalog, data_array_of_doubles(origin, &(extents){}, error));
    if (size->array)
        *(double *)size->array->values = count;
    return size->array != nullptr;
}

bool levels_give_sizes(bound_data *bound, GError **error)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        const label_list *levels = labels_of_size(bound->levels, binding->variable->name);
        if (levels && !give_size(bound, binding, levels, error))
            return false;
    }
    return true;
}

static bool report_absent(const char *origin, const label_list *levels, size_t place,
                          GError **error)
{
    return FAIL(error, "%s has no value for `%s`, which is one of this run's `%s`", origin,
                (char *)levels->texts->pdata[place], levels->size);
}

/* The value that the rows of each level share. `keys` holds each row's level. */
static data_array *constants_by_level(const input_binding *binding, const label_list *levels,
                                      const data_array *keys, GError **error)
{
    const data_table *table = binding->table;
    const data_array *rows = binding->array;
    extents shape = rows->shape;
    shape.axes[0] = levels->texts->len;
    g_autofree bool *is_seen = checked_zeros(shape.axes[0], sizeof(bool), rows->origin, error);
    if (!is_seen)
        return nullptr;
    g_autoptr(data_array) constants = data_array_of_missing(rows->origin, &shape, error);
    size_t width = extents_count(&shape) / shape.axes[0];
    for (size_t row = 0; constants && row < table->row_count; row++) {
        double key = ((double *)keys->values)[row];
        if (isnan(key))
            continue;
        size_t level = (size_t)key;
        double *kept = (double *)constants->values + level * width;
        const double *values = (double *)rows->values + row * width;
        size_t k = merge_constants(kept, values, width);
        if (k < width)
            return FAIL_NULL(error,
                             "%s gives one value for each of `%s`, but varies where %s is `%s`: "
                             "%s %zu has %.15g, and an earlier one has %.15g",
                             rows->origin, levels->size, keys->origin,
                             (char *)levels->texts->pdata[level], table->line_word,
                             data_table_line(table, row), values[k], kept[k]);
        is_seen[level] = true;
    }
    for (size_t k = 0; constants && binding->role != MODELC_START && k < shape.axes[0]; k++)
        if (!is_seen[k] && !report_absent(rows->origin, levels, k, error))
            return nullptr;
    return g_steal_pointer(&constants);
}

static bool are_equal(const data_array *a, const data_array *b)
{
    return !memcmp(a->values, b->values, extents_bytes(&a->shape, sizeof(double)));
}

/* By the table's own `level` data. If it has several, the one within which the column is constant.
 * Leaves `error` unset if it has none. */
static data_array *gather_by_data(const bound_data *bound, const input_binding *binding,
                                  const label_list *levels, GError **error)
{
    g_autoptr(data_array) found = nullptr;
    g_autoptr(GError) first_fault = nullptr;
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *key = &bound->bindings[k];
        if (!is_counted_by(key, levels->size) || key->table != binding->table || key == binding ||
            key->array->shape.rank != 1)
            continue;
        g_autoptr(data_array) constants =
            constants_by_level(binding, levels, key->array, first_fault ? nullptr : &first_fault);
        if (constants && found && !are_equal(constants, found))
            return FAIL_NULL(error,
                             "%s could belong to `%s` or to another of the labels of `%s`; give it "
                             "in a table of its own, with a column `%s`",
                             found->origin, key->variable->name, levels->size, levels->size);
        if (!found)
            found = g_steal_pointer(&constants);
    }
    if (!found && first_fault)
        g_propagate_error(error, g_steal_pointer(&first_fault));
    return g_steal_pointer(&found);
}

/* The column that is named after the size, after `level` data, or after the column of such data. */
static const table_column *find_key_column(const bound_data *bound, const data_table *table,
                                           const char *size)
{
    const table_column *column = data_table_match(table, size);
    for (size_t k = 0; !column && k < bound->binding_count; k++) {
        const input_binding *key = &bound->bindings[k];
        if (is_counted_by(key, size))
            column = data_table_match(table, key->variable->name);
        if (is_counted_by(key, size) && !column && key->table)
            column = data_table_match(table, key->array->origin + strlen(key->table->path) + 1);
    }
    return column;
}

/* Sets `*gathered`, unless the rows have no labels and so are taken in order. */
static bool gather(bound_data *bound, const input_binding *binding, const label_list *levels,
                   data_array **gathered, GError **error)
{
    const data_table *table = binding->table;
    GError *fault = nullptr;
    *gathered = catalog_keep(bound->catalog, gather_by_data(bound, binding, levels, &fault));
    if (fault)
        g_propagate_error(error, fault);
    if (fault || *gathered)
        return !fault;
    const table_column *column = find_key_column(bound, table, levels->size);
    for (size_t k = 0; !column && k < table->column_count; k++)
        if (!table->columns[k].is_taken)
            return FAIL(error,
                        "%s gives a value for each of `%s`, but no column says for which; name the "
                        "column of labels `%s`",
                        binding->array->origin, levels->size, levels->size);
    if (!column)
        return true;
    data_array *keys = labels_from_columns(bound->catalog, table, column->name, error);
    if (!keys)
        return false;
    renumber(keys, levels);
    *gathered = catalog_keep(bound->catalog, constants_by_level(binding, levels, keys, error));
    return *gathered != nullptr;
}

bool levels_gather_rows(bound_data *bound, GError **error)
{
    /* Replaced only at the end, since labels that have a value a level can be keys themselves. */
    g_autoptr(GPtrArray) replacements = g_ptr_array_new();
    g_ptr_array_set_size(replacements, (int)bound->binding_count);
    data_array **gathered = (data_array **)replacements->pdata;
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *binding = &bound->bindings[k];
        const modelc_variable *variable = binding->variable;
        if (!binding->table || !variable->rank)
            continue;
        const label_list *levels = labels_of_size(bound->levels, variable->axes[0]);
        extents *shape = &binding->array->shape;
        if (levels && shape->rank == 1 && variable->rank == 2)
            shape->axes[shape->rank++] = 1;
        if (levels && shape->rank == variable->rank &&
            !gather(bound, binding, levels, &gathered[k], error))
            return false;
    }
    for (size_t k = 0; k < bound->binding_count; k++) {
        if (gathered[k]) {
            bound->bindings[k].array = gathered[k];
            bound->bindings[k].table = nullptr;
        }
    }
    return true;
}

static bool are_same(const label_list *a, const label_list *b)
{
    bool is_same = a->texts->len == b->texts->len;
    for (size_t k = 0; is_same && k < a->texts->len; k++)
        is_same = !strcmp(a->texts->pdata[k], b->texts->pdata[k]);
    return is_same;
}

static data_array *reorder_axis(const input_binding *binding, size_t axis, const label_list *saved,
                                const label_list *levels, GError **error)
{
    data_array *stored = binding->array;
    if (stored->image || stored->shape.axes[axis] != saved->texts->len)
        return FAIL_NULL(error, "%s cannot be matched to this run's labels of `%s`", stored->origin,
                         levels->size);
    extents shape = stored->shape, inner = extents_after(&shape, axis + 1);
    extents outer = extents_of(shape.axes, axis);
    shape.axes[axis] = levels->texts->len;
    g_autoptr(data_array) old = feed_load_doubles(stored, error);
    g_autoptr(data_array) array =
        old ? data_array_of_missing(stored->origin, &shape, error) : nullptr;
    size_t size = extents_bytes(&inner, sizeof(double));
    for (size_t k = 0; array && k < levels->texts->len; k++) {
        double place = label_list_find(saved, levels->texts->pdata[k]);
        if (isnan(place) && binding->role != MODELC_START &&
            !report_absent(stored->origin, levels, k, error))
            return nullptr;
        for (size_t block = 0; !isnan(place) && block < extents_count(&outer); block++)
            memcpy((char *)array->values + (block * levels->texts->len + k) * size,
                   (char *)old->values + (block * saved->texts->len + (size_t)place) * size, size);
    }
    return g_steal_pointer(&array);
}

bool levels_match_folder(bound_data *bound, input_binding *binding, const char *folder,
                         GError **error)
{
    const modelc_variable *variable = binding->variable;
    size_t rank = binding->array->shape.rank;
    for (size_t axis = 0; rank >= variable->rank && axis < variable->rank; axis++) {
        const label_list *levels = labels_of_size(bound->levels, variable->axes[axis]);
        g_autoptr(label_list) saved = nullptr;
        if (levels && !labels_from_folder(bound->catalog, folder, levels->size, &saved, error))
            return false;
        if (!saved || are_same(saved, levels))
            continue;
        binding->array =
            catalog_keep(bound->catalog,
                         reorder_axis(binding, rank - variable->rank + axis, saved, levels, error));
        if (!binding->array)
            return false;
    }
    return true;
}
