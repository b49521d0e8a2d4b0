/* VkFFT's kernels differ by shape and by device, so each plan is tried before it is trusted. */
#ifndef HOST_FOURIER_CHECK_H
#define HOST_FOURIER_CHECK_H

#include "runtime/host/fourier.h"

/* True if the plan gives the known spectrum of a batch in which every element counts. */
bool fourier_check(Device *device, FourierPlan *plan, const FourierShape *shape, char **error);

#endif
