/* The layout of a team that keeps its solver's vectors in slices: runtime/kernels/slices.cl. */
#ifndef PLAN_SLICES_H
#define PLAN_SLICES_H

#include "plan/plan.h"

int sliced_team(const Model *model, const Interface *interface, Target target, Workload workload);
int largest_sliced_group(const Model *model, const Interface *interface, Target target);
/* What one member keeps of so many elements: all of them, unless the team takes slices. */
int64_t slice_length(const Layout *layout, const Interface *interface, int64_t count);

#endif
