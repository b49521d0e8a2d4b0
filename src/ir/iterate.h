/* Loops that replace a state, round by round.
 *
 * A loop binds a round index, and lists a start and a next value for each part of the state. Inside
 * it, IR_STATE reads a part, and IR_EARLIER what an earlier round made of it. Outside, there is an
 * IR_ITERATE node for each part's final value, and an IR_TAPE node for all its values in turn. Part
 * 0 is a real that starts at 0, and becomes NaN if the loop fails or runs out of rounds.
 *
 * A loop ends when its condition holds or, if it is counted, at its index's extent. Only a counted
 * loop has tapes, and in place of the condition it has the most rounds that they need room for. */
#ifndef IR_ITERATE_H
#define IR_ITERATE_H

#include "ir/ir.h"

enum { MAX_ROUNDS = 10000 };

typedef struct {
    Node *start, *next;
} Part;

typedef LIST(Part) Parts;

/* The extent of a round index that is not counted. */
Node *ir_rounds(Ir *ir);
bool is_counted(const Node *loop);

/* `varies` says whether the state reads parameters, which its own node could not tell. */
Node *ir_state(Ir *ir, Node *round, int part, Type type, bool varies);
/* The part that `state` reads, as it was after round `position`. */
Node *ir_earlier(Ir *ir, const Node *state, Node *position);
/* The same reading of another part, which is a real that varies. */
Node *state_of_part(Ir *ir, const Node *state, int part);
int state_part(const Node *state);
/* Whether `node` reads the state of the loop whose round is in that slot. */
bool reads_state(const Node *node, int64_t slot);
/* The same, for any loop around it. */
bool reads_any_state(const Node *node);

/* `op` is IR_ITERATE or IR_TAPE, and `end` the condition or the room. */
Node *ir_loop(Ir *ir, Op op, Node *round, Parts parts, Node *end, int part);
Parts loop_parts(Arena *arena, const Node *loop);
/* The same loop's node for another part, or of the other kind. */
Node *loop_sibling(Ir *ir, const Node *loop, Op op, int part);
Node *ir_element(Ir *ir, Node *tape, Node *position);
/* Above that of anything that it reads. A tape's id will not do, since siblings come at any time.
 */
int age_of(const Node *node);

/* A counted loop without a state: its tapes hold `values`, which are numbers, for each `index`. */
Node *ir_array(Ir *ir, Node *index, Nodes values);
bool is_array(const Node *loop);
/* `node`, from inside the loop, for the round `position`, with `read_state` as in Bindings. */
Node *in_round(Ir *ir, const Node *loop, Node *node, Node *position,
               Node *(*read_state)(void *context, const Node *state, Node *position),
               void *context);

#endif
