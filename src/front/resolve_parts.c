/* Writes a component out for each `part`, with the part's name before its own names. Later passes
 * see a flat model, so components cost nothing. */
#include "front/resolver.h"

enum { DEEPEST_PARTS = 32, MOST_COPIED = 1000000 };

static Expr *copy_expr(Resolver *resolver, const Expr *expr);

static Exprs copy_exprs(Resolver *resolver, Exprs exprs)
{
    Exprs copies = {};
    EACH_ITEM (Expr *, item, exprs)
        PUSH(resolver->arena, copies, copy_expr(resolver, *item));
    return copies;
}

static Expr *copy_expr(Resolver *resolver, const Expr *expr)
{
    if (!expr)
        return nullptr;
    Expr *copy = NEW(resolver->arena, Expr);
    *copy = *expr;
    resolver->copied++;
    copy->items = copy_exprs(resolver, expr->items);
    copy->body = copy_expr(resolver, expr->body);
    copy->condition = copy_expr(resolver, expr->condition);
    return copy;
}

static Statements copy_statements(Resolver *resolver, Statements statements)
{
    Statements copies = {};
    EACH_ITEM (Statement *, item, statements) {
        Statement *copy = NEW(resolver->arena, Statement);
        *copy = **item;
        resolver->copied++;
        Expr **exprs[] = {&copy->left,        &copy->value,       &copy->condition, &copy->levels,
                          &copy->lower.limit, &copy->upper.limit, &copy->prior,     &copy->start,
                          &copy->step,        &copy->via};
        for (size_t k = 0; k < G_N_ELEMENTS(exprs); k++)
            *exprs[k] = copy_expr(resolver, *exprs[k]);
        copy->items = copy_exprs(resolver, copy->items);
        copy->arguments = copy_statements(resolver, copy->arguments);
        copy->body = copy_statements(resolver, copy->body);
        PUSH(resolver->arena, copies, copy);
    }
    return copies;
}

static void require_room(Resolver *resolver, const Statement *part)
{
    const Statement *component = part->value->definition;
    if (component == resolver->instance.component)
        fail(resolver->diagnostics, part->value->span, nullptr, "`%s` cannot be a part of itself",
             component->name);
    if (resolver->instance.depth == DEEPEST_PARTS || resolver->copied > MOST_COPIED)
        fail(resolver->diagnostics, part->value->span, nullptr,
             "parts can be nested %d deep, and hold at most %d statements and terms in all",
             DEEPEST_PARTS, MOST_COPIED);
}

void resolve_part(Resolver *resolver, Statement *part)
{
    Arena *arena = resolver->arena;
    resolve_defined_call(resolver, part->value, STATEMENT_COMPONENT);
    require_room(resolver, part);
    const Statement *component = part->value->definition;
    part->symbol = declare(resolver, SYMBOL_PART, part->name, part->name_span);
    Instance outer = resolver->instance;
    Statements outer_definitions = resolver->local_definitions;
    resolver->local_definitions = (Statements){};
    resolver->instance = (Instance){arena_printf(arena, "%s.", part->symbol->name), component,
                                    resolver->program->symbols.count, outer.depth + 1};
    part->arguments = copy_statements(resolver, component->arguments);
    resolve_header(resolver, part);
    for (int k = 0; k < part->arguments.count; k++) {
        part->arguments.items[k]->value = part->value->items.items[k];
        part->arguments.items[k]->symbol->declaration = part->arguments.items[k];
    }
    Statements body = copy_statements(resolver, component->body);
    EACH_ITEM (Statement *, statement, body)
        resolve_statement(resolver, *statement);
    resolver->instance = outer;
    resolver->local_definitions = outer_definitions;
}
