/* The trial batch is a product of one factor for each axis, so its spectrum is the product of
 * theirs. A factor is a geometric decay, which weighs every element, plus a spike, which weighs
 * every frequency. */
#include "runtime/host/fourier_check.h"

#include <complex.h>
#include <math.h>

enum { MARGIN = 256 };

typedef struct {
    size_t length, kept;
    double *values;
    double complex *spectrum;
} Factor;

/* exp(-2 pi i j k / length) */
static double complex turn(size_t j, size_t k, size_t length)
{
    return cexp(-2 * G_PI * I * (double)(j * k % length) / (double)length);
}

/* The spectrum at k of exp(-2 j / length), for j below `count`. */
static double complex decay_spectrum(size_t count, size_t k, size_t length)
{
    /* 1 - exp(-2 / n - i angle), without cancellation. */
    double n = (double)length, angle = 2 * G_PI * remainder((double)k, n) / n,
           half = sin(angle / 2);
    double complex gap = -expm1(-2 / n) + exp(-2 / n) * (2 * half * half + I * sin(angle));
    return (1 - exp(-2 * (double)count / n) * turn(count, k, length)) / gap;
}

static bool make_factor(Factor *factor, const FourierShape *shape, int axis)
{
    size_t n = fourier_length(shape, axis), length = fourier_input_length(shape, axis),
           kept = fourier_output_length(shape, axis), spike = n / 3;
    *factor = (Factor){length, kept, g_try_new(double, length), g_try_new(double complex, kept)};
    if (!factor->values || !factor->spectrum)
        return false;
    double height = sqrt((double)n / 4);
    for (size_t j = 0; j < length; j++)
        factor->values[j] = exp(-2 * (double)j / (double)n) + (j == spike ? height : 0);
    for (size_t k = 0; k < kept; k++) {
        double complex stored = decay_spectrum(length, k, n) + height * turn(spike, k, n);
        /* Each stored element has a mirror image, but for the first, and the middle of an even n.
         */
        double ends =
            factor->values[0] + (n % 2 ? 0 : factor->values[length - 1] * (k % 2 ? -1 : 1));
        factor->spectrum[k] = shape->is_even ? 2 * creal(stored) - ends : stored;
    }
    return true;
}

static double scale_of(size_t array)
{
    return 1 + (double)(array % 7) / 4;
}

static void put(void *numbers, bool is_double, size_t k, double value)
{
    if (is_double)
        ((double *)numbers)[k] = value;
    else
        ((float *)numbers)[k] = (float)value;
}

static double get(const void *numbers, bool is_double, size_t k)
{
    return is_double ? ((const double *)numbers)[k] : ((const float *)numbers)[k];
}

static void fill(const FourierShape *shape, const Factor *factors, void *input)
{
    size_t at = 0;
    for (size_t array = 0; array < shape->batch; array++)
        for (size_t i = 0; i < factors[0].length; i++)
            for (size_t j = 0; j < factors[1].length; j++) {
                double row = scale_of(array) * factors[0].values[i] * factors[1].values[j];
                for (size_t k = 0; k < factors[2].length; k++)
                    put(input, shape->is_double, at++, row * factors[2].values[k]);
            }
}

static double relative_error(const FourierShape *shape, const Factor *factors, const void *output)
{
    size_t at = 0;
    double wrong = 0, total = 0;
    for (size_t array = 0; array < shape->batch; array++)
        for (size_t i = 0; i < factors[0].kept; i++)
            for (size_t j = 0; j < factors[1].kept; j++) {
                double complex row =
                    scale_of(array) * factors[0].spectrum[i] * factors[1].spectrum[j];
                for (size_t k = 0; k < factors[2].kept; k++) {
                    double complex known = row * factors[2].spectrum[k];
                    double real_miss = get(output, shape->is_double, at++) - creal(known);
                    double imaginary_miss =
                        shape->is_even ? 0 : get(output, shape->is_double, at++) - cimag(known);
                    wrong += real_miss * real_miss + imaginary_miss * imaginary_miss;
                    total += creal(known) * creal(known) + cimag(known) * cimag(known);
                }
            }
    return sqrt(wrong / total);
}

static uint64_t checksum(const char *bytes, size_t count)
{
    uint64_t sum = 0;
    for (size_t k = 0; k < count / sizeof(uint32_t); k++)
        sum += ((const uint32_t *)(const void *)bytes)[k];
    return sum;
}

/* `host` holds a margin, the spectrum and the input, so that both offsets are tried. */
static bool transform(Device *device, FourierPlan *plan, char *host, size_t input, size_t bytes,
                      char **error)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(device->context, device->id, 0, &status);
    if (!opencl_succeeded(status, "clCreateCommandQueue", error))
        return false;
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes,
                                   host, &status);
    bool is_done = opencl_succeeded(status, "clCreateBuffer", error) &&
                   fourier_enqueue(plan, queue, memory, input, MARGIN, error) &&
                   opencl_succeeded(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, host, 0,
                                                        nullptr, nullptr),
                                    "clEnqueueReadBuffer", error);
    clFinish(queue);
    if (memory)
        clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
    return is_done;
}

static bool try_out(Device *device, FourierPlan *plan, const FourierShape *shape,
                    const Factor *factors, char *host, char **error)
{
    size_t input = MARGIN + fourier_output_bytes(shape), input_bytes = fourier_input_bytes(shape);
    memset(host, 0xff, input); /* NaN shows what is not written. */
    fill(shape, factors, host + input);
    uint64_t before = checksum(host, MARGIN) + checksum(host + input, input_bytes);
    if (!transform(device, plan, host, input, input + input_bytes, error))
        return false;
    double found = relative_error(shape, factors, host + MARGIN);
    if (!(found < (shape->is_double ? 1e-13 : 5e-6)))
        *error = g_strdup_printf("a trial had a relative error of %.2g", found);
    else if (checksum(host, MARGIN) + checksum(host + input, input_bytes) != before)
        *error = g_strdup("a trial wrote outside its result");
    return !*error;
}

bool fourier_check(Device *device, FourierPlan *plan, const FourierShape *shape, char **error)
{
    char *host = g_try_malloc(MARGIN + fourier_output_bytes(shape) + fourier_input_bytes(shape));
    Factor factors[FOURIER_MAX_AXES] = {};
    bool has_room = host != nullptr;
    for (int k = 0; k < FOURIER_MAX_AXES && has_room; k++)
        has_room = make_factor(&factors[k], shape, k);
    if (!has_room)
        *error = g_strdup("there is too little memory for a trial");
    bool is_right = has_room && try_out(device, plan, shape, factors, host, error);
    for (int k = 0; k < FOURIER_MAX_AXES; k++) {
        g_free(factors[k].values);
        g_free(factors[k].spectrum);
    }
    g_free(host);
    return is_right;
}
