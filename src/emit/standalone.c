#include "emit/standalone.h"

#include "emit/emit.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LINE_WIDTH = 100 };

Outline outline_program(const Model *model, const char *source)
{
    Outline outline = outline_create(model->arena);
    /* Linked code comes before this, and is written as it is. */
    const char *own = g_strrstr(source, PROGRAM_OPENING) + strlen(PROGRAM_OPENING);
    outline_add(&outline, own);
    return outline;
}

static void write_renaming(const Model *model, const Outline *outline, const char *prefix,
                           const char *name, GString *out)
{
    const char *renamed = arena_printf(model->arena, "%s%s", prefix, name);
    const char *line = arena_printf(model->arena, "#define %s %s\n", name, renamed);
    if (outline_find(outline, renamed))
        fail(model->diagnostics, (Span){}, "choose another",
             "the prefix `%s` makes the name `%s`, which the file already has", prefix, renamed);
    if (out && !strstr(out->str, line))
        g_string_append(out, line);
}

static void write_renamings(const Model *model, const Outline *outline, const char *prefix,
                            GString *out)
{
    GString *lines = arena_string(model->arena);
    EACH_ITEM (Piece, piece, outline->pieces)
        for (int k = 0; k < piece->names.count && piece->is_kept && piece->kind != PIECE_MACRO; k++)
            write_renaming(model, outline, prefix, piece->names.items[k],
                           piece->kind == PIECE_KERNEL ? nullptr : lines);
    g_string_append_printf(out, "\n/* The prefix, for each name that is defined below. */\n%s",
                           lines->str);
}

static bool is_called(const Model *model, const char *name)
{
    EACH_ITEM (const char *, called, model->externs)
        if (strcmp(*called, name) == 0)
            return true;
    return false;
}

/* A linked function's name is already a macro for another. */
static void write_linked(const Model *model, const char *prefix, GString *out)
{
    Arena *arena = model->arena;
    Outline outline = outline_create(arena);
    outline_split(&outline, model->linked);
    EACH_ITEM (Piece, piece, outline.pieces) {
        piece->is_kept = true;
        piece->kind = piece->kind == PIECE_KERNEL ? PIECE_DECLARATION : piece->kind;
        for (int k = 0; k < piece->names.count && piece->kind == PIECE_DECLARATION; k++) {
            const Piece *first = outline_find(&outline, piece->names.items[k]);
            if (g_str_has_prefix(first->text, "#define"))
                piece->names.items[k] =
                    macro_read(arena, next_code_token(first->text + 1).end)->body;
        }
    }
    if (*prefix)
        write_renamings(model, &outline, prefix, out);
    g_autoptr(GRegex) places =
        g_regex_new("^#line .*\n", G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
    g_autofree char *code = g_regex_replace_literal(places, model->linked, -1, 0, "", 0, nullptr);
    g_string_append_printf(out, "\n/* The linked code. */\n#define real %s\n%s#undef real\n",
                           model->is_double ? "double" : "float", code);
    /* The names that the model does not call could be the library's too. */
    EACH_ITEM (Piece, piece, outline.pieces)
        for (int k = 0; k < piece->names.count && *prefix && piece->kind == PIECE_DECLARATION; k++)
            if (!is_called(model, piece->names.items[k]))
                g_string_append_printf(out, "#undef %s\n", piece->names.items[k]);
}

static void end_macros(Arena *arena, size_t start, GString *out)
{
    const char *text = arena_printf(arena, "%s", out->str + start);
    GHashTable *seen = arena_name_map(arena);
    g_string_append(out, "\n/* No macro reaches the code that follows. */\n");
    for (CodeToken token = next_code_token(text); token.kind; token = next_code_token(token.end)) {
        CodeToken directive = next_code_token(token.end);
        if (!token_is(token, "#") || !token_is(directive, "define"))
            continue;
        CodeToken word = next_code_token(directive.end);
        const char *name = text_between(arena, word.start, word.end);
        if (g_hash_table_add(seen, (char *)name))
            g_string_append_printf(out, "#undef %s\n", name);
    }
}

void write_program_part(const Model *model, const Outline *outline, const char *prefix,
                        bool ends_macros, GString *out)
{
    size_t start = out->len;
    if (model->linked && start == 0)
        write_linked(model, prefix, out);
    if (*prefix)
        write_renamings(model, outline, prefix, out);
    outline_write(outline, out);
    if (ends_macros)
        end_macros(model->arena, start, out);
}

const char *device_type_name(modelc_type type)
{
    static const char *const NAMES[] = {"char", "uchar", "short", "ushort", "int",
                                        "uint", "long",  "ulong", "float",  "double"};
    return NAMES[type];
}

const char *declare_argument(Arena *arena, const modelc_argument *argument)
{
    bool is_read =
        argument->kind == MODELC_ARGUMENT_INPUT || argument->kind == MODELC_ARGUMENT_TABLE;
    const char *type = device_type_name(argument->type);
    return argument->kind == MODELC_ARGUMENT_VALUE
               ? arena_printf(arena, "%s %s", type, argument->identifier)
               : arena_printf(arena, "global %s%s *%s", is_read ? "const " : "", type,
                              argument->identifier);
}

const char *wrap_list(Arena *arena, Words items, int indent)
{
    GString *text = arena_string(arena);
    size_t column = LINE_WIDTH;
    for (int k = 0; k < items.count; k++) {
        size_t length = strlen(items.items[k]) + strlen(", ");
        bool is_new_line = column + length > LINE_WIDTH;
        column = (is_new_line ? (size_t)indent : column) + length;
        g_string_append_printf(text, "%s%s%*s%s", k ? "," : "", is_new_line ? "\n" : " ",
                               is_new_line ? indent : 0, "", items.items[k]);
    }
    return text->str;
}

static const char *spell_element(Arena *arena, const modelc_argument *table, size_t k)
{
    if (table->type == MODELC_INT64)
        return arena_printf(arena, "%" PRId64,
                            MAX(((const int64_t *)table->values)[k], -INT64_MAX));
    bool is_double = table->type == MODELC_FLOAT64;
    double value =
        is_double ? ((const double *)table->values)[k] : ((const float *)table->values)[k];
    if (!isfinite(value))
        return isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, is_double ? "%.17g" : "%.9g", value);
    return arena_printf(arena, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0",
                        is_double ? "" : "f");
}

const char *define_table(Arena *arena, const char *declaration, const modelc_argument *table)
{
    Words numbers = {};
    for (size_t k = 0; k < table->shape[0]; k++)
        PUSH(arena, numbers, spell_element(arena, table, k));
    return arena_printf(arena, "%s[%zu] = {%s};\n", declaration, table->shape[0],
                        wrap_list(arena, numbers, 4));
}
