/* The model's functions alone, for a solver that is someone else's. Coordinates are a sampler's. */
#ifndef MODEL_FUNCTIONS_H
#define MODEL_FUNCTIONS_H

#include "model/interface.h"

/* Whether the functions take a value for it. */
bool is_exposed(const Parameter *parameter);
/* Follows lowering: makes each start the value that `encode` is given. */
void start_from_given_values(Model *model);
/* The routines whose names start with "model_" are for the others' use. */
Interface build_function_interface(Model *model, Summing summing);

#endif
