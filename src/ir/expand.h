/* Rewrites that spell values out, without changing them. */
#ifndef IR_EXPAND_H
#define IR_EXPAND_H

#include "ir/rewrite.h"

enum { LONGEST_UNROLLED = 16 };

/* Writes out short reductions and loops term by term. Subscripts of parameters then become
 * constants, so that parameters and their derivatives can live in registers. */
Rewrite *unrolling_create(Ir *ir);
/* Whether `node` uses `index` to pick a coordinate. */
bool picks_coordinate(Ir *ir, Node *node, const Node *index);

/* Strips annotations, and spells general powers with exp and log. It follows differentiation. */
Rewrite *finishing_create(Ir *ir);
/* The same, but it leaves IR_OPERAND. */
Rewrite *finishing_for_flows_create(Ir *ir);

#endif
