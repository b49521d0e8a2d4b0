/* The statements that give an exact block's conditional distribution, in the terms of
 * runtime/kernels/conditional.cl. */
#ifndef MODEL_CONDITIONAL_H
#define MODEL_CONDITIONAL_H

#include "model/sufficient.h"

/* A summed factor, and its places in the kernel. */
typedef struct {
    SummedFactor summed;
    int first_feature, first_product;
    /* Its residuals' sum of squares, which the sampler keeps with the coordinates. */
    Node *squares;
} PlacedSums;

typedef struct {
    Model *model;
    Rewrite *decoding, *unrolling;
    LIST(PlacedSums) sums;
    Steps fixed;     /* They add up the parts of exponents that no parameter changes. */
    int fixed_count; /* Of such exponents. */
    bool reads_observations;
} Sweep;

/* Null if the factor is not summed. */
const PlacedSums *sums_of(const Sweep *sweep, const Factor *factor);
Steps build_conditional(Sweep *sweep, const Block *block);
/* Fills `sums->products`, for the centre in `x`. */
Steps build_products(Sweep *sweep);
/* Gives each feature its weight at `x`, and each summed factor its squares. */
Steps build_weights(Sweep *sweep);

#endif
