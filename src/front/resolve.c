/* Declares each statement's names, in order, and checks that statements stand where they may. */
#include "front/resolver.h"

#include <string.h>

static const char *const CONSTANT_NAMES[] = {"pi", "inf", "machine_epsilon", "machine_tiny"};

static const struct {
    const char *name;
    StatementKind owner;
    int fewest_arguments, most_arguments;
} FIELDS[FIELD_COUNT] = {
    {"derivative", STATEMENT_FUNCTION, 1, 1},    {"log_density", STATEMENT_DISTRIBUTION, 0, 0},
    {"offset", STATEMENT_DISTRIBUTION, 0, 0},    {"information", STATEMENT_DISTRIBUTION, 1, 2},
    {"curvature", STATEMENT_DISTRIBUTION, 1, 2}, {"start", STATEMENT_DISTRIBUTION, 0, 0},
    {"draw", STATEMENT_DISTRIBUTION, 0, 0},
};

static noreturn void report_second(Resolver *resolver, const char *name, Span span, Span first)
{
    const char *file = first.source == span.source
                           ? ""
                           : arena_printf(resolver->arena, " of %s", first.source->path);
    fail(resolver->diagnostics, span, "a name gets its value once; choose another",
         "`%s` is already declared, on line %d%s", name, span_line(first), file);
}

static Symbol *declare(Resolver *resolver, SymbolKind kind, const char *name, Span span)
{
    const Symbol *taken = symbol_find(resolver, name);
    int first_in_scope = resolver->definition ? resolver->definition->first_local : 0;
    if (taken && taken->kind != SYMBOL_CONSTANT && taken->id >= first_in_scope)
        report_second(resolver, name, span, taken->span);
    Symbol *symbol = symbol_create(resolver, kind, name, span);
    if (resolver->definition)
        PUSH(resolver->arena, resolver->locals, symbol);
    else
        g_hash_table_insert(resolver->globals, (char *)name, symbol);
    return symbol;
}

/* A new name in brackets is a size. In a function's header, the model's own sizes do not count. */
static void resolve_axes(Resolver *resolver, Statement *declaration)
{
    int first_in_scope = resolver->definition ? resolver->definition->first_local : 0;
    EACH_ITEM (Expr *, item, declaration->items) {
        bool names_index = (*item)->kind == EXPR_RANGE && declaration->kind == STATEMENT_PARAM;
        Expr *axis = names_index ? (*item)->body : *item;
        const Symbol *known = axis->kind == EXPR_NAME ? symbol_find(resolver, axis->name) : NULL;
        if (axis->kind == EXPR_NAME && (!known || known->id < first_in_scope))
            declare(resolver, SYMBOL_SIZE, axis->name, axis->span)->declaration = declaration;
        resolve_expr(resolver, axis);
    }
}

static void refuse_clause(Resolver *resolver, const Expr *clause, const char *fix)
{
    if (clause)
        fail(resolver->diagnostics, clause->span, fix, "only a parameter takes this clause");
}

static void resolve_data(Resolver *resolver, Statement *data)
{
    const char *fix = "to check data, write `assert x[i] > 0, \"x must be positive\"`";
    refuse_clause(resolver, data->lower.limit ? data->lower.limit : data->upper.limit, fix);
    refuse_clause(resolver, data->prior, "write `y[i] ~ ...` on a line of its own");
    resolve_axes(resolver, data);
    resolve_expr(resolver, data->value);
    data->symbol = declare(resolver, SYMBOL_DATA, data->name, data->name_span);
    data->symbol->declaration = data;
}

static void resolve_param(Resolver *resolver, Statement *param)
{
    resolve_axes(resolver, param);
    EACH_ITEM (Expr *, item, param->items) {
        Symbol *index = (*item)->kind == EXPR_RANGE
                            ? declare_indices(resolver, (Exprs){item, 1}).items[0]
                            : NULL;
        PUSH(resolver->arena, param->indices, index);
    }
    Expr *clauses[] = {param->lower.limit, param->upper.limit, param->start, param->step,
                       param->prior};
    for (size_t k = 0; k < G_N_ELEMENTS(clauses); k++) {
        /* On a vector, an index needs no introduction: `param z[J] start y[j]`. */
        if (param->indices.count == 1 && !param->indices.items[0]) {
            Symbols found = {0};
            declare_free_indices(resolver, clauses[k], &found);
            resolver->locals.count = MIN(resolver->locals.count, 1);
            param->indices.items[0] = found.count ? found.items[0] : NULL;
        }
        if (clauses[k] && clauses[k] == param->prior)
            resolve_distribution(resolver, param->prior);
        else
            resolve_expr(resolver, clauses[k]);
    }
    resolver->locals.count = 0;
    param->symbol = declare(resolver, SYMBOL_PARAM, param->name, param->name_span);
    param->symbol->declaration = param;
}

static void declare_pattern(Resolver *resolver, Statement *statement, Expr *pattern)
{
    if (pattern->kind == EXPR_TUPLE) {
        EACH_ITEM (Expr *, item, pattern->items)
            declare_pattern(resolver, statement, *item);
        return;
    }
    if (pattern->kind != EXPR_NAME)
        fail(resolver->diagnostics, pattern->span, "write `a`, `a[i]` or `(a, b)` before `=`",
             "expected a new name");
    pattern->symbol = declare(resolver, SYMBOL_VALUE, pattern->name, pattern->span);
    pattern->symbol->declaration = statement;
}

static void resolve_let(Resolver *resolver, Statement *let)
{
    int outer_locals = resolver->locals.count;
    bool is_array = let->left->kind == EXPR_SUBSCRIPT;
    if (is_array)
        let->indices = declare_indices(resolver, let->left->items);
    resolve_expr(resolver, let->value);
    require_ranges(resolver, let->indices);
    resolver->locals.count = outer_locals;
    declare_pattern(resolver, let, is_array ? let->left->body : let->left);
}

static void mark_observed(Expr *expr, G_GNUC_UNUSED void *context)
{
    Symbol *symbol = expr->kind == EXPR_NAME ? expr->symbol : NULL;
    if (symbol && (symbol->kind == SYMBOL_DATA || symbol->kind == SYMBOL_VALUE))
        symbol->is_observed = true;
}

/* A value reads only earlier names, so one pass backwards reaches all the data behind it. */
static void mark_sources_of_observed(Symbols symbols)
{
    for (int id = symbols.count; id-- > 0;)
        if (symbols.items[id]->kind == SYMBOL_VALUE && symbols.items[id]->is_observed)
            visit_parts(symbols.items[id]->declaration->value, mark_observed, NULL);
}

static void cross_off(Expr *expr, void *unseen)
{
    g_hash_table_remove(unseen, expr->symbol);
}

/* An index that neither the left nor `where` has would count each observation many times. */
static void refuse_repeats(Resolver *resolver, Statement *sample)
{
    GHashTable *unseen = arena_map(resolver->arena);
    EACH_ITEM (Symbol *, index, sample->indices)
        g_hash_table_add(unseen, *index);
    visit_parts(sample->left, cross_off, unseen);
    visit_parts(sample->condition, cross_off, unseen);
    EACH_ITEM (Symbol *, index, sample->indices)
        if (g_hash_table_contains(unseen, *index) && sample->left->kind != EXPR_NUMBER)
            fail(resolver->diagnostics, (*index)->span,
                 arena_printf(resolver->arena, "use the left's index, or add up: `sum(%s: ...)`",
                              (*index)->name),
                 "the left of `~` has no `%s`, so it would be counted again for each `%s`",
                 (*index)->name, (*index)->name);
}

/* A statement that holds for every value of its free indices. */
static void resolve_quantified(Resolver *resolver, Statement *statement)
{
    bool is_objective =
        statement->kind == STATEMENT_MINIMIZE || statement->kind == STATEMENT_MAXIMIZE;
    declare_free_indices(resolver, statement->left, &statement->indices);
    declare_free_indices(resolver, statement->value, &statement->indices);
    declare_free_indices(resolver, statement->condition, &statement->indices);
    if (is_objective && statement->indices.count) {
        const Symbol *index = statement->indices.items[0];
        fail(resolver->diagnostics, index->span,
             arena_printf(resolver->arena, "add the terms up: `sum(%s: ...)`", index->name),
             "an objective is one number, but `%s` is a free index", index->name);
    }
    resolve_expr(resolver, statement->left);
    if (statement->kind == STATEMENT_SAMPLE)
        resolve_distribution(resolver, statement->value);
    else
        resolve_expr(resolver, statement->value);
    resolve_expr(resolver, statement->condition);
    require_ranges(resolver, statement->indices);
    resolver->locals.count = 0;
    if (statement->kind == STATEMENT_SAMPLE)
        refuse_repeats(resolver, statement);
    visit_parts(statement->left, mark_observed, NULL);
}

static int find_argument(Resolver *resolver, const Expr *name)
{
    const Statement *definition = resolver->definition;
    for (int k = definition->kind == STATEMENT_DISTRIBUTION; k < definition->arguments.count; k++) {
        const Statement *argument = definition->arguments.items[k];
        if (name->kind == EXPR_NAME && strcmp(argument->name, name->name) == 0 &&
            !argument->items.count)
            return k;
    }
    fail(resolver->diagnostics, name->span, NULL, "expected one of the scalar arguments of `%s`",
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
        if (statement->kind == STATEMENT_FIELD)
            identify_field(resolver, statement);
        else if (statement->kind != STATEMENT_RETURN || !is_function)
            fail(resolver->diagnostics, statement->span, "move it out, to before the definition",
                 "this statement cannot stand inside `%s`", definition->name);
        for (Statement **earlier = definition->body.items; earlier < item; earlier++)
            if (is_same_field(*earlier, statement))
                fail(resolver->diagnostics, statement->span, NULL,
                     "`%s` already has this %s, on line %d", definition->name,
                     statement->kind == STATEMENT_RETURN ? "`return`" : "field",
                     span_line((*earlier)->span));
        if (statement->kind == STATEMENT_FIELD && statement->field == FIELD_DERIVATIVE)
            continue;
        has_value |= is_function || statement->field == FIELD_LOG_DENSITY;
        resolve_expr(resolver, statement->value);
    }
    if (!has_value)
        fail(resolver->diagnostics, definition->span,
             is_function ? "end it with `return VALUE`" : "add `log_density = ...`",
             "`%s` has no value", definition->name);
}

static void resolve_header(Resolver *resolver, Statement *definition)
{
    EACH_ITEM (Statement *, argument, definition->arguments) {
        resolve_axes(resolver, *argument);
        (*argument)->symbol =
            declare(resolver, SYMBOL_VALUE, (*argument)->name, (*argument)->name_span);
    }
    EACH_ITEM (Statement *, item, definition->arguments) {
        Statement *argument = *item;
        refuse_clause(resolver, argument->prior, NULL);
        if (definition->kind == STATEMENT_FUNCTION || argument->items.count) {
            const char *fix = "of arguments, only a distribution's scalar ones have bounds";
            refuse_clause(resolver, argument->lower.limit, fix);
            refuse_clause(resolver, argument->upper.limit, fix);
        }
        resolve_expr(resolver, argument->lower.limit);
        resolve_expr(resolver, argument->upper.limit);
    }
}

static void resolve_definition(Resolver *resolver, Statement *definition)
{
    bool is_function = definition->kind == STATEMENT_FUNCTION;
    Definitions *definitions = is_function ? &resolver->functions : &resolver->distributions;
    GHashTable *table =
        definition->span.source->is_standard ? definitions->standard : definitions->users;
    const Statement *earlier = g_hash_table_lookup(table, definition->name);
    if (earlier)
        report_second(resolver, definition->name, definition->span, earlier->span);
    resolver->definition = definition;
    definition->first_local = resolver->program->symbols.count;
    resolve_header(resolver, definition);
    resolve_body(resolver, definition);
    g_hash_table_insert(table, (char *)definition->name, definition);
    EACH_ITEM (Statement *, item, definition->body)
        if ((*item)->kind == STATEMENT_FIELD && (*item)->field == FIELD_DERIVATIVE)
            resolve_expr(resolver, (*item)->value);
    definition->last_local = resolver->program->symbols.count;
    resolver->definition = NULL;
    resolver->locals.count = 0;
    if (!is_function && definition->span.source->is_standard &&
        strcmp(definition->name, "normal") == 0)
        resolver->program->standard_normal = definition;
}

static void resolve_statement(Resolver *resolver, Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_DATA:
        resolve_data(resolver, statement);
        break;
    case STATEMENT_PARAM:
        resolve_param(resolver, statement);
        break;
    case STATEMENT_LET:
    case STATEMENT_OUTPUT:
        resolve_let(resolver, statement);
        break;
    case STATEMENT_FUNCTION:
    case STATEMENT_DISTRIBUTION:
        resolve_definition(resolver, statement);
        break;
    case STATEMENT_WRAP:
        resolve_expr(resolver, statement->left);
        resolve_expr(resolver, statement->value);
        break;
    case STATEMENT_FIELD:
        fail(
            resolver->diagnostics, statement->left->span,
            g_strcmp0(statement->left->name, "target") == 0
                ? "to add to the log likelihood, write `target += ...`"
                : "write `let a = ...` to name a value, or `y[i] ~ normal(..., sigma)` to fit data",
            "`=` needs a word before it");
    case STATEMENT_RETURN:
        fail(resolver->diagnostics, statement->span, "to report a value, write `output a = ...`",
             "`return` belongs in a function");
    default:
        resolve_quantified(resolver, statement);
    }
}

void program_resolve(Arena *arena, Diagnostics *diagnostics, Program *program, Expr *filter)
{
    Resolver resolver = {.arena = arena,
                         .diagnostics = diagnostics,
                         .program = program,
                         .globals = arena_name_map(arena),
                         .functions = {arena_name_map(arena), arena_name_map(arena)},
                         .distributions = {arena_name_map(arena), arena_name_map(arena)}};
    for (size_t k = 0; k < G_N_ELEMENTS(CONSTANT_NAMES); k++)
        declare(&resolver, SYMBOL_CONSTANT, CONSTANT_NAMES[k], (Span){0});
    EACH_ITEM (Statement *, statement, program->statements)
        resolve_statement(&resolver, *statement);
    mark_sources_of_observed(program->symbols);
    if (filter)
        resolve_filter(&resolver, filter);
}
