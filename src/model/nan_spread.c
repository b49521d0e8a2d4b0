#include "model/nan_spread.h"

#include "ir/iterate.h"

#include <math.h>

/* The nodes whose NaN makes some value NaN. */
typedef struct {
    GHashTable *all;
    Nodes compound; /* Those with an inside of their own. */
} Sources;

typedef struct {
    Ir *ir;
    GHashTable *sources; /* By value. */
} Search;

static bool passes_nan(Op op)
{
    return op == IR_ADD || op == IR_SUB || op == IR_MUL || op == IR_DIV || op == IR_NEG ||
           op == IR_MIN || op == IR_MAX || op == IR_ABS || op == IR_SQRT || op == IR_EXP ||
           op == IR_LOG;
}

static void add_sources(Arena *arena, Sources *sources, Node *node)
{
    if (!node || node->type != TYPE_REAL || !g_hash_table_add(sources->all, node))
        return;
    if (passes_nan(node->op) || node->op == IR_OPERAND)
        for (int k = 0; k < 2; k++)
            add_sources(arena, sources, node->operands[k]);
    else if (ir_is_reduction(node) || node->op == IR_SELECT || node->op == IR_ELEMENT)
        PUSH(arena, sources->compound, node);
}

static const Sources *sources_of(const Search *search, Node *value)
{
    Sources *sources = g_hash_table_lookup(search->sources, value);
    if (!sources) {
        sources = NEW(search->ir->arena, Sources);
        sources->all = arena_map(search->ir->arena);
        add_sources(search->ir->arena, sources, value);
        g_hash_table_insert(search->sources, value, sources);
    }
    return sources;
}

static bool gives_nan(const Search *search, Node *condition, Node *value);

/* `finder` is a reduction whose condition finds missing elements. */
static bool finds_nan(const Search *search, const Node *finder, const Node *binder, Node *element)
{
    Node *index = binder->operands[0];
    bool is_captured = (finder->free & index->free) != 0;
    return index->operands[0] == finder->operands[0]->operands[0] && !is_captured &&
           gives_nan(search,
                     ir_substitute(search->ir, finder->operands[2], finder->operands[0], index),
                     element);
}

/* The test that a reduction has some missing element. */
static bool spoils_reduction(const Search *search, const Node *test, const Node *reduction)
{
    return test->op == IR_LT && ir_is_constant(test->operands[0], 0) &&
           test->operands[1]->op == IR_SUM && ir_is_constant(reduction->operands[2], true) &&
           finds_nan(search, test->operands[1], reduction, reduction->operands[1]);
}

static const Node *as_whole(const Node *node)
{
    return node->op == IR_TO_REAL ? node->operands[0] : node;
}

/* The test that a tape's first missing element is no later than this one. */
static bool spoils_element(const Search *search, const Node *test, const Node *element)
{
    const Node *tape = element->operands[0], *first = test->operands[0];
    if (test->op != IR_LE || first->op != IR_MINIMUM || tape->op != IR_TAPE ||
        as_whole(first->operands[1]) != first->operands[0] ||
        as_whole(test->operands[1]) != element->operands[1])
        return false;
    Node *next = loop_parts(search->ir->arena, tape).items[tape->tag].next;
    bool keeps_nan = false;
    for (int varies = 0; varies < 2; varies++)
        keeps_nan |= g_hash_table_contains(
            sources_of(search, next)->all,
            ir_state(search->ir, tape->operands[0], (int)tape->tag, TYPE_REAL, varies));
    return keeps_nan && finds_nan(search, first, tape, next);
}

/* A test that is guarded by the choice's condition. */
static bool spoils_choice(const Search *search, const Node *test, const Node *choice)
{
    if (test->op != IR_AND)
        return false;
    Node *guard = test->operands[0], *condition = choice->operands[0];
    bool is_opposite = guard->op == IR_NOT && guard->operands[0] == condition;
    return (guard == condition || is_opposite) &&
           gives_nan(search, test->operands[1], choice->operands[1 + is_opposite]);
}

/* Whether `value` is sure to be NaN wherever `condition` holds. */
static bool gives_nan(const Search *search, Node *condition, Node *value)
{
    const Sources *sources = sources_of(search, value);
    Nodes tests = ir_clauses(search->ir, condition, IR_OR);
    EACH_ITEM (Node *, item, tests) {
        const Node *test = *item;
        bool spoils = test->op == IR_NE && test->operands[0] == test->operands[1] &&
                      g_hash_table_contains(sources->all, test->operands[0]);
        for (int k = 0; k < sources->compound.count && !spoils && test->operands[1]; k++) {
            const Node *part = sources->compound.items[k];
            spoils = part->op == IR_SELECT    ? spoils_choice(search, test, part)
                     : part->op == IR_ELEMENT ? spoils_element(search, test, part)
                                              : spoils_reduction(search, test, part);
        }
        if (!spoils)
            return false;
    }
    return true;
}

Node *without_needless_tests(Ir *ir, Node *value)
{
    enum { MOST_TESTS = 256 };
    if (value->op != IR_SELECT || value->type != TYPE_REAL ||
        value->operands[1]->op != IR_CONSTANT || !isnan(value->operands[1]->value.real))
        return value;
    Search search = {ir, arena_map(ir->arena)};
    Nodes tests = ir_clauses(ir, value->operands[0], IR_OR);
    Node *needed = ir_bool(ir, false);
    for (int k = 0; k < tests.count; k++)
        if (k >= MOST_TESTS || !gives_nan(&search, tests.items[k], value->operands[2]))
            needed = ir_binary(ir, IR_OR, needed, tests.items[k]);
    return ir_select(ir, needed, value->operands[1], value->operands[2]);
}
