#include "front/standard.h"

#include "base/embedded.h"

#include <string.h>

#define PREFIX "stdlib/"
#define SUFFIX ".model"
#define NOISE "noise/"

const char *const PRELUDE[] = {"polynomial_tables",
                               "special",
                               "error_functions",
                               "bessel",
                               "incomplete_gamma",
                               "polynomials",
                               "eigen",
                               "interpolation",
                               "splines",
                               "convolution",
                               "cholesky",
                               "quadrature",
                               "ode",
                               "variates",
                               "distributions",
                               "multivariate",
                               nullptr};

Names standard_names(Arena *arena)
{
    Names names = {};
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (!g_str_has_prefix(file->path, PREFIX))
            continue;
        const char *name = file->path + strlen(PREFIX);
        PUSH(arena, names, arena_printf(arena, "%.*s", (int)(strlen(name) - strlen(SUFFIX)), name));
    }
    return names;
}

const Source *source_standard(Arena *arena, const char *name)
{
    const char *path = arena_printf(arena, PREFIX "%s" SUFFIX, name);
    const char *text = embedded_text(path);
    if (!text)
        return nullptr;
    Source *source = NEW(arena, Source);
    *source = (Source){path, text, true};
    return source;
}

const Source *source_kept_or_standard(Arena *arena, KeptSources kept, const char *name)
{
    const char *path = arena_printf(arena, PREFIX "%s" SUFFIX, name);
    EACH_ITEM (Source, source, kept)
        if (strcmp(source->path, path) == 0)
            return source;
    return source_standard(arena, name);
}

const char *suggest_standard(Arena *arena, const char *name, const char *otherwise)
{
    Suggestion suggestion = {.wanted = name};
    Names names = standard_names(arena);
    EACH_ITEM (const char *, candidate, names)
        suggestion_consider(&suggestion, *candidate);
    return suggestion_text(arena, &suggestion, otherwise);
}

const char *noise_name(const char *module)
{
    return g_str_has_prefix(module, NOISE) ? module + strlen(NOISE) : nullptr;
}

const Source *source_noise(Arena *arena, Diagnostics *diagnostics, KeptSources kept,
                           const char *noise)
{
    const Source *source =
        source_kept_or_standard(arena, kept, arena_printf(arena, NOISE "%s", noise));
    if (source)
        return source;
    const char *choices = nullptr;
    Names names = standard_names(arena);
    EACH_ITEM (const char *, name, names)
        if (noise_name(*name))
            choices = arena_printf(arena, "%s%s %s", choices ? choices : "choose one of",
                                   choices ? "," : "", noise_name(*name));
    fail(diagnostics, (Span){}, choices, "there is no noise named `%s`", noise);
}
