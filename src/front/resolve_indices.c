/* Declares indices: those that are written as such, and those that a subscript implies. */
#include "front/resolver.h"

#include <string.h>

Symbols declare_indices(Resolver *resolver, Exprs items)
{
    Symbols indices = {};
    EACH_ITEM (Expr *, item, items) {
        Expr *binder = *item;
        if (binder->kind != EXPR_NAME && binder->kind != EXPR_RANGE)
            fail(resolver->diagnostics, binder->span, "write `i`, or `i in n`",
                 "expected the name of an index");
        resolve_expr(resolver, binder->body);
        const Symbol *taken = clashing_symbol(resolver, binder->name);
        if (taken)
            fail(resolver->diagnostics, binder->name_span,
                 taken->kind == SYMBOL_SIZE
                     ? arena_printf(resolver->arena, "write `i in %s`", binder->name)
                     : "give the index a name of its own",
                 "`%s` already has a meaning here, so it cannot be a new index", binder->name);
        binder->symbol = symbol_create(resolver, SYMBOL_INDEX, binder->name, binder->name_span);
        binder->symbol->range = binder->body;
        PUSH(resolver->arena, resolver->locals, binder->symbol);
        PUSH(resolver->arena, indices, binder->symbol);
    }
    return indices;
}

/* `binder` is a reduction, an `iterate`, or a part of what one of those declares. */
static bool binds(const Expr *binder, const char *name)
{
    if (binder->kind == EXPR_ITERATE)
        return binds(binder->items.items[0], name);
    if (binder->kind != EXPR_REDUCTION && binder->kind != EXPR_TUPLE)
        return g_strcmp0(binder->name, name) == 0;
    /* What comes before the indices of `reduce` and `scan` binds nothing. */
    bool has_operator = binder->name && (strcmp(binder->name, "reduce") == 0 ||
                                         g_str_has_suffix(binder->name, "scan"));
    for (int k = has_operator ? 2 : 0; k < binder->items.count; k++)
        if (binds(binder->items.items[k], name))
            return true;
    return false;
}

typedef struct Enclosing {
    const Expr *reduction;
    const struct Enclosing *outer;
} Enclosing;

static void find_free_indices(Resolver *resolver, Expr *expr, const Enclosing *enclosing,
                              Symbols *indices)
{
    if (!expr)
        return;
    Enclosing here = {expr, enclosing};
    if (expr->kind == EXPR_REDUCTION || expr->kind == EXPR_ITERATE)
        enclosing = &here;
    EACH_ITEM (Expr *, item, expr->items) {
        bool is_new = expr->kind == EXPR_SUBSCRIPT && (*item)->kind == EXPR_NAME &&
                      !symbol_find(resolver, (*item)->name);
        for (const Enclosing *around = enclosing; around && is_new; around = around->outer)
            is_new = !binds(around->reduction, (*item)->name);
        if (is_new) {
            Symbol *index = declare_indices(resolver, (Exprs){item, 1}).items[0];
            PUSH(resolver->arena, *indices, index);
        }
        find_free_indices(resolver, *item, enclosing, indices);
    }
    find_free_indices(resolver, expr->body, enclosing, indices);
    find_free_indices(resolver, expr->condition, enclosing, indices);
}

void declare_free_indices(Resolver *resolver, Expr *expr, Symbols *indices)
{
    find_free_indices(resolver, expr, nullptr, indices);
}

void require_ranges(Resolver *resolver, Symbols indices)
{
    EACH_ITEM (Symbol *, index, indices)
        if (!(*index)->range && !(*index)->uses.count)
            fail(resolver->diagnostics, (*index)->span,
                 arena_printf(resolver->arena, "give it one, as in `%s in n`", (*index)->name),
                 "`%s` is no array's subscript, so its range is unknown", (*index)->name);
}
