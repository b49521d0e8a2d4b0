/* Between JSON and text, with GLib's strings. */
#ifndef DATA_JSON_TEXT_H
#define DATA_JSON_TEXT_H

#include <glib.h>
#include <jansson.h>

/* A string of any bytes, such as a path's. Those that are not UTF-8 are replaced. */
json_t *json_from_bytes(const char *bytes);
/* `flags` are those of json_dumps. */
void json_append_text(GString *into, const json_t *value, size_t flags);
/* The same, for g_free. */
char *json_text(const json_t *value, size_t flags);

#endif
