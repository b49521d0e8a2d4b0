/* Runs the kernels of flows, as src/plan/flow.h plans them. */
#ifndef HOST_FLOW_H
#define HOST_FLOW_H

#include "runtime/host/launch.h"

/* For all instances of the trip's problems. It does not wait: `trip->event` is its last kernel's,
 * and the time of all that has been enqueued is counted when that is awaited. */
bool flow_enqueue(Trip *trip, int flow);
/* The flow that computes what the others keep, which each trip runs first. It may be empty. */
bool flow_prepare(Trip *trip);
void flows_release(Pass *pass);

#endif
