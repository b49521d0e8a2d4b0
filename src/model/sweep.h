/* The routines of a Gibbs sweep, which runtime/kernels/gibbs.cl runs. */
#ifndef MODEL_SWEEP_H
#define MODEL_SWEEP_H

#include "model/conjugacy.h"
#include "model/interface.h"

/* Makes the exact blocks' parameters their own coordinates. It comes before any routine is built.
 */
void unstretch_blocks(Model *model, Blocks blocks);

/* What the planner needs to know. The counts are of reals. */
typedef struct {
    int64_t state;           /* That a chain keeps between launches, besides */
    int64_t products;        /* the sums of its data. */
    int64_t matrices;        /* Those sums, and a block's precision and its factor. */
    bool reads_observations; /* Else a sweep's cost does not depend on their number. */
} SweepNeeds;

SweepNeeds add_sweep_routines(Model *model, Interface *interface, Blocks blocks, Results results);

#endif
