#include "ir/iterate.h"

Node *ir_rounds(Ir *ir)
{
    return ir_make(ir, IR_ROUNDS, TYPE_INTEGER, 0, NULL, NULL, NULL);
}

Node *ir_state(Ir *ir, Node *round, int part, Type type, bool varies)
{
    return ir_make(ir, IR_STATE, type, 2 * part + varies, round, NULL, NULL);
}

int state_part(const Node *state)
{
    return (int)(state->tag / 2);
}

static Node *pair(Ir *ir, Node *first, Node *second)
{
    return ir_make(ir, IR_PAIR, TYPE_BOOL, 0, first, second, NULL);
}

Node *ir_iterate(Ir *ir, Node *round, Parts parts, Node *done, int part)
{
    g_assert(part >= 0 && part < parts.count);
    Node *list = ir_bool(ir, false);
    for (int k = parts.count; k-- > 0;)
        list = pair(ir, pair(ir, parts.items[k].start, parts.items[k].next), list);
    return ir_make(ir, IR_ITERATE, parts.items[part].start->type, part, round, list, done);
}

Parts iterate_parts(Arena *arena, const Node *iterate)
{
    Parts parts = {0};
    for (const Node *list = iterate->operands[1]; list->op == IR_PAIR; list = list->operands[1])
        PUSH(arena, parts, (Part){list->operands[0]->operands[0], list->operands[0]->operands[1]});
    return parts;
}

Node *iterate_sibling(Ir *ir, const Node *iterate, int part)
{
    return ir_iterate(ir, iterate->operands[0], iterate_parts(ir->arena, iterate),
                      iterate->operands[2], part);
}
