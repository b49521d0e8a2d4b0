/* Writes a component out for each `part`, with the part's name before its own names. Later passes
 * see a flat model, so components cost nothing. */
#include "front/resolver.h"

enum { DEEPEST_PARTS = 32, MOST_SYMBOLS = 1000000 };

static Expr *copy_expr(Arena *arena, const Expr *expr);

static Exprs copy_exprs(Arena *arena, Exprs exprs)
{
    Exprs copies = {0};
    EACH_ITEM (Expr *, item, exprs)
        PUSH(arena, copies, copy_expr(arena, *item));
    return copies;
}

static Expr *copy_expr(Arena *arena, const Expr *expr)
{
    if (!expr)
        return NULL;
    Expr *copy = NEW(arena, Expr);
    *copy = *expr;
    copy->items = copy_exprs(arena, expr->items);
    copy->body = copy_expr(arena, expr->body);
    copy->condition = copy_expr(arena, expr->condition);
    return copy;
}

static Statements copy_statements(Arena *arena, Statements statements)
{
    Statements copies = {0};
    EACH_ITEM (Statement *, item, statements) {
        Statement *copy = NEW(arena, Statement);
        *copy = **item;
        Expr **exprs[] = {&copy->left,        &copy->value,       &copy->condition, &copy->levels,
                          &copy->lower.limit, &copy->upper.limit, &copy->prior,     &copy->start,
                          &copy->step,        &copy->via};
        for (size_t k = 0; k < G_N_ELEMENTS(exprs); k++)
            *exprs[k] = copy_expr(arena, *exprs[k]);
        copy->items = copy_exprs(arena, copy->items);
        copy->arguments = copy_statements(arena, copy->arguments);
        copy->body = copy_statements(arena, copy->body);
        PUSH(arena, copies, copy);
    }
    return copies;
}

static void require_room(Resolver *resolver, const Statement *part)
{
    const Statement *component = part->value->definition;
    if (component == resolver->instance.component)
        fail(resolver->diagnostics, part->value->span, NULL, "`%s` cannot be a part of itself",
             component->name);
    if (resolver->instance.depth == DEEPEST_PARTS ||
        resolver->program->symbols.count + resolver->program->statements.count > MOST_SYMBOLS)
        fail(resolver->diagnostics, part->value->span, NULL,
             "parts can be nested %d deep, and make at most %d names and statements", DEEPEST_PARTS,
             MOST_SYMBOLS);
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
    resolver->local_definitions = (Statements){0};
    resolver->instance = (Instance){arena_printf(arena, "%s.", part->symbol->name), component,
                                    resolver->program->symbols.count, outer.depth + 1};
    part->arguments = copy_statements(arena, component->arguments);
    resolve_header(resolver, part);
    for (int k = 0; k < part->arguments.count; k++) {
        part->arguments.items[k]->value = part->value->items.items[k];
        part->arguments.items[k]->symbol->declaration = part->arguments.items[k];
    }
    Statements body = copy_statements(arena, component->body);
    EACH_ITEM (Statement *, statement, body)
        resolve_statement(resolver, *statement);
    resolver->instance = outer;
    resolver->local_definitions = outer_definitions;
}
