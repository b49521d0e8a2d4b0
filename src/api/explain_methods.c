/* What is computed when, and which methods the compiler chose. */
#include "api/explain.h"

#include "front/value.h"

#include <string.h>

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

/* The first line of an error, which says what is wrong. */
static const char *say_refusal(const Explanation *page, const char *refusal)
{
    return notate_text(page->notation,
                       arena_printf(page->arena, "%.*s", (int)strcspn(refusal, "\n"), refusal));
}

static void describe_verdict(Explanation *page, const char *command, const Verdict *verdict)
{
    if (verdict->refusal)
        sentence(page, "%s refuses it: %s.", say_code(page, command),
                 say_refusal(page, verdict->refusal));
    else
        sentence(page, "%s uses %s on %d free parameter%s, because %s.", say_code(page, command),
                 say_code(page, modelc_method_name(verdict->method)), verdict->model->free_count,
                 verdict->model->free_count == 1 ? "" : "s",
                 notate_text(page->notation, verdict->reason));
}

static void describe_closed_forms(Explanation *page)
{
    const Model *model = page->fit.model;
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_PROFILED)
            sentence(page, "It finds %s from the residuals, in closed form%s.",
                     say_name(page, parameter->name),
                     model->is_plain_least_squares ? ", so this is least squares" : "");
    if (model->starts > 1)
        sentence(page, "It keeps the best of %d starts.", model->starts);
}

static void describe_blocks(Explanation *page)
{
    Blocks blocks = page->sample.blocks;
    if (!blocks.count)
        return;
    if (blocks.items[0].kind == BLOCK_METROPOLIS) {
        sentence(page, "%s could draw no parameter exactly.", say_code(page, "--method gibbs"));
        return;
    }
    sentence(page, "%s draws these blocks in turn, the exact ones without a transform:",
             say_code(page, "--method gibbs"));
    EACH_ITEM (Block, block, blocks)
        display(page, either(page, "%s", "\\textrm{%s}"),
                notate_text(page->notation, describe_block(page->arena, block)));
}

void explain_methods(Explanation *page)
{
    heading(page, "Methods");
    if (page->stand_ins.count)
        sentence(page, "Sizes can change what follows. For want of data, it takes %s.",
                 say_list(page, page->stand_ins));
    if (!page->written) {
        sentence(page, "The compiler needs more of the data to say: %s.",
                 say_refusal(page, page->fit.refusal));
        return;
    }
    describe_verdict(page, "modelc fit", &page->fit);
    if (page->fit.model)
        describe_closed_forms(page);
    describe_verdict(page, "modelc sample", &page->sample);
    describe_blocks(page);
}
