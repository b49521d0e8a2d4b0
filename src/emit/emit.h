/* Writes a whole OpenCL C program: settings, the solvers' library, the model's routines, and the
 * kernel `fit`. The same plan always gives the same bytes. */
#ifndef EMIT_EMIT_H
#define EMIT_EMIT_H

#include "plan/plan.h"

typedef struct {
    const Model *model;
    const Interface *interface;
    const Stages *stages;
    Layout *layout; /* Writing the routines sets its `tape_bytes`. */
    /* By tag: the OpenCL type in which each problem's input arrives, or NULL for a shared one. */
    const char *const *input_types;
    int result_bytes; /* Of a stored real. */
    /* Files of runtime/kernels/, separated by spaces: those that the routines call, beyond the ones
     * that all do, and those that call the routines. */
    const char *helpers, *drivers;
} Emission;

const char *emit_program(const Emission *emission);
/* The program that summarises draws, which is the same for every model. */
const char *emit_summaries(Arena *arena, bool is_double, int team, int local_draws);

#endif
