/* Questions about a syntax tree. */
#include "front/ast.h"

void visit_parts(Expr *expr, Visitor *visit, void *context)
{
    if (!expr)
        return;
    visit(expr, context);
    visit_parts(expr->body, visit, context);
    EACH_ITEM (Expr *, item, expr->items)
        visit_parts(*item, visit, context);
    visit_parts(expr->condition, visit, context);
}

static void forget_if_named(Expr *expr, void *context)
{
    const Symbol **sought = context;
    *sought = expr->symbol == *sought ? nullptr : *sought;
}

bool mentions(Expr *expr, const Symbol *symbol)
{
    visit_parts(expr, forget_if_named, &symbol);
    return !symbol;
}

const Expr *unsubscripted(const Expr *expr)
{
    return expr->kind == EXPR_SUBSCRIPT ? expr->body : expr;
}

const Expr *written_axis(const Statement *declaration, int axis)
{
    const Expr *item = declaration->items.items[axis];
    return item->kind == EXPR_RANGE ? item->body : item;
}

static const char *size_name(const Expr *size)
{
    const Symbol *symbol = size->kind == EXPR_NAME ? size->symbol : nullptr;
    if (!symbol || !symbol->declaration)
        return nullptr;
    const Statement *declaration = symbol->declaration;
    if (declaration->kind != STATEMENT_ARGUMENT)
        return symbol->kind == SYMBOL_SIZE ? symbol->name : nullptr;
    if (symbol->kind != SYMBOL_SIZE)
        return size_name(declaration->value);
    /* A component's size is that of the array that its part was given. */
    for (int axis = 0; axis < declaration->items.count; axis++)
        if (declaration->items.items[axis]->symbol == symbol && declaration->value &&
            declaration->value->kind == EXPR_NAME)
            return axis_name(declaration->value->symbol, axis);
    return nullptr;
}

const char *axis_name(const Symbol *array, int axis)
{
    const Statement *declaration = array->declaration;
    if (!declaration || array->kind == SYMBOL_SIZE)
        return nullptr;
    if (axis < declaration->items.count)
        return size_name(written_axis(declaration, axis));
    if (array->kind != SYMBOL_VALUE)
        return nullptr;
    if (axis >= declaration->indices.count)
        return !declaration->indices.count && declaration->value->kind == EXPR_NAME
                   ? axis_name(declaration->value->symbol, axis)
                   : nullptr;
    const Symbol *index = declaration->indices.items[axis];
    return index->range ? size_name(index->range)
                        : axis_name(index->uses.items[0].array->symbol, index->uses.items[0].axis);
}

/* For a component's argument, what its part was given. */
static const Expr *as_given(const Expr *expr)
{
    const Symbol *symbol = expr->kind == EXPR_NAME ? expr->symbol : nullptr;
    const Statement *argument =
        symbol && symbol->kind == SYMBOL_VALUE ? symbol->declaration : nullptr;
    return argument && argument->kind == STATEMENT_ARGUMENT ? as_given(argument->value) : expr;
}

bool is_same_size(const Expr *a, const Expr *b)
{
    if (!a || !b)
        return a == b;
    a = as_given(a);
    b = as_given(b);
    if (size_name(a) || size_name(b))
        return g_strcmp0(size_name(a), size_name(b)) == 0;
    bool is_same = a->kind == b->kind && a->op == b->op && a->number == b->number &&
                   a->symbol == b->symbol && a->builtin == b->builtin &&
                   a->definition == b->definition && a->items.count == b->items.count;
    for (int k = 0; k < a->items.count && is_same; k++)
        is_same = is_same_size(a->items.items[k], b->items.items[k]);
    return is_same && is_same_size(a->body, b->body) && is_same_size(a->condition, b->condition);
}
