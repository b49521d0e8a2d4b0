/* The results of an evaluation or a simulation, as the steps of a flow. */
#ifndef MODEL_SPREAD_RESULTS_H
#define MODEL_SPREAD_RESULTS_H

#include "model/results.h"

/* What is computed for each value of `index`, which may be null. */
typedef struct {
    const Result *result; /* Null if it is not written. */
    Node *index, *value;
    Node *is_invalid; /* Gives `bad_data`. It may be null. */
} Product;

typedef LIST(Product) Products;

/* A problem with `draws` has so many parts of each result. Results are NaN or 0 unless
 * `has_values`. The last statement calls conclude_results(out, is_usable, is_valid). */
Steps spread_results(Model *model, Products products, int64_t draws, Node *is_usable,
                     Node *has_values);

#endif
