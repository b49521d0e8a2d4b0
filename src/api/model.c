/* Compiles a model as far as that can go without data, and describes it. */
#include "api/internal.h"

#include "base/embedded.h"
#include "front/linked.h"
#include "front/lower.h"
#include "front/syntax.h"

#include <string.h>

const char *modelc_header(void)
{
    return embedded_text("src/public/modelc.h");
}

static const char *line_at(Arena *arena, Span span)
{
    const char *line = line_start(span.source->text, span.source->text + span.begin);
    line += strspn(line, " \t");
    return arena_printf(arena, "%.*s", (int)strcspn(line, "\r\n"), line);
}

static void describe(modelc_model *model)
{
    EACH_ITEM (const Source *, source, model->program->sources)
        PUSH(model->arena, model->sources,
             (modelc_source){(*source)->path, (*source)->text, (*source)->is_standard});
    EACH_ITEM (Symbol *, item, model->program->symbols) {
        const Symbol *symbol = *item;
        const Statement *declaration = symbol->declaration;
        if (!declaration ||
            (declaration->kind != STATEMENT_DATA && declaration->kind != STATEMENT_PARAM))
            continue;
        modelc_variable variable = {symbol->name, MODELC_SIZE, .is_integer = true,
                                    .is_optional = true};
        if (symbol->kind != SYMBOL_SIZE) {
            bool is_data = symbol->kind == SYMBOL_DATA;
            variable = (modelc_variable){
                symbol->name,
                is_data ? MODELC_DATA : MODELC_PARAMETER,
                .is_integer = declaration->is_integer,
                .is_optional = !is_data || declaration->value,
                .is_observed = symbol->is_observed,
                .levels = declaration->levels ? declaration->levels->symbol->name : nullptr};
            for (int axis = 0; axis < declaration->items.count; axis++) {
                const char *size = axis_name(symbol, axis);
                Span written = written_axis(declaration, axis)->span;
                variable.axes[variable.rank++] = size ? size : span_text(model->arena, written);
            }
        }
        variable.declaration = line_at(model->arena, declaration->name_span);
        PUSH(model->arena, model->variables, variable);
    }
}

typedef struct {
    modelc_model *model;
    Arena *scratch;
    const char *name, *text; /* Without text, the name is looked up. */
    const modelc_model_options *options;
} Loading;

static KeptSources copy_kept(Arena *arena, Diagnostics *diagnostics,
                             const modelc_model_options *options)
{
    KeptSources kept = {};
    for (size_t k = 0; k < options->kept_count; k++) {
        const modelc_source *given = &options->kept[k];
        const Source *copy = source_from_text(arena, diagnostics, given->path, given->text);
        PUSH(arena, kept, (Source){copy->path, copy->text, .is_standard = true});
    }
    return kept;
}

static void load(Diagnostics *diagnostics, void *context)
{
    const Loading *loading = context;
    modelc_model *model = loading->model;
    Arena *arena = model->arena;
    modelc_model_options options = loading->options ? *loading->options : (modelc_model_options){};
    KeptSources kept = copy_kept(arena, diagnostics, &options);
    const Source *source = loading->text
                               ? source_from_text(arena, diagnostics, loading->name, loading->text)
                               : source_find(arena, diagnostics, kept, loading->name);
    model->program = program_read(arena, diagnostics, kept, source, options.noise);
    program_link(arena, diagnostics, model->program, options.link, options.link_count);
    const char *where = options.where;
    Expr *filter = where ? parse_condition(arena, diagnostics,
                                           source_from_text(arena, diagnostics, "--where", where))
                         : nullptr;
    program_resolve(arena, diagnostics, model->program, filter);
    lower_program(model->program, model_create(loading->scratch, diagnostics));
    describe(model);
}

static modelc_model *create(Loading loading, char **error)
{
    loading.model = g_new0(modelc_model, 1);
    loading.model->arena = arena_create();
    loading.scratch = arena_create();
    if (!attempt(load, &loading, error))
        modelc_model_free(g_steal_pointer(&loading.model));
    arena_destroy(loading.scratch);
    return loading.model;
}

modelc_model *modelc_model_load(const char *name, const modelc_model_options *options, char **error)
{
    return create((Loading){.name = name, .options = options}, error);
}

modelc_model *modelc_model_compile(const char *text, const char *path,
                                   const modelc_model_options *options, char **error)
{
    return create((Loading){.name = path ? path : "model", .text = text, .options = options},
                  error);
}

void modelc_model_free(modelc_model *model)
{
    if (model)
        arena_destroy(model->arena);
    g_free(model);
}

const modelc_source *modelc_model_sources(const modelc_model *model, size_t *count)
{
    *count = (size_t)model->sources.count;
    return model->sources.items;
}

const modelc_variable *modelc_model_variables(const modelc_model *model, size_t *count)
{
    *count = (size_t)model->variables.count;
    return model->variables.items;
}

const modelc_variable *find_variable(const modelc_model *model, const char *name)
{
    EACH_ITEM (modelc_variable, variable, model->variables)
        if (strcmp(variable->name, name) == 0)
            return variable;
    return nullptr;
}
