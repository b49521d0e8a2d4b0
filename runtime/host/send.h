/* Puts a chunk's inputs on the device. */
#ifndef HOST_SEND_H
#define HOST_SEND_H

#include "runtime/host/launch.h"

bool send_inputs(Trip *trip, const Columns *columns);

#endif
