/* NUTS and HMC for a model that is spread over the device. The sampler's kernel sees only a few
 * facts about the coordinates, and flows compute all the rest. */
#ifndef MODEL_SPREAD_SAMPLING_H
#define MODEL_SPREAD_SAMPLING_H

#include "model/conjugacy.h"
#include "model/interface.h"

typedef struct {
    Rewrite *hoisting; /* Stores long sums as arrays, which gradients then go through in reverse. */
    /* A gamma variate of rate 1 for each `index`. Each block has random numbers of its own. */
    Node *(*draw_gamma)(const void *context, Model *model, Node *shape, Node *index, int block);
    const void *context;
} SpreadTools;

typedef struct {
    Interface interface;
    Steps start, gradient, record; /* For the macros of runtime/kernels/spread_flows.cl. */
    Blocks exact;                  /* Drawn between trajectories. */
} SpreadSampler;

SpreadSampler build_spread_sampler(Model *model, Results results, SpreadTools tools);

#endif
