/* The generated interface for samplers. */
#ifndef MODEL_SAMPLING_H
#define MODEL_SAMPLING_H

#include "model/interface.h"

/* What every sampler needs, however it moves: wraps, widths, and the keeping of draws. */
void add_sampler_routines(Model *model, Interface *interface, Factors factors, Results results);
/* For those that start from the mode. */
Interface build_sampler_interface(Model *model, Results results, Summing summing);

/* Its `step`, as a width of its coordinate. */
Node *coordinate_width(Model *model, const Parameter *parameter);

#endif
