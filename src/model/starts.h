/* The starts after the first, of which an optimiser keeps the best. */
#ifndef MODEL_STARTS_H
#define MODEL_STARTS_H

#include "model/interface.h"

enum { MAX_STARTS = 10000 };

/* Sets STARTS to `wanted`, or if that is 0 to the model's own number, and adds what starts.cl
 * needs.
 */
void add_later_starts(Model *model, Interface *interface, unsigned wanted);

#endif
