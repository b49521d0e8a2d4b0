/* One kernel, ready on a device, and the trip of one chunk through it. */
#ifndef HOST_LAUNCH_H
#define HOST_LAUNCH_H

#include "runtime/host/chunk.h"
#include "runtime/host/device.h"
#include "runtime/kernels/contract.h"

/* All that the runtime knows of a compiled model. */
typedef struct {
    const char *source;
    bool is_double;
    size_t team, group;
    size_t scratch_bytes; /* For each work-item. */
    size_t result_bytes;  /* For each problem. */
    const double *reals;
    const int64_t *integers;
    size_t real_count, integer_count;
    Options options;
} KernelPlan;

typedef struct {
    KernelPlan plan;
    cl_program program;
    cl_mem reals, integers;
    cl_kernel kernels[MAX_LANES]; /* Arguments belong to a kernel, so threads cannot share one. */
} Pass;

Pass *pass_create(Device *device, KernelPlan plan, char **error);
void pass_destroy(Pass *pass);

/* Leaves the results in `buffers->results.host`, and adds the kernel's time to `seconds`. */
bool pass_run(Pass *pass, Device *device, Lane *lane, Buffers *buffers, const Columns *columns,
              Selection selection, double *seconds, char **error);

#endif
