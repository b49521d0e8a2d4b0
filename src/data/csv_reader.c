#include "data/csv_reader.h"

#include "data/csv_layout.h"
#include "data/number.h"

#include <csv.h>
#include <string.h>

typedef struct {
    data_table *table;
    struct csv_parser parser;
    char separator;
    bool is_spaced;    /* Any run of spaces and tabs separates two cells. */
    bool after_return; /* The last thing read was the CR of what may be a CRLF. */
    bool has_quotes;   /* So a cell may span lines. */
    bool is_between_rows;
    size_t line;
    GString *marked;                       /* The line being read, if it starts with `#`. */
    size_t marked_rows, first_marked_line; /* Such lines that were taken as data. */
    GError *error;
} csv_reader;

static void take_cell(void *cell, size_t length, void *context)
{
    csv_reader *reader = context;
    const char *text = cell ? cell : "";
    if (reader->error || (!cell && reader->is_spaced))
        return;
    reader->after_return = false;
    for (size_t k = 0; cell && reader->has_quotes && k < length; k++)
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

static void report_syntax(csv_reader *reader)
{
    int fault = csv_error(&reader->parser);
    if (!reader->error)
        SET_ERROR(&reader->error, "%s, line %zu: %s", reader->table->path, reader->line,
                  fault == CSV_EPARSE
                      ? "a quotation mark is unclosed, or inside a cell without being doubled"
                      : csv_strerror(fault));
}

static void parse(csv_reader *reader, const char *bytes, size_t size)
{
    if (csv_parse(&reader->parser, bytes, size, take_cell, take_line_end, reader) != size)
        report_syntax(reader);
}

static bool is_line_end(char character)
{
    return character == '\n' || character == '\r';
}

/* Parses text, and notes whether a row ends with it. A line end within quotes ends none. */
static void parse_to_mark(csv_reader *reader, const char *start, const char *end)
{
    while (end > start && end[-1] == ' ')
        end--;
    if (end == start)
        return;
    parse(reader, start, (size_t)(end - start - 1));
    size_t line = reader->table->line;
    bool completes_crlf = reader->after_return && end[-1] == '\n' &&
                          (end - start > 1 ? end[-2] == '\r' : reader->is_between_rows);
    parse(reader, end - 1, 1);
    reader->is_between_rows = reader->table->line != line || completes_crlf;
}

/* In a row of the right width, "#3" is a comment only among numbers. Else it could be a label. */
static bool is_comment(const csv_reader *reader, text_range line)
{
    const data_table *table = reader->table;
    if (!csv_starts_as_comment(line))
        return false;
    if (!table->columns || line.end - line.start == 1 || strchr(" #", line.start[1]))
        return true;
    g_autoptr(GPtrArray) cells = csv_split_line(line, reader->separator);
    if (cells->len != table->column_count)
        return true;
    const char *first = cells->pdata[0], *rest = first + (*first == '#');
    return table->row_count && table->columns[0].values &&
           number_parse_as_typed(rest, strlen(rest), &(double){});
}

/* A comment never reaches the parser, to which its quotation marks would be faults. */
static void end_marked_line(csv_reader *reader)
{
    GString *marked = reader->marked;
    text_range line = {marked->str, marked->str + marked->len};
    if (is_comment(reader, line)) {
        reader->after_return = false;
        data_table_skip_row(reader->table);
    } else {
        if (csv_starts_as_comment(line) && !reader->marked_rows++)
            reader->first_marked_line = reader->line;
        parse(reader, marked->str, marked->len);
    }
    g_string_truncate(marked, 0);
    reader->is_between_rows = false;
}

static void parse_block(csv_reader *reader, const char *at, const char *end)
{
    while (at < end && !reader->error) {
        if (reader->marked->len || (*at == '#' && reader->is_between_rows)) {
            while (at < end && !is_line_end(*at))
                g_string_append_c(reader->marked, *at++);
            if (at < end)
                end_marked_line(reader);
            continue;
        }
        const char *mark = memchr(at + 1, '#', (size_t)(end - at - 1));
        mark = mark ? mark : end;
        parse_to_mark(reader, at, mark);
        /* Spaces that indent a line mean nothing, but others may be within a cell. */
        for (const char *space = mark; !reader->is_between_rows && space > at && space[-1] == ' ';)
            parse(reader, --space, 1);
        at = mark;
    }
}

static void parse_blocks(csv_reader *reader, byte_stream *stream, char *bytes, size_t size)
{
    do {
        for (size_t k = 0; reader->is_spaced && k < size; k++)
            if (bytes[k] == '\t')
                bytes[k] = ' ';
        reader->has_quotes |= memchr(bytes, '"', size) != nullptr;
        parse_block(reader, bytes, bytes + size);
    } while (!reader->error && stream_next(stream, SIZE_MAX, &bytes, &size, &reader->error) &&
             size);
    if (reader->marked->len && !reader->error)
        end_marked_line(reader);
    if (csv_fini(&reader->parser, take_cell, take_line_end, reader) != 0)
        report_syntax(reader);
}

static bool check_rows(const csv_reader *reader, GError **error)
{
    const data_table *table = reader->table;
    if (table->row_count == 0)
        return FAIL(error, "%s has %s", table->path,
                    table->columns ? "one row, which is not all numbers, and none below it"
                                   : "no rows");
    /* Where the first cell labels a group, such a row cannot slip into another's results. */
    if (reader->marked_rows && reader->marked_rows < table->row_count && !table->columns[0].label)
        return FAIL(error,
                    "%s, line %zu starts with # and could be a comment or data; put a space after "
                    "the #, or the cell in quotation marks",
                    table->path, reader->first_marked_line);
    return true;
}

static bool take_commented_names(data_table *table, const csv_layout *layout, GError **error)
{
    table->line = layout->names_line;
    for (size_t k = 0; k < layout->names->len; k++)
        data_table_add_cell(table, layout->names->pdata[k], strlen(layout->names->pdata[k]));
    return data_table_end_row(table, error);
}

static bool read_rows(data_table *table, byte_stream *stream, bool has_only_numbers, GError **error)
{
    char *bytes;
    size_t size;
    if (!stream_begin_text(stream, &bytes, &size, error))
        return false;
    csv_layout layout = csv_layout_of((text_range){bytes, bytes + size}, stream_may_go_on(stream));
    g_autoptr(GPtrArray) names = layout.names;
    if (names && !has_only_numbers && !take_commented_names(table, &layout, error))
        return false;
    if (has_only_numbers && layout.separator == '\t')
        layout.separator = ' ';
    table->line = layout.line;
    table->has_title = layout.has_title;

    g_autoptr(GString) marked = g_string_new(nullptr);
    csv_reader reader = {.table = table,
                         .separator = layout.separator,
                         .is_spaced = layout.separator == ' ',
                         .is_between_rows = true,
                         .line = layout.line,
                         .marked = marked};
    csv_init(&reader.parser,
             CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&reader.parser, (unsigned char)layout.separator);
    size_t skipped = (size_t)(layout.start - bytes);
    parse_blocks(&reader, stream, bytes + skipped, size - skipped);
    csv_free(&reader.parser);
    if (reader.error) {
        g_propagate_error(error, reader.error);
        return false;
    }
    table->could_be_split =
        table->column_count == 1 && layout.separator != ',' && table->columns[0].comma.cell;
    return check_rows(&reader, error);
}

static data_table *read_table(input_file *file, const label_request *labels, bool has_only_numbers,
                              GError **error)
{
    g_autoptr(byte_stream) stream = stream_open(file, error);
    g_autoptr(data_table) table = data_table_new(file->path, "line", labels);
    table->is_csv = true;
    if (!stream || !read_rows(table, stream, has_only_numbers, error) ||
        !data_table_finish(table, error))
        return nullptr;
    return g_steal_pointer(&table);
}

data_table *read_csv_table(input_file *file, const label_request *labels, GError **error)
{
    return read_table(file, labels, false, error);
}

data_table *read_spaced_table(input_file *file, GError **error)
{
    return read_table(file, &(label_request){}, true, error);
}
