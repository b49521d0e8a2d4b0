/* Resolves the caller's filter on observations (`--where`), and finds the axes it runs over. */
#include "front/resolver.h"

/* The observations whose axes a name that the model lacks will share. */
static const Symbol *main_data(const Program *program)
{
    const Symbol *found = nullptr;
    EACH_ITEM (Symbol *, item, program->symbols) {
        const Symbol *symbol = *item;
        if (symbol->kind == SYMBOL_DATA && symbol->declaration->items.count &&
            (!found || (symbol->is_observed && !found->is_observed)))
            found = symbol;
    }
    return found;
}

static void declare_column(Expr *expr, void *context)
{
    Resolver *resolver = context;
    if (expr->kind == EXPR_REDUCTION || expr->kind == EXPR_ITERATE)
        fail(resolver->diagnostics, expr->span, "reduce a whole array, as in `x[i] > mean(x)`",
             "a filter cannot declare an index");
    const Symbol *like = main_data(resolver->program);
    if (expr->kind != EXPR_NAME || symbol_find(resolver, expr->name) || !like)
        return;
    Statement *data = NEW(resolver->arena, Statement);
    *data = (Statement){.kind = STATEMENT_DATA,
                        .span = expr->span,
                        .name = expr->name,
                        .name_span = expr->span,
                        .items = like->declaration->items,
                        .symbol = symbol_create(resolver, SYMBOL_DATA, expr->name, expr->span)};
    data->symbol->declaration = data;
    g_hash_table_insert(resolver->globals, (char *)expr->name, data->symbol);
    PUSH(resolver->arena, resolver->program->statements, data);
}

static void find_axes(Expr *expr, void *context)
{
    Resolver *resolver = context;
    Symbol *symbol = expr->kind == EXPR_NAME ? expr->symbol : nullptr;
    if (symbol && (symbol->kind == SYMBOL_PARAM || symbol->kind == SYMBOL_VALUE))
        fail(resolver->diagnostics, expr->span, nullptr,
             "a filter can use only data, and `%s` is not", expr->name);
    if (expr->builtin >= BUILTIN_REDUCTION && expr->builtin <= BUILTIN_LOGSUMEXP &&
        !resolver->program->filter_indices.count)
        fail(resolver->diagnostics, expr->span, "give it an index, as in `x[i] > mean(x)`",
             "in a filter without indices, a name stands for one element");
    if (symbol && symbol->kind == SYMBOL_DATA && symbol->declaration->items.count &&
        !resolver->program->filtered)
        resolver->program->filtered = symbol;
}

void resolve_filter(Resolver *resolver, Expr *filter)
{
    Program *program = resolver->program;
    program->filter = filter;
    declare_free_indices(resolver, filter, &program->filter_indices);
    visit_parts(filter, declare_column, resolver);
    resolve_expr(resolver, filter);
    require_ranges(resolver, program->filter_indices);
    visit_parts(filter, find_axes, resolver);
    if (!program->filtered)
        fail(resolver->diagnostics, filter->span, "to pick whole problems, use a mask",
             "a filter picks observations, so it must use an array of data");

    Symbols indices = program->filter_indices;
    if (indices.count)
        program->filtered = indices.items[0]->uses.items[0].array->symbol;
    for (int axis = 0; axis < indices.count; axis++)
        if (indices.items[axis]->uses.items[0].axis != axis ||
            indices.items[axis]->uses.items[0].array->symbol != program->filtered ||
            program->filtered->kind != SYMBOL_DATA ||
            axis >= program->filtered->declaration->items.count)
            fail(resolver->diagnostics, indices.items[axis]->span, nullptr,
                 "a filter's indices must be the first subscripts of one array");
    program->filter_rank =
        indices.count ? indices.count : program->filtered->declaration->items.count;
}
