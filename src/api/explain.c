/* Compiles a model as far as its methods are chosen, with stand-ins for the data that it lacks, and
 * writes each part of the explanation. */
#include "api/explain.h"

#include "front/lower.h"
#include "model/constraints.h"

#include <string.h>

enum { STAND_IN_FOR_PARAMETERS = 8, STAND_IN_FOR_DATA = 32 };

const Input *given_input(const Explanation *page, const char *name)
{
    for (int k = 0; k < page->given_count; k++) {
        const Input *input = &page->batch.inputs.items[k].input;
        if (!input->is_start && strcmp(input->name, name) == 0)
            return input;
    }
    return nullptr;
}

Parameter *parameter_of(const Model *model, const Symbol *symbol)
{
    for (int tag = 0; model && tag < model->parameters.count; tag++)
        if (model->parameters.items[tag].name == symbol->name)
            return &model->parameters.items[tag];
    return nullptr;
}

bool is_own(const Explanation *page, Span span)
{
    return !span.source->is_standard || span.source == page->program->sources.items[0];
}

static bool shapes_any(const Explanation *page, const Symbol *size, SymbolKind kind)
{
    EACH_ITEM (Symbol *, name, page->reach->names)
        if ((*name)->kind == kind)
            EACH_ITEM (Expr *, axis, (*name)->declaration->items)
                if (mentions(*axis, size))
                    return true;
    return false;
}

/* What some later input shows a size to be, or 0. */
static int64_t shown_size(const Explanation *page, const Symbol *size)
{
    EACH_ITEM (Symbol *, name, page->reach->names) {
        const Input *input =
            (*name)->kind == SYMBOL_VALUE ? nullptr : given_input(page, (*name)->name);
        for (int axis = 0; input && axis < input->rank; axis++)
            if (axis_name(*name, axis) == size->name)
                return input->shape[axis];
    }
    return 0;
}

static bool is_unsettled_size(const Explanation *page, const Symbol *symbol)
{
    const Statement *declaration = symbol->declaration;
    if (!declaration ||
        (declaration->kind != STATEMENT_DATA && declaration->kind != STATEMENT_PARAM) ||
        declaration->value || given_input(page, symbol->name))
        return false;
    const Input *array = given_input(page, declaration->name);
    if (symbol->kind == SYMBOL_SIZE)
        return !array || !array->rank;
    return symbol->kind == SYMBOL_DATA && declaration->is_integer && !declaration->items.count &&
           (shapes_any(page, symbol, SYMBOL_PARAM) || shapes_any(page, symbol, SYMBOL_DATA));
}

static void stand_in_for_sizes(Explanation *page)
{
    EACH_ITEM (Symbol *, item, page->program->symbols) {
        const Symbol *size = *item;
        if (!is_unsettled_size(page, size))
            continue;
        double *value = NEW(page->arena, double);
        *value = (double)shown_size(page, size);
        if (*value == 0) {
            *value =
                shapes_any(page, size, SYMBOL_PARAM) ? STAND_IN_FOR_PARAMETERS : STAND_IN_FOR_DATA;
            PUSH(page->arena, page->stand_ins,
                 inline_math(page,
                             arena_printf(page->arena, "%s = %d",
                                          notate_name(page->notation, size->name), (int)*value)));
        }
        PUSH(page->arena, page->batch.inputs,
             (BoundInput){{size->name, .is_shared = true, .is_integral = true, .length = 1},
                          MODELC_FLOAT64,
                          value});
    }
}

static Model *lower_for(Explanation *page, Diagnostics *diagnostics, GHashTable *meanings)
{
    Model *model = model_for_batch(page->arena, diagnostics, &page->batch, PURPOSE_SAMPLE);
    model->needs_no_data = model->is_double = true;
    model->meanings = meanings;
    lower_program(page->program, model);
    return model;
}

/* Absent data are taken to differ by problem, so that nothing needs their values. */
static void lower_with_stand_ins(Diagnostics *diagnostics, void *context)
{
    Explanation *page = context;
    const Model *lacking = lower_for(page, diagnostics, nullptr);
    EACH_ITEM (Datum, datum, lacking->absent) {
        Input input = {datum->name, .is_integral = datum->is_integer, .rank = datum->shape.rank,
                       .length = 1};
        for (int axis = 0; axis < input.rank; axis++) {
            const Node *extent = datum->shape.extents[axis];
            bool is_ragged = extent->op != IR_CONSTANT;
            input.is_ragged |= is_ragged;
            input.shape[axis] =
                is_ragged ? (int64_t)longest_problem(&page->batch.columns) : extent->value.integer;
            input.length *= is_ragged ? 1 : input.shape[axis];
        }
        PUSH(page->arena, page->batch.inputs, (BoundInput){input, MODELC_FLOAT64, nullptr});
    }
    page->written = lower_for(page, diagnostics, arena_map(page->arena));
}

static Model *build_for(Explanation *page, Diagnostics *diagnostics, Purpose purpose)
{
    return build_model(
        page->arena, diagnostics,
        &(Request){page->model, .batch = &page->batch, .purpose = purpose, .tier = TIER_DOUBLE});
}

static void ask_about_fit(Diagnostics *diagnostics, void *context)
{
    Explanation *page = context;
    Model *model = build_for(page, diagnostics, PURPOSE_FIT);
    simplify_constraints(model);
    page->fit.method = default_optimiser(model, &page->fit.reason);
    page->fit.model = model;
}

static void ask_about_sampler(Diagnostics *diagnostics, void *context)
{
    Explanation *page = context;
    Model *model = build_for(page, diagnostics, PURPOSE_SAMPLE);
    SamplerChoice choice = choose_sampler(model, &(modelc_sample_options){});
    page->sample = (Verdict){model, nullptr, choice.method, choice.reason,
                             model->free_count <= MAX_IN_MATRIX ? find_blocks(model) : (Blocks){}};
}

/* The error, or null. */
static const char *refusal_of(Explanation *page, void (*work)(Diagnostics *, void *))
{
    char *message = nullptr;
    return attempt(work, page, &message) ? nullptr : arena_own(page->arena, message, g_free);
}

static bool has_all_data(const Explanation *page)
{
    EACH_ITEM (modelc_variable, variable, page->model->variables)
        if (!variable->is_optional && !given_input(page, variable->name))
            return false;
    return !page->stand_ins.count;
}

static void consult_compiler(Explanation *page, Diagnostics *diagnostics)
{
    stand_in_for_sizes(page);
    const char *refusal = refusal_of(page, lower_with_stand_ins);
    if (refusal && has_all_data(page))
        fail(diagnostics, (Span){}, nullptr, "%s", refusal);
    page->fit.refusal = refusal ? refusal : refusal_of(page, ask_about_fit);
    page->sample.refusal = refusal ? refusal : refusal_of(page, ask_about_sampler);
    Model *models[] = {page->written, page->fit.model, page->sample.model};
    for (size_t k = 0; k < G_N_ELEMENTS(models); k++)
        if (models[k])
            models[k]->diagnostics = diagnostics;
}

typedef struct {
    Explanation page;
    const modelc_batch *batch;
    modelc_format format;
} Explaining;

static void explain(Diagnostics *diagnostics, void *context)
{
    Explaining *explaining = context;
    Explanation *page = &explaining->page;
    if ((unsigned)explaining->format > MODELC_FORMAT_DOT)
        fail(diagnostics, (Span){}, nullptr, "that is not a format");
    page->reach = reach_create(page->arena, page->program);
    page->batch = bind_batch(page->arena, diagnostics, page->model, explaining->batch);
    page->given_count = page->batch.inputs.count;
    if (explaining->format == MODELC_FORMAT_DOT) {
        explain_graph(page);
        return;
    }
    consult_compiler(page, diagnostics);
    page_begin(page);
    explain_model(page);
    explain_transforms(page);
    explain_stages(page);
    explain_methods(page);
    explain_mistakes(page);
    page_end(page);
}

char *modelc_explain(const modelc_model *model, const modelc_batch *batch, modelc_format format,
                     char **error)
{
    Arena *arena = arena_create();
    Explaining explaining = {{arena, model, model->program,
                              .notation = {arena, format == MODELC_FORMAT_LATEX},
                              .out = arena_string(arena)},
                             batch ? batch : &(modelc_batch){},
                             format};
    char *text =
        attempt(explain, &explaining, error) ? g_strdup(explaining.page.out->str) : nullptr;
    arena_destroy(arena);
    return text;
}

void modelc_explanation_free(char *explanation)
{
    g_free(explanation);
}
