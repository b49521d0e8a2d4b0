/* The widely applicable information criterion, from the draws that any sampler has kept. */
#ifndef MODEL_WAIC_H
#define MODEL_WAIC_H

#include "model/interface.h"

/* Adds model_waic, which needs waic.cl among the program's helpers. `draws` counts all chains'. */
void add_waic(Model *model, Interface *interface, Results results, int draws, bool has_lanes);

#endif
