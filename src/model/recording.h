/* The keeping of a sampler's draws, and the writing of their summaries. */
#ifndef MODEL_RECORDING_H
#define MODEL_RECORDING_H

#include "model/interface.h"

/* Adds the routines that write results, and returns the steps that keep one draw. */
Steps add_recording(Model *model, Interface *interface, Factors factors, Results results);

#endif
