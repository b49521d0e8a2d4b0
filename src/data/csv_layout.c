/* The separator is the one that gives the longest run of rows of one width. Rows above the header
 * are passed over only if they cannot be data, so a wrong guess ends in an error. */
#include "data/csv_layout.h"

#include "data/number.h"

#include <csv.h>
#include <math.h>
#include <string.h>

static constexpr size_t SAMPLE_ROWS = 200;
static constexpr size_t LONGEST_NAME = 200;
/* Rarer separators win a tie, since a table of them can hold the commoner ones as text. */
#define SEPARATORS "\t;|, "

enum { EMPTY = ' ', MISSING = '?', NUMBER = '0', TEXT = 'a' };

typedef struct {
    const char *start;
    size_t line;
    text_range comment; /* The last one between this row and the one before. */
    size_t comment_line;
    size_t section; /* How many gaps of blank rows are above it. */
    GPtrArray *cells;
    char *kinds;          /* Of each cell. */
    size_t filled, reach; /* Cells that are not empty, and cells up to the last of those. */
    size_t numbers, texts;
    bool has_units; /* Its cells are not those that the separator alone gives. */
} sample_row;

typedef struct {
    char separator;
    GArray *rows;      /* Those that are not blank. */
    size_t first, end; /* The longest run. */
    size_t numbers;    /* In that run, */
    size_t width;      /* and its greatest reach. */
} table_sample;

typedef struct {
    struct csv_parser parser;
    GPtrArray *cells;
    bool is_spaced, has_ended;
} row_splitter;

static void keep_cell(void *cell, size_t length, void *context)
{
    row_splitter *splitter = context;
    if (cell || !splitter->is_spaced)
        g_ptr_array_add(splitter->cells, g_utf8_make_valid(cell ? cell : "", (gssize)length));
}

static void note_end(int, void *context)
{
    ((row_splitter *)context)->has_ended = true;
}

/* Takes a line off the front of `text`, and returns it without its line end. */
static text_range take_line(text_range *text)
{
    text_range line = {text->start, text->start};
    while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    bool is_crlf = text->end - line.end >= 2 && !memcmp(line.end, "\r\n", 2);
    text->start = line.end + (line.end < text->end) + is_crlf;
    return line;
}

/* Takes a line off `text`, and more while a quoted cell is open. Adds their number to `*lines`. */
static GPtrArray *take_row(text_range *text, char separator, size_t *lines)
{
    row_splitter splitter = {.cells = g_ptr_array_new_with_free_func(g_free),
                             .is_spaced = separator == ' '};
    csv_init(&splitter.parser, CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&splitter.parser, (unsigned char)separator);
    for (; text->start < text->end && !splitter.has_ended; ++*lines) {
        text_range line = take_line(text);
        g_autoptr(GString) copy = g_string_new_len(line.start, line.end - line.start);
        if (splitter.is_spaced)
            g_strdelimit(copy->str, "\t", ' ');
        g_string_append_c(copy, '\n');
        csv_parse(&splitter.parser, copy->str, copy->len, keep_cell, note_end, &splitter);
    }
    csv_fini(&splitter.parser, keep_cell, nullptr, &splitter);
    csv_free(&splitter.parser);
    return splitter.cells;
}

GPtrArray *csv_split_line(text_range line, char separator)
{
    return take_row(&line, separator, &(size_t){});
}

static text_range without_indent(text_range line)
{
    while (line.start < line.end && *line.start == ' ')
        line.start++;
    return line;
}

bool csv_starts_as_comment(text_range line)
{
    line = without_indent(line);
    if (line.start == line.end || *line.start != '#')
        return false;
    g_autofree char *text = g_strndup(line.start + 1, (size_t)MIN(line.end - line.start - 1, 16));
    size_t word = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return g_ascii_strncasecmp(text, "N/A", 3) != 0 &&
           !(word && (text[word] == '!' || text[word] == '?'));
}

static char kind_of(const char *cell)
{
    double value;
    if (!*cell)
        return EMPTY;
    if (!number_parse_as_typed(cell, strlen(cell), &value))
        return TEXT;
    return isnan(value) ? MISSING : NUMBER;
}

static bool is_word(const char *cell)
{
    return kind_of(cell) == TEXT && !strchr("0123456789+-.([", *cell);
}

static void describe_row(sample_row *row)
{
    row->kinds = g_malloc0(row->cells->len + 1);
    for (size_t k = 0; k < row->cells->len; k++) {
        char kind = row->kinds[k] = kind_of(row->cells->pdata[k]);
        row->filled += kind != EMPTY;
        row->numbers += kind == NUMBER;
        row->texts += kind == TEXT;
        row->reach = kind == EMPTY ? row->reach : k + 1;
    }
}

/* Between spaces, "conc (mM)" is one name and not two. */
static void attach_units(sample_row *row)
{
    GPtrArray *joined = g_ptr_array_new_with_free_func(g_free);
    bool is_open = false;
    for (size_t k = 0; k < row->cells->len; k++) {
        const char *cell = row->cells->pdata[k];
        is_open |= k && (*cell == '(' || *cell == '[');
        g_autofree char *name =
            is_open ? g_ptr_array_steal_index(joined, joined->len - 1) : nullptr;
        g_ptr_array_add(joined, name ? g_strjoin(" ", name, cell, nullptr) : g_strdup(cell));
        is_open &= !strpbrk(cell, ")]") && strlen(joined->pdata[joined->len - 1]) < LONGEST_NAME;
    }
    row->has_units = joined->len < row->cells->len;
    g_ptr_array_unref(row->cells);
    row->cells = joined;
}

static void clear_row(void *item)
{
    sample_row *row = item;
    g_ptr_array_unref(row->cells);
    g_free(row->kinds);
}

static GArray *read_rows(text_range text, bool is_cut, char separator)
{
    GArray *rows = g_array_new(false, false, sizeof(sample_row));
    g_array_set_clear_func(rows, clear_row);
    sample_row next = {.line = 1};
    while (text.start < text.end && rows->len < SAMPLE_ROWS) {
        text_range rest = text, line = take_line(&rest);
        if (csv_starts_as_comment(line)) {
            next.comment = without_indent(line);
            next.comment_line = next.line++;
            text = rest;
            continue;
        }
        sample_row row = next;
        row.start = text.start;
        row.cells = take_row(&text, separator, &next.line);
        if (separator == ' ' && row.cells->len && is_word(row.cells->pdata[0]))
            attach_units(&row);
        describe_row(&row);
        if (row.filled && !(is_cut && text.start == text.end && rows->len)) {
            g_array_append_val(rows, row);
            next.comment = (text_range){};
        } else {
            next.section++;
            clear_row(&row);
        }
    }
    return rows;
}

static const sample_row *row_at(const table_sample *sample, size_t index)
{
    return &g_array_index(sample->rows, sample_row, index);
}

static bool continues_run(const table_sample *sample, size_t first, size_t index)
{
    const sample_row *head = row_at(sample, first), *row = row_at(sample, index);
    if (row->cells->len != head->cells->len)
        return false;
    /* Any text is one cell to a separator that it lacks, so a lone column must hold numbers. */
    if (row->cells->len == 1)
        return !row->texts && !(head->texts && strchr(head->cells->pdata[0], ','));
    bool is_padding =
        g_str_has_suffix(row->cells->pdata[0], ",") || g_str_has_suffix(row->cells->pdata[0], ";");
    return sample->separator != '\t' || !is_padding;
}

static void consider_run(table_sample *sample, size_t first, size_t end)
{
    size_t numbers = 0, width = 0;
    for (size_t k = first; k < end; k++) {
        numbers += row_at(sample, k)->numbers;
        width = MAX(width, row_at(sample, k)->reach);
    }
    bool is_split = row_at(sample, first)->cells->len > 1;
    bool is_table = numbers || (is_split && (sample->separator != ' ' || (first == 0 && end > 1)));
    if (is_table && end - first > sample->end - sample->first)
        *sample = (table_sample){sample->separator, sample->rows, first, end, numbers, width};
}

static table_sample take_sample(text_range text, bool is_cut, char separator)
{
    table_sample sample = {.separator = separator, .rows = read_rows(text, is_cut, separator)};
    for (size_t first = 0, end; first < sample.rows->len; first = end) {
        for (end = first + 1; end < sample.rows->len && continues_run(&sample, first, end);)
            end++;
        consider_run(&sample, first, end);
    }
    return sample;
}

static bool is_better(const table_sample *sample, const table_sample *best)
{
    size_t length = sample->end - sample->first, best_length = best->end - best->first;
    if (length != best_length)
        return length > best_length;
    if (sample->numbers != best->numbers)
        return sample->numbers > best->numbers;
    return sample->separator == ',' && (!best_length || row_at(best, best->first)->cells->len == 1);
}

static bool fits(const table_sample *sample, const sample_row *row)
{
    return row->reach <= sample->width && sample->width <= row->cells->len;
}

/* Whether the row has text where the run's last row has a number. */
static bool names_numbers(const table_sample *sample, const sample_row *row)
{
    const sample_row *last = row_at(sample, sample->end - 1);
    for (size_t k = 0; fits(sample, row) && k < sample->width; k++)
        if (row->kinds[k] == TEXT && last->kinds[k] != TEXT)
            return true;
    return false;
}

static bool could_be_title(const table_sample *sample, size_t index, const sample_row *header)
{
    const sample_row *row = row_at(sample, index), *next = row_at(sample, index + 1);
    if (!row->texts)
        return false;
    if (!fits(sample, row) || (row->filled == 1 && header->filled > 2))
        return true;
    bool heads_data = names_numbers(sample, row) && row->filled >= next->filled && next->numbers &&
                      row->filled >= header->filled;
    return !heads_data && !header->numbers &&
           (row->filled < header->filled || row->section < header->section);
}

static bool is_titled(const table_sample *sample, size_t index)
{
    const sample_row *header = row_at(sample, index);
    for (size_t k = 0; k < index; k++)
        if (!could_be_title(sample, k, header))
            return false;
    return true;
}

/* Above bare numbers, a row of several words could be a header that lacks a name. */
static bool has_bare_title(const table_sample *sample, size_t index)
{
    const sample_row *row = row_at(sample, index);
    bool has_title = !row->texts && row->filled > 2;
    for (size_t k = 0; has_title && k < index; k++) {
        const sample_row *above = row_at(sample, k);
        bool is_apart = sample->separator == ' ' && above->section < row->section;
        has_title = above->texts && (above->filled == 1 || (is_apart && !fits(sample, above)));
    }
    return has_title;
}

static size_t find_first_row(const table_sample *sample)
{
    size_t first = 0;
    for (size_t k = 1; k < sample->end; k++)
        if (names_numbers(sample, row_at(sample, k)) ? is_titled(sample, k)
                                                     : has_bare_title(sample, k))
            first = k;
    return first;
}

static bool are_names(const GPtrArray *cells, size_t count)
{
    for (size_t k = 0; k < cells->len; k++)
        if (!is_word(cells->pdata[k]))
            return false;
    return cells->len == count;
}

/* NumPy and many instruments write the header as a comment, not always with the rows' separator. */
static GPtrArray *find_commented_names(const table_sample *sample, const sample_row *row)
{
    if (!row->comment.start || !row->numbers || names_numbers(sample, row))
        return nullptr;
    const char separators[] = {sample->separator, ',', ' '};
    for (size_t k = 0; k < 2 * sizeof separators; k++) {
        /* The mark can itself be the first column's name. */
        text_range line = {row->comment.start + (k < sizeof separators), row->comment.end};
        g_autoptr(GPtrArray) names = csv_split_line(line, separators[k % sizeof separators]);
        bool is_mark_a_name = names->len && !strcmp(names->pdata[0], "#");
        if (are_names(names, sample->width) && (k < sizeof separators || is_mark_a_name))
            return g_steal_pointer(&names);
    }
    return nullptr;
}

/* Without brackets, such a row could as well hold words for missing values. */
static bool is_units_row(const sample_row *row)
{
    for (size_t k = 0; k < row->cells->len; k++)
        if (!g_regex_match_simple("^(\\(.*\\)|\\[.*\\]|)$", row->cells->pdata[k], G_REGEX_RAW, 0))
            return false;
    return row->cells->len > 1;
}

static csv_layout lay_out(const table_sample *sample)
{
    size_t first = find_first_row(sample);
    const sample_row *row = row_at(sample, first);
    csv_layout layout = {sample->separator, row->start, row->line, .has_title = first > 0};
    bool is_header = first + 1 < sample->end && names_numbers(sample, row);
    bool has_units_row = is_header && first + 2 < sample->end && names_numbers(sample, row + 1) &&
                         is_units_row(row + 1);
    if (has_units_row || (is_header && row->has_units)) {
        layout.names = g_ptr_array_ref(row->cells);
        layout.names_line = row->line;
        layout.start = row[1 + has_units_row].start;
        layout.line = row[1 + has_units_row].line;
    } else if (sample->end) {
        layout.names = find_commented_names(sample, row);
        layout.names_line = row->comment_line;
    }
    return layout;
}

csv_layout csv_layout_of(text_range text, bool is_cut)
{
    table_sample best = take_sample(text, is_cut, *SEPARATORS);
    for (const char *separator = &SEPARATORS[1]; *separator; separator++) {
        table_sample other = take_sample(text, is_cut, *separator);
        bool wins = is_better(&other, &best);
        g_array_unref(wins ? best.rows : other.rows);
        if (wins)
            best = other;
    }
    csv_layout layout = {.separator = best.separator, .start = text.start, .line = 1};
    if (best.rows->len)
        layout = lay_out(&best);
    g_array_unref(best.rows);
    return layout;
}
