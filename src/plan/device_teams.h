/* Chooses teams of several work-groups, for problems that are few and large. */
#ifndef PLAN_DEVICE_TEAMS_H
#define PLAN_DEVICE_TEAMS_H

#include "plan/plan.h"

/* Changes the layout's team and group, if that is worth while. */
void spread_over_device(Layout *layout, const Model *model, Target target, Workload workload);

#endif
