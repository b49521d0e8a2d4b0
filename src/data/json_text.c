#include "data/json_text.h"

json_t *json_from_bytes(const char *bytes)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    return json_string(valid);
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
