/* The forward, unnormalised Fourier transform of real arrays on a device, of any lengths:
 * X[k] = sum(j: x[j] * exp(-2 pi i j k / n)) along each axis, as NumPy's rfftn.
 * Failures come back as messages for g_free. */
#ifndef HOST_FOURIER_H
#define HOST_FOURIER_H

#include "runtime/host/device.h"

enum { FOURIER_MAX_AXES = 3 };

/* `batch` row-major arrays, one after another. A spectrum is row-major too, with the last axis cut
 * to length / 2 + 1 complex numbers, each a real and an imaginary part. */
typedef struct {
    size_t batch;
    size_t lengths[FOURIER_MAX_AXES];
    int axes;
    bool is_double;
    /* x[i] = x[length - i] along each axis, so the spectrum is real and even too. Both are then
     * stored folded: length / 2 + 1 reals along every axis. */
    bool is_even;
} FourierShape;

typedef struct FourierPlan FourierPlan;

/* Along one of FOURIER_MAX_AXES axes, of which those that the shape lacks come first. */
size_t fourier_length(const FourierShape *shape, int axis);
size_t fourier_input_length(const FourierShape *shape, int axis);
size_t fourier_output_length(const FourierShape *shape, int axis);
/* Of the whole batch. */
size_t fourier_input_bytes(const FourierShape *shape);
size_t fourier_output_bytes(const FourierShape *shape);

/* Builds the kernels, and checks them on the device against a closed form, in a buffer that it
 * holds meanwhile for one input and output. The device must outlive the plan. */
FourierPlan *fourier_create(Device *device, const FourierShape *shape, char **error);
/* Does not wait. The offsets are in bytes and multiples of an output element's size; the two ranges
 * must not overlap, and the input is left as it was. The queue must be in order. A plan may have
 * scratch memory, so it serves one queue at a time. */
bool fourier_enqueue(FourierPlan *plan, cl_command_queue queue, cl_mem memory, size_t input,
                     size_t output, char **error);
void fourier_free(FourierPlan *plan);

#endif
