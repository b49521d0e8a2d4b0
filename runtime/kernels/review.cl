/* What the methods that use only the cost's values share. Derivatives judge where such a search
 * ends, and take it down the ridges that kinks make. */

#define MOST_RENEWALS 3

typedef struct {
    int renewals; /* Searches in a row that gained next to nothing. */
    real judged_cost;
} Review;

INLINE real least_gain(const Problem *problem, real cost)
{
    return TOLERANCE * TOLERANCE / 2 * model_scatter(problem, cost) + 2 * EPSILON * fabs(cost);
}

/* How far a search first reaches along a coordinate. */
INLINE real first_reach(const Fit *fit, const real *x, int k)
{
    return R(0.1) * fmin(x[k] != 0 ? fabs(x[k]) : 1, fit->box.upper[k] - fit->box.lower[k]);
}

/* The axes, or for a later `turn` their mirror images in some plane. */
INLINE void renew_directions(Directions *directions, const Fit *fit, int turn)
{
    real normal[P], square = SMALLEST;
    EACH (k, FREE) {
        normal[k] = turn > 1 ? scattered(turn + fit->iterations, k) - R(0.5) : 0;
        square += normal[k] * normal[k];
    }
    EACH (k, FREE) {
        real size = first_reach(fit, fit->x, k);
        for (int row = 0; row < FREE; row++)
            DIRECTION(directions, row, k) =
                widen(size * ((row == k) - 2 * normal[row] * normal[k] / square));
    }
}

/* Values cannot tell a point on a bound from one a hair inside it. Moves such coordinates onto the
 * bounds that the gradient presses them to, and returns whether there were any. */
INLINE bool snap_to_bounds(Fit *fit, real tolerance)
{
    bool has_moved = false;
    EACH (k, FREE) {
        real slope = fit->here.gradient[k];
        real bound = slope > 0 ? fit->box.lower[k] : fit->box.upper[k];
        real gap = fabs(fit->x[k] - bound);
        bool snaps = gap > 0 && gap * fabs(slope) <= tolerance &&
                     gap * fabs(DIAGONAL(&fit->here, k)) < fabs(slope);
        fit->x[k] = snaps ? bound : fit->x[k];
        has_moved |= snaps;
    }
    return has_moved;
}

INLINE bool ends_at_optimum(const Problem *problem, Fit *fit, real *cost, real tolerance)
{
    real unsnapped[P];
    EACH (k, FREE)
        unsnapped[k] = fit->x[k];
    _Pragma("unroll 1") for (int turn = 0;; turn++)
    {
        examine(problem, fit);
        if (turn == 1 && !(fit->here.cost <= *cost + tolerance)) {
            EACH (k, FREE)
                fit->x[k] = unsnapped[k];
            continue;
        }
        fit->here.cost = *cost = turn == 1 ? fit->here.cost : *cost;
        bool is_optimal = is_stationary(problem, fit);
        if (is_optimal || turn > 0 || !HAS_BOUNDS || !snap_to_bounds(fit, tolerance))
            return is_optimal;
    }
}

/* A search has stopped at fit->x. Returns the status, or STATUS_NOT_RUN for another search. */
INLINE int review_search(const Problem *problem, Fit *fit, Review *review, Directions *directions,
                         real *cost, bool is_last)
{
    real tolerance = least_gain(problem, *cost);
    bool is_at_foot = false;
    if (!IS_SMOOTH && !is_last) {
        renew_directions(directions, fit, review->renewals);
        is_at_foot = follow_ridge(problem, fit, directions, cost, tolerance);
    }
    if (ends_at_optimum(problem, fit, cost, 100 * tolerance)) {
        if (IS_SMOOTH)
            polish(fit);
        return STATUS_OK;
    }
    if (is_last)
        return STATUS_MAX_ITERATIONS;
    review->renewals = review->judged_cost - *cost > 40 * tolerance ? 1 : review->renewals + 1;
    review->judged_cost = *cost;
    return review->renewals <= MOST_RENEWALS ? STATUS_NOT_RUN
           : is_at_foot                      ? STATUS_OK
                                             : STATUS_STALLED;
}
