/* VkFFT only writes kernels' text, and its 30,000 lines are not worth the optimiser's time. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("O0")
#endif

#include "runtime/host/vkfft.h"

#include <locale.h>
#include <stdio.h>

/* VkFFT would switch the whole process's locale, and switch back through a freed name.
 * vkfft_create switches its own thread's instead. */
static char *leave_locale(int, const char *)
{
    return nullptr;
}
#define setlocale leave_locale

/* PoCL offers groups so large that VkFFT's kernels overflow its stack, and VkFFT has no setting
 * for less. So it is told of no more than a GPU has. */
static cl_int modest_device_info(cl_device_id device, cl_device_info what, size_t size, void *value,
                                 size_t *needed)
{
    cl_int status = clGetDeviceInfo(device, what, size, value, needed);
    if (status == CL_SUCCESS && what == CL_DEVICE_LOCAL_MEM_SIZE)
        *(cl_ulong *)value = MIN(*(cl_ulong *)value, 65536);
    if (status == CL_SUCCESS && what == CL_DEVICE_MAX_WORK_GROUP_SIZE)
        *(size_t *)value = MIN(*(size_t *)value, 1024);
    return status;
}
#define clGetDeviceInfo modest_device_info

/* Where a kernel does not build, VkFFT would print it among the caller's results. It also returns
 * an error. */
#undef printf
#define printf(...) ((void)0)

#define VKFFT_BACKEND 3 /* OpenCL */
#include <vkFFT.h>

enum { SHORT_AXIS = 512 };

struct Vkfft {
    VkFFTApplication application;
    cl_mem memory; /* VkFFT keeps this field's address, and reads it at each launch. */
    uint64_t bytes;
};

static VkFFTConfiguration configure(Vkfft *plan, Device *device, const FourierShape *shape,
                                    bool is_direct)
{
    VkFFTConfiguration settings = {
        .FFTdim = (uint64_t)shape->axes,
        .numberBatches = shape->batch,
        .doublePrecision = shape->is_double,
        .device = &device->id,
        .context = &device->context,
        .buffer = &plan->memory,
        .bufferSize = &plan->bytes,
        .makeForwardPlanOnly = true,
        /* Otherwise the twiddles come from native_sin, whose accuracy is the driver's choice. */
        .useLUT = true,
    };
    uint64_t stride = 1;
    for (int k = 0; k < shape->axes; k++) {
        int axis = FOURIER_MAX_AXES - 1 - k;
        settings.size[k] =
            is_direct ? fourier_input_length(shape, axis) : fourier_length(shape, axis);
        stride *= settings.size[k];
        if (is_direct)
            settings.inputBufferStride[k] = stride;
    }
    /* Wider reads gain 5% on an H100, but halve the longest axis that takes a single pass. */
    if (settings.size[1] <= SHORT_AXIS && settings.size[2] <= SHORT_AXIS)
        settings.coalescedMemory = 64;
    plan->bytes = is_direct ? fourier_output_bytes(shape)
                            : stride * shape->batch *
                                  (shape->is_double ? sizeof(cl_double2) : sizeof(cl_float2));
    if (is_direct) {
        settings.performR2C = !shape->is_even;
        settings.performDCT = shape->is_even; /* Of type 1. */
        settings.isInputFormatted = settings.specifyOffsetsAtLaunch = true;
        settings.inputBuffer = &plan->memory;
        /* Two rows transformed as one would carry one array's rounding, or NaN, into the next. */
        settings.disableMergeSequencesR2C = shape->axes == 1;
    }
    return settings;
}

Vkfft *vkfft_create(Device *device, const FourierShape *shape, bool is_direct, int *code)
{
    Vkfft *plan = g_new0(Vkfft, 1);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), former = uselocale(plain);
    *code = (int)initializeVkFFT(&plan->application, configure(plan, device, shape, is_direct));
    uselocale(former);
    freelocale(plain);
    if (*code) /* It has freed its own parts. */
        g_clear_pointer(&plan, g_free);
    return plan;
}

int vkfft_enqueue(Vkfft *plan, cl_command_queue queue, cl_mem memory, size_t input, size_t output)
{
    plan->memory = memory;
    VkFFTLaunchParams launch = {
        .commandQueue = &queue, .inputBufferOffset = input, .bufferOffset = output};
    return (int)VkFFTAppend(&plan->application, -1, &launch);
}

void vkfft_free(Vkfft *plan)
{
    if (plan)
        deleteVkFFT(&plan->application);
    g_free(plan);
}
