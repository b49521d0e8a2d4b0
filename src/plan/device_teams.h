/* Chooses teams of several work-groups, for problems that are few and large. */
#ifndef PLAN_DEVICE_TEAMS_H
#define PLAN_DEVICE_TEAMS_H

#include "plan/plan.h"

/* Changes the layout's team and group, if that is worth while. */
void spread_over_device(Layout *layout, const Model *model, const Interface *interface,
                        Target target, Workload workload);
/* The rounds of a loop that every member of a team would run all of, with tapes of its own. */
double longest_recurrence(const Model *model);

#endif
