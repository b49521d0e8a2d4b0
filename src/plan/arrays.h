/* Lowering fuses every array into its readers. This stores those for which that is cheaper: a value
 * that would be computed many times over for the same subscripts. */
#ifndef PLAN_ARRAYS_H
#define PLAN_ARRAYS_H

#include "plan/plan.h"

void store_arrays(Ir *ir, Routine *routine, const Layout *layout);

#endif
