#include "data/csv_reader.h"

#include <csv.h>
#include <string.h>

typedef struct {
    data_table *table;
    struct csv_parser parser;
    bool is_spaced;    /* Any run of spaces and tabs separates two cells. */
    bool after_return; /* The last thing read was the CR of what may be a CRLF. */
    bool has_quotes;   /* So a cell may span lines. */
    size_t line;
    GError *error;
} csv_reader;

typedef struct {
    const char *start, *end;
} text_range;

/* Takes a line off the front of `text`, without the spaces around it. */
static text_range take_line(text_range *text)
{
    text_range line = {text->start, text->start};
    while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    bool is_crlf = text->end - line.end >= 2 && !memcmp(line.end, "\r\n", 2);
    text->start = line.end + (line.end < text->end) + is_crlf;
    while (line.start < line.end && g_ascii_isspace(*line.start))
        line.start++;
    while (line.start < line.end && g_ascii_isspace(line.end[-1]))
        line.end--;
    return line;
}

/* A spreadsheet's error value, such as #N/A or #DIV/0!, starts a row and not a comment. */
static bool is_comment(text_range line)
{
    if (*line.start != '#')
        return false;
    g_autofree char *text = g_strndup(line.start, (size_t)(line.end - line.start));
    return !g_regex_match_simple("^#(N/A\\b|[A-Z/0]+[!?])", text, G_REGEX_RAW, 0);
}

/* Skips blank lines and comments, and returns how many there were. */
static size_t skip_preamble(text_range *text)
{
    for (size_t count = 0;; count++) {
        text_range rest = *text, line = take_line(&rest);
        if (text->start == text->end || (line.start < line.end && !is_comment(line)))
            return count;
        *text = rest;
    }
}

static bool separates(char separator, text_range line)
{
    bool is_quoted = false;
    for (const char *at = line.start; at < line.end; at++) {
        is_quoted ^= *at == '"';
        bool is_padding = *at == '\t' && at > line.start && strchr(",;", at[-1]);
        if (*at == separator && !is_quoted && !is_padding)
            return true;
    }
    return false;
}

/* Rarer separators come first, since a table of them can hold the commoner ones as text. */
static char choose_separator(text_range text)
{
    text_range first = take_line(&text);
    skip_preamble(&text);
    text_range second = text.start < text.end ? take_line(&text) : first;
    for (const char *choice = "\t;,"; *choice; choice++)
        if (separates(*choice, first) && separates(*choice, second))
            return *choice;
    for (const char *choice = "\t;,"; *choice; choice++)
        if (separates(*choice, first) || separates(*choice, second))
            return *choice;
    return separates(' ', first) && separates(' ', second) ? ' ' : ',';
}

static void take_cell(void *cell, size_t length, void *context)
{
    csv_reader *reader = context;
    const char *text = cell ? cell : "";
    if (reader->error || (!cell && reader->is_spaced))
        return;
    reader->after_return = false;
    for (size_t k = 0; reader->has_quotes && k < length; k++)
        reader->line += text[k] == '\n';
    data_table_add_cell(reader->table, text, length);
}

static void take_line_end(int character, void *context)
{
    csv_reader *reader = context;
    bool completes_crlf = character == '\n' && reader->after_return;
    reader->after_return = character == '\r';
    if (reader->error || completes_crlf)
        return;
    data_table_end_row(reader->table, &reader->error);
    reader->table->line = ++reader->line;
}

static bool parse_blocks(csv_reader *reader, byte_stream *stream, char *bytes, size_t size,
                         GError **error)
{
    struct csv_parser *parser = &reader->parser;
    bool is_parsed = true;
    while (size && is_parsed && !reader->error) {
        for (size_t k = 0; reader->is_spaced && k < size; k++)
            if (bytes[k] == '\t')
                bytes[k] = ' ';
        reader->has_quotes |= memchr(bytes, '"', size) != NULL;
        is_parsed = csv_parse(parser, bytes, size, take_cell, take_line_end, reader) == size;
        if (!stream_next(stream, SIZE_MAX, &bytes, &size, error))
            return false;
    }
    is_parsed = is_parsed && csv_fini(parser, take_cell, take_line_end, reader) == 0;
    if (reader->error)
        return FAIL(error, "%s", reader->error->message);
    if (!is_parsed)
        return FAIL(error, "%s, line %zu: %s", reader->table->path, reader->line,
                    csv_error(parser) == CSV_EPARSE
                        ? "a quotation mark is unclosed, or inside a cell without being doubled"
                        : csv_strerror(csv_error(parser)));
    return true;
}

static data_table *read_table(input_file *file, char *const *by, bool prefers_spaces,
                              GError **error)
{
    char *bytes;
    size_t size;
    g_autoptr(byte_stream) stream = stream_open(file, error);
    if (!stream || !stream_begin_text(stream, &bytes, &size, error))
        return NULL;
    g_autoptr(data_table) table = data_table_new(file->path, "line", by);
    table->is_csv = true;
    text_range text = {bytes, bytes + size};
    table->line += skip_preamble(&text);
    char separator = choose_separator(text);
    if (prefers_spaces && separator == '\t')
        separator = ' ';

    csv_reader reader = {.table = table, .line = table->line, .is_spaced = separator == ' '};
    csv_init(&reader.parser,
             CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&reader.parser, (unsigned char)separator);
    size_t skipped = (size_t)(text.start - bytes);
    bool is_read = parse_blocks(&reader, stream, bytes + skipped, size - skipped, error);
    csv_free(&reader.parser);
    g_clear_error(&reader.error);
    if (is_read && table->row_count == 0)
        return FAIL_NULL(error, "%s has %s", file->path,
                         table->columns ? "one row, which is not all numbers, and none below it"
                                        : "no rows");
    return is_read ? g_steal_pointer(&table) : NULL;
}

data_table *read_csv_table(input_file *file, char *const *by, GError **error)
{
    return read_table(file, by, false, error);
}

data_table *read_spaced_table(input_file *file, GError **error)
{
    return read_table(file, NULL, true, error);
}
