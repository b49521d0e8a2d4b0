#include "data/literals.h"

#include "data/json_reader.h"
#include "data/number.h"

#include <string.h>

static data_array *parse_list(const char *text, const char *origin, bool is_array)
{
    g_auto(GStrv) cells = strchr(text, ',') ? g_strsplit(text, ",", 0)
                                            : g_regex_split_simple("\\s+", text, G_REGEX_RAW, 0);
    size_t count = g_strv_length(cells);
    g_autoptr(data_array) array =
        count ? data_array_of_doubles(origin, &(extents){is_array || count > 1, {count}}, nullptr)
              : nullptr;
    for (size_t k = 0; array && k < count; k++) {
        const char *cell = g_strstrip(cells[k]);
        if (!*cell || !number_parse_as_typed(cell, strlen(cell), (double *)array->values + k))
            return nullptr;
    }
    return g_steal_pointer(&array);
}

data_array *literal_array(const char *text, const char *origin, bool is_array)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));
    if (g_str_has_prefix(bare, "[[")) {
        json_auto_t *value = json_loads(bare, JSON_DECODE_INT_AS_REAL, nullptr);
        return value ? array_from_json(value, origin, false, nullptr) : nullptr;
    }
    if (*bare != '[' || !g_str_has_suffix(bare, "]"))
        return parse_list(bare, origin, is_array);
    bare[strlen(bare) - 1] = 0;
    return parse_list(g_strstrip(bare + 1), origin, true);
}
