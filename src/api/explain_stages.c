/* What is computed when. */
#include "api/explain.h"

#include "front/value.h"

typedef struct {
    Explanation *page;
    Rewrite *fixing;
    Phrases found[STAGE_COUNT][2]; /* Without and with a free index. */
    GHashTable *seen;
} Sorting;

typedef struct {
    Stage stage;
    bool is_indexed, is_trivial;
} Timing;

static Timing timing_of(const Sorting *sorting, const Value *value)
{
    if (value->kind == VALUE_ARRAY)
        return timing_of(sorting, value->element);
    if (value->kind == VALUE_SCALAR) {
        const Node *node = rewrite(sorting->fixing, value->node);
        return (Timing){stage_of(node), node->free != 0,
                        node->op == IR_CONSTANT || (!node->reads && node->type != TYPE_REAL)};
    }
    Timing latest = {.is_trivial = true};
    EACH_ITEM (Value *, item, value->items) {
        Timing timing = timing_of(sorting, *item);
        latest = (Timing){MAX(latest.stage, timing.stage), latest.is_indexed || timing.is_indexed,
                          latest.is_trivial && timing.is_trivial};
    }
    return latest;
}

static bool computes(const Expr *expr)
{
    return expr->kind == EXPR_OPERATOR || expr->kind == EXPR_CALL || expr->kind == EXPR_REDUCTION ||
           expr->kind == EXPR_ITERATE;
}

/* Lists `expr` as `label` if it is computed at another time than what it is part of, and then does
 * the same for its own parts. `outer` may be null. */
static void sort_expr(Sorting *sorting, const Expr *expr, const Expr *label, const Timing *outer)
{
    Explanation *page = sorting->page;
    if (!expr)
        return;
    const Value *value = g_hash_table_lookup(page->written->meanings, expr);
    Timing own;
    if (value && computes(expr)) {
        own = timing_of(sorting, value);
        bool is_apart =
            !outer || own.stage < outer->stage || (outer->is_indexed && !own.is_indexed);
        const char *phrase = is_apart && !own.is_trivial ? formula_of(page, label) : nullptr;
        if (phrase && g_hash_table_add(sorting->seen, (char *)phrase))
            PUSH(page->arena, sorting->found[own.stage][own.is_indexed], phrase);
        outer = &own;
    }
    EACH_ITEM (Expr *, item, expr->items)
        sort_expr(sorting, *item, *item, outer);
    sort_expr(sorting, expr->body, expr->body, outer);
}

static void sort_statement(Sorting *sorting, const Statement *statement)
{
    const Explanation *page = sorting->page;
    if (statement->kind == STATEMENT_LET || statement->kind == STATEMENT_OUTPUT) {
        Symbols names = defined_names(page->arena, statement);
        unsigned feeds = 0;
        EACH_ITEM (Symbol *, name, names)
            feeds |= page->reach->feeds[(*name)->id];
        if (feeds & FEEDS_DENSITY)
            sort_expr(sorting, statement->value, statement->left, nullptr);
    } else if (statement->kind == STATEMENT_PARAM) {
        Expr *clauses[] = {statement->lower.limit, statement->upper.limit, statement->prior};
        for (size_t k = 0; k < G_N_ELEMENTS(clauses); k++)
            sort_expr(sorting, clauses[k], clauses[k], nullptr);
    } else if (statement->kind == STATEMENT_SAMPLE || statement->kind == STATEMENT_JACOBIAN ||
               is_likelihood(statement)) {
        sort_expr(sorting, statement->left, statement->left, nullptr);
        sort_expr(sorting, statement->value, statement->value, nullptr);
    }
}

static const char *const WHEN[STAGE_COUNT][2] = {
    {"Once a run, before any problem", "Once a run, for each element"},
    {"Once a problem", "Once for each element of a problem, if that is worth the memory"},
    {"Each time the parameters change", "Each time the parameters change, for each element"}};

void explain_stages(Explanation *page)
{
    if (!page->written)
        return;
    Sorting sorting = {page, fixing_create(page->written), .seen = arena_name_map(page->arena)};
    EACH_ITEM (Statement *, statement, page->program->statements)
        sort_statement(&sorting, *statement);
    if (!g_hash_table_size(sorting.seen))
        return;
    heading(page, "What is computed when");
    if (page->written->inputs.count > page->given_count + page->stand_ins.count)
        sentence(page, "Data that were not given are taken to differ by problem.");
    for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
        for (int is_indexed = 0; is_indexed < 2; is_indexed++) {
            Phrases found = sorting.found[stage][is_indexed];
            if (found.count)
                sentence(page, "%s:", WHEN[stage][is_indexed]);
            EACH_ITEM (const char *, phrase, found)
                display(page, "%s", *phrase);
        }
    }
}
