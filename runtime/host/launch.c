#include "runtime/host/launch.h"

#include "base/rounding.h"
#include "runtime/host/board.h"
#include "runtime/host/flow.h"
#include "runtime/host/receive.h"
#include "runtime/host/send.h"
#include "runtime/host/turns.h"

static cl_mem upload(const Device *device, const void *values, size_t bytes, char **error)
{
    const int64_t nothing = 0; /* A buffer cannot be empty. */
    cl_int status;
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   bytes ? bytes : sizeof nothing,
                                   (void *)(bytes ? values : &nothing), &status);
    return opencl_succeeded(status, "clCreateBuffer", error) ? memory : nullptr;
}

static cl_mem upload_reals(const Device *device, const KernelPlan *plan, char **error)
{
    modelc_type type = plan->is_double ? MODELC_FLOAT64 : MODELC_FLOAT32;
    size_t bytes = plan->real_count * modelc_type_size(type);
    void *rounded = g_try_malloc(bytes + 1);
    if (!rounded) {
        opencl_succeeded(CL_OUT_OF_HOST_MEMORY, "copying shared data", error);
        return nullptr;
    }
    if (bytes)
        modelc_convert(rounded, type, plan->reals, MODELC_FLOAT64, plan->real_count);
    cl_mem memory = upload(device, rounded, bytes, error);
    g_free(rounded);
    return memory;
}

size_t plan_work_bytes(const KernelPlan *plan)
{
    const Launch *first = &plan->launches[0];
    size_t bytes = plan->flows.instances * plan->flows.bytes;
    for (Work work = 0; work < WORK_COUNT; work++)
        bytes += plan->problem_bytes[work] +
                 first->items * PARTS_OF(first->work_bytes[work], MAX(first->abreast, 1));
    return bytes;
}

Pass *pass_create(Device *device, KernelPlan plan, char **error)
{
    Pass *pass = g_new0(Pass, 1);
    pass->plan = plan;
    bool is_built = true;
    for (int k = 0; k < plan.launch_count && is_built; k++) {
        pass->programs[k] = device_build(device, plan.launches[k].source, error);
        is_built = pass->programs[k] != nullptr;
    }
    if (is_built && plan.flows.count) {
        pass->flow_program = device_build(device, plan.flows.source, error);
        is_built = pass->flow_program != nullptr;
    }
    if (is_built)
        pass->reals = upload_reals(device, &plan, error);
    if (pass->reals)
        pass->integers =
            upload(device, plan.integers, plan.integer_count * sizeof *plan.integers, error);
    if (pass->integers && board_create(device, pass, error))
        return pass;
    pass_destroy(pass);
    return nullptr;
}

void pass_destroy(Pass *pass)
{
    if (!pass)
        return;
    for (int lane = 0; lane < MAX_LANES; lane++)
        for (int k = 0; k < MAX_LAUNCHES; k++)
            if (pass->kernels[lane][k])
                clReleaseKernel(pass->kernels[lane][k]);
    flows_release(pass);
    if (pass->reals)
        clReleaseMemObject(pass->reals);
    if (pass->integers)
        clReleaseMemObject(pass->integers);
    if (pass->board)
        clReleaseMemObject(pass->board);
    g_free(pass);
}

bool trip_succeeded(Trip *trip, cl_int status, const char *call)
{
    trip->lacks_memory |= !*trip->error && means_too_little_memory(status);
    return opencl_succeeded(status, call, trip->error);
}

bool trip_reserve(Trip *trip, Buffer *buffer, size_t bytes, bool has_host_copy)
{
    cl_int status = buffer_reserve(trip->device, trip->lane, buffer, bytes, has_host_copy);
    /* Only here can this status not be a kernel's fault. */
    trip->lacks_memory |= status == CL_OUT_OF_RESOURCES || status == CL_MAP_FAILURE;
    return trip_succeeded(trip, status, "allocating a buffer");
}

static size_t group_count(const Launch *launch, size_t problems)
{
    size_t groups =
        PARTS_OF(PARTS_OF(problems, MAX(launch->abreast, 1)) * launch->items, launch->group);
    return launch->most_groups ? MIN(groups, launch->most_groups) : groups;
}

static bool reserve_work(Trip *trip)
{
    const KernelPlan *plan = &trip->pass->plan;
    for (Work work = 0; work < WORK_COUNT; work++) {
        size_t bytes = trip->selection.count * plan->problem_bytes[work];
        for (const Launch *launch = plan->launches; launch < plan->launches + plan->launch_count;
             launch++) {
            size_t users = group_count(launch, trip->selection.count) *
                           (launch->most_groups ? 1 : launch->group);
            bytes = MAX(bytes, users * launch->work_bytes[work]);
        }
        trip->work_bytes[work] = bytes;
        bool is_read = work == WORK_STATES && plan->launches[0].takes_turns;
        if (bytes && !trip_reserve(trip, &trip->buffers->work[work], bytes, is_read))
            return false;
    }
    size_t bytes = trip->selection.count * plan->flows.instances * plan->flows.bytes;
    return !bytes || trip_reserve(trip, &trip->buffers->temporaries, bytes, false);
}

cl_int trip_set_arguments(const Trip *trip, cl_kernel kernel)
{
    const Buffers *buffers = trip->buffers;
    cl_int count = (cl_int)trip->selection.count;
    const struct {
        size_t bytes;
        const void *value;
    } arguments[] = {
        [ARGUMENT_chunk] = {sizeof(cl_mem), &buffers->inputs.memory},
        [ARGUMENT_results] = {sizeof(cl_mem), &buffers->results.memory},
        [ARGUMENT_table] = {sizeof(cl_mem), &trip->pass->reals},
        [ARGUMENT_whole_table] = {sizeof(cl_mem), &trip->pass->integers},
        [ARGUMENT_scratch] = {sizeof(cl_mem), &buffers->work[WORK_SCRATCH].memory},
        [ARGUMENT_states] = {sizeof(cl_mem), &buffers->work[WORK_STATES].memory},
        [ARGUMENT_draws] = {sizeof(cl_mem), &buffers->work[WORK_DRAWS].memory},
        [ARGUMENT_sorting] = {sizeof(cl_mem), &buffers->work[WORK_SORTING].memory},
        [ARGUMENT_options] = {sizeof(Options), &trip->options},
        [ARGUMENT_count] = {sizeof count, &count},
    };
    cl_int status = CL_SUCCESS;
    for (cl_uint k = 0; k < G_N_ELEMENTS(arguments) && status == CL_SUCCESS; k++)
        status = clSetKernelArg(kernel, k, arguments[k].bytes, arguments[k].value);
    return status;
}

cl_event *trip_next_event(Trip *trip)
{
    if (trip->first_event)
        g_clear_pointer(&trip->event, clReleaseEvent);
    else
        trip->first_event = g_steal_pointer(&trip->event);
    return &trip->event;
}

bool trip_enqueue(Trip *trip, int number)
{
    const Launch *launch = &trip->pass->plan.launches[number];
    if (launch->is_flow)
        return flow_enqueue(trip, launch->flow);
    cl_kernel *kernel = &trip->pass->kernels[trip->lane - trip->device->lanes][number];
    cl_int status = CL_SUCCESS;
    if (!*kernel)
        *kernel = clCreateKernel(trip->pass->programs[number], launch->name, &status);
    if (status == CL_SUCCESS && launch->board_bytes)
        status = clSetKernelArg(*kernel, ARGUMENT_count + 1, sizeof(cl_mem), &trip->pass->board);
    size_t items = group_count(launch, trip->selection.count) * launch->group;
    return trip_succeeded(trip, status, "clCreateKernel") &&
           trip_succeeded(trip, trip_set_arguments(trip, *kernel), "clSetKernelArg") &&
           CALL(clEnqueueNDRangeKernel, trip->lane->queue, *kernel, 1, nullptr, &items,
                &launch->group, 0, nullptr, trip_next_event(trip));
}

/* Waits for the latest kernel. Returns its seconds, or a negative number if it failed. */
static double await(Trip *trip, bool is_iterated, Seconds *seconds)
{
    cl_ulong start = 0, end = 0;
    bool has_run = CALL(clWaitForEvents, 1, &trip->event) && board_is_sound(trip);
    clGetEventProfilingInfo(trip->first_event ? trip->first_event : trip->event,
                            CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
    clGetEventProfilingInfo(trip->event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
    clReleaseEvent(g_steal_pointer(&trip->event));
    g_clear_pointer(&trip->first_event, clReleaseEvent);
    double taken = (double)(end - start) * 1e-9;
    seconds->kernels += taken;
    if (is_iterated)
        seconds->iterated += taken;
    else
        seconds->longest_other = MAX(seconds->longest_other, taken);
    return has_run ? taken : -1;
}

static bool iterate(Trip *trip, int number, Seconds *seconds)
{
    const double wanted_seconds = 0.2, most_growth = 16;
    const KernelPlan *plan = &trip->pass->plan;
    Options *options = &trip->options;
    bool takes_turns = plan->launches[number].takes_turns;
    for (double length = 1; options->last < plan->iterations;) {
        length = plan->launch_length ? plan->launch_length : MAX(length, 1);
        options->first = options->last;
        options->last = (int)MIN(options->first + length, plan->iterations);
        int every = options->between_meetings;
        if (options->first < MEETINGS * every)
            options->last = MIN(options->last, (options->first / every + 1) * every);
        length = options->last - options->first;
        bool has_begun = (takes_turns ? take_turns : trip_enqueue)(trip, number);
        double taken = has_begun ? await(trip, true, seconds) : -1;
        if (taken < 0 || !trip->attend(trip))
            return false;
        length *= MIN(wanted_seconds / taken, most_growth);
    }
    return true;
}

/* The last kernel is not awaited, so that reading its results can queue behind it. */
static bool launch_all(Trip *trip, Seconds *seconds)
{
    const KernelPlan *plan = &trip->pass->plan;
    int first = 0;
    while (trip->options.last && !plan->launches[first].is_iterated)
        first++;
    for (int k = first; k < plan->launch_count; k++) {
        if (trip->event && await(trip, false, seconds) < 0)
            return false;
        if (!(plan->launches[k].is_iterated ? iterate(trip, k, seconds) : trip_enqueue(trip, k)))
            return false;
    }
    return true;
}

bool trip_run(Trip *trip, const Columns *columns, Seconds *seconds)
{
    const KernelPlan *plan = &trip->pass->plan;
    Buffer *results = &trip->buffers->results;
    cl_command_queue queue = trip->lane->queue;
    trip->buffers->padded_count =
        PADDED_COUNT_IF(plan->result_bytes < LARGE_RESULT_BYTES, trip->selection.count);
    trip->result_bytes = trip->buffers->padded_count * plan->result_bytes;
    trip->options = plan->options;
    bool has_run = reserve_results(trip) && reserve_work(trip) && send_inputs(trip, columns) &&
                   trip->restore(trip) && flow_prepare(trip) && launch_all(trip, seconds) &&
                   receive_results(trip);
    if (trip->event)
        has_run &= await(trip, false, seconds) >= 0;
    g_clear_pointer(&trip->first_event, clReleaseEvent);
    if (!has_run)
        clFinish(queue);
    if (trip->lacks_memory)
        buffer_release(trip->lane, results);
    return has_run;
}
