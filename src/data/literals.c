#include "data/literals.h"

#include "data/json_reader.h"
#include "data/number.h"

#include <string.h>

/* Without the brackets around a flat list, which make it an array. For g_free. */
static char *unwrap(const char *text, bool *is_array)
{
    char *bare = g_strstrip(g_strdup(text)), *closing = strchr(bare, ']');
    if (*bare != '[' || !closing || closing[1])
        return bare;
    *bare = *closing = ' ';
    *is_array = true;
    return g_strstrip(bare);
}

static char **split_list(const char *text)
{
    return strchr(text, ',') ? g_strsplit(text, ",", 0)
                             : g_regex_split_simple("\\s+", text, G_REGEX_RAW, 0);
}

static data_array *new_list(char **cells, const char *origin, bool is_array, GError **error)
{
    size_t count = g_strv_length(cells);
    return data_array_of_doubles(origin, &(extents){is_array || count > 1, {count}}, error);
}

data_array *literal_array(const char *text, const char *origin, bool is_array)
{
    g_autofree char *bare = unwrap(text, &is_array);
    if (g_str_has_prefix(bare, "[[")) {
        json_auto_t *value = json_loads(bare, JSON_DECODE_INT_AS_REAL, nullptr);
        return value ? array_from_json(value, origin, false, nullptr) : nullptr;
    }
    g_auto(GStrv) cells = split_list(bare);
    g_autoptr(data_array) array = *cells ? new_list(cells, origin, is_array, nullptr) : nullptr;
    for (size_t k = 0; array && cells[k]; k++) {
        const char *cell = g_strstrip(cells[k]);
        if (!*cell || !number_parse_as_typed(cell, strlen(cell), (double *)array->values + k))
            return nullptr;
    }
    return g_steal_pointer(&array);
}

data_array *literal_labels(const char *text, const char *origin, bool is_array, GError **error)
{
    json_auto_t *value = json_loads(text, JSON_DECODE_INT_AS_REAL, nullptr);
    if (json_is_array(value))
        return array_from_json(value, origin, true, error);
    g_autofree char *bare = unwrap(text, &is_array);
    if (g_str_has_prefix(bare, "[["))
        return FAIL_NULL(error, "%s is not valid JSON; put each label in double quotation marks",
                         origin);
    g_auto(GStrv) cells = split_list(bare);
    data_array *array = new_list(cells, origin, is_array, error);
    if (array)
        array->labels = label_list_new(nullptr);
    for (size_t k = 0; array && cells[k]; k++)
        ((double *)array->values)[k] = label_list_add(array->labels, cells[k]);
    return array;
}
