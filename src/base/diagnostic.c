#include "base/diagnostic.h"

#include <string.h>

enum { EXCERPT_MARGIN = 80, LONGEST_COMPARED = 64 };

Span span_join(Span first, Span last)
{
    return (Span){first.source, first.begin, last.end};
}

int lines_between(const Source *source, int from, int to)
{
    int count = 0;
    for (const char *at = source->text + MIN(from, to); at < source->text + MAX(from, to); at++)
        count += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return from < to ? count : -count;
}

int span_line(Span span)
{
    return 1 + lines_between(span.source, 0, span.begin);
}

const char *span_text(Arena *arena, Span span)
{
    return arena_printf(arena, "%.*s", span.end - span.begin, span.source->text + span.begin);
}

const char *line_start(const char *text, const char *at)
{
    while (at > text && !strchr("\r\n", at[-1]))
        at--;
    return at;
}

static void append_excerpt(GString *message, Span span)
{
    const char *begin = span.source->text + span.begin;
    const char *first = line_start(span.source->text, begin);
    const char *last = begin + strcspn(begin, "\r\n");
    if (g_utf8_pointer_to_offset(first, begin) > EXCERPT_MARGIN)
        first = g_utf8_offset_to_pointer(begin, -EXCERPT_MARGIN);
    if (g_utf8_pointer_to_offset(begin, last) > EXCERPT_MARGIN)
        last = g_utf8_offset_to_pointer(begin, EXCERPT_MARGIN);

    g_string_append_printf(message, "\n%5d | ", span_line(span));
    for (const char *at = first; at < last; at++)
        g_string_append_c(message, g_ascii_iscntrl(*at) ? ' ' : *at);
    g_string_append_printf(message, "\n      | %*s^", (int)g_utf8_pointer_to_offset(first, begin),
                           "");
    const char *end = MIN(span.source->text + span.end, last);
    for (long k = 1; k < g_utf8_pointer_to_offset(begin, end); k++)
        g_string_append_c(message, '^');
}

[[noreturn]] void fail(Diagnostics *diagnostics, Span span, const char *fix, const char *format,
                       ...)
{
    if (span.source && span.source->is_standard && diagnostics->caller.source)
        span = diagnostics->caller;
    GString *message = g_string_new(nullptr);
    if (span.source) {
        const char *text = span.source->text, *begin = text + span.begin;
        long column = g_utf8_pointer_to_offset(line_start(text, begin), begin);
        g_string_printf(message, "%s:%d:%ld: ", span.source->path, span_line(span), column + 1);
    }
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(message, format, arguments);
    va_end(arguments);
    if (span.source)
        append_excerpt(message, span);
    if (fix)
        g_string_append_printf(message, span.source ? "\n      = %s" : "; %s", fix);
    diagnostics->message = g_string_free(message, false);
    longjmp(diagnostics->escape, 1);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring letter case. */
static int edit_distance(const char *a, const char *b)
{
    int a_length = (int)strnlen(a, LONGEST_COMPARED), b_length = (int)strnlen(b, LONGEST_COMPARED);
    int cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate)
{
    int distance = edit_distance(suggestion->wanted, candidate);
    if (distance > (int)(strlen(suggestion->wanted) + 1) / 3)
        return;
    /* Ties go by spelling, so that a message does not depend on a hash table's order. */
    if (!suggestion->best || distance < suggestion->distance ||
        (distance == suggestion->distance && strcmp(candidate, suggestion->best) < 0)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion, const char *otherwise)
{
    return suggestion->best ? arena_printf(arena, "did you mean `%s`?", suggestion->best)
                            : otherwise;
}
