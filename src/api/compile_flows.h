/* The steps of compiling that programs with flows share. */
#ifndef API_COMPILE_FLOWS_H
#define API_COMPILE_FLOWS_H

#include "api/compile.h"
#include "model/spread_results.h"
#include "plan/flow.h"

/* For KernelPlan, once the program has been written. */
FlowPlan describe_flows(Arena *arena, const Flows *flows);

Target flow_target(const Device *device);
/* Whether an evaluation or a simulation is better run as a flow, and if so, as for what device. */
bool prefers_flow(const Model *model, const Request *request, Products products, Node *is_usable,
                  Target *target);

/* Flows that run once each, in order. */
typedef struct {
    const FlowSource *sources;
    int count, instances;
    const char *helpers, *drivers;
    /* A kernel to run first, with a work-item and a state a problem. Or null. */
    const char *opening;
} FlowProgram;

KernelPlan plan_as_flows(Model *model, const Request *request, Target target, Interface *interface,
                         Results results, FlowProgram program);

#endif
