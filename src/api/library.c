/* Describes the standard library from its own comments: a file by its first line, and a definition
 * by a line above it that starts with `##`. Definitions without one only serve the others. */
#include "api/internal.h"

#include "front/standard.h"
#include "front/syntax.h"

#include <string.h>

#define SUMMARY_MARK "## "

struct modelc_library {
    Arena *arena;
    LIST(modelc_entry) entries;
};

static const char *rest_of_line(Arena *arena, const char *at)
{
    return arena_printf(arena, "%.*s", (int)strcspn(at, "\n"), at);
}

/* Up to the end of the arguments, which can hold parentheses of their own. */
static const char *signature_of(Arena *arena, const Statement *definition)
{
    const char *first = definition->name_span.source->text + definition->name_span.begin;
    const char *end = first + strlen(definition->name);
    for (int depth = 0; *end == '(' || depth > 0; end++)
        depth += (*end == '(') - (*end == ')');
    return arena_printf(arena, "%.*s", (int)(end - first), first);
}

/* With the comments above it, and up to the next line that is empty or starts something else. */
static const char *text_of(Arena *arena, const Statement *definition)
{
    const char *text = definition->span.source->text;
    const char *first = text + definition->name_span.begin, *end = first;
    for (first = line_start(text, first); first > text && *line_start(text, first - 1) == '#';)
        first = line_start(text, first - 1);
    do {
        end += strcspn(end, "\n");
        end += *end == '\n';
    } while (*end == ' ' || *end == '}');
    return arena_printf(arena, "%.*s", (int)(end - first), first);
}

static void add_definition(modelc_library *library, const Statement *definition, const char *module)
{
    Arena *arena = library->arena;
    modelc_entry entry = {.name = definition->name, .module = module};
    if (definition->kind == STATEMENT_FUNCTION)
        entry.kind = MODELC_ENTRY_FUNCTION;
    else if (definition->kind == STATEMENT_DISTRIBUTION)
        entry.kind = MODELC_ENTRY_DISTRIBUTION;
    else if (definition->kind == STATEMENT_COMPONENT)
        entry.kind = MODELC_ENTRY_COMPONENT;
    else if (definition->kind == STATEMENT_TRANSFORM)
        entry.kind = MODELC_ENTRY_TRANSFORM;
    else
        return;
    entry.text = text_of(arena, definition);
    const char *mark = strstr(entry.text, SUMMARY_MARK);
    if (!mark)
        return;
    entry.signature = signature_of(arena, definition);
    entry.summary = rest_of_line(arena, mark + strlen(SUMMARY_MARK));
    PUSH(arena, library->entries, entry);
}

static void add_file(modelc_library *library, Diagnostics *diagnostics, const char *name)
{
    Arena *arena = library->arena;
    bool is_prelude = g_strv_contains(PRELUDE, name);
    const Source *source = source_standard(arena, name);
    Statements statements = parse_model(arena, diagnostics, source);
    modelc_entry entry = {MODELC_ENTRY_MODULE, name, name,
                          rest_of_line(arena, source->text + strspn(source->text, "# ")),
                          .text = source->text};
    EACH_ITEM (Statement *, item, statements) {
        if ((*item)->kind == STATEMENT_SAMPLE || (*item)->kind == STATEMENT_TARGET)
            entry.kind = MODELC_ENTRY_MODEL;
        add_definition(library, *item, is_prelude ? nullptr : name);
    }
    if (noise_name(name)) {
        entry.kind = MODELC_ENTRY_NOISE;
        entry.signature = noise_name(name);
    }
    if (!is_prelude)
        PUSH(arena, library->entries, entry);
}

static void add_files(Diagnostics *diagnostics, void *context)
{
    modelc_library *library = context;
    Names names = standard_names(library->arena);
    EACH_ITEM (const char *, name, names)
        add_file(library, diagnostics, *name);
}

modelc_library *modelc_library_open(char **error)
{
    modelc_library *library = g_new0(modelc_library, 1);
    library->arena = arena_create();
    if (!attempt(add_files, library, error))
        modelc_library_free(g_steal_pointer(&library));
    return library;
}

const modelc_entry *modelc_library_entries(const modelc_library *library, size_t *count)
{
    *count = (size_t)library->entries.count;
    return library->entries.items;
}

void modelc_library_free(modelc_library *library)
{
    if (library)
        arena_destroy(library->arena);
    g_free(library);
}
