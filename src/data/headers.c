#include "data/headers.h"

#include <glib.h>
#include <string.h>

/* Where the unit starts, or the end. A subscript, as in "X[0]", is not one. */
static size_t unit_start(const char *header)
{
    size_t length = strlen(header), open = strcspn(header, "([");
    const char *inside = header + MIN(open + 1, length);
    bool is_subscript = header[open] == '[' && inside[strspn(inside, "0123456789,")] == ']';
    if (open && open < length && strchr(")]", header[length - 1]) && !is_subscript)
        return open;
    const char *mark = strstr(header, " / ");
    mark = mark ? mark : strstr(header, ", ");
    return mark ? (size_t)(mark - header) : length;
}

/* Small letters, with one `_` between words. */
static char *fold(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *normal = g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC);
    char *folded = g_strstrip(g_utf8_casefold(normal, -1)), *end = folded;
    for (const char *at = folded; *at; at++) {
        bool is_gap = g_ascii_isspace(*at) || strchr("_-.", *at);
        if (!is_gap || end == folded || end[-1] != '_')
            *end++ = (char)(is_gap ? '_' : *at);
    }
    *end = 0;
    return folded;
}

header_likeness header_compare(const char *header, const char *name)
{
    if (!strcmp(header, name))
        return HEADER_SAME;
    g_autofree char *bare = g_strchomp(g_strndup(header, unit_start(header)));
    if (!strcmp(bare, name))
        return HEADER_WITH_UNIT;
    g_autofree char *wanted = fold(name), *word = fold(bare), *whole = fold(header);
    return !strcmp(wanted, word) || !strcmp(wanted, whole) ? HEADER_ALIKE : HEADER_UNLIKE;
}
