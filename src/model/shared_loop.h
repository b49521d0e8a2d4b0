/* Loops that a team shares out in a way that one of the solvers' macros decides. */
#ifndef MODEL_SHARED_LOOP_H
#define MODEL_SHARED_LOOP_H

#include "ir/routine.h"

/* Returns the body. `macro` takes the counter and the extent. A routine must keep all such loops in
 * one list of steps. */
Steps *add_shared_loop(Ir *ir, Steps *steps, const char *macro, Node *index);

#endif
