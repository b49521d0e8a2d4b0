/* A model at given parameters: its outputs, predictions and log densities. */
#ifndef MODEL_EVALUATION_H
#define MODEL_EVALUATION_H

#include "model/interface.h"

typedef struct {
    ResultChoice results; /* With `chains`, every result but the status has those two axes. */
    int64_t longest_rows; /* Of ragged inputs. Predictions are padded to it. */
} EvaluationChoice;

typedef struct {
    Interface interface;
    Results results;
    int64_t longest_loop;
    bool is_random;
} Evaluation;

/* Takes the model as lowering left it. */
Evaluation build_evaluation(Model *model, EvaluationChoice choice);

#endif
