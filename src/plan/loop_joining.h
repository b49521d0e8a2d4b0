/* A loop's derivative is the same loop with more parts, so it gives the loop's own values too. */
#ifndef PLAN_LOOP_JOINING_H
#define PLAN_LOOP_JOINING_H

#include "ir/routine.h"

/* Replaces each loop with the longest one beside it whose first parts are all of its own. */
void join_loops(Ir *ir, Steps steps);

#endif
