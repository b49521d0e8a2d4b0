/* Loops that replace a state until a condition holds of it.
 *
 * IR_ITERATE binds a round index, and lists a start and a next value for each part of the state.
 * Inside it, IR_STATE reads a part. There is one IR_ITERATE node for each part's final value. Part
 * 0 is a real that starts at 0, and becomes NaN if the loop fails or runs out of rounds. */
#ifndef IR_ITERATE_H
#define IR_ITERATE_H

#include "ir/ir.h"

enum { MAX_ROUNDS = 10000 };

typedef struct {
    Node *start, *next;
} Part;

typedef LIST(Part) Parts;

/* The extent of every round index. */
Node *ir_rounds(Ir *ir);
/* `varies` says whether the state reads parameters, which its own node could not tell. */
Node *ir_state(Ir *ir, Node *round, int part, Type type, bool varies);
int state_part(const Node *state);

Node *ir_iterate(Ir *ir, Node *round, Parts parts, Node *done, int part);
Parts iterate_parts(Arena *arena, const Node *iterate);
/* The same loop's node for another part. */
Node *iterate_sibling(Ir *ir, const Node *iterate, int part);

#endif
