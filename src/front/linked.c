#include "front/linked.h"

#include <string.h>

/* What a scan of the top level has found so far. */
typedef struct {
    Arena *arena;
    Linked *linked;
    GString *renamings, *endings;
    GHashTable *renamed;
} Survey;

static int count_arguments(GScanner *scanner)
{
    int count = 0, words = 0;
    for (int depth = 1; depth > 0 && g_scanner_get_next_token(scanner) != G_TOKEN_EOF;) {
        depth += (scanner->token == G_TOKEN_LEFT_PAREN) - (scanner->token == G_TOKEN_RIGHT_PAREN);
        count += depth == 1 && scanner->token == G_TOKEN_COMMA;
        words += scanner->token == G_TOKEN_IDENTIFIER &&
                 strcmp(scanner->value.v_identifier, "void") != 0;
    }
    return words ? count + 1 : 0;
}

/* Keeps one of the files' own names apart from the kernels'. `real` is ours to define. */
static void rename_apart(Survey *survey, const char *name)
{
    if (g_str_has_prefix(name, "__") || !strcmp(name, "real") ||
        !g_hash_table_add(survey->renamed, arena_printf(survey->arena, "%s", name)))
        return;
    g_string_append_printf(survey->renamings, "#define %s " LINKED_PREFIX "%s\n", name, name);
    g_string_append_printf(survey->endings, "#undef %s\n", name);
}

static void add_function(Survey *survey, GScanner *scanner)
{
    char *name = arena_printf(survey->arena, "%s", scanner->value.v_identifier);
    g_scanner_get_next_token(scanner);
    int arguments = count_arguments(scanner);
    if (g_str_has_prefix(name, "__") || g_scanner_peek_next_token(scanner) == ';')
        return;
    g_hash_table_insert(survey->linked->functions, name, GINT_TO_POINTER(arguments + 1));
    rename_apart(survey, name);
}

static bool is_one_of(GTokenType token, const char *marks)
{
    return token > G_TOKEN_EOF && token < G_TOKEN_NONE && strchr(marks, (int)token);
}

/* Finds what the top level defines: functions, types, tags, constants and those of an enum. */
static void find_names(Survey *survey, const char *code)
{
    GScanner *scanner = g_scanner_new(nullptr);
    scanner->config->cpair_comment_single = nullptr;
    scanner->config->scan_identifier_1char = true;
    g_scanner_input_text(scanner, code, (guint)strlen(code));
    bool is_enum = false, is_value = false;
    GTokenType before = ';';
    for (int depth = 0; g_scanner_get_next_token(scanner) != G_TOKEN_EOF; before = scanner->token) {
        GTokenType token = scanner->token;
        depth += is_one_of(token, "{[(") - is_one_of(token, "}])");
        if (!depth && is_one_of(token, "=,;}")) {
            is_value = token == '=';
            is_enum = false;
        }
        if (token != G_TOKEN_IDENTIFIER || is_value)
            continue;
        const char *word = scanner->value.v_identifier;
        GTokenType next = g_scanner_peek_next_token(scanner);
        if (depth) {
            if (is_enum && depth == 1 && is_one_of(before, "{,"))
                rename_apart(survey, word);
        } else if (!strcmp(word, "enum")) {
            is_enum = true;
        } else if (next == '(' && (before == G_TOKEN_IDENTIFIER || before == '*')) {
            is_enum = false;
            add_function(survey, scanner);
        } else if (is_one_of(next, "=,;[{") && strcmp(word, "struct") != 0 &&
                   strcmp(word, "union") != 0) {
            rename_apart(survey, word);
        }
    }
    g_scanner_destroy(scanner);
}

static char *without(Arena *arena, const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, nullptr);
    return arena_own(arena, g_regex_replace_literal(regex, text, -1, 0, " ", 0, nullptr), g_free);
}

static void survey_file(Survey *survey, const char *text)
{
    const char *code = without(survey->arena, "/\\*.*?\\*/|//[^\\n]*", text);
    survey->linked->has_floats |= g_regex_match_simple("\\bfloat", code, 0, 0);
    g_autoptr(GRegex) macros =
        g_regex_new("^\\h*#\\h*define\\h+(\\w+)", G_REGEX_MULTILINE, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    for (g_regex_match(macros, code, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_string_append_printf(survey->endings, "#undef %s\n", name);
    }
    find_names(survey, without(survey->arena, "^\\h*#(?:\\\\\\r?\\n|[^\\n])*+", code));
}

void program_link(Arena *arena, Diagnostics *diagnostics, Program *program,
                  const char *const *paths, size_t count)
{
    if (!count)
        return;
    Linked *linked = NEW(arena, Linked);
    linked->functions = arena_name_map(arena);
    Survey survey = {arena, linked, arena_string(arena), arena_string(arena),
                     arena_name_map(arena)};
    GString *texts = arena_string(arena);
    GHashTable *seen = arena_name_map(arena);
    for (size_t k = 0; k < count; k++) {
        const Source *source = source_read(arena, diagnostics, (Span){}, paths[k]);
        const char *text = source->text + (g_str_has_prefix(source->text, "\xEF\xBB\xBF") ? 3 : 0);
        if (!g_hash_table_add(seen, (char *)text))
            continue;
        PUSH(arena, program->sources, source);
        survey_file(&survey, text);
        /* So that the driver's complaints name the user's own file and line. */
        g_autofree char *name = g_path_get_basename(paths[k]);
        g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
        g_string_append_printf(texts, "#line 1 \"%s\"\n%s\n\n", name, text);
    }
    linked->text = arena_printf(arena, "%s%s#line 1 \"modelc\"\n%s", survey.renamings->str,
                                texts->str, survey.endings->str);
    program->linked = linked;
}

void require_linked(Arena *arena, Diagnostics *diagnostics, const Linked *linked, Span name,
                    int arguments)
{
    Suggestion suggestion = {.wanted = span_text(arena, name)};
    int found = GPOINTER_TO_INT(g_hash_table_lookup(linked->functions, suggestion.wanted)) - 1;
    consider_keys(&suggestion, linked->functions);
    if (found < 0)
        fail(diagnostics, name, suggestion_text(arena, &suggestion, nullptr),
             "the linked files define no function `%s`", suggestion.wanted);
    if (found != arguments)
        fail(diagnostics, name, nullptr, "`%s` has %d arguments here, but %d in its linked file",
             suggestion.wanted, arguments, found);
}
