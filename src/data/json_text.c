#include "data/json_text.h"

json_t *json_from_bytes(const char *bytes)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    return json_string(valid);
}

const char *json_string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

char **json_strings(const json_t *array)
{
    char **strings = g_new0(char *, json_array_size(array) + 1);
    for (size_t k = 0; json_is_string(json_array_get(array, k)); k++)
        strings[k] = g_strdup(json_string_value(json_array_get(array, k)));
    return strings;
}

json_t *json_from_shape(const size_t *axes, size_t rank)
{
    json_t *shape = json_array();
    for (size_t axis = 0; axis < rank; axis++)
        json_array_append_new(shape, json_integer((json_int_t)axes[axis]));
    return shape;
}

static int append_piece(const char *piece, size_t size, void *into)
{
    g_string_append_len(into, piece, (gssize)size);
    return 0;
}

void json_append_text(GString *into, const json_t *value, size_t flags)
{
    if (json_dump_callback(value, append_piece, into, flags | JSON_ENCODE_ANY) != 0)
        g_error("a JSON value cannot be written");
}

char *json_text(const json_t *value, size_t flags)
{
    GString *text = g_string_new(nullptr);
    json_append_text(text, value, flags);
    return g_string_free(text, false);
}
