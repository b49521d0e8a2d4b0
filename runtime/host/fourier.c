/* VkFFT's real and cosine transforms serve the usual shapes. The first refuses a last axis of
 * length 1, or one that is odd and too long for local memory; the second needs even lengths that
 * fit there. The rest go through its complex transform, in scratch memory. */
#include "runtime/host/fourier.h"

#include "base/embedded.h"
#include "runtime/host/fourier_check.h"
#include "runtime/host/vkfft.h"

struct FourierPlan {
    FourierShape shape;
    Vkfft *vkfft; /* Null if each array is one number. */
    /* For the complex way: */
    cl_mem whole;
    cl_kernel widen, narrow;
};

/* VkFFT counts elements, offsets included, in 32 bits. */
static constexpr size_t MOST_NUMBERS = UINT32_MAX;

static size_t real_bytes(const FourierShape *shape)
{
    return shape->is_double ? sizeof(double) : sizeof(float);
}

size_t fourier_length(const FourierShape *shape, int axis)
{
    int own = axis - (FOURIER_MAX_AXES - shape->axes);
    return own < 0 ? 1 : shape->lengths[own];
}

size_t fourier_input_length(const FourierShape *shape, int axis)
{
    size_t length = fourier_length(shape, axis);
    return shape->is_even ? length / 2 + 1 : length;
}

size_t fourier_output_length(const FourierShape *shape, int axis)
{
    size_t length = fourier_length(shape, axis);
    return shape->is_even || axis == FOURIER_MAX_AXES - 1 ? length / 2 + 1 : length;
}

typedef size_t AxisLength(const FourierShape *shape, int axis);

static size_t elements(const FourierShape *shape, AxisLength *length)
{
    return shape->batch * length(shape, 0) * length(shape, 1) * length(shape, 2);
}

static size_t output_parts(const FourierShape *shape)
{
    return shape->is_even ? 1 : 2;
}

size_t fourier_input_bytes(const FourierShape *shape)
{
    return elements(shape, fourier_input_length) * real_bytes(shape);
}

size_t fourier_output_bytes(const FourierShape *shape)
{
    return elements(shape, fourier_output_length) * output_parts(shape) * real_bytes(shape);
}

static bool suits_direct_transform(const FourierShape *shape)
{
    bool are_even = true;
    for (int k = 0; k < shape->axes; k++)
        are_even &= shape->lengths[k] == 1 || shape->lengths[k] % 2 == 0;
    return shape->is_even ? are_even && elements(shape, fourier_length) > shape->batch
                          : fourier_length(shape, FOURIER_MAX_AXES - 1) > 1;
}

static FourierShape without_unit_axes(const FourierShape *shape)
{
    FourierShape squeezed = *shape;
    squeezed.axes = 0;
    for (int k = 0; k < shape->axes; k++)
        if (shape->lengths[k] > 1)
            squeezed.lengths[squeezed.axes++] = shape->lengths[k];
    return squeezed;
}

static bool add_complex_parts(FourierPlan *plan, Device *device, char **error)
{
    g_autofree char *source =
        g_strconcat(plan->shape.is_double ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
                                            "typedef double real;\ntypedef double2 real2;\n"
                                          : "typedef float real;\ntypedef float2 real2;\n",
                    embedded_text("runtime/kernels/fourier.cl"), nullptr);
    cl_program program = device_build(device, source, error);
    if (!program)
        return false;
    cl_int status;
    plan->widen = clCreateKernel(program, "widen", &status);
    if (status == CL_SUCCESS)
        plan->narrow = clCreateKernel(program, "narrow", &status);
    if (!opencl_succeeded(status, "clCreateKernel", error))
        return false;
    plan->whole = clCreateBuffer(
        device->context, CL_MEM_READ_WRITE,
        2 * elements(&plan->shape, fourier_length) * real_bytes(&plan->shape), nullptr, &status);
    return opencl_succeeded(status, "clCreateBuffer", error);
}

static FourierPlan *try_plan(Device *device, const FourierShape *shape, bool is_direct,
                             char **error)
{
    FourierPlan *plan = g_new0(FourierPlan, 1);
    plan->shape = *shape;
    FourierShape squeezed = without_unit_axes(shape);
    int code = 0;
    if (squeezed.axes)
        plan->vkfft = vkfft_create(device, &squeezed, is_direct, &code);
    if (code)
        *error = g_strdup_printf("VkFFT gave error %d", code);
    if (code || (!is_direct && !add_complex_parts(plan, device, error)) ||
        !fourier_check(device, plan, shape, error))
        g_clear_pointer(&plan, fourier_free);
    return plan;
}

FourierPlan *fourier_create(Device *device, const FourierShape *shape, char **error)
{
    g_autofree char *cause = nullptr;
    FourierPlan *plan = nullptr;
    if (elements(shape, fourier_length) > MOST_NUMBERS / 4) {
        cause = g_strdup_printf("the limit is %zu elements in all", MOST_NUMBERS / 4);
    } else {
        if (suits_direct_transform(shape))
            plan = try_plan(device, shape, true, &cause);
        if (!plan) {
            g_clear_pointer(&cause, g_free);
            plan = try_plan(device, shape, false, &cause);
        }
    }
    if (!plan && error && !*error) {
        g_autoptr(GString) lengths = g_string_new(nullptr);
        for (int k = 0; k < MIN(shape->axes, FOURIER_MAX_AXES); k++)
            g_string_append_printf(lengths, "%s%zu", k ? "x" : "", shape->lengths[k]);
        *error = g_strdup_printf("%s cannot take the Fourier transform of %zu array%s of %s: %s",
                                 device->info.name, shape->batch, shape->batch == 1 ? "" : "s",
                                 lengths->str, cause);
    }
    return plan;
}

static cl_ulong4 lengths_of(const FourierShape *shape, AxisLength *length)
{
    return (cl_ulong4){{length(shape, 0), length(shape, 1), length(shape, 2), output_parts(shape)}};
}

static bool enqueue_copy(const FourierPlan *plan, cl_command_queue queue, cl_kernel kernel,
                         cl_mem memory, size_t offset, AxisLength *length, size_t count,
                         char **error)
{
    cl_ulong first = offset / real_bytes(&plan->shape);
    cl_ulong4 full = lengths_of(&plan->shape, fourier_length),
              kept = lengths_of(&plan->shape, length);
    clSetKernelArg(kernel, 0, sizeof memory, &memory);
    clSetKernelArg(kernel, 1, sizeof first, &first);
    clSetKernelArg(kernel, 2, sizeof plan->whole, &plan->whole);
    clSetKernelArg(kernel, 3, sizeof full, &full);
    clSetKernelArg(kernel, 4, sizeof kept, &kept);
    return opencl_succeeded(
        clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr),
        "clEnqueueNDRangeKernel", error);
}

static bool enqueue_transform(FourierPlan *plan, cl_command_queue queue, cl_mem memory,
                              size_t input, size_t output, char **error)
{
    int code = plan->vkfft ? vkfft_enqueue(plan->vkfft, queue, memory, input, output) : 0;
    if (code && error && !*error)
        *error = g_strdup_printf("the device failed: VkFFT gave error %d", code);
    return !code;
}

bool fourier_enqueue(FourierPlan *plan, cl_command_queue queue, cl_mem memory, size_t input,
                     size_t output, char **error)
{
    const FourierShape *shape = &plan->shape;
    size_t real = real_bytes(shape), input_bytes = fourier_input_bytes(shape),
           output_bytes = fourier_output_bytes(shape);
    g_assert(input % (output_parts(shape) * real) == 0 &&
             output % (output_parts(shape) * real) == 0);
    if (MAX(input + input_bytes, output + output_bytes) / real > MOST_NUMBERS) {
        if (error && !*error)
            *error = g_strdup_printf("a Fourier transform reaches only the first %zu numbers of "
                                     "a buffer",
                                     MOST_NUMBERS);
        return false;
    }
    if (!plan->whole)
        return enqueue_transform(plan, queue, memory, input, output, error);
    return enqueue_copy(plan, queue, plan->widen, memory, input, fourier_input_length,
                        elements(shape, fourier_length), error) &&
           enqueue_transform(plan, queue, plan->whole, 0, 0, error) &&
           enqueue_copy(plan, queue, plan->narrow, memory, output, fourier_output_length,
                        output_bytes / real, error);
}

void fourier_free(FourierPlan *plan)
{
    if (!plan)
        return;
    vkfft_free(plan->vkfft);
    g_clear_pointer(&plan->whole, clReleaseMemObject);
    g_clear_pointer(&plan->widen, clReleaseKernel);
    g_clear_pointer(&plan->narrow, clReleaseKernel);
    g_free(plan);
}
