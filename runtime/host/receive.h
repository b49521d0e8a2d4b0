/* Brings a chunk's results back from the device. */
#ifndef HOST_RECEIVE_H
#define HOST_RECEIVE_H

#include "runtime/host/launch.h"

bool reserve_results(Trip *trip);
/* Into `buffers->results.host`, but for the arrays that `trip->targets` gives another place. */
bool receive_results(Trip *trip);
/* memcpy, on several threads if it is long. */
void copy_results(void *into, const void *from, size_t bytes);

#endif
