#include "runtime/host/launch.h"

#define ARGUMENT_NUMBER(type, name) ARGUMENT_##name,
enum { EACH_ARGUMENT(ARGUMENT_NUMBER) ARGUMENT_count };

static cl_mem upload(const Device *device, const void *values, size_t bytes, char **error)
{
    const int64_t nothing = 0; /* A buffer cannot be empty. */
    cl_int status;
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   bytes ? bytes : sizeof nothing,
                                   (void *)(bytes ? values : &nothing), &status);
    return opencl_succeeded(status, "clCreateBuffer", error) ? memory : NULL;
}

static cl_mem upload_reals(const Device *device, const KernelPlan *plan, char **error)
{
    modelc_type type = plan->is_double ? MODELC_FLOAT64 : MODELC_FLOAT32;
    size_t bytes = plan->real_count * modelc_type_size(type);
    void *rounded = g_try_malloc(bytes + 1);
    if (!opencl_succeeded(rounded ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "copying shared data",
                          error))
        return NULL;
    if (bytes)
        modelc_convert(rounded, type, plan->reals, MODELC_FLOAT64, plan->real_count);
    cl_mem memory = upload(device, rounded, bytes, error);
    g_free(rounded);
    return memory;
}

Pass *pass_create(Device *device, KernelPlan plan, char **error)
{
    Pass *pass = g_new0(Pass, 1);
    pass->plan = plan;
    pass->program = device_build(device, plan.source, error);
    if (pass->program)
        pass->reals = upload_reals(device, &plan, error);
    if (pass->reals)
        pass->integers =
            upload(device, plan.integers, plan.integer_count * sizeof *plan.integers, error);
    if (pass->integers)
        return pass;
    pass_destroy(pass);
    return NULL;
}

void pass_destroy(Pass *pass)
{
    if (!pass)
        return;
    for (int k = 0; k < MAX_LANES; k++)
        if (pass->kernels[k])
            clReleaseKernel(pass->kernels[k]);
    if (pass->reals)
        clReleaseMemObject(pass->reals);
    if (pass->integers)
        clReleaseMemObject(pass->integers);
    g_free(pass);
}

static cl_int set_arguments(const Pass *pass, cl_kernel kernel, const Buffers *buffers,
                            cl_int count)
{
    const struct {
        size_t bytes;
        const void *value;
    } arguments[] = {
        [ARGUMENT_chunk] = {sizeof(cl_mem), &buffers->inputs.memory},
        [ARGUMENT_results] = {sizeof(cl_mem), &buffers->results.memory},
        [ARGUMENT_table] = {sizeof(cl_mem), &pass->reals},
        [ARGUMENT_whole_table] = {sizeof(cl_mem), &pass->integers},
        [ARGUMENT_scratch] = {sizeof(cl_mem), &buffers->scratch.memory},
        [ARGUMENT_options] = {sizeof(Options), &pass->plan.options},
        [ARGUMENT_count] = {sizeof count, &count},
    };
    cl_int status = CL_SUCCESS;
    for (cl_uint k = 0; k < G_N_ELEMENTS(arguments) && status == CL_SUCCESS; k++)
        status = clSetKernelArg(kernel, k, arguments[k].bytes, arguments[k].value);
    return status;
}

static double seconds_of(cl_event event)
{
    cl_ulong start = 0, end = 0;
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    return (double)(end - start) * 1e-9;
}

#define CALL(function, ...) opencl_succeeded(function(__VA_ARGS__), #function, error)

bool pass_run(Pass *pass, Device *device, Lane *lane, Buffers *buffers, const Columns *columns,
              Selection selection, double *seconds, char **error)
{
    const KernelPlan *plan = &pass->plan;
    size_t items = (selection.count * plan->team + plan->group - 1) / plan->group * plan->group;
    size_t sent = chunk_bytes(columns, selection, plan->is_double);
    size_t received = PADDED_COUNT(selection.count) * plan->result_bytes;
    cl_kernel *kernel = &pass->kernels[lane - device->lanes];
    cl_int status = CL_SUCCESS;
    if (!*kernel)
        *kernel = clCreateKernel(pass->program, "fit", &status);
    cl_event event = NULL;
    bool has_run = opencl_succeeded(status, "clCreateKernel", error) &&
                   buffer_reserve(device, lane, &buffers->inputs, sent, true, error) &&
                   buffer_reserve(device, lane, &buffers->results, received, true, error) &&
                   buffer_reserve(device, lane, &buffers->scratch, items * plan->scratch_bytes,
                                  false, error) &&
                   chunk_pack(columns, selection, plan->is_double, buffers->inputs.host, error) &&
                   opencl_succeeded(set_arguments(pass, *kernel, buffers, (cl_int)selection.count),
                                    "clSetKernelArg", error) &&
                   CALL(clEnqueueWriteBuffer, lane->queue, buffers->inputs.memory, CL_FALSE, 0,
                        sent, buffers->inputs.host, 0, NULL, NULL) &&
                   CALL(clEnqueueNDRangeKernel, lane->queue, *kernel, 1, NULL, &items, &plan->group,
                        0, NULL, &event) &&
                   CALL(clEnqueueReadBuffer, lane->queue, buffers->results.memory, CL_TRUE, 0,
                        received, buffers->results.host, 0, NULL, NULL) &&
                   CALL(clWaitForEvents, 1, &event);
    if (has_run)
        *seconds += seconds_of(event);
    else
        clFinish(lane->queue);
    if (event)
        clReleaseEvent(event);
    return has_run;
}
