/* The first stage: what is the same for every problem is computed on the host, in double precision,
 * and kernels read it from tables. */
#ifndef PLAN_TABLES_H
#define PLAN_TABLES_H

#include "plan/plan.h"

/* Loops over only those elements that a condition on shared data keeps. Without
 * `takes_rows`, it leaves the reductions that have free indices. */
Rewrite *compacting_create(Model *model, bool takes_rows);
/* Each table is followed by `padding` spare elements, for vector loads. What would take the host
 * over `most_work` rounds of loops is left to the device. */
Rewrite *tabulating_create(Model *model, Stages *stages, int padding, double most_work);
bool is_for_the_host(const Rewrite *tabulating, Node *node);
/* Of the loops that one more value of its indices costs. */
double rounds_within(const Rewrite *tabulating, Node *node);

/* A sum's body with each factor rewritten alone. The products in J'J are as cheap to compute as to
 * load, and there are many more of them. */
Node *rewrite_factors(Rewrite *self, Node *body);

#endif
