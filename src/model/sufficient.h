/* Finds the normal factors whose data enter only through sums.
 *
 * Such a factor's residuals are r(t) = sum over features f(t) g, where a feature f reads no
 * parameter and its weight g not the observation t. Their sum of squares is then g'Gg, with G the
 * sums of the features' products. Raw sums would cancel, so r is expanded around a centre: the
 * weights are distances from it, and the feature of weight 1 is the residual there. The sampler
 * keeps the centre after the coordinates, and moves it when the sums begin to cancel. */
#ifndef MODEL_SUFFICIENT_H
#define MODEL_SUFFICIENT_H

#include "ir/routine.h"
#include "model/conjugacy.h"

enum {
    MOST_FEATURE_LOOPS = 4,
    FIRST_FEATURE_SLOT = FIRST_DERIVATIVE_SLOT - 2 * MOST_FEATURE_LOOPS
};

/* One feature for each combination of the loops' indices. */
typedef struct {
    Node *value, *weight;
    Node *loops[MOST_FEATURE_LOOPS];
    int loop_count;
    Node *row; /* Of G. */
} Feature;

typedef LIST(Feature) Features;

typedef struct {
    const Factor *factor;
    Features features;
    int size;        /* The rows of G. */
    int shared_size; /* The first rows are the same for all problems. */
    Node *sd;        /* Without its factor of data, which the features have been divided by. */
    Node *count;     /* Of observations. */
} SummedFactor;

/* Its `factor` is null if the factor has no such form, or would gain nothing by it. */
SummedFactor sum_factor(Model *model, const Factor *factor);
bool is_shared_feature(const SummedFactor *summed, const Feature *feature);

#endif
