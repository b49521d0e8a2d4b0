#include "data/json_reader.h"

#include "data/number.h"

#include <math.h>
#include <string.h>

/* Parsed, it takes about ten times as much memory. */
static constexpr size_t LONGEST_TEXT = 1 << 30;

static GString *read_text(input_file *file, GError **error)
{
    char *bytes;
    size_t size;
    g_autoptr(byte_stream) stream = stream_open(file, error);
    if (!stream || !stream_begin_text(stream, &bytes, &size, error))
        return nullptr;
    g_autoptr(GString) text = g_string_new(nullptr);
    while (size) {
        g_string_append_len(text, bytes, (gssize)size);
        if (text->len > LONGEST_TEXT)
            return FAIL_NULL(error,
                             "%s has more than %zu MB of JSON; save large arrays as NPY or CSV",
                             file->path, LONGEST_TEXT >> 20);
        if (!stream_next(stream, SIZE_MAX, &bytes, &size, error))
            return nullptr;
    }
    return g_steal_pointer(&text);
}

/* Stan and Python write NaN and Infinity bare, which JSON itself does not allow. */
static GString *quote_special_numbers(const GString *text)
{
    GString *quoted = g_string_sized_new(text->len);
    bool is_in_string = false;
    for (const char *at = text->str, *end = at + text->len; at < end;) {
        const char *word = at + (*at == '-');
        size_t length = 1 + (is_in_string && *at == '\\' && at + 1 < end);
        bool is_special = !is_in_string && (*word == 'N' || *word == 'I');
        while (is_special && g_ascii_isalpha(at[length]))
            length++;
        is_in_string ^= *at == '"';
        g_string_append_len(quoted, "\"", is_special);
        g_string_append_len(quoted, at, (gssize)length);
        g_string_append_len(quoted, "\"", is_special);
        at += length;
    }
    return quoted;
}

static json_t *parse_text(const GString *text, json_error_t *fault)
{
    return json_loadb(text->str, text->len,
                      JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, fault);
}

json_t *read_json(input_file *file, GError **error)
{
    g_autoptr(GString) text = read_text(file, error);
    if (!text)
        return nullptr;
    json_error_t fault;
    json_t *root = parse_text(text, &fault);
    if (!root) {
        g_autoptr(GString) quoted = quote_special_numbers(text);
        root = parse_text(quoted, &fault);
    }
    if (!root)
        SET_ERROR(error, "%s, line %d, column %d is not valid JSON: %s", file->path, fault.line,
                  fault.column, fault.text);
    return root;
}

static bool to_number(const json_t *value, double *number)
{
    if (json_is_string(value))
        return number_parse(json_string_value(value), json_string_length(value), number);
    *number = json_is_null(value) ? NAN : json_is_true(value) ? 1 : json_number_value(value);
    return !json_is_array(value) && !json_is_object(value);
}

typedef struct {
    const char *origin;
    extents shape;
    size_t subscripts[EXTENTS_MAX_RANK];
    double *next;       /* Null while only checking. */
    label_list *labels; /* Or null. */
} json_walk;

static bool to_place(label_list *labels, const json_t *value, double *place)
{
    if (json_is_string(value) || json_is_boolean(value))
        *place = label_list_add(labels, json_is_string(value) ? json_string_value(value)
                                        : json_is_true(value) ? "true"
                                                              : "false");
    else if (to_number(value, place))
        *place = label_list_add_number(labels, *place, false);
    else
        return false;
    return true;
}

static bool report_element(const json_walk *walk, size_t depth, const json_t *value, GError **error)
{
    g_autoptr(GString) place = g_string_new(walk->origin);
    for (size_t axis = 0; axis < depth; axis++)
        g_string_append_printf(place, "[%zu]", walk->subscripts[axis]);
    if (depth < walk->shape.rank)
        return FAIL(error, "%s is not an array of %zu, as the first one is; pad it with null",
                    place->str, walk->shape.axes[depth]);
    return FAIL(error, "%s is not a number, but %s%s", place->str,
                json_is_string(value)  ? "the text "
                : json_is_array(value) ? "an array"
                                       : "an object",
                json_is_string(value) ? json_string_value(value) : "");
}

static bool flatten(json_walk *walk, size_t depth, const json_t *value, GError **error)
{
    if (depth == walk->shape.rank) {
        double unused, *number = walk->next ? walk->next++ : &unused;
        if (!(walk->labels ? to_place(walk->labels, value, number) : to_number(value, number)))
            return report_element(walk, depth, value, error);
        return !walk->labels || label_check_number(json_number_value(value), walk->origin, error);
    }
    if (!json_is_array(value) || json_array_size(value) != walk->shape.axes[depth])
        return report_element(walk, depth, value, error);
    for (size_t k = 0; k < walk->shape.axes[depth]; k++) {
        walk->subscripts[depth] = k;
        if (!flatten(walk, depth + 1, json_array_get(value, k), error))
            return false;
    }
    return true;
}

data_array *array_from_json(const json_t *value, const char *origin, bool as_labels, GError **error)
{
    g_autoptr(label_list) labels = as_labels ? label_list_new(nullptr) : nullptr;
    json_walk walk = {.origin = origin, .labels = labels};
    for (const json_t *inner = value; json_is_array(inner); inner = json_array_get(inner, 0)) {
        if (walk.shape.rank == EXTENTS_MAX_RANK)
            return FAIL_NULL(error, "%s has more than %zu axes", origin, EXTENTS_MAX_RANK);
        walk.shape.axes[walk.shape.rank++] = json_array_size(inner);
    }
    /* Checked first, since the first elements alone can suggest a shape of any size. */
    if (!flatten(&walk, 0, value, error))
        return nullptr;
    data_array *array = data_array_of_doubles(origin, &walk.shape, error);
    if (array) {
        walk.next = array->values;
        flatten(&walk, 0, value, nullptr);
        array->labels = g_steal_pointer(&labels);
    }
    return array;
}

data_array *json_entry_array(const json_t *root, const char *path, const char *name, bool as_labels,
                             GError **error)
{
    if (!json_is_object(root))
        return array_from_json(root, path, as_labels, error);
    const json_t *value = json_object_get(root, name);
    if (!value)
        return FAIL_NULL(error, "%s has no key `%s`", path, name);
    g_autofree char *origin = g_strconcat(path, ":", name, nullptr);
    return array_from_json(value, origin, as_labels, error);
}

bool holds_json_records(const json_t *root)
{
    return json_is_object(json_array_get(root, 0));
}

static void add_value(data_table *table, const json_t *value)
{
    char number[NUMBER_TEXT_SIZE + 1];
    const char *text = number;
    if (json_is_number(value))
        *number_format(number, json_number_value(value), false) = 0;
    else if (json_is_string(value))
        text = json_string_value(value);
    else if (json_is_boolean(value))
        text = json_is_true(value) ? "true" : "false";
    else
        text = json_is_null(value) ? "" : json_is_array(value) ? "[...]" : "{...}";
    data_table_add_cell(table, text, strlen(text));
}

static bool add_record(data_table *table, const json_t *record, GError **error)
{
    for (size_t k = 0; k < table->column_count; k++) {
        const json_t *value = json_object_get(record, table->columns[k].name);
        if (!value)
            return FAIL(error, "%s, record %zu lacks `%s`; write null for a missing value",
                        table->path, table->line, table->columns[k].name);
        if (table->columns[k].label &&
            !label_check_number(json_number_value(value), table->path, error))
            return false;
        add_value(table, value);
    }
    if (json_object_size(record) > table->column_count)
        return FAIL(error, "%s, record %zu has keys that record 1 lacks", table->path, table->line);
    return data_table_end_row(table, error);
}

data_table *table_from_json(const json_t *records, const char *path, const label_request *labels,
                            GError **error)
{
    g_autoptr(data_table) table = data_table_new(path, "record", labels);
    json_t *first = json_array_get(records, 0);
    for (void *at = json_object_iter(first); at; at = json_object_iter_next(first, at))
        data_table_add_cell(table, json_object_iter_key(at), strlen(json_object_iter_key(at)));
    if (!data_table_end_row(table, error))
        return nullptr;
    for (size_t k = 0; table->has_header && k < json_array_size(records); k++) {
        table->line = k + 1;
        if (!add_record(table, json_array_get(records, k), error))
            return nullptr;
    }
    if (!table->has_header || table->row_count == 0)
        return FAIL_NULL(error, "%s has no records of named values", path);
    return data_table_finish(table, error) ? g_steal_pointer(&table) : nullptr;
}
