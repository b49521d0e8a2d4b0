/* What a fit reports for each problem. */
#ifndef MODEL_RESULTS_H
#define MODEL_RESULTS_H

#include "model/cost.h"

typedef enum {
    RESULT_ESTIMATE,
    RESULT_ERROR,
    RESULT_COVARIANCE,
    RESULT_STATUS,
    RESULT_ITERATIONS,
    RESULT_OBSERVATIONS,
    RESULT_LOGLIK,
    RESULT_AIC,
    RESULT_BIC,
    RESULT_OBJECTIVE
} ResultKind;

typedef struct {
    ResultKind kind;
    const char *name, *subject;
    Span span;
    int rank;
    int64_t shape[MAX_RANK], length;
    int element_bytes;
    /* In a chunk's results, its array starts at this many bytes for each problem. */
    int64_t bytes_before;
    Node *index, *value; /* Of an estimate or its errors. */
} Result;

typedef LIST(Result) Results;

typedef struct {
    const char *const *only;
    size_t only_count;
    bool covariance;
    int real_bytes; /* Of a stored result, which a more precise pass can refine but not widen. */
} ResultChoice;

Results list_results(Model *model, ResultChoice choice);
const Result *find_result(Results results, ResultKind kind);
int64_t result_bytes(Results results);
/* The steps that write the results. `factors` are those that were fitted. */
Steps build_report(Model *model, Factors factors, Results results);

#endif
