/* What `require` needs in a fit: the terms of an augmented Lagrangian, which constraints.cl steers.
 */
#ifndef MODEL_CONSTRAINTS_H
#define MODEL_CONSTRAINTS_H

#include "model/interface.h"

/* Drops those that always hold, and makes one of each statement that has too many elements. */
void simplify_constraints(Model *model);
/* `factors`, and in a fit the constraints' terms. */
Factors with_penalties(Model *model, Factors factors);
/* Sets CONSTRAINTS, and adds model_slacks if there are any. */
void add_slacks(Model *model, Interface *interface);

#endif
