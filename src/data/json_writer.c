#include "data/table_writer.h"

#include "data/json_text.h"

static void append_json_text(GString *into, const char *text)
{
    json_auto_t *string = json_from_bytes(text);
    json_append_text(into, string, 0);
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
