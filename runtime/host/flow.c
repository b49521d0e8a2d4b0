#include "runtime/host/flow.h"

#include <string.h>

static bool enqueue_kernel(Trip *trip, const FlowLaunch *launch, cl_kernel *kernel, bool is_timed)
{
    cl_int status = CL_SUCCESS;
    if (!*kernel)
        *kernel = clCreateKernel(trip->pass->flow_program, launch->name, &status);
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
    return trip_succeeded(trip, status, "clSetKernelArg") &&
           CALL(clEnqueueNDRangeKernel, trip->lane->queue, *kernel, 2, nullptr, items, group, 0,
                nullptr, is_timed ? trip_next_event(trip) : nullptr);
}

typedef struct {
    FourierShape shape;
    FourierPlan *plan;
} Transform;

static FourierPlan *plan_for(Trip *trip, FourierShape shape)
{
    GArray **known = &trip->pass->transforms[trip->lane - trip->device->lanes];
    if (!*known)
        *known = g_array_new(false, false, sizeof(Transform));
    for (guint k = 0; k < (*known)->len; k++) {
        const Transform *other = &g_array_index(*known, Transform, k);
        if (other->shape.batch == shape.batch && other->shape.is_even == shape.is_even &&
            memcmp(other->shape.lengths, shape.lengths, sizeof shape.lengths) == 0)
            return other->plan;
    }
    Transform made = {shape, fourier_create(trip->device, &shape, trip->error)};
    if (made.plan)
        g_array_append_val(*known, made);
    return made.plan;
}

static bool enqueue_transform(Trip *trip, const FlowLaunch *launch)
{
    size_t instances = trip->selection.count * trip->pass->plan.flows.instances;
    FourierShape shape = launch->transform;
    shape.batch *= instances;
    FourierPlan *plan = plan_for(trip, shape);
    return plan &&
           fourier_enqueue(plan, trip->lane->queue, trip->buffers->temporaries.memory,
                           launch->input * instances, launch->output * instances, trip->error);
}

bool flow_enqueue(Trip *trip, int flow)
{
    const FlowPlan *flows = &trip->pass->plan.flows;
    cl_kernel **kernels = &trip->pass->flow_kernels[trip->lane - trip->device->lanes];
    if (!*kernels)
        *kernels = g_new0(cl_kernel, flows->starts[flows->count]);
    for (int k = flows->starts[flow]; k < flows->starts[flow + 1]; k++) {
        const FlowLaunch *launch = &flows->launches[k];
        /* An event costs a GPU a few microseconds. */
        bool is_timed = !trip->event || k + 1 == flows->starts[flow + 1];
        if (!(launch->name ? enqueue_kernel(trip, launch, &(*kernels)[k], is_timed)
                           : enqueue_transform(trip, launch)))
            return false;
    }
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
        for (guint k = 0; pass->transforms[lane] && k < pass->transforms[lane]->len; k++)
            fourier_free(g_array_index(pass->transforms[lane], Transform, k).plan);
        g_clear_pointer(&pass->transforms[lane], g_array_unref);
    }
}
