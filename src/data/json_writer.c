#include "data/table_writer.h"

#include <jansson.h>

static int append_piece(const char *piece, size_t size, void *into)
{
    g_string_append_len(into, piece, (gssize)size);
    return 0;
}

static void append_json_text(GString *into, const char *text)
{
    json_t *string = json_string(text);
    json_dump_callback(string, append_piece, into, JSON_ENCODE_ANY);
    json_decref(string);
}

const table_dialect json_dialect = {.opening = "[\n",
                                    .row_opening = "{",
                                    .between_cells = ", ",
                                    .row_closing = "}",
                                    .between_rows = ",\n",
                                    .closing = "\n]\n",
                                    .after_name = ": ",
                                    .missing = "null",
                                    .infinity = "\"Inf\"",
                                    .minus_infinity = "\"-Inf\"",
                                    .append_text = append_json_text};
