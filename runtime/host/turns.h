/* Runs chains that are spread over the device. Their kernel and the flows that it orders take
 * turns, and only the orders come back to the host. */
#ifndef HOST_TURNS_H
#define HOST_TURNS_H

#include "runtime/host/launch.h"

/* Takes all chains through the iterations of `trip->options`, with that launch as their kernel. */
bool take_turns(Trip *trip, int launch);

#endif
