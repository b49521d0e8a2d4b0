/* The solver's space. It is a box: a parameter whose bounds are data is its own coordinate, and one
 * whose bounds move with other parameters is measured from them. For samplers the box is stretched
 * over all reals. Whole numbers are rounded coordinates, and wrapped parameters wrapped ones; their
 * bounds are requirements. */
#ifndef MODEL_COORDINATES_H
#define MODEL_COORDINATES_H

#include "model/model.h"

/* The fractions of its multiples spread evenly over (0, 1). */
static constexpr double GOLDEN_SHARE = 0.6180339887498949;

/* What a profiled scale stands for. */
typedef enum {
    SCALE_WHILE_FITTING, /* 1 in plain least squares, else its maximum-likelihood value. */
    SCALE_HELD,          /* Its reported value, as a constant. */
    SCALE_REPORTED       /* Its reported value, as a coordinate after the solver's. */
} ScaleUse;

/* Decode: writes parameters in terms of coordinates. */
Rewrite *decoding_create(Model *model, ScaleUse scale_use);
/* Encode: the coordinate at which a free parameter starts, as a function of its index. */
Node *encoded_start(Model *model, const Parameter *parameter, Rewrite *starting);
/* Writes parameters as their starts, for encoded_start. */
Rewrite *starting_create(Model *model);
/* The same for any start, so `start_number` stays. */
Rewrite *later_starting_create(Model *model);

/* `value`, which may be null, unless it is infinite or NaN. */
Node *finite_or(Ir *ir, Node *value, Node *otherwise);

typedef struct {
    Node *lower, *upper;
} Box;

/* Adds what a free parameter's coordinates need: a Jacobian, or bounds as requirements. */
void add_coordinate_factors(Model *model, const Parameter *parameter);
/* Whether its coordinate is a logarithm or a logit. */
bool is_stretched(const Model *model, const Parameter *parameter);
/* The log of its derivative by its coordinate, for samplers. */
Node *log_jacobian(Model *model, const Parameter *parameter);
Box coordinate_box(Model *model, const Parameter *parameter);
Node *coordinate_position(Ir *ir, const Parameter *parameter);
Node *coordinate_of(Ir *ir, const Parameter *parameter);

/* What a profiled scale is estimated from. */
typedef struct {
    Node *squares; /* The residual sum of squares, in terms of parameters. */
    Node *count;
    Node *freedom; /* The count, less the parameters that its observations fit. */
} Residuals;

Residuals scale_residuals(Model *model, const Parameter *scale);

#endif
