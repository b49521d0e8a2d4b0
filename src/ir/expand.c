#include "ir/expand.h"

#include "ir/iterate.h"

#include <math.h>

enum { ALWAYS_UNROLLED = 4, MOST_UNROLLED_NODES = 3000 };

bool picks_coordinate(Ir *ir, Node *node, const Node *index)
{
    Nodes nodes = ir_collect(ir, node);
    EACH_ITEM (Node *, part, nodes)
        if ((*part)->op == IR_COORDINATE && ((*part)->free & SLOT(index->tag)))
            return true;
    return false;
}

static bool is_short(Ir *ir, Node *loop)
{
    const Node *index = loop->operands[0], *extent = index->operands[0];
    if (extent->op != IR_CONSTANT || extent->value.integer > LONGEST_UNROLLED)
        return false;
    int64_t size = 0;
    Nodes nodes = ir_collect(ir, loop);
    EACH_ITEM (Node *, node, nodes)
        size += ((*node)->free & SLOT(index->tag)) != 0;
    return size * extent->value.integer <= MOST_UNROLLED_NODES;
}

static bool is_worth_unrolling(Ir *ir, Node *reduction)
{
    Node *index = reduction->operands[0], *extent = index->operands[0];
    if (reduction->op == IR_ARGMIN || reduction->op == IR_ARGMAX || extent->op != IR_CONSTANT ||
        extent->value.integer > LONGEST_UNROLLED)
        return false;
    /* An outermost loop is better left to vectors and teams. */
    if (!reduction->free && extent->value.integer > ALWAYS_UNROLLED &&
        !picks_coordinate(ir, reduction->operands[1], index))
        return false;
    return is_short(ir, reduction);
}

/* A loop's parts at its start, and after each round so far. */
typedef struct {
    Ir *ir;
    Nodes *parts;
    int rounds;
} History;

static Node *read_history(void *context, const Node *state, Node *position)
{
    const History *history = context;
    Nodes values = history->parts[state_part(state)];
    if (!position || !history->rounds)
        return values.items[history->rounds];
    return ir_pick(history->ir, values.items + 1, history->rounds, position);
}

static const History *unrolled_loop(Rewrite *self, const Node *loop)
{
    Ir *ir = self->ir;
    Node *key = loop_sibling(ir, loop, IR_ITERATE, 0), *round = loop->operands[0];
    History *history = g_hash_table_lookup(self->context, key);
    if (history)
        return history;
    Parts parts = loop_parts(ir->arena, loop);
    history = NEW(ir->arena, History);
    *history = (History){ir, NEW_ARRAY(ir->arena, Nodes, parts.count), 0};
    for (int k = 0; k < parts.count; k++)
        PUSH(ir->arena, history->parts[k], parts.items[k].start);
    for (; history->rounds < round->operands[0]->value.integer; history->rounds++) {
        Node *position = ir_integer(ir, history->rounds);
        for (int k = 0; k < parts.count; k++) {
            Node *next = rewrite(
                self, in_round(ir, loop, parts.items[k].next, position, read_history, history));
            PUSH(ir->arena, history->parts[k], next);
        }
    }
    g_hash_table_insert(self->context, key, history);
    return history;
}

/* `node` is a loop's final value, or an element of its tape. */
static Node *unroll_rounds(Rewrite *self, Node *node)
{
    Node *loop = node->op == IR_ELEMENT ? node->operands[0] : node;
    if (!ir_is_loop(loop) || !(loop->reads & (READS_PARAMETERS | READS_PROBLEM)) ||
        !is_short(self->ir, loop))
        return node;
    const History *history = unrolled_loop(self, loop);
    Nodes values = history->parts[loop->tag];
    return node == loop || !history->rounds
               ? values.items[history->rounds]
               : ir_pick(self->ir, values.items + 1, history->rounds, node->operands[1]);
}

static Node *unroll_rule(Rewrite *self, Node *original)
{
    Ir *ir = self->ir;
    Node *node = rewrite_operands(self, original);
    if (node->op == original->op && (node->op == IR_ITERATE || node->op == IR_ELEMENT))
        return unroll_rounds(self, node);
    if (!ir_is_reduction(original) || !ir_is_reduction(node) || !is_worth_unrolling(ir, node))
        return node;
    Node *index = node->operands[0], *neutral = ir_neutral(ir, node->op, node->type);
    Node *element = ir_select(ir, node->operands[2], node->operands[1], neutral), *total = nullptr;
    for (int64_t k = 0; k < index->operands[0]->value.integer; k++) {
        /* Again, because an inner loop's extent may have become a constant. */
        Node *term = rewrite(self, ir_substitute(ir, element, index, ir_integer(ir, k)));
        total = total ? ir_binary(ir, ir_combiner(node->op), total, term) : term;
    }
    if (total && !total->hint)
        total->hint = original->hint;
    return total ? total : neutral;
}

Rewrite *unrolling_create(Ir *ir)
{
    return rewrite_create(ir, unroll_rule, arena_map(ir->arena));
}

/* Over ten times as fast as pow(), and the logarithm of data leaves the solver's loop. */
static Node *power_by_logarithm(Ir *ir, Node *base, Node *exponent)
{
    Node *zero = ir_real(ir, 0), *one = ir_real(ir, 1);
    Node *parity = ir_binary(ir, IR_MOD, exponent, ir_real(ir, 2));
    Node *if_odd =
        ir_select(ir, ir_binary(ir, IR_EQ, parity, one), ir_real(ir, -1), ir_real(ir, NAN));
    Node *sign = ir_select(ir, ir_binary(ir, IR_EQ, parity, zero), one, if_odd);
    Node *logarithm = ir_unary(ir, IR_LOG, ir_unary(ir, IR_ABS, base));
    Node *size = ir_unary(ir, IR_EXP, ir_binary(ir, IR_MUL, exponent, logarithm));
    Node *power =
        ir_select(ir, ir_binary(ir, IR_LT, base, zero), ir_binary(ir, IR_MUL, sign, size), size);
    return ir_select(ir, ir_binary(ir, IR_EQ, exponent, zero), one, power);
}

static Node *finish_rule(Rewrite *self, Node *original)
{
    if (original->op == IR_OPERAND && self->context)
        return rewrite_operands(self, original);
    if (ir_is_annotation(original))
        return rewrite(self, original->operands[0]);
    Node *node = rewrite_operands(self, original);
    if (ir_is_annotation(node) && node->op != IR_OPERAND)
        return node->operands[0];
    if (node->op == IR_SELECT && node->operands[1] == node->operands[2])
        return node->operands[1];
    if (node->op == IR_POW && (node->reads & READS_PARAMETERS))
        return power_by_logarithm(self->ir, node->operands[0], node->operands[1]);
    return node;
}

Rewrite *finishing_create(Ir *ir)
{
    return rewrite_create(ir, finish_rule, nullptr);
}

Rewrite *finishing_for_flows_create(Ir *ir)
{
    return rewrite_create(ir, finish_rule, ir);
}
