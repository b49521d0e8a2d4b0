/* The gradient of a model that is spread over the device, as pure values. Each transform, stored
 * array and outermost sum is swept in reverse, so it costs a few evaluations. */
#ifndef MODEL_PULLBACK_H
#define MODEL_PULLBACK_H

#include "model/cost.h"

/* By parameter: the cost's derivative by the coordinate at the parameter's index. Null for one that
 * is not free. */
Node **pull_back(Model *model, Factors factors);

#endif
