#include "model/adjoints.h"

#include "ir/iterate.h"

/* Up to here, derivatives that follow the rounds forwards are as quick, and need no memory. */
enum { MOST_PLACES_FORWARDS = 12, MOST_VARIABLES = 1 << 25 };

static bool has_many_places(Terms terms)
{
    EACH_ITEM (Term, term, terms)
        if (term->loop_count)
            return true;
    return terms.count > MOST_PLACES_FORWARDS;
}

static int64_t first_position(Adjoints *adjoints, Node *node, int64_t count)
{
    EACH_ITEM (CutOut, cut, adjoints->cuts)
        if (cut->node == node)
            return cut->first;
    PUSH(adjoints->ir->arena, adjoints->cuts, (CutOut){node, adjoints->count, false});
    adjoints->count += count;
    return adjoints->count - count;
}

static Node *cut(void *context, Node *node, Terms terms)
{
    Adjoints *adjoints = context;
    Ir *ir = adjoints->ir;
    if (!has_many_places(terms))
        return nullptr;
    if (node->op == IR_SUM)
        return ir_integer(ir, first_position(adjoints, node, 1));
    Node *round = node->operands[0], *extent = round->operands[0];
    if (!is_counted(node))
        return nullptr;
    /* A `reduce` has kept no room for tapes. */
    Node *room = ir_is_constant(node->operands[2], 0) ? extent : node->operands[2];
    Parts parts = loop_parts(ir->arena, node);
    if (room->op != IR_CONSTANT || (node->op == IR_ITERATE && extent->low < 1) ||
        room->value.integer * parts.count > MOST_VARIABLES)
        return nullptr;
    int64_t first = first_position(adjoints, ir_loop(ir, IR_TAPE, round, parts, room, 0),
                                   room->value.integer * (parts.count - 1));
    Node *position = ir_integer(ir, first + (node->tag - 1) * room->value.integer);
    if (node->op == IR_TAPE)
        return position;
    return ir_binary(ir, IR_ADD, position, ir_binary(ir, IR_SUB, extent, ir_integer(ir, 1)));
}

Adjoints *adjoints_create(Ir *ir, int coordinates)
{
    Adjoints *adjoints = NEW(ir->arena, Adjoints);
    *adjoints = (Adjoints){ir, derivation_create(ir, IR_COORDINATE, 1), .count = coordinates};
    derivation_set_cut(adjoints->derivation, cut, adjoints);
    return adjoints;
}

CutOut next_cut(Adjoints *adjoints)
{
    CutOut *latest = nullptr;
    EACH_ITEM (CutOut, cut, adjoints->cuts)
        if (!cut->is_done && (!latest || age_of(cut->node) > age_of(latest->node)))
            latest = cut;
    if (!latest)
        return (CutOut){};
    latest->is_done = true;
    return *latest;
}

typedef struct {
    Ir *ir;
    const Node *loop;
    Parts parts;
    Node *round;
} Replay;

static Node *read_tape(void *context, const Node *state, Node *position)
{
    const Replay *replay = context;
    Ir *ir = replay->ir;
    Node *zero = ir_integer(ir, 0),
         *tape = loop_sibling(ir, replay->loop, IR_TAPE, state_part(state));
    if (position)
        return ir_element(ir, tape, position);
    position = ir_binary(ir, IR_MAX, ir_binary(ir, IR_SUB, replay->round, ir_integer(ir, 1)), zero);
    return ir_select(ir, ir_binary(ir, IR_EQ, replay->round, zero),
                     replay->parts.items[state_part(state)].start, ir_element(ir, tape, position));
}

Links links_in_reverse(Adjoints *adjoints, CutOut loop)
{
    Ir *ir = adjoints->ir;
    Node *index = loop.node->operands[0], *extent = index->operands[0];
    Node *last = ir_binary(ir, IR_SUB, extent, ir_integer(ir, 1));
    Replay replay = {ir, loop.node, loop_parts(ir->arena, loop.node),
                     ir_binary(ir, IR_CHECKED, ir_binary(ir, IR_SUB, last, index), extent)};
    Links links = {};
    for (int k = 1; k < replay.parts.count; k++) {
        Node *next =
            in_round(ir, loop.node, replay.parts.items[k].next, replay.round, read_tape, &replay);
        Node *first = ir_integer(ir, loop.first + (k - 1) * loop.node->operands[2]->value.integer);
        Link link = {ir_binary(ir, IR_ADD, first, replay.round),
                     derive(adjoints->derivation, next)};
        if (link.terms.count)
            PUSH(ir->arena, links, link);
    }
    return links;
}
