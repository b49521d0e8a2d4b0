/* Declares each statement's names, in order, and checks that statements stand where they may. */
#include "front/resolver.h"

#include <string.h>

static const char *const CONSTANT_NAMES[] = {[CONSTANT_PI] = "pi",
                                             [CONSTANT_INF] = "inf",
                                             [CONSTANT_EPSILON] = "machine_epsilon",
                                             [CONSTANT_TINY] = "machine_tiny",
                                             [CONSTANT_START_NUMBER] = "start_number"};

[[noreturn]] void report_second(Resolver *resolver, const char *name, Span span, Span first)
{
    const char *file = first.source == span.source
                           ? ""
                           : arena_printf(resolver->arena, " of %s", first.source->path);
    fail(resolver->diagnostics, span, "a name gets its value once; choose another",
         "`%s` is already declared, on line %d%s", name, span_line(first), file);
}

int first_in_scope(const Resolver *resolver)
{
    return resolver->definition ? resolver->definition->first_local
                                : resolver->instance.first_symbol;
}

Symbol *symbol_create(Resolver *resolver, SymbolKind kind, const char *name, Span span)
{
    Symbol *symbol = NEW(resolver->arena, Symbol);
    *symbol =
        (Symbol){.kind = kind, .name = name, .span = span, .id = resolver->program->symbols.count};
    PUSH(resolver->arena, resolver->program->symbols, symbol);
    return symbol;
}

Symbol *symbol_find(const Resolver *resolver, const char *name)
{
    for (int k = resolver->locals.count; k-- > 0;)
        if (strcmp(resolver->locals.items[k]->name, name) == 0)
            return resolver->locals.items[k];
    const Instance *instance = &resolver->instance;
    Symbol *global = g_hash_table_lookup(resolver->globals, name);
    if (!instance->component)
        return global;
    g_autofree char *own_name = g_strconcat(instance->prefix, name, nullptr);
    Symbol *own = g_hash_table_lookup(resolver->globals, own_name);
    /* A standard component must mean the same in every model. */
    bool is_visible = global && global->id < instance->component->first_local &&
                      (!instance->component->span.source->is_standard ||
                       global->kind == SYMBOL_CONSTANT || global->span.source->is_standard);
    return own ? own : is_visible ? global : nullptr;
}

const Symbol *clashing_symbol(const Resolver *resolver, const char *name)
{
    const Symbol *taken = symbol_find(resolver, name);
    return taken && taken->kind != SYMBOL_CONSTANT && taken->id >= first_in_scope(resolver)
               ? taken
               : nullptr;
}

Symbol *declare(Resolver *resolver, SymbolKind kind, const char *name, Span span)
{
    if (strchr(name, '.'))
        fail(resolver->diagnostics, span, "a name has only letters, digits and `_`",
             "a dot is for the names inside a `part`");
    const Symbol *taken = clashing_symbol(resolver, name);
    if (taken)
        report_second(resolver, name, span, taken->span);
    if (!resolver->definition && resolver->instance.prefix)
        name = arena_printf(resolver->arena, "%s%s", resolver->instance.prefix, name);
    Symbol *symbol = symbol_create(resolver, kind, name, span);
    if (resolver->definition)
        PUSH(resolver->arena, resolver->locals, symbol);
    else
        g_hash_table_insert(resolver->globals, (char *)name, symbol);
    return symbol;
}

/* A new name is a size. In a header, the model's own sizes do not count. */
static void resolve_size(Resolver *resolver, Statement *declaration, Expr *size)
{
    int first = declaration->kind == STATEMENT_ARGUMENT ? first_in_scope(resolver) : 0;
    const Symbol *known = size->kind == EXPR_NAME ? symbol_find(resolver, size->name) : nullptr;
    if (size->kind == EXPR_NAME && (!known || known->id < first))
        declare(resolver, SYMBOL_SIZE, size->name, size->span)->declaration = declaration;
    resolve_expr(resolver, size);
}

void resolve_axes(Resolver *resolver, Statement *declaration)
{
    EACH_ITEM (Expr *, item, declaration->items) {
        bool names_index = (*item)->kind == EXPR_RANGE && declaration->kind == STATEMENT_PARAM;
        resolve_size(resolver, declaration, names_index ? (*item)->body : *item);
    }
}

static void declare_input(Resolver *resolver, Statement *input, SymbolKind kind)
{
    input->symbol = declare(resolver, kind, input->name, input->name_span);
    input->symbol->declaration = input;
    input->name = input->symbol->name;
}

void refuse_clause(Resolver *resolver, const Expr *clause, const char *fix)
{
    if (clause)
        fail(resolver->diagnostics, clause->span, fix, "only a parameter takes this clause");
}

void refuse_kind(Resolver *resolver, const Statement *declaration)
{
    if (declaration->structure)
        fail(resolver->diagnostics, declaration->span, nullptr,
             "only a parameter can be `simplex` or `ordered`");
    if (declaration->levels && declaration->kind != STATEMENT_DATA)
        fail(resolver->diagnostics, declaration->span, "write `: int`", "only data have labels");
}

static void resolve_data(Resolver *resolver, Statement *data)
{
    const char *fix = "to check data, write `assert x[i] > 0, \"x must be positive\"`";
    refuse_clause(resolver, data->lower.limit ? data->lower.limit : data->upper.limit, fix);
    refuse_clause(resolver, data->prior, "write `y[i] ~ ...` on a line of its own");
    refuse_kind(resolver, data);
    resolve_axes(resolver, data);
    if (data->levels)
        resolve_size(resolver, data, data->levels);
    if (data->levels && data->levels->symbol->kind != SYMBOL_SIZE)
        fail(resolver->diagnostics, data->levels->span, "choose a new name",
             "`%s` is not a size, so it cannot count labels", data->levels->name);
    resolve_expr(resolver, data->value);
    declare_input(resolver, data, SYMBOL_DATA);
}

static void resolve_param(Resolver *resolver, Statement *param)
{
    if (param->levels)
        refuse_kind(resolver, param);
    if (param->structure && !param->items.count)
        fail(resolver->diagnostics, param->span, "give it a size, as in `param w[3] : simplex`",
             "only an array can be `simplex` or `ordered`");
    if (param->via && (param->structure || param->is_integer))
        fail(resolver->diagnostics, param->via->span, nullptr,
             "only plain real numbers take a transform");
    resolve_axes(resolver, param);
    EACH_ITEM (Expr *, item, param->items) {
        Symbol *index = (*item)->kind == EXPR_RANGE
                            ? declare_indices(resolver, (Exprs){item, 1}).items[0]
                            : nullptr;
        PUSH(resolver->arena, param->indices, index);
    }
    Expr *clauses[] = {param->lower.limit, param->upper.limit, param->start,
                       param->step,        param->prior,       param->via};
    for (size_t k = 0; k < G_N_ELEMENTS(clauses); k++) {
        /* On a vector, an index needs no introduction: `param z[J] start y[j]`. */
        if (param->indices.count == 1 && !param->indices.items[0]) {
            Symbols found = {};
            declare_free_indices(resolver, clauses[k], &found);
            resolver->locals.count = MIN(resolver->locals.count, 1);
            param->indices.items[0] = found.count ? found.items[0] : nullptr;
        }
        if (clauses[k] && clauses[k] == param->prior)
            resolve_distribution(resolver, param->prior);
        else if (clauses[k] && clauses[k] == param->via)
            resolve_defined_call(resolver, param->via, STATEMENT_TRANSFORM);
        else
            resolve_expr(resolver, clauses[k]);
    }
    resolver->locals.count = 0;
    declare_input(resolver, param, SYMBOL_PARAM);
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

/* While its value is resolved, an array's name stands for its earlier elements. */
void resolve_let(Resolver *resolver, Statement *let)
{
    int outer_locals = resolver->locals.count;
    bool is_array = let->left->kind == EXPR_SUBSCRIPT;
    Expr *pattern = is_array ? let->left->body : let->left;
    const Symbol *taken =
        pattern->kind == EXPR_NAME ? symbol_find(resolver, pattern->name) : nullptr;
    bool is_taken = taken && taken->id >= first_in_scope(resolver);
    if (is_array && pattern->kind == EXPR_NAME && !is_taken) {
        let->symbol = symbol_create(resolver, SYMBOL_STATE, pattern->name, pattern->span);
        let->symbol->declaration = let;
        PUSH(resolver->arena, resolver->locals, let->symbol);
    }
    if (is_array)
        let->indices = declare_indices(resolver, let->left->items);
    resolve_expr(resolver, let->value);
    require_ranges(resolver, let->indices);
    resolver->locals.count = outer_locals;
    declare_pattern(resolver, let, pattern);
}

static void mark_observed(Expr *expr, void *)
{
    Symbol *symbol = expr->kind == EXPR_NAME ? expr->symbol : nullptr;
    if (symbol && (symbol->kind == SYMBOL_DATA || symbol->kind == SYMBOL_VALUE))
        symbol->is_observed = true;
}

/* A value reads only earlier names, so one pass backwards reaches all the data behind it. */
static void mark_sources_of_observed(Symbols symbols)
{
    for (int id = symbols.count; id-- > 0;)
        if (symbols.items[id]->kind == SYMBOL_VALUE && symbols.items[id]->is_observed &&
            symbols.items[id]->declaration)
            visit_parts(symbols.items[id]->declaration->value, mark_observed, nullptr);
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
    visit_parts(statement->left, mark_observed, nullptr);
}

void resolve_statement(Resolver *resolver, Statement *statement)
{
    PUSH(resolver->arena, resolver->program->statements, statement);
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
    case STATEMENT_TRANSFORM:
    case STATEMENT_COMPONENT:
        if (statement->kind == STATEMENT_COMPONENT && resolver->instance.component)
            fail(resolver->diagnostics, statement->name_span,
                 "move it out, and pass what it needs as arguments",
                 "a component cannot be defined inside another");
        resolve_definition(resolver, statement);
        break;
    case STATEMENT_PART:
        resolve_part(resolver, statement);
        break;
    case STATEMENT_USE_MODULE:
    case STATEMENT_USE_FILE:
        fail(resolver->diagnostics, statement->span, "move it out, to before the component",
             "`use` cannot stand inside a component");
    case STATEMENT_STARTS:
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
                         .distributions = {arena_name_map(arena), arena_name_map(arena)},
                         .transforms = {arena_name_map(arena), arena_name_map(arena)},
                         .components = {arena_name_map(arena), arena_name_map(arena)},
                         .written = program->statements};
    program->statements = (Statements){};
    for (size_t k = 0; k < G_N_ELEMENTS(CONSTANT_NAMES); k++)
        declare(&resolver, SYMBOL_CONSTANT, CONSTANT_NAMES[k], (Span){});
    EACH_ITEM (Statement *, statement, resolver.written)
        resolve_statement(&resolver, *statement);
    mark_sources_of_observed(program->symbols);
    if (filter)
        resolve_filter(&resolver, filter);
}
