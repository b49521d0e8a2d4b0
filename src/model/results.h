/* What a run reports for each problem. */
#ifndef MODEL_RESULTS_H
#define MODEL_RESULTS_H

#include "model/cost.h"

typedef enum {
    RESULT_ESTIMATE,
    RESULT_ERROR,
    RESULT_COVARIANCE,
    RESULT_STATUS,
    RESULT_SUMMARY,
    RESULT_BEST,
    RESULT_DRAWS,
    RESULT_DATA,
    RESULT_ITERATIONS,
    RESULT_OBSERVATIONS,
    RESULT_LOGLIK,
    RESULT_LOG_PRIOR,
    RESULT_AIC,
    RESULT_BIC,
    RESULT_OBJECTIVE,
    RESULT_HESSIAN_ERROR,
    RESULT_ACCEPTANCE,
    RESULT_DIAGNOSTIC, /* The field of its name in the kernel's Outcome. */
    RESULT_WAIC,
    RESULT_MULTIVARIATE_ESS,
    RESULT_KIND_COUNT
} ResultKind;

typedef struct {
    ResultKind kind;
    const char *name, *subject;
    Span span;
    int rank;
    int64_t shape[MAX_RANK], length;
    const char *axes[MAX_RANK];
    int element_bytes;
    /* In a chunk's results, its array starts at this many bytes for each problem. */
    int64_t bytes_before;
    Node *index, *value; /* Of its subject. */
    int summary;         /* Which one. */
    bool is_prior;       /* Of the draws without a value: the log prior, else the log likelihood. */
    bool is_diagnostic;  /* Or else, the field of its name in the kernel's Record. */
    bool is_whole;       /* Stored as 64-bit integers. */
    bool is_running;     /* A summary that is made as the draws come, without keeping them. */
    bool is_random;      /* Set only in an evaluation. */
} Result;

typedef LIST(Result) Results;

typedef struct {
    const char *const *only;
    size_t only_count;
    int real_bytes; /* Of a stored result, which a more precise pass can refine but not widen. */
    bool covariance, multivariate_ess, best;
    int chains, draws; /* Whose draws are saved; no chains for none. */
    bool waic, has_trajectories, has_trees;
    bool lacks_errors, hessian_error; /* Of a fit. */
} ResultChoice;

Results list_results(Model *model, ResultChoice choice);
/* Those of `all` that are wanted, with their places. */
Results choose_results(Model *model, Results all, ResultChoice choice);
Result result_of(const char *name, Span span, const Shape *shape, Node *value);
/* Whether a sampler summarises an array of that length without keeping its draws. */
bool is_summarised_running(const Model *model, int64_t length);
/* Puts the chain and the draw before its axes. */
void add_draw_axes(Model *model, Result *result, ResultChoice choice);
const Result *find_result(Results results, ResultKind kind);
/* Whether any needs a fit's curvature. */
bool wants_errors(Results results);
int64_t result_bytes(Results results);
bool is_count(const Result *result);

/* The first arguments of the kernels' functions that write it. */
const char *result_place(Arena *arena, const Result *result);
/* A statement that writes `text` at `element`. In those, $0 is the result's index and $1 `value`.
 */
void put_result(Ir *ir, Steps *steps, const Result *result, const char *element, const char *text,
                Node *value);
/* The steps that write the results. `factors` are those that were fitted. */
Steps build_report(Model *model, Factors factors, Results results);

#endif
