/* The little of VkFFT that fourier.c needs. Only vkfft.c reads the library's huge header. */
#ifndef HOST_VKFFT_H
#define HOST_VKFFT_H

#include "runtime/host/fourier.h"

typedef struct Vkfft Vkfft;

/* Plans a forward transform: directly, as fourier.h describes it, or of whole
 * complex arrays in place. Every axis must be longer than 1. Gives null, and VkFFT's code, if it
 * fails. */
Vkfft *vkfft_create(Device *device, const FourierShape *shape, bool is_direct, int *code);
/* Offsets are in bytes; a complex transform has only the second. Gives VkFFT's code, or 0. */
int vkfft_enqueue(Vkfft *plan, cl_command_queue queue, cl_mem memory, size_t input, size_t output);
void vkfft_free(Vkfft *plan);

#endif
