#include "ir/iterate.h"

#include "ir/rewrite.h"

Node *ir_rounds(Ir *ir)
{
    return ir_make(ir, IR_ROUNDS, TYPE_INTEGER, 0, nullptr, nullptr, nullptr);
}

Node *ir_state(Ir *ir, Node *round, int part, Type type, bool varies)
{
    return ir_make(ir, IR_STATE, type, 2 * part + varies, round, nullptr, nullptr);
}

int state_part(const Node *state)
{
    return (int)(state->tag / 2);
}

bool is_counted(const Node *loop)
{
    return loop->operands[0]->operands[0]->op != IR_ROUNDS;
}

Node *ir_earlier(Ir *ir, const Node *state, Node *position)
{
    return ir_make(ir, IR_EARLIER, state->type, state->tag, state->operands[0], position, nullptr);
}

Node *state_of_part(Ir *ir, const Node *state, int part)
{
    return ir_make(ir, state->op, TYPE_REAL, 2 * part + 1, state->operands[0], state->operands[1],
                   nullptr);
}

static bool finds_state(const Node *node, int64_t slot, GHashTable *seen)
{
    if (!node || !(node->free & SLOT(slot)) || !g_hash_table_add(seen, (Node *)node))
        return false;
    return (ir_is_state(node) && node->operands[0]->tag == slot) ||
           finds_state(node->operands[0], slot, seen) ||
           finds_state(node->operands[1], slot, seen) || finds_state(node->operands[2], slot, seen);
}

bool reads_state(const Node *node, int64_t slot)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    return finds_state(node, slot, seen);
}

bool reads_any_state(const Node *node)
{
    EACH_SLOT (slot, node->free)
        if (reads_state(node, slot))
            return true;
    return false;
}

Node *ir_loop(Ir *ir, Op op, Node *round, Parts parts, Node *end, int part)
{
    g_assert(part >= 0 && part < parts.count);
    Node *list = ir_bool(ir, false);
    for (int k = parts.count; k-- > 0;)
        list = ir_pair(ir, ir_pair(ir, parts.items[k].start, parts.items[k].next), list);
    return ir_make(ir, op, parts.items[part].start->type, part, round, list, end);
}

Parts loop_parts(Arena *arena, const Node *loop)
{
    Parts parts = {};
    for (const Node *list = loop->operands[1]; list->op == IR_PAIR; list = list->operands[1])
        PUSH(arena, parts, (Part){list->operands[0]->operands[0], list->operands[0]->operands[1]});
    return parts;
}

Node *loop_sibling(Ir *ir, const Node *loop, Op op, int part)
{
    if (ir->is_too_large)
        return ir_real(ir, 0);
    const Node *list = loop->operands[1];
    for (int k = 0; k < part; k++)
        list = list->operands[1];
    return ir_make(ir, op, list->operands[0]->operands[0]->type, part, loop->operands[0],
                   loop->operands[1], loop->operands[2]);
}

Node *ir_element(Ir *ir, Node *tape, Node *position)
{
    return ir_make(ir, IR_ELEMENT, tape->type, 0, tape, position, nullptr);
}

int age_of(const Node *node)
{
    return node->op == IR_TAPE ? node->operands[1]->id : node->id;
}

Node *ir_array(Ir *ir, Node *index, Nodes values)
{
    Parts parts = {};
    PUSH(ir->arena, parts, (Part){ir_real(ir, 0), ir_real(ir, 0)});
    EACH_ITEM (Node *, value, values)
        PUSH(ir->arena, parts, (Part){ir_convert(ir, ir_bool(ir, false), (*value)->type), *value});
    return ir_loop(ir, IR_TAPE, index, parts, index->operands[0], 1);
}

bool is_array(const Node *loop)
{
    return ir_is_constant(loop->operands[1]->operands[0]->operands[1], 0);
}

Node *in_round(Ir *ir, const Node *loop, Node *node, Node *position,
               Node *(*read_state)(void *context, const Node *state, Node *position), void *context)
{
    Bindings bindings = {
        .state_free = loop->free | position->free, .read_state = read_state, .context = context};
    bindings_set(&bindings, loop->operands[0], position);
    bindings.round = SLOT(loop->operands[0]->tag);
    return ir_substitute_all(ir, node, &bindings);
}
