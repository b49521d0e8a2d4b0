#include "front/reach.h"

typedef struct {
    Reach *reach;
    Symbols found;
    GHashTable *seen;
} Search;

static void note(Search *search, Symbol *symbol)
{
    if (search->reach->is_name[symbol->id] && g_hash_table_add(search->seen, symbol))
        PUSH(search->reach->arena, search->found, symbol);
}

static void search_expr(Expr *expr, void *context);

static void search_statement(Search *search, const Statement *statement)
{
    Expr *parts[] = {statement->left,        statement->value,       statement->condition,
                     statement->lower.limit, statement->upper.limit, statement->prior,
                     statement->start,       statement->step,        statement->via};
    for (size_t k = 0; k < G_N_ELEMENTS(parts); k++)
        visit_parts(parts[k], search_expr, search);
    EACH_ITEM (Expr *, axis, statement->items)
        visit_parts(*axis, search_expr, search);
    EACH_ITEM (Statement *, argument, statement->arguments)
        search_statement(search, *argument);
    EACH_ITEM (Statement *, inner, statement->body)
        search_statement(search, *inner);
}

static Symbols statement_reads(Reach *reach, const Statement *statement)
{
    Search search = {reach, .seen = g_hash_table_new(nullptr, nullptr)};
    search_statement(&search, statement);
    g_hash_table_unref(search.seen);
    return search.found;
}

static void search_expr(Expr *expr, void *context)
{
    Search *search = context;
    if (expr->kind == EXPR_NAME && expr->symbol)
        note(search, expr->symbol);
    if (!expr->definition)
        return;
    Reach *reach = search->reach;
    Symbols *reads = g_hash_table_lookup(reach->definitions, expr->definition);
    if (!reads) {
        /* It is entered first, since a declared derivative can call its own function. */
        reads = NEW(reach->arena, Symbols);
        g_hash_table_insert(reach->definitions, expr->definition, reads);
        *reads = statement_reads(reach, expr->definition);
    }
    EACH_ITEM (Symbol *, symbol, *reads)
        note(search, *symbol);
}

Symbols reach_reads(Reach *reach, Expr *expr)
{
    return statement_reads(reach, &(Statement){.value = expr});
}

Symbol *prior_subject(const Statement *statement)
{
    if (statement->kind != STATEMENT_SAMPLE)
        return nullptr;
    const Expr *base = unsubscripted(statement->left);
    return base->kind == EXPR_NAME && base->symbol->kind == SYMBOL_PARAM ? base->symbol : nullptr;
}

bool is_likelihood(const Statement *statement)
{
    return statement->kind == STATEMENT_SAMPLE
               ? !prior_subject(statement)
               : statement->kind == STATEMENT_TARGET || statement->kind == STATEMENT_MINIMIZE ||
                     statement->kind == STATEMENT_MAXIMIZE;
}

static void add_defined(Arena *arena, const Expr *pattern, Symbols *names)
{
    if (pattern->kind == EXPR_TUPLE) {
        EACH_ITEM (Expr *, item, pattern->items)
            add_defined(arena, *item, names);
        return;
    }
    PUSH(arena, *names, unsubscripted(pattern)->symbol);
}

Symbols defined_names(Arena *arena, const Statement *let)
{
    Symbols names = {};
    add_defined(arena, let->left, &names);
    return names;
}

static void add_parents(Reach *reach, const Symbol *child, Symbols parents)
{
    EACH_ITEM (Symbol *, parent, parents)
        if (*parent != child)
            PUSH(reach->arena, reach->parents[child->id], *parent);
}

static void add_name(Reach *reach, Symbol *name, Symbols parents)
{
    reach->is_name[name->id] = true;
    PUSH(reach->arena, reach->names, name);
    add_parents(reach, name, parents);
}

static void mark(Reach *reach, Symbols names, unsigned feeds)
{
    EACH_ITEM (Symbol *, name, names)
        reach->feeds[(*name)->id] |= feeds | FEEDS_ANYTHING;
}

static void take_statement(Reach *reach, const Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_DATA:
        add_name(reach, statement->symbol, reach_reads(reach, statement->value));
        mark(reach, statement_reads(reach, &(Statement){.items = statement->items}), 0);
        break;
    case STATEMENT_PARAM: {
        Statement density = {
            .prior = statement->prior, .lower = statement->lower, .upper = statement->upper};
        mark(reach, statement_reads(reach, statement), 0);
        add_name(reach, statement->symbol, statement_reads(reach, &density));
        reach->feeds[statement->symbol->id] |= FEEDS_DENSITY;
        break;
    }
    case STATEMENT_LET:
    case STATEMENT_OUTPUT: {
        Symbols names = defined_names(reach->arena, statement);
        Symbols parents = statement_reads(reach, statement);
        EACH_ITEM (Symbol *, name, names)
            add_name(reach, *name, parents);
        if (statement->kind == STATEMENT_OUTPUT)
            mark(reach, names, FEEDS_OUTPUT);
        break;
    }
    case STATEMENT_PART:
        EACH_ITEM (Statement *, argument, statement->arguments) {
            Symbols parents = reach_reads(reach, (*argument)->value);
            add_name(reach, (*argument)->symbol, parents);
            mark(reach, parents, 0);
        }
        break;
    case STATEMENT_SAMPLE:
        if (prior_subject(statement)) {
            Symbols parents = statement_reads(reach, statement);
            add_parents(reach, prior_subject(statement), parents);
            mark(reach, parents, FEEDS_DENSITY);
            break;
        }
        [[fallthrough]];
    case STATEMENT_TARGET:
    case STATEMENT_MINIMIZE:
    case STATEMENT_MAXIMIZE:
        mark(reach, statement_reads(reach, statement), FEEDS_LIKELIHOOD | FEEDS_DENSITY);
        break;
    case STATEMENT_JACOBIAN:
    case STATEMENT_REQUIRE:
    case STATEMENT_WRAP:
        mark(reach, statement_reads(reach, statement), FEEDS_DENSITY);
        break;
    case STATEMENT_ASSERT:
    case STATEMENT_STARTS:
        mark(reach, statement_reads(reach, statement), 0);
        break;
    default:
        break;
    }
}

/* A name matters to whatever its children do. */
static void spread(Reach *reach)
{
    Symbols pending = {};
    EACH_ITEM (Symbol *, name, reach->names)
        PUSH(reach->arena, pending, *name);
    for (int k = 0; k < pending.count; k++) {
        int child = pending.items[k]->id;
        unsigned feeds = reach->feeds[child] ? reach->feeds[child] | FEEDS_ANYTHING : 0;
        EACH_ITEM (Symbol *, parent, reach->parents[child]) {
            if (feeds & ~reach->feeds[(*parent)->id])
                PUSH(reach->arena, pending, *parent);
            reach->feeds[(*parent)->id] |= feeds;
        }
    }
}

Reach *reach_create(Arena *arena, const Program *program)
{
    int count = program->symbols.count;
    Reach *reach = NEW(arena, Reach);
    *reach = (Reach){arena,
                     program,
                     .is_name = NEW_ARRAY(arena, bool, count),
                     .feeds = NEW_ARRAY(arena, unsigned, count),
                     .parents = NEW_ARRAY(arena, Symbols, count),
                     .definitions = arena_map(arena)};
    EACH_ITEM (Statement *, statement, program->statements)
        take_statement(reach, *statement);
    spread(reach);
    return reach;
}
