/* Between JSON and text, with GLib's strings. A value may be null where one is read. */
#ifndef DATA_JSON_TEXT_H
#define DATA_JSON_TEXT_H

#include <glib.h>
#include <jansson.h>

/* A string of any bytes, such as a path's. Those that are not UTF-8 are replaced. */
json_t *json_from_bytes(const char *bytes);
/* Null unless the object has a string under that key. */
const char *json_string_at(const json_t *object, const char *key);
/* The strings that an array starts with, for g_strfreev. */
char **json_strings(const json_t *array);
json_t *json_from_shape(const size_t *axes, size_t rank);
/* `flags` are those of json_dumps. */
void json_append_text(GString *into, const json_t *value, size_t flags);
/* The same, for g_free. */
char *json_text(const json_t *value, size_t flags);

#endif
