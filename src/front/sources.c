/* Finds the text of a model and of the modules and files that it uses. */
#include "front/program.h"

#include "front/syntax.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_SOURCES = 256 };

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Program *program;
    GHashTable *included;
    KeptSources kept;
    const Source *noise; /* Takes the place of any standard noise, unless it is null. */
} Reader;

const Source *source_from_text(Arena *arena, Diagnostics *diagnostics, const char *path,
                               const char *text)
{
    if (strlen(text) > MAX_SOURCE_BYTES)
        fail(diagnostics, (Span){}, "numbers belong in a data file",
             "%s: a model can have at most %d MB of text", path, MAX_SOURCE_BYTES >> 20);
    Source *source = NEW(arena, Source);
    source->path = arena_printf(arena, "%s", path);
    char *valid = arena_own(arena, g_utf8_make_valid(text, -1), g_free);
    /* So that whatever quotes a line need look for only one ending. */
    for (char *at = valid; (at = strchr(at, '\r')); at++)
        *at = at[1] == '\n' ? '\r' : '\n';
    source->text = valid;
    return source;
}

const Source *source_read(Arena *arena, Diagnostics *diagnostics, Span at, const char *path)
{
    char *text = arena_own(arena, g_malloc0(MAX_SOURCE_BYTES + 2), g_free);
    FILE *file = fopen(path, "rb");
    size_t length = file ? fread(text, 1, MAX_SOURCE_BYTES + 1, file) : 0;
    int fault = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (fault)
        fail(diagnostics, at, nullptr, "cannot read %s: %s", path, g_strerror(fault));
    if (strlen(text) != length)
        fail(diagnostics, at, "save it as plain UTF-8 text, not as UTF-16 or a document",
             "%s is not a model's text", path);
    return source_from_text(arena, diagnostics, path, text);
}

const Source *source_find(Arena *arena, Diagnostics *diagnostics, KeptSources kept,
                          const char *name)
{
    const Source *standard = source_kept_or_standard(arena, kept, name);
    if (standard && !g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return standard;
    if (!g_file_test(name, G_FILE_TEST_EXISTS))
        fail(diagnostics, (Span){}, suggest_standard(arena, name, nullptr),
             "there is no model file or standard model named %s", name);
    return source_read(arena, diagnostics, (Span){}, name);
}

static const Source *find_used(Reader *reader, const Statement *use)
{
    Arena *arena = reader->arena;
    if (use->kind == STATEMENT_USE_MODULE) {
        const Source *module = source_kept_or_standard(arena, reader->kept, use->text);
        if (!module)
            fail(reader->diagnostics, use->span,
                 suggest_standard(arena, use->text, "for a file, write `use \"FILE.model\"`"),
                 "there is no standard module `%s`", use->text);
        return reader->noise && noise_name(use->text) ? reader->noise : module;
    }
    const char *path = use->text;
    const char *folder = arena_own(arena, g_path_get_dirname(use->span.source->path), g_free);
    if (!g_path_is_absolute(path) && strcmp(folder, ".") != 0)
        path = arena_own(arena, g_build_filename(folder, path, nullptr), g_free);
    return source_read(arena, reader->diagnostics, use->span, path);
}

static bool is_new(Reader *reader, const Source *source)
{
    char *key = source->is_standard ? g_strdup(source->path)
                                    : g_canonicalize_filename(source->path, nullptr);
    return g_hash_table_add(reader->included, arena_own(reader->arena, key, g_free));
}

static void include(Reader *reader, const Source *source)
{
    Statements statements = parse_model(reader->arena, reader->diagnostics, source);
    EACH_ITEM (Statement *, item, statements) {
        Statement *statement = *item;
        if (statement->kind != STATEMENT_USE_MODULE && statement->kind != STATEMENT_USE_FILE) {
            PUSH(reader->arena, reader->program->statements, statement);
            continue;
        }
        const Source *used = find_used(reader, statement);
        if (!is_new(reader, used))
            continue;
        if (reader->program->sources.count == MAX_SOURCES)
            fail(reader->diagnostics, statement->span, nullptr, "a model can use at most %d files",
                 MAX_SOURCES);
        PUSH(reader->arena, reader->program->sources, used);
        include(reader, used);
    }
}

Program *program_read(Arena *arena, Diagnostics *diagnostics, KeptSources kept, const Source *model,
                      const char *noise)
{
    Reader reader = {arena,
                     diagnostics,
                     NEW(arena, Program),
                     arena_name_map(arena),
                     kept,
                     noise ? source_noise(arena, diagnostics, kept, noise) : nullptr};
    for (size_t k = 0; PRELUDE[k]; k++) {
        const Source *module = source_standard(arena, PRELUDE[k]);
        is_new(&reader, module);
        include(&reader, module);
    }
    PUSH(arena, reader.program->sources, model);
    is_new(&reader, model);
    include(&reader, model);
    if (reader.noise && is_new(&reader, reader.noise))
        fail(diagnostics, (Span){},
             "to allow it, write `use noise/normal` and then `y[i] ~ noise(SIGNAL)`",
             "%s has no choice of noise", model->path);
    return reader.program;
}
