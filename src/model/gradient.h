/* The cost and its gradient, with no matrix. */
#ifndef MODEL_GRADIENT_H
#define MODEL_GRADIENT_H

#include "model/interface.h"

/* Adds model_gradient. The program needs gradient.cl among its helpers, after algebra.cl. */
void add_gradient_routine(Model *model, Interface *interface, Factors factors, Summing summing);

#endif
