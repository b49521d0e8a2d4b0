/* Ways to walk a graph and to make a changed copy of it. */
#ifndef IR_REWRITE_H
#define IR_REWRITE_H

#include "ir/ir.h"

/* A rewrite visits each node once. Its rule returns the node's replacement, usually after
 * rewrite_operands. */
typedef struct Rewrite {
    Ir *ir;
    Node *(*rule)(struct Rewrite *self, Node *node);
    void *context;
    GHashTable *done;
} Rewrite;

Rewrite *rewrite_create(Ir *ir, Node *(*rule)(Rewrite *, Node *), void *context);
/* One that puts `replacement` for every node with this op. */
Rewrite *replacing_create(Ir *ir, Op op, Node *replacement);
/* One that puts `replacement` for just that node. */
Rewrite *swapping_create(Ir *ir, Node *node, Node *replacement);
/* Null stays null. */
Node *rewrite(Rewrite *self, Node *node);
Node *rewrite_operands(Rewrite *self, Node *node);

/* What to put in place of the indices in `slots`, all at once. */
typedef struct {
    Slots slots;
    Node *values[SLOT_COUNT];
    /* If one of them is a loop's round, what to put in place of a reading of its state. That has
     * the position of an earlier round, or null, and gives a node in which `state_free` are. */
    Slots round, state_free;
    Node *(*read_state)(void *context, const Node *state, Node *position);
    void *context;
} Bindings;

void bindings_set(Bindings *bindings, const Node *index, Node *value);
/* The slots that are free after `bindings` are applied to something in which `free` are. */
Slots bindings_free_after(const Bindings *bindings, Slots free);
Node *ir_substitute_all(Ir *ir, Node *node, const Bindings *bindings);
/* `node` may be null, and so may `index`, as a scalar's is. */
Node *ir_substitute(Ir *ir, Node *node, const Node *index, Node *value);

/* Every node that `root` is computed from, and `root`, each once, operands first. */
Nodes ir_collect(Ir *ir, Node *root);
/* Whether `root` is computed from a node with this op and tag. */
#define ANY_TAG (-1)
bool ir_contains(Ir *ir, Node *root, Op op, int64_t tag);
/* The index that is free in `node` in that slot. */
Node *ir_free_index(Node *node, int slot);
/* The conditions that `joiner`, which is IR_AND or IR_OR, joins into `condition`. */
Nodes ir_clauses(Ir *ir, Node *condition, Op joiner);

#endif
