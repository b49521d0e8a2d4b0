/* Whether a team keeps its solver's vectors in slices, as in runtime/kernels/slices.cl. */
#ifndef API_SLICING_H
#define API_SLICING_H

#include "api/compile.h"

/* `teams` are those of one problem. */
bool takes_slices(Model *model, const Request *request, int teams, bool factorises);
/* Adds the settings. Returns the files that must come before the other helpers. */
const char *set_slices(Model *model, Interface *interface, bool is_sliced);

#endif
