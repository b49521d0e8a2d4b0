/* What the library's entry points share. */
#ifndef API_INTERNAL_H
#define API_INTERNAL_H

#include "front/program.h"
#include "model/results.h"
#include "public/modelc.h"
#include "runtime/host/pipeline.h"

struct modelc_model {
    Arena *arena;
    Program *program;
    LIST(modelc_source) sources;
    LIST(modelc_variable) variables;
};

/* Runs `work`, and returns false with a message if it fails. */
bool attempt(void (*work)(Diagnostics *diagnostics, void *context), void *context, char **error);
/* Hands `message`, which may be null, to a caller who may not want it. */
void hand_over(char *message, char **error);

typedef struct {
    Input input;
    modelc_type type;     /* As it was given. */
    const double *values; /* If it is shared. */
} BoundInput;

/* A batch that has been checked against a model. */
typedef struct {
    LIST(BoundInput) inputs;
    Columns columns; /* Those that differ by problem, in order. */
    size_t count_before_masking;
    size_t row_count;      /* Of all problems together, if some input is ragged. */
    size_t draw_axes[2];   /* The chains and draws of an evaluation's parameters, or zeros. */
    bool has_large_inputs; /* Shared ones, which bind_for_solver gave to each problem. */
} BoundBatch;

BoundBatch bind_batch(Arena *arena, Diagnostics *diagnostics, const modelc_model *model,
                      const modelc_batch *batch);
/* The same, where parameters can have a value for each of many draws. */
BoundBatch bind_evaluation(Arena *arena, Diagnostics *diagnostics, const modelc_model *model,
                           const modelc_batch *given);
/* One with the batch's inputs, for lower_program to fill in. */
Model *model_for_batch(Arena *arena, Diagnostics *diagnostics, const BoundBatch *batch,
                       Purpose purpose);
/* It reads neither batch's own numbers, which may be gone. */
bool batches_are_alike(const BoundBatch *a, const BoundBatch *b);
/* The most rows that a problem has in ragged inputs, and at least 1. */
size_t longest_problem(const Columns *columns);
/* Whether `--precision auto` starts in double. */
bool needs_double(Diagnostics *diagnostics, const modelc_model *model, const BoundBatch *batch);
const modelc_variable *find_variable(const modelc_model *model, const char *name);

#endif
