#include "runtime/host/flow.h"

static bool enqueue_kernel(Trip *trip, const FlowLaunch *launch, cl_kernel *kernel)
{
    cl_int status = CL_SUCCESS;
    if (!*kernel)
        *kernel = clCreateKernel(trip->pass->programs[0], launch->name, &status);
    if (!trip_succeeded(trip, status, "clCreateKernel"))
        return false;
    status = trip_set_arguments(trip, *kernel);
    /* Once to be read, and once to be written. */
    for (cl_uint k = 1; k <= 2 && status == CL_SUCCESS; k++)
        status = clSetKernelArg(*kernel, ARGUMENT_count + k, sizeof(cl_mem),
                                &trip->buffers->temporaries.memory);
    size_t group[] = {launch->group, 1};
    size_t items[] = {launch->groups * launch->group,
                      trip->selection.count * trip->pass->plan.flows.instances};
    cl_event event;
    if (!trip_succeeded(trip, status, "clSetKernelArg") ||
        !CALL(clEnqueueNDRangeKernel, trip->lane->queue, *kernel, 2, NULL, items, group, 0, NULL,
              &event))
        return false;
    if (trip->first_event)
        clReleaseEvent(trip->event);
    else
        trip->first_event = trip->event;
    trip->event = event;
    return true;
}

bool flow_enqueue(Trip *trip, int flow)
{
    const FlowPlan *flows = &trip->pass->plan.flows;
    cl_kernel **kernels = &trip->pass->flow_kernels[trip->lane - trip->device->lanes];
    if (!*kernels)
        *kernels = g_new0(cl_kernel, flows->starts[flows->count]);
    for (int k = flows->starts[flow]; k < flows->starts[flow + 1]; k++)
        if (!enqueue_kernel(trip, &flows->launches[k], &(*kernels)[k]))
            return false;
    return true;
}

bool flow_prepare(Trip *trip)
{
    int count = trip->pass->plan.flows.count;
    return !count || flow_enqueue(trip, count - 1);
}

void flows_release(Pass *pass)
{
    const FlowPlan *flows = &pass->plan.flows;
    for (int lane = 0; lane < MAX_LANES; lane++) {
        cl_kernel *kernels = pass->flow_kernels[lane];
        for (int k = 0; kernels && k < flows->starts[flows->count]; k++)
            if (kernels[k])
                clReleaseKernel(kernels[k]);
        g_free(kernels);
    }
}
