/* The cost and its gradient, with no matrix. */
#ifndef MODEL_GRADIENT_H
#define MODEL_GRADIENT_H

#include "model/cost.h"

#define GRADIENT_HEADER "real model_gradient(const Problem *problem, const real *x, real *gradient)"

/* The steps of a routine with that header, which sets every element of `gradient` and returns the
 * cost. The program needs gradient.cl among its helpers, after algebra.cl. */
Steps build_gradient(Model *model, Factors factors, Summing summing);

#endif
