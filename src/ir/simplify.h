/* For the builder only. */
#ifndef IR_SIMPLIFY_H
#define IR_SIMPLIFY_H

#include "ir/ir.h"

/* Sets `low` and `high` from the operands' ranges. */
void bound_range(Node *node);
/* A simpler node of the same value as `node`, or null. */
Node *simplify(Ir *ir, const Node *node);

#endif
