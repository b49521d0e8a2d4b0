/* A model at given parameters: its outputs, predictions and log densities. */
#ifndef MODEL_EVALUATION_H
#define MODEL_EVALUATION_H

#include "model/interface.h"
#include "model/spread_results.h"

typedef struct {
    ResultChoice results; /* With `chains`, every result but the status has those two axes. */
    int64_t longest_rows; /* Of ragged inputs. Predictions are padded to it. */
} EvaluationChoice;

typedef struct {
    Interface interface;
    Results results;
    Products products;
    Node *is_usable;
    int64_t longest_loop, draws;
    bool is_random;
} Evaluation;

/* Takes the model as lowering left it. The interface has what any plan needs. */
Evaluation build_evaluation(Model *model, EvaluationChoice choice);
/* Adds what it takes for a team to evaluate a problem. */
void add_evaluation_routines(Model *model, Evaluation *evaluation);

#endif
