/* The generated interface for samplers, and for simulation. */
#ifndef MODEL_SAMPLING_H
#define MODEL_SAMPLING_H

#include "model/interface.h"

/* Also gives each summary its row of draws. */
Interface build_sampler_interface(Model *model, Results results, Summing summing);
Interface build_simulation_interface(Model *model, Results results);

#endif
