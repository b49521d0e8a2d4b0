/* Only loops in one body are joined, since a longer one can read more of the state around it. */
#include "plan/loop_joining.h"

#include "ir/iterate.h"

/* A routine, or the inside of a loop. */
typedef struct {
    Ir *ir;
    Rewrite *outer;
    Slots round;
    GHashTable *seen;
    GHashTable *families; /* From a part 1 to the loops here that have it. */
    GHashTable *insides;  /* From a loop's list of parts to its rewrite. */
} Body;

static bool is_outside(const Body *body, const Node *node)
{
    return body->outer && !(node->free & body->round);
}

static Nodes *family_of(Body *body, const Node *loop)
{
    Node *second = loop->operands[1]->operands[1], *key = second->operands[0];
    Nodes *family = g_hash_table_lookup(body->families, key);
    if (!family) {
        family = NEW(body->ir->arena, Nodes);
        g_hash_table_insert(body->families, key, family);
    }
    return family;
}

static void find_loops(Body *body, Node *node)
{
    if (!node || !(node->reads & READS_PARAMETERS) || is_outside(body, node) ||
        !g_hash_table_add(body->seen, node))
        return;
    if (!ir_is_loop(node))
        for (int k = 0; k < 3; k++)
            find_loops(body, node->operands[k]);
    else if (g_hash_table_add(body->seen, node->operands[1]))
        PUSH(body->ir->arena, *family_of(body, node), node);
}

static void find_step_loops(Body *body, Steps steps)
{
    EACH_ITEM (Step *, step, steps) {
        for (int k = 0; k < 3; k++)
            find_loops(body, (*step)->operands[k]);
        find_step_loops(body, (*step)->body);
    }
}

static bool extends(Ir *ir, Node *longer, const Node *loop)
{
    if (longer->operands[0] != loop->operands[0] || longer->operands[2] != loop->operands[2] ||
        longer->free != loop->free)
        return false;
    const Node *list = loop->operands[1], *other = longer->operands[1];
    for (; list->op == IR_PAIR; list = list->operands[1], other = other->operands[1])
        if (other->op != IR_PAIR || other->operands[0] != list->operands[0])
            return false;
    if (other->op != IR_PAIR)
        return false;
    Nodes needed = ir_collect(ir, longer);
    EACH_ITEM (Node *, node, needed)
        if (*node == loop->operands[1])
            return false;
    return true;
}

static Node *join_rule(Rewrite *self, Node *node);

static Rewrite *open_body(Ir *ir, Rewrite *outer, Slots round)
{
    Body *body = NEW(ir->arena, Body);
    *body =
        (Body){ir, outer, round, arena_map(ir->arena), arena_map(ir->arena), arena_map(ir->arena)};
    return rewrite_create(ir, join_rule, body);
}

static Node *join_rule(Rewrite *self, Node *node)
{
    Body *body = self->context;
    if (!(node->reads & READS_PARAMETERS) || node->op == IR_INDEX)
        return node;
    if (is_outside(body, node))
        return rewrite(body->outer, node);
    if (!ir_is_loop(node))
        return rewrite_operands(self, node);
    EACH_ITEM (Node *, other, *family_of(body, node))
        if (extends(self->ir, *other, node)) {
            Node *same = loop_sibling(self->ir, *other, node->op, (int)node->tag);
            same->hint = same->hint ? same->hint : node->hint;
            return rewrite(self, same);
        }
    Node *round = node->operands[0], *list = node->operands[1];
    Rewrite *inside = g_hash_table_lookup(body->insides, list);
    if (!inside) {
        inside = open_body(self->ir, self, SLOT(round->tag));
        g_hash_table_insert(body->insides, list, inside);
        find_loops(inside->context, list);
    }
    Node *operands[3] = {round, rewrite(inside, list), rewrite(inside, node->operands[2])};
    return ir_rebuild(self->ir, node, operands);
}

void join_loops(Ir *ir, Steps steps)
{
    Rewrite *joining = open_body(ir, nullptr, 0);
    find_step_loops(joining->context, steps);
    rewrite_steps(joining, steps);
}
