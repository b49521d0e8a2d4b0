/* On a CPU, a vector's lanes are usually observations. That leaves a recurrence, an ODE or the draw
 * of a parameter to go one number at a time. A routine that runs abreast takes a problem in each
 * lane instead: see runtime/kernels/abreast.cl. */
#ifndef PLAN_ABREAST_H
#define PLAN_ABREAST_H

#include "plan/plan.h"

/* Lays the routines with these names, which end in null, abreast, if they
 * all can run so and that pays. Sets ABREAST. `problems` is 0 if they must not. For tests,
 * MODELC_LANES is `problems` or `observations`, whatever pays. */
void plan_abreast(Model *model, Interface *interface, Layout *layout, Target target,
                  double problems, const char *const *names);

#endif
