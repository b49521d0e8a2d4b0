#include "ir/rewrite.h"

Rewrite *rewrite_create(Ir *ir, Node *(*rule)(Rewrite *, Node *), void *context)
{
    Rewrite *created = NEW(ir->arena, Rewrite);
    *created = (Rewrite){ir, rule, context, arena_map(ir->arena)};
    return created;
}

Node *rewrite(Rewrite *self, Node *node)
{
    if (!node || node->op == IR_CONSTANT)
        return node;
    Node *result = g_hash_table_lookup(self->done, node);
    if (!result) {
        result = self->rule(self, node);
        g_hash_table_insert(self->done, node, result);
    }
    return result;
}

Node *rewrite_operands(Rewrite *self, Node *node)
{
    Node *operands[3] = {rewrite(self, node->operands[0])};
    if (node->op == IR_SELECT && operands[0] && operands[0]->op == IR_CONSTANT)
        return rewrite(self, node->operands[operands[0]->value.integer ? 1 : 2]);
    operands[1] = rewrite(self, node->operands[1]);
    operands[2] = rewrite(self, node->operands[2]);
    return ir_rebuild(self->ir, node, operands);
}

typedef struct {
    Op op;
    Node *replacement;
} Replacing;

static Node *replacing_rule(Rewrite *self, Node *node)
{
    const Replacing *replacing = self->context;
    return node->op == replacing->op ? replacing->replacement : rewrite_operands(self, node);
}

Rewrite *replacing_create(Ir *ir, Op op, Node *replacement)
{
    Replacing *replacing = NEW(ir->arena, Replacing);
    *replacing = (Replacing){op, replacement};
    return rewrite_create(ir, replacing_rule, replacing);
}

Rewrite *swapping_create(Ir *ir, Node *node, Node *replacement)
{
    Rewrite *swapping = rewrite_create(ir, rewrite_operands, nullptr);
    g_hash_table_insert(swapping->done, node, replacement);
    return swapping;
}

void bindings_set(Bindings *bindings, const Node *index, Node *value)
{
    bindings->slots |= SLOT(index->tag);
    bindings->values[index->tag] = value;
    bindings->round &= ~SLOT(index->tag);
}

Slots bindings_free_after(const Bindings *bindings, Slots free)
{
    Slots after = free & ~bindings->slots;
    EACH_SLOT (slot, free & bindings->slots)
        after |= bindings->values[slot]->free;
    return free & bindings->round ? after | bindings->state_free : after;
}

typedef struct {
    Bindings bindings;
    Rewrite *outer; /* The substitution around the reduction that this one is inside. */
    Slots bound;    /* That reduction's slot. */
} Substitution;

static Node *substitute_rule(Rewrite *self, Node *node);

/* The bound index moves to a slot that nothing substituted uses, so that it captures nothing. */
static Node *substitute_in_reduction(Rewrite *self, Node *node)
{
    const Substitution *around = self->context;
    Node *index = node->operands[0];
    int slot = ir_lowest_slot_outside(bindings_free_after(&around->bindings, node->free));
    Node *operands[3] = {ir_index(self->ir, slot, rewrite(self, index->operands[0]))};
    Substitution inside = {around->bindings, self, SLOT(index->tag)};
    bindings_set(&inside.bindings, index, operands[0]);
    g_autoptr(GHashTable) done = g_hash_table_new(nullptr, nullptr);
    Rewrite inner = {self->ir, substitute_rule, &inside, done};
    operands[1] = rewrite(&inner, node->operands[1]);
    operands[2] = rewrite(&inner, node->operands[2]);
    return ir_rebuild(self->ir, node, operands);
}

static Node *substitute_rule(Rewrite *self, Node *node)
{
    const Substitution *substitution = self->context;
    if (!(node->free & substitution->bindings.slots))
        return node;
    if (substitution->outer && !(node->free & substitution->bound))
        return rewrite(substitution->outer, node);
    if (node->op == IR_INDEX && (SLOT(node->tag) & substitution->bindings.slots))
        return substitution->bindings.values[node->tag];
    const Bindings *bindings = &substitution->bindings;
    if (bindings->read_state && ir_is_state(node) &&
        (SLOT(node->operands[0]->tag) & bindings->round))
        return bindings->read_state(bindings->context, node, rewrite(self, node->operands[1]));
    return ir_binds_index(node) ? substitute_in_reduction(self, node)
                                : rewrite_operands(self, node);
}

Node *ir_substitute_all(Ir *ir, Node *node, const Bindings *bindings)
{
    Substitution substitution = {*bindings, nullptr, 0};
    g_autoptr(GHashTable) done = g_hash_table_new(nullptr, nullptr);
    return rewrite(&(Rewrite){ir, substitute_rule, &substitution, done}, node);
}

Node *ir_substitute(Ir *ir, Node *node, const Node *index, Node *value)
{
    if (!node || !index || index == value)
        return node;
    Bindings bindings = {};
    bindings_set(&bindings, index, value);
    return ir_substitute_all(ir, node, &bindings);
}

static void collect(Ir *ir, Node *node, GHashTable *seen, Nodes *nodes)
{
    if (!node || !g_hash_table_add(seen, node))
        return;
    for (int k = 0; k < 3; k++)
        collect(ir, node->operands[k], seen, nodes);
    PUSH(ir->arena, *nodes, node);
}

Nodes ir_collect(Ir *ir, Node *root)
{
    Nodes nodes = {};
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    collect(ir, root, seen, &nodes);
    return nodes;
}

bool ir_contains(Ir *ir, Node *root, Op op, int64_t tag)
{
    Nodes nodes = ir_collect(ir, root);
    EACH_ITEM (Node *, node, nodes)
        if ((*node)->op == op && (tag == ANY_TAG || (*node)->tag == tag))
            return true;
    return false;
}

Node *ir_free_index(Node *node, int slot)
{
    while (node->op != IR_INDEX || node->tag != slot) {
        Node *const *operand = node->operands;
        while (!((*operand)->free & SLOT(slot)))
            operand++;
        node = *operand;
    }
    return node;
}

static void add_clauses(Ir *ir, Node *condition, Op joiner, GHashTable *seen, Nodes *clauses)
{
    if (!g_hash_table_add(seen, condition))
        return;
    if (condition->op != joiner) {
        PUSH(ir->arena, *clauses, condition);
        return;
    }
    add_clauses(ir, condition->operands[0], joiner, seen, clauses);
    add_clauses(ir, condition->operands[1], joiner, seen, clauses);
}

Nodes ir_clauses(Ir *ir, Node *condition, Op joiner)
{
    Nodes clauses = {};
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    add_clauses(ir, condition, joiner, seen, &clauses);
    return clauses;
}
