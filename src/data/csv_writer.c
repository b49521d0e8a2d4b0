#include "data/table_writer.h"

#include <csv.h>
#include <string.h>

static void append_csv_text(GString *into, const char *text)
{
    g_autofree char *guarded =
        label_needs_apostrophe(text) ? g_strconcat("'", text, nullptr) : nullptr;
    text = guarded ? guarded : text;
    size_t length = strlen(text), start = into->len;
    /* Quoted wherever a reader could see a separator, padding or a comment. */
    if (!strpbrk(text, ",;\"# \t\r\n")) {
        g_string_append(into, text);
        return;
    }
    size_t size = csv_write(nullptr, 0, text, length);
    csv_write(g_string_set_size(into, start + size)->str + start, size, text, length);
}

const table_dialect csv_dialect = {.opening = "",
                                   .row_opening = "",
                                   .between_cells = ",",
                                   .row_closing = "\n",
                                   .between_rows = "",
                                   .closing = "",
                                   .missing = "NaN",
                                   .infinity = "Inf",
                                   .minus_infinity = "-Inf",
                                   .append_text = append_csv_text};
