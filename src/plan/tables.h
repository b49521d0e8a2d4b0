/* The first stage: what is the same for every problem is computed on the host, in double precision,
 * and kernels read it from tables. */
#ifndef PLAN_TABLES_H
#define PLAN_TABLES_H

#include "plan/plan.h"

/* Loops over only those elements that a condition on shared data keeps. */
Rewrite *compacting_create(Model *model);
/* Each table is followed by `padding` spare elements, for vector loads. */
Rewrite *tabulating_create(Model *model, Stages *stages, int padding);

/* A sum's body with each factor rewritten alone. The products in J'J are as cheap to compute as to
 * load, and there are many more of them. */
Node *rewrite_factors(Rewrite *self, Node *body);

#endif
