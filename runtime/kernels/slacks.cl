/* The state of an augmented Lagrangian, and what each constraint's slack c does to it. A constraint
 * has a weight and a shift, whose product is its multiplier, and it presses while c < shift. */

#define SHIFT(penalty, j) (penalty)[j]
#define WEIGHT(penalty, j) (penalty)[CONSTRAINTS + (j)]
#define IS_IN_FORCE(penalty) (penalty)[2 * CONSTRAINTS]

/* One pass over the slacks. */
typedef struct {
    real *penalty;
    real curvature[P]; /* Of the cost alone, along each coordinate. Never 0. */
    real energy;       /* What it costs to move a coordinate by its own size. */
    real strength;     /* How many times stiffer than the cost a constraint is to be. */
    bool is_final;     /* The multipliers stand, and the penalty only has to give curvature. */
    real slope[P];     /* Of the slack in hand. */

    /* Squared distances, weighted by the curvature like a decrement: from where the multipliers
     * would stop changing, and from where the constraints hold. */
    real miss, violation;
    real pull;      /* The size of the terms in which the penalty is rounded. */
    real way_in[P]; /* The sum of the shortest steps into the constraints that fail. */
    bool is_exact, is_active, is_pinned[P];
} Survey;

INLINE void survey_slack(Survey *survey, const real *x, int j, real slack)
{
    real *penalty = survey->penalty, spread = 0, size = SHIFT(penalty, j);
    EACH (k, FREE) {
        real slope = isfinite(survey->slope[k]) ? survey->slope[k] : 0;
        spread += slope / survey->curvature[k] * slope;
        size += fabs(slope * x[k]);
    }
    /* The aim is a little inside, so that rounding cannot leave the result outside. */
    real margin = 4 * EPSILON * size, change = fmin(slack - margin, SHIFT(penalty, j));
    real multiplier = WEIGHT(penalty, j) * (SHIFT(penalty, j) - (survey->is_final ? 0 : change));
    /* A slope can vanish far from the boundary, as at the centre of a ball. */
    spread += isfinite(slack) ? slack / survey->energy * slack : 0;
    spread = spread > SMALLEST / EPSILON && isfinite(spread) ? spread : 1;
    survey->miss += change / spread * change;
    survey->violation += slack >= 0 ? 0 : slack / spread * slack;
    survey->is_exact &= fabs(change) <= margin;
    survey->pull += multiplier * size;

    bool is_active = multiplier > 0;
    survey->is_active |= is_active;
    EACH (k, FREE) {
        if (slack < 0 && isfinite(survey->slope[k]))
            survey->way_in[k] +=
                (margin - 2 * slack) / spread * (survey->slope[k] / survey->curvature[k]);
        survey->is_pinned[k] |= is_active && survey->slope[k] != 0;
        survey->slope[k] = 0;
    }
    WEIGHT(penalty, j) = survey->is_final && !is_active ? 0 : survey->strength / spread;
    SHIFT(penalty, j) =
        !is_active ? 0 : multiplier / WEIGHT(penalty, j) + (survey->is_final ? slack : 0);
}
