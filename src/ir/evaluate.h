/* A plain evaluator in double precision. It computes what is the same for a whole run, and is the
 * reference that kernels are tested against. */
#ifndef IR_EVALUATE_H
#define IR_EVALUATE_H

#include "ir/ir.h"

typedef struct Remembered Remembered;
typedef struct RunningLoop RunningLoop;

typedef struct {
    Arena *arena;
    LIST(const double *) inputs; /* By tag. */
    const double *coordinates;   /* If they change, call evaluator_forget. */

    int64_t indices[SLOT_COUNT];
    const RunningLoop *loops[SLOT_COUNT]; /* By the slot of their round. */
    uint64_t changed_at[SLOT_COUNT];
    uint64_t clock, forgotten_at;
    Remembered *remembered;
    int capacity;
} Evaluator;

Evaluator *evaluator_create(Arena *arena);
void evaluator_set_index(Evaluator *evaluator, const Node *index, int64_t value);
void evaluator_forget(Evaluator *evaluator);

/* The node's free indices must have been set. */
Number evaluate(Evaluator *evaluator, const Node *node);
double evaluate_real(Evaluator *evaluator, const Node *node);

/* One operation or conversion, on the values of its operands. */
Number apply_operation(const Node *node, Number first, Number second);

#endif
