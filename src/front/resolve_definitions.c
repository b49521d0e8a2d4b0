/* Resolves functions, distributions and transforms, and finds the one that a call names. */
#include "front/resolver.h"

#include <string.h>

static const struct {
    const char *name;
    StatementKind owner;
    int fewest_arguments, most_arguments;
} FIELDS[FIELD_COUNT] = {
    {"derivative", STATEMENT_FUNCTION, 1, 1},    {"log_density", STATEMENT_DISTRIBUTION, 0, 0},
    {"offset", STATEMENT_DISTRIBUTION, 0, 0},    {"information", STATEMENT_DISTRIBUTION, 1, 2},
    {"curvature", STATEMENT_DISTRIBUTION, 1, 2}, {"start", STATEMENT_DISTRIBUTION, 0, 0},
    {"draw", STATEMENT_DISTRIBUTION, 0, 0},      {"mean", STATEMENT_DISTRIBUTION, 0, 0},
};

static Definitions definitions_of(const Resolver *resolver, StatementKind kind)
{
    return kind == STATEMENT_FUNCTION       ? resolver->functions
           : kind == STATEMENT_DISTRIBUTION ? resolver->distributions
           : kind == STATEMENT_TRANSFORM    ? resolver->transforms
                                            : resolver->components;
}

static Statement *find_local(const Resolver *resolver, StatementKind kind, const char *name)
{
    for (int k = resolver->local_definitions.count; k-- > 0;) {
        Statement *local = resolver->local_definitions.items[k];
        StatementKind its = local->kind == STATEMENT_CALLBACK ? STATEMENT_FUNCTION : local->kind;
        if (its == kind && strcmp(local->name, name) == 0)
            return local;
    }
    return nullptr;
}

Statement *find_definition(Resolver *resolver, StatementKind kind, const Expr *call)
{
    Definitions definitions = definitions_of(resolver, kind);
    Statement *local = find_local(resolver, kind, call->name);
    Statement *own = g_hash_table_lookup(definitions.users, call->name);
    Statement *standard = g_hash_table_lookup(definitions.standard, call->name);
    /* A user's function must not take the place of a built-in one in the standard library. */
    if (call->span.source->is_standard && (standard || kind == STATEMENT_FUNCTION))
        own = nullptr;
    return local ? local : own ? own : standard;
}

void consider_keys(Suggestion *suggestion, GHashTable *table)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (void *key; g_hash_table_iter_next(&iterator, &key, nullptr);)
        suggestion_consider(suggestion, key);
}

void consider_definitions(Resolver *resolver, StatementKind kind, Suggestion *suggestion)
{
    consider_keys(suggestion, definitions_of(resolver, kind).standard);
    consider_keys(suggestion, definitions_of(resolver, kind).users);
}

static void define(Resolver *resolver, Statement *definition)
{
    Definitions definitions = definitions_of(resolver, definition->kind);
    GHashTable *table =
        definition->span.source->is_standard ? definitions.standard : definitions.users;
    bool is_local = resolver->definition || resolver->instance.component;
    const Statement *earlier = is_local ? find_local(resolver, definition->kind, definition->name)
                                        : g_hash_table_lookup(table, definition->name);
    if (earlier && earlier->first_local >= first_in_scope(resolver))
        report_second(resolver, definition->name, definition->span, earlier->span);
    if (is_local)
        PUSH(resolver->arena, resolver->local_definitions, definition);
    else
        g_hash_table_insert(table, (char *)definition->name, definition);
}

static int find_argument(Resolver *resolver, const Expr *name)
{
    const Statement *definition = resolver->definition;
    for (int k = definition->kind == STATEMENT_DISTRIBUTION; k < definition->arguments.count; k++) {
        const Statement *argument = definition->arguments.items[k];
        if (name->kind == EXPR_NAME && strcmp(argument->name, name->name) == 0 &&
            !argument->items.count && argument->kind == STATEMENT_ARGUMENT)
            return k;
    }
    fail(resolver->diagnostics, name->span, nullptr, "expected one of the scalar arguments of `%s`",
         definition->name);
}

static void identify_field(Resolver *resolver, Statement *field)
{
    const Expr *left = field->left;
    bool in_function = resolver->definition->kind == STATEMENT_FUNCTION;
    Suggestion suggestion = {.wanted = left->name ? left->name : ""};
    for (field->field = 0; field->field < FIELD_COUNT; field->field++) {
        if (FIELDS[field->field].owner != resolver->definition->kind)
            continue;
        if (strcmp(FIELDS[field->field].name, suggestion.wanted) == 0)
            break;
        suggestion_consider(&suggestion, FIELDS[field->field].name);
    }
    if (field->field == FIELD_COUNT || left->kind == EXPR_REDUCTION)
        fail(resolver->diagnostics, left->span,
             suggestion_text(resolver->arena, &suggestion, "to name a value, put `let` before it"),
             "a %s cannot declare this", in_function ? "function" : "distribution");
    int count = left->items.count;
    if (count < FIELDS[field->field].fewest_arguments ||
        count > FIELDS[field->field].most_arguments)
        fail(resolver->diagnostics, left->span,
             arena_printf(resolver->arena, "write `%s%s = ...`", left->name,
                          FIELDS[field->field].most_arguments ? "(ARGUMENT)" : ""),
             "`%s` has the wrong number of arguments", left->name);
    for (int k = 0; k < 2 && count; k++)
        field->field_arguments[k] = find_argument(resolver, left->items.items[MIN(k, count - 1)]);
}

static bool is_same_field(const Statement *a, const Statement *b)
{
    const int *first = a->field_arguments, *second = b->field_arguments;
    return a->kind == b->kind && a->kind != STATEMENT_LET && a->field == b->field &&
           MIN(first[0], first[1]) == MIN(second[0], second[1]) &&
           MAX(first[0], first[1]) == MAX(second[0], second[1]);
}

/* Derivatives come last, because they may call the function itself. */
static void resolve_body(Resolver *resolver, Statement *definition)
{
    bool is_function = definition->kind == STATEMENT_FUNCTION, has_value = false;
    EACH_ITEM (Statement *, item, definition->body) {
        Statement *statement = *item;
        if (statement->kind == STATEMENT_LET) {
            resolve_let(resolver, statement);
            continue;
        }
        if (statement->kind == STATEMENT_FUNCTION) {
            resolve_definition(resolver, statement);
            has_value |= definition->kind == STATEMENT_TRANSFORM;
            continue;
        }
        if (statement->kind == STATEMENT_FIELD)
            identify_field(resolver, statement);
        else if (statement->kind != STATEMENT_RETURN || !is_function)
            fail(resolver->diagnostics, statement->span, "move it out, to before the definition",
                 "this statement cannot stand inside `%s`", definition->name);
        for (Statement **earlier = definition->body.items; earlier < item; earlier++)
            if (is_same_field(*earlier, statement))
                fail(resolver->diagnostics, statement->span, nullptr,
                     "`%s` already has this %s, on line %d", definition->name,
                     statement->kind == STATEMENT_RETURN ? "`return`" : "field",
                     span_line((*earlier)->span));
        if (statement->kind == STATEMENT_FIELD && statement->field == FIELD_DERIVATIVE)
            continue;
        has_value |= is_function || statement->field == FIELD_LOG_DENSITY;
        resolve_expr(resolver, statement->value);
    }
    if (definition->value) {
        resolve_distribution(resolver, definition->value);
        definition->arguments.items[0]->is_integer =
            definition->value->definition->arguments.items[0]->is_integer;
    } else if (!has_value)
        fail(resolver->diagnostics, definition->span,
             is_function ? "end it with `return VALUE`" : "add `log_density = ...`",
             "`%s` has no value", definition->name);
}

static void declare_callback(Resolver *resolver, const Statement *definition, Statement *callback)
{
    EACH_ITEM (Statement *, argument, callback->arguments)
        if ((*argument)->kind == STATEMENT_CALLBACK)
            fail(resolver->diagnostics, (*argument)->span, nullptr,
                 "a function that is an argument cannot itself take a function");
    if (definition->kind == STATEMENT_DISTRIBUTION)
        fail(resolver->diagnostics, callback->span, nullptr,
             "a distribution cannot take a function");
    callback->first_local = resolver->program->symbols.count;
    callback->symbol = symbol_create(resolver, SYMBOL_VALUE, callback->name, callback->span);
    PUSH(resolver->arena, resolver->local_definitions, callback);
}

void resolve_header(Resolver *resolver, Statement *definition)
{
    EACH_ITEM (Statement *, argument, definition->arguments) {
        if ((*argument)->kind == STATEMENT_CALLBACK) {
            declare_callback(resolver, definition, *argument);
            continue;
        }
        resolve_axes(resolver, *argument);
        (*argument)->symbol =
            declare(resolver, SYMBOL_VALUE, (*argument)->name, (*argument)->name_span);
    }
    EACH_ITEM (Statement *, item, definition->arguments) {
        Statement *argument = *item;
        refuse_clause(resolver, argument->prior, nullptr);
        refuse_kind(resolver, argument);
        if (definition->kind != STATEMENT_DISTRIBUTION || definition->value ||
            argument->items.count) {
            const char *fix = "of arguments, only a distribution's scalar ones have bounds";
            refuse_clause(resolver, argument->lower.limit, fix);
            refuse_clause(resolver, argument->upper.limit, fix);
        }
        resolve_expr(resolver, argument->lower.limit);
        resolve_expr(resolver, argument->upper.limit);
    }
}

static void resolve_unnamed(Resolver *resolver, Statement *definition)
{
    Statement *outer = resolver->definition;
    int outer_locals = resolver->locals.count,
        outer_definitions = resolver->local_definitions.count;
    resolver->definition = definition;
    definition->first_local = resolver->program->symbols.count;
    resolve_header(resolver, definition);
    resolve_body(resolver, definition);
    /* A derivative may call the function itself. */
    PUSH(resolver->arena, resolver->local_definitions, definition);
    EACH_ITEM (Statement *, item, definition->body)
        if ((*item)->kind == STATEMENT_FIELD && (*item)->field == FIELD_DERIVATIVE)
            resolve_expr(resolver, (*item)->value);
    definition->last_local = resolver->program->symbols.count;
    resolver->definition = outer;
    resolver->locals.count = outer_locals;
    resolver->local_definitions.count = outer_definitions;
}

void resolve_definition(Resolver *resolver, Statement *definition)
{
    /* A component is resolved afresh for each part. */
    if (definition->kind == STATEMENT_COMPONENT)
        definition->first_local = resolver->program->symbols.count;
    else
        resolve_unnamed(resolver, definition);
    define(resolver, definition);
    if (definition->kind == STATEMENT_DISTRIBUTION && definition->span.source->is_standard &&
        strcmp(definition->name, "normal") == 0)
        resolver->program->standard_normal = definition;
}

/* It becomes `fn (a, b) = NAME(a, b)`, which serves built-in functions too. */
void resolve_function_name(Resolver *resolver, Expr *name, int count)
{
    if (name->kind != EXPR_NAME)
        fail(resolver->diagnostics, name->span, "define one with `fn`, and give just its name",
             "expected the name of a function");
    Arena *arena = resolver->arena;
    Statement *function = NEW(arena, Statement), *returned = NEW(arena, Statement);
    Expr *call = NEW(arena, Expr);
    *call = *name;
    call->kind = EXPR_CALL;
    *returned = (Statement){STATEMENT_RETURN, name->span, .value = call};
    *function = (Statement){STATEMENT_FUNCTION, name->span, .name = name->name};
    PUSH(arena, function->body, returned);
    for (int k = 0; k < count; k++) {
        Statement *argument = NEW(arena, Statement);
        Expr *use = NEW(arena, Expr);
        *argument = (Statement){STATEMENT_ARGUMENT, name->span,
                                arena_printf(arena, "argument %d", k + 1), .name_span = name->span};
        *use = (Expr){EXPR_NAME, name->span, argument->name, .name_span = name->span};
        PUSH(arena, function->arguments, argument);
        PUSH(arena, call->items, use);
    }
    resolve_unnamed(resolver, function);
    name->kind = EXPR_FUNCTION;
    name->definition = function;
    name->items = call->items;
}
