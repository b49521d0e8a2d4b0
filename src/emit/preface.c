/* The comment that opens a standalone file: how to call it, and the model that it came from. */
#include "emit/standalone.h"

#include <string.h>

#define LINE(...) write_comment_line(out, arena_printf(arena, __VA_ARGS__))

const char *as_comment(Arena *arena, const char *start, const char *end)
{
    const char *valid = arena_own(arena, g_utf8_make_valid(start, end - start), g_free);
    GString *text = arena_string(arena);
    gunichar previous = ' ';
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        letter = g_unichar_isprint(letter) && !g_unichar_isspace(letter) ? letter : ' ';
        /* Two question marks can start a trigraph. */
        if ((previous == '*' && letter == '/') || (previous == '/' && letter == '*') ||
            (previous == '?' && letter == '?'))
            g_string_append_c(text, ' ');
        g_string_append_unichar(text, previous = letter);
    }
    g_strchomp(text->str);
    /* A final backslash would join the next line to this one. */
    return g_str_has_suffix(text->str, "\\") ? arena_printf(arena, "%s.", text->str) : text->str;
}

static void write_comment_line(GString *out, const char *line)
{
    g_string_append_printf(out, " *%s%s\n", *line ? " " : "", line);
}

static const char *show_axes(Arena *arena, size_t rank, const size_t *shape)
{
    GString *text = arena_string(arena);
    for (size_t axis = 0; axis < rank; axis++)
        g_string_append_printf(text, "[%zu]", shape[axis]);
    return text->str;
}

static const char *show_layout(Arena *arena, const modelc_argument *argument, bool has_count)
{
    const char *type = device_type_name(argument->type);
    if (argument->kind == MODELC_ARGUMENT_VALUE)
        return type;
    if (argument->kind == MODELC_ARGUMENT_WORK && !argument->bytes_per_problem)
        return arena_printf(arena, "%zu bytes", argument->bytes);
    if (argument->kind == MODELC_ARGUMENT_WORK)
        return arena_printf(arena, "count * %zu%s bytes", argument->bytes_per_problem,
                            argument->bytes ? arena_printf(arena, " + %zu", argument->bytes) : "");
    bool is_counted = has_count && argument->kind != MODELC_ARGUMENT_TABLE;
    return arena_printf(arena, "%s%s%s", type,
                        is_counted       ? "[count]"
                        : argument->rank ? ""
                                         : "[1]",
                        show_axes(arena, argument->rank, argument->shape));
}

static void write_arguments(Arena *arena, const modelc_emission *emission, const char *prefix,
                            GString *out)
{
    bool has_count = emission->kernel_count > 0, has_tables = false, has_results = false;
    int name_width = 0, layout_width = 0;
    const modelc_argument *arguments = emission->arguments;
    for (size_t k = 0; k < emission->argument_count; k++) {
        name_width = MAX(name_width, (int)strlen(arguments[k].identifier));
        layout_width = MAX(layout_width, (int)strlen(show_layout(arena, &arguments[k], has_count)));
        has_tables |= arguments[k].kind == MODELC_ARGUMENT_TABLE;
        has_results |= arguments[k].kind == MODELC_ARGUMENT_RESULT;
    }
    for (size_t k = 0; k < emission->argument_count; k++) {
        const char *meaning = arguments[k].meaning;
        LINE("  %2zu  %-*s  %-*s  %s", k + !has_count, name_width, arguments[k].identifier,
             layout_width, show_layout(arena, &arguments[k], has_count),
             as_comment(arena, meaning, meaning + strlen(meaning)));
    }
    LINE("Arrays are in global memory, in row-major order. NaN is a missing value.");
    if (has_tables)
        LINE("For the tables' numbers, a C host defines %sHOST_TABLES and includes this file.",
             prefix);
    if (!has_results)
        return;
    LINE("%s", "");
    LINE("Statuses. Use a problem's results only if it is ok or at_bound:");
    for (unsigned code = MODELC_STATUS_OK; modelc_status_name(code); code++)
        LINE("  %2u  %s", code, modelc_status_name(code));
}

static void write_launches(Arena *arena, const modelc_emission *emission, GString *out)
{
    LINE("Launch, in one dimension%s:", emission->kernel_count > 1 ? " and in this order" : "");
    for (size_t k = 0; k < emission->kernel_count; k++) {
        const modelc_kernel *kernel = &emission->kernels[k];
        LINE("  %s: local size %zu; global size count * %zu, rounded up to a multiple of %zu",
             kernel->name, kernel->group, kernel->items, kernel->group);
        if (kernel->most_groups)
            LINE("      and at most %zu", kernel->most_groups * kernel->group);
        if (kernel->iterations)
            LINE(
                "      for the iterations from 0 up to %u: at once, or in ranges one after another",
                kernel->iterations);
    }
    LINE("%s", "");
    LINE("Arguments%s:", emission->kernel_count > 1 ? ", the same for every kernel" : "");
}

static void write_functions(Arena *arena, const modelc_emission *emission, GString *out)
{
    LINE("Functions, for a work-item that has a problem to itself:");
    for (size_t k = 0; k < emission->function_count; k++) {
        LINE("  %s", emission->functions[k].declaration);
        LINE("      %s", emission->functions[k].meaning);
    }
    LINE(
        "These arrays are private, and must not overlap. `x` holds %zu coordinates, which are free "
        "of",
        emission->coordinate_count);
    LINE("the parameters' bounds. `parameters` holds, from these places:");
    for (size_t k = 0; k < emission->parameter_count; k++) {
        const modelc_place *place = &emission->parameters[k];
        LINE("  %2zu  %s%s", place->first,
             as_comment(arena, place->name, place->name + strlen(place->name)),
             show_axes(arena, place->rank, place->shape));
    }
    LINE("%s", "");
    LINE("Arguments of %s after the first:", emission->functions[0].name);
}

static void write_source(Arena *arena, const modelc_source *source, GString *out)
{
    const char *name = arena_own(arena, g_path_get_basename(source->path), g_free);
    LINE("%s", "");
    LINE("%s:", as_comment(arena, name, name + strlen(name)));
    int number = 0;
    for (const char *at = source->text, *end; *at; at = end + (*end != 0)) {
        end = at + strcspn(at, "\n");
        LINE("%s",
             g_strchomp(arena_printf(arena, "%4d  %s", ++number, as_comment(arena, at, end))));
    }
}

void write_preface(Arena *arena, const modelc_emission *emission, const char *prefix, Words givens,
                   const modelc_source *sources, size_t source_count, GString *out)
{
    const char *subject =
        emission->kernel_count
            ? arena_printf(arena, "The method %s, for many problems of the model below",
                           modelc_method_name(emission->method))
            : "The functions of the model below";
    g_string_append_printf(out, "/* %s. Written by modelc %s.\n", subject, modelc_version());
    LINE("It is OpenCL C 1.2 in %s precision, for the target `%s`.",
         emission->precision == MODELC_PRECISION_DOUBLE ? "double" : "single",
         modelc_target_name(emission->target));
    LINE("%s", "");
    LINE("Build with: %s", emission->build_options);
    LINE("It relies on NaN and infinity, so never with -cl-fast-relaxed-math or "
         "-cl-finite-math-only.");
    LINE("%s", "");
    (emission->kernel_count ? write_launches : write_functions)(arena, emission, out);
    write_arguments(arena, emission, prefix, out);
    if (givens.count)
        g_string_append(out, " *\n * Built in:\n");
    EACH_ITEM (const char *, given, givens)
        LINE("  %s", as_comment(arena, *given, *given + strlen(*given)));
    for (size_t k = 0; k < source_count; k++)
        write_source(arena, &sources[k], out);
    g_string_append(out, " */\n");
}
