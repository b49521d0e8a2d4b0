/* The host computes with shared data, far more slowly than a kernel would. So where problems are
 * few, a large shared input is bound as if each had its own. */
#ifndef API_LARGE_INPUTS_H
#define API_LARGE_INPUTS_H

#include "api/internal.h"

size_t number_count(const modelc_input *input);
bool is_too_large_for_host(const modelc_model *model, const modelc_batch *batch,
                           const modelc_input *input, Purpose purpose);
/* Makes a shared input one for each problem. */
void give_to_each_problem(Arena *arena, modelc_input *input);
/* Lets the runtime read such inputs where they are. */
void note_common_columns(BoundBatch *bound);

/* As bind_batch, for a fit or a sampler. */
BoundBatch bind_for_solver(Arena *arena, Diagnostics *diagnostics, const modelc_model *model,
                           const modelc_batch *given);

#endif
