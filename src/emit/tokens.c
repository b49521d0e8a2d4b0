/* The tokens of OpenCL C, as far as telling words from comments and strings. */
#include "emit/outline.h"

#include <string.h>

static bool is_word_part(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_';
}

static const char *quoted_end(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += *at == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

CodeToken code_token(const char *at)
{
    const char *end = at;
    if (!*at)
        return (CodeToken){TOKEN_END, at, at};
    if (g_ascii_isspace(*at))
        return (CodeToken){TOKEN_SPACE, at, at + 1};
    if (at[0] == '/' && at[1] == '/')
        return (CodeToken){TOKEN_COMMENT, at, at + strcspn(at, "\n")};
    if (at[0] == '/' && at[1] == '*') {
        end = strstr(at + 2, "*/");
        return (CodeToken){TOKEN_COMMENT, at, end ? end + 2 : at + strlen(at)};
    }
    if (*at == '"' || *at == '\'')
        return (CodeToken){TOKEN_OTHER, at, quoted_end(at)};
    bool is_number = g_ascii_isdigit(*at);
    while (is_word_part(*end) || (is_number && *end == '.'))
        end++;
    if (end > at)
        return (CodeToken){is_number ? TOKEN_OTHER : TOKEN_WORD, at, end};
    bool is_pair = (at[1] == at[0] && strchr("#&|", *at)) || (at[1] == '=' && strchr("=!<>", *at));
    return (CodeToken){TOKEN_OTHER, at, at + 1 + is_pair};
}

CodeToken next_code_token(const char *at)
{
    CodeToken token = code_token(at);
    while (token.kind == TOKEN_SPACE || token.kind == TOKEN_COMMENT)
        token = code_token(token.end);
    return token;
}

bool token_is(CodeToken token, const char *text)
{
    size_t length = (size_t)(token.end - token.start);
    return strncmp(token.start, text, length) == 0 && !text[length];
}

const char *text_between(Arena *arena, const char *start, const char *end)
{
    return memcpy(arena_alloc(arena, (size_t)(end - start) + 1), start, (size_t)(end - start));
}

const char *logical_line_end(const char *at)
{
    for (CodeToken token = code_token(at);; token = code_token(token.end))
        if (token.kind == TOKEN_END ||
            (*token.start == '\n' && (token.start == at || token.start[-1] != '\\')))
            return token.end;
}
