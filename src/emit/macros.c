/* Reads and expands macros. */
#include "emit/outline.h"

Macro *macro_read(Arena *arena, const char *line)
{
    Macro *macro = NEW(arena, Macro);
    CodeToken token = next_code_token(line);
    macro->name = text_between(arena, token.start, token.end);
    macro->is_function = *token.end == '(';
    while (macro->is_function && token.kind != TOKEN_END && !token_is(token, ")")) {
        token = next_code_token(token.end);
        if (token.kind == TOKEN_WORD)
            PUSH(arena, macro->parameters, text_between(arena, token.start, token.end));
    }
    g_autoptr(GRegex) continuation = g_regex_new(" *\\\\\n {0,4}", G_REGEX_RAW, 0, nullptr);
    const char *body = text_between(arena, token.end, logical_line_end(token.end));
    char *joined = g_regex_replace_literal(continuation, body, -1, 0, "\n", 0, nullptr);
    macro->body = arena_own(arena, g_strstrip(joined), g_free);
    return macro;
}

Words read_arguments(Arena *arena, const char **at)
{
    Words arguments = {};
    const char *start = *at;
    for (int depth = 1; depth;) {
        CodeToken token = code_token(*at);
        depth = token.kind == TOKEN_END ? 0 : depth + token_is(token, "(") - token_is(token, ")");
        *at = token.end;
        if (!depth || (depth == 1 && token_is(token, ","))) {
            PUSH(arena, arguments, g_strstrip((char *)text_between(arena, start, token.start)));
            start = token.end;
        }
    }
    return arguments;
}

static const char *substitute(Arena *arena, const Macro *macro, Words arguments)
{
    GString *out = arena_string(arena);
    for (CodeToken token = code_token(macro->body); token.kind; token = code_token(token.end)) {
        int k = 0;
        while (k < macro->parameters.count && !token_is(token, macro->parameters.items[k]))
            k++;
        if (k < MIN(macro->parameters.count, arguments.count))
            g_string_append(out, arguments.items[k]);
        else if (!token_is(token, "##"))
            g_string_append_len(out, token.start, token.end - token.start);
    }
    return out->str;
}

const Macro *find_macro(Arena *arena, GHashTable *macros, CodeToken token)
{
    return token.kind == TOKEN_WORD
               ? g_hash_table_lookup(macros, text_between(arena, token.start, token.end))
               : nullptr;
}

const char *expand_calls(Arena *arena, GHashTable *macros, const char *text)
{
    GString *out = arena_string(arena);
    for (CodeToken token = code_token(text); token.kind; token = code_token(text)) {
        const Macro *macro = find_macro(arena, macros, token);
        text = token.end;
        if (!macro || !macro->is_function || *text != '(') {
            g_string_append_len(out, token.start, token.end - token.start);
            continue;
        }
        text++;
        const char *body = substitute(arena, macro, read_arguments(arena, &text));
        /* As in C, a macro is not expanded inside itself. */
        g_hash_table_remove(macros, macro->name);
        g_string_append(out, expand_calls(arena, macros, body));
        g_hash_table_insert(macros, (char *)macro->name, (Macro *)macro);
    }
    return out->str;
}
