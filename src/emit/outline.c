/* Splits a program into its top-level pieces, and finds those that it needs. */
#include "emit/outline.h"

#include <string.h>

#define EACH_TOKEN(token, text)                                                                    \
    for (CodeToken token = next_code_token(text); (token).kind;                                    \
         (token) = next_code_token((token).end))

Outline outline_create(Arena *arena)
{
    return (Outline){arena, arena_name_map(arena), {0}};
}

static void add_name(Arena *arena, Piece *piece, CodeToken token)
{
    if (token.kind == TOKEN_WORD)
        PUSH(arena, piece->names, text_between(arena, token.start, token.end));
}

/* Reads a type, a variable or a function, with its names. Returns where it ends. */
static const char *read_declaration(Arena *arena, const char *at, Piece *piece)
{
    CodeToken name = {}, previous = {.start = "", .end = ""}, before_previous = previous;
    bool is_type = token_is(code_token(at), "typedef"), is_named = false, is_function = false;
    bool is_enumeration = false;
    int depth = 0;
    EACH_TOKEN (token, at) {
        bool is_tag = token_is(before_previous, "struct") || token_is(before_previous, "enum");
        if (!depth && token_is(token, "{") && is_tag)
            add_name(arena, piece, previous);
        if (depth == 1 && is_enumeration && (token_is(previous, "{") || token_is(previous, ",")))
            add_name(arena, piece, token);
        if (!depth && !is_named) {
            is_enumeration |= token_is(token, "enum");
            is_function = !is_type && token_is(token, "(") && name.start == previous.start;
            is_named = is_function || token_is(token, "=");
            if (token.kind == TOKEN_WORD && !token_is(token, "__attribute__"))
                name = token;
            if (token_is(token, "{"))
                name.kind = TOKEN_END;
        }
        depth +=
            (strchr("({[", *token.start) != nullptr) - (strchr(")}]", *token.start) != nullptr);
        at = token.end;
        if (depth <= 0 && (token_is(token, ";") || (is_function && token_is(token, "}"))))
            break;
        before_previous = previous;
        previous = token;
    }
    add_name(arena, piece, name);
    return at;
}

static const char *read_directive(Arena *arena, const char *at, Piece *piece)
{
    CodeToken directive = next_code_token(at + 1);
    bool is_macro = token_is(directive, "define") || token_is(directive, "undef");
    piece->kind = is_macro ? PIECE_MACRO : PIECE_FIXED;
    if (is_macro)
        add_name(arena, piece, next_code_token(directive.end));
    const char *end = logical_line_end(at);
    return end - (end[-1] == '\n');
}

/* Past a comment that follows on the same line. */
static const char *with_remark(const char *end)
{
    CodeToken token = code_token(end + strspn(end, " "));
    return token.kind == TOKEN_COMMENT ? token.end : end;
}

static const char *skip_space(const char *at, int *newlines)
{
    for (*newlines = 0; g_ascii_isspace(*at); at++)
        *newlines += *at == '\n';
    return at;
}

/* The end of a call such as `KERNEL(...)`, which stands alone for whole definitions, or null. */
static const char *defining_call_end(const Outline *outline, const char *at)
{
    CodeToken name = code_token(at);
    const Macro *macro = find_macro(outline->arena, outline->macros, name);
    if (!macro || !macro->is_function || *name.end != '(')
        return nullptr;
    int depth = 0;
    EACH_TOKEN (token, name.end) {
        depth += token_is(token, "(") - token_is(token, ")");
        if (!depth)
            return *token.end == '\n' ? token.end : nullptr;
    }
    return nullptr;
}

static const char *expand_once(const Outline *outline, const char *start, const char *end)
{
    Arena *arena = outline->arena;
    GHashTable *only = arena_name_map(arena);
    const char *name = text_between(arena, start, code_token(start).end);
    g_hash_table_insert(only, (char *)name, g_hash_table_lookup(outline->macros, name));
    return arena_printf(arena, "\n\n%s\n",
                        expand_calls(arena, only, text_between(arena, start, end)));
}

/* An enumeration that macros fill is written out, so that its names can be seen. */
static const char *spell_enumeration(const Outline *outline, const char *text)
{
    const char *expanded = expand_calls(outline->arena, outline->macros, text);
    if (strcmp(expanded, text) == 0)
        return text;
    g_autoptr(GRegex) between = g_regex_new("([{,])\\s+", G_REGEX_RAW, 0, nullptr);
    GString *lines = arena_string(outline->arena);
    g_autofree char *broken = g_regex_replace(between, expanded, -1, 0, "\\1\n    ", 0, nullptr);
    g_string_replace(g_string_append(lines, broken), " };", "\n};", 1);
    return lines->str;
}

void outline_split(Outline *outline, const char *text)
{
    Arena *arena = outline->arena;
    const char *at = text, *comment = nullptr;
    bool follows_gap = false;
    for (int newlines; *(at = skip_space(at, &newlines));) {
        CodeToken token = code_token(at);
        /* A licence covers all that follows it. */
        if (comment &&
            (newlines > 1 || token.kind == TOKEN_COMMENT || strstr(comment, "Copyright")))
            PUSH(arena, outline->pieces,
                 (Piece){PIECE_HEADING, .text = g_steal_pointer(&comment), .follows_gap = true});
        follows_gap = newlines > 1 || (comment && follows_gap);
        if (token.kind == TOKEN_COMMENT) {
            comment = text_between(arena, at, token.end);
            at = token.end;
            continue;
        }
        const char *end = defining_call_end(outline, at);
        if (end) {
            outline_split(outline, expand_once(outline, at, end));
            comment = nullptr;
            at = end;
            continue;
        }
        Piece piece = {token_is(token, "kernel") ? PIECE_KERNEL : PIECE_DECLARATION,
                       g_steal_pointer(&comment), .follows_gap = follows_gap};
        end = with_remark((*at == '#' ? read_directive : read_declaration)(arena, at, &piece));
        piece.text = text_between(arena, at, end);
        if (token_is(token, "enum")) {
            piece.text = spell_enumeration(outline, piece.text);
            piece.names = (Words){};
            read_declaration(arena, piece.text, &piece);
        }
        PUSH(arena, outline->pieces, piece);
        at = end;
    }
}

void outline_add(Outline *outline, const char *text)
{
    outline_split(outline, resolve_conditions(outline->arena, outline->macros, text));
}

Piece *outline_find(const Outline *outline, const char *name)
{
    EACH_ITEM (Piece, piece, outline->pieces)
        EACH_ITEM (const char *, defined, piece->names)
            if (strcmp(*defined, name) == 0)
                return piece;
    return nullptr;
}

void outline_replace(Outline *outline, const char *name, const char *text)
{
    const Piece *replaced = outline_find(outline, name);
    Outline before = *outline;
    outline->pieces.items = nullptr;
    outline->pieces.count = 0;
    EACH_ITEM (Piece, piece, before.pieces) {
        if (piece == replaced)
            outline_add(outline, arena_printf(outline->arena, "%s%s",
                                              piece->follows_gap ? "\n\n" : "", text));
        else
            PUSH(outline->arena, outline->pieces, *piece);
    }
}

static void keep(Outline *outline, Piece *piece);

static void keep_named(Outline *outline, CodeToken word, bool may_have_start, bool may_have_end)
{
    const char *text = text_between(outline->arena, word.start, word.end);
    EACH_ITEM (Piece, piece, outline->pieces)
        for (int k = 0; k < piece->names.count && !piece->is_kept; k++) {
            const char *name = piece->names.items[k];
            if (may_have_end     ? g_str_has_prefix(name, text)
                : may_have_start ? g_str_has_suffix(name, text)
                                 : strcmp(name, text) == 0)
                keep(outline, piece);
        }
}

static bool is_parameter(const Macro *macro, CodeToken word)
{
    for (int k = 0; macro && k < macro->parameters.count; k++)
        if (token_is(word, macro->parameters.items[k]))
            return true;
    return false;
}

/* A word that is pasted to another, by ## or JOIN, stands for every name that it could make. */
static void keep(Outline *outline, Piece *piece)
{
    piece->is_kept = true;
    const Macro *macro = piece->kind == PIECE_MACRO && piece->names.count
                             ? g_hash_table_lookup(outline->macros, piece->names.items[0])
                             : nullptr;
    CodeToken previous = {.start = "", .end = ""}, before_previous = previous;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    EACH_TOKEN (token, piece->text) {
        bool ends_word = token_is(previous, "##");
        bool starts_word =
            token_is(before_previous, "JOIN") || token_is(code_token(token.end), "##");
        if (token.kind == TOKEN_WORD && !is_parameter(macro, token) &&
            (ends_word || starts_word ||
             g_hash_table_add(seen, g_strndup(token.start, (gsize)(token.end - token.start)))))
            keep_named(outline, token, ends_word, starts_word);
        before_previous = previous;
        previous = token;
    }
}

void outline_prune(Outline *outline)
{
    EACH_ITEM (Piece, piece, outline->pieces)
        if (piece->is_kept || piece->kind == PIECE_KERNEL || piece->kind == PIECE_FIXED)
            keep(outline, piece);
    Piece *heading = nullptr;
    EACH_ITEM (Piece, piece, outline->pieces) {
        if (piece->kind == PIECE_HEADING)
            heading = piece;
        else if (heading && piece->is_kept)
            heading->is_kept = true;
    }
}

void outline_write(const Outline *outline, GString *out)
{
    bool needs_gap = true;
    EACH_ITEM (Piece, piece, outline->pieces) {
        needs_gap |= piece->follows_gap;
        if (!piece->is_kept)
            continue;
        g_string_append_printf(out, "%s%s%s%s\n", needs_gap ? "\n" : "",
                               piece->comment ? piece->comment : "", piece->comment ? "\n" : "",
                               piece->text);
        needs_gap = piece->kind == PIECE_HEADING;
    }
}
