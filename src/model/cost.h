/* The cost that optimisers lower, which is minus the log density, and its derivatives. */
#ifndef MODEL_COST_H
#define MODEL_COST_H

#include "ir/routine.h"
#include "model/coordinates.h"

/* A model's factors in terms of coordinates. What does not depend on those is in the offsets. */
typedef LIST(Factor) Factors;

Factors decode_factors(Model *model, ScaleUse scale_use);
/* Over the factors of the kinds in `kinds`, a set of bits. */
Node *total_cost(Ir *ir, Factors factors, unsigned kinds);
Node *total_offset(Ir *ir, Factors factors, unsigned kinds);
Node *total_log_density(Ir *ir, Factors factors, unsigned kinds);

/* The cost at the solution, which the solver already has. */
Node *known_cost(Ir *ir);

#define KIND(kind) (1U << (kind))
#define ALL_KINDS (~0U)

typedef enum {
    CURVATURE_FOR_STEPS,   /* What distributions declare for steps, else as the next. */
    CURVATURE_INFORMATION, /* Expected information where it is declared, else as the next. */
    CURVATURE_EXACT
} Curvature;

typedef struct {
    Steps steps;       /* They fill the solver's `Quadratic *q`. */
    bool has_hessians; /* Some curvature is not a sum of outer products. */
    bool has_rows;     /* Some is not written out. */
    bool has_parts;    /* Some is added up by each member of a team for itself. */
} QuadraticSteps;

/* A small J'WJ is written out element by element, and a large one is summed row by row by the
 * solvers' library. */
typedef enum {
    SUMMING_PLAIN,
    SUMMING_IN_LANES,  /* Rows come a vector of observations at a time, where they can. */
    SUMMING_IN_SLICES, /* For the teams of runtime/kernels/slices.cl. */
    SUMMING_EXTENDED   /* Even a small one goes by rows, in twice double precision. */
} Summing;

QuadraticSteps build_quadratic(Model *model, Factors factors, Curvature curvature, Summing summing);

#endif
