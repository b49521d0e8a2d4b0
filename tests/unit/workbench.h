/* An IR with some inputs and parameters to evaluate it on. */
#ifndef TESTS_WORKBENCH_H
#define TESTS_WORKBENCH_H

#include "ir/derive.h"
#include "ir/evaluate.h"

/* Longer than a vector and than what is unrolled, and a multiple of neither. */
enum { LENGTH = 19, PARAMETERS = 4 };

typedef enum { ARRAY_SHARED, ARRAY_OWN, ARRAY_POSITIONS, ARRAY_PARAMETERS, ARRAY_COUNT } Array;

/* Floats hold every number exactly, and the positions are in [0, LENGTH). */
typedef struct {
    double arrays[ARRAY_COUNT][LENGTH];
} Point;

typedef struct {
    Arena *arena;
    Ir *ir;
    Evaluator *evaluator;
    GRand *random;
    Point point; /* After a change, call evaluator_forget. */
} Workbench;

Workbench *workbench_create(unsigned seed);
void workbench_free(Workbench *bench);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workbench, workbench_free)

/* Draws new values for all arrays but the shared one. */
void workbench_move(Workbench *bench);
Node *workbench_element(Workbench *bench, Array array, Node *position);
Node *workbench_parameter(Workbench *bench, int position);

typedef struct {
    double gradient[PARAMETERS];
    double hessian[PARAMETERS * PARAMETERS];
} Derivatives;

/* What automatic differentiation gives at the point. */
Derivatives workbench_derive(Workbench *bench, Node *node, int order);

#endif
