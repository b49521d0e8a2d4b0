/* Where kinks meet in a ridge, the ways down form a cone too narrow for line searches to find.
 * Shor's r-algorithm ("Minimization Methods for Non-Differentiable Functions", 1985) follows the
 * gradient in a space that it shrinks across each kink it crosses, and so ends up along the ridge.
 */

#define SHRINKING R(0.4)
#define MOST_RIDGE_STEPS (400 + 200 * FREE)
#define MOST_STRIDES 60

typedef struct {
    MATRIX(rows, P *P);
} Directions;

#define DIRECTION(directions, row, k) AT((directions)->rows, (row) * P + (k))

/* The cost at the nearest point of the box, which is kept if it is the best so far. Outside the box
 * the gradient leads back. */
INLINE real probe(const Problem *problem, Fit *fit, real *best_cost, const real *x, real *gradient)
{
    real inside[P];
    EACH (k, FREE)
        inside[k] = clamped(&fit->box, k, x[k]);
    model_quadratic(problem, inside, &fit->here);
    real cost = fit->here.cost;
    EACH (k, FREE) {
        real slope = fit->here.gradient[k];
        gradient[k] = inside[k] == x[k] ? slope : copysign(slope, x[k] - inside[k]);
        cost = isfinite(slope) ? cost : NAN;
    }
    if (!isfinite(cost) || !(cost < *best_cost))
        return cost;
    *best_cost = cost;
    EACH (k, FREE)
        fit->x[k] = inside[k];
    return cost;
}

/* Sets `along` to B u, where u, also returned, is the unit vector along B' v. */
INLINE bool transform(const Directions *basis, const real *v, real *unit, real *along)
{
    real square = 0;
    for (int row = 0; row < FREE; row++) {
        unit[row] = 0;
        EACH (k, FREE)
            unit[row] += narrow(DIRECTION(basis, row, k)) * v[k];
        square += unit[row] * unit[row];
    }
    EACH (k, FREE)
        along[k] = 0;
    for (int row = 0; row < FREE; row++) {
        unit[row] *= rsqrt(square);
        EACH (k, FREE)
            along[k] += narrow(DIRECTION(basis, row, k)) * unit[row];
    }
    return square > SMALLEST && isfinite(square);
}

/* Lowers fit->x and `cost`. Returns false if it was still moving when it ran out of steps. */
INLINE bool follow_ridge(const Problem *problem, Fit *fit, Directions *basis, real *cost,
                         real tolerance)
{
    real x[P], gradient[P], earlier[P], direction[P], unit[P], stride = R(0.01);
    EACH (k, FREE) {
        x[k] = fit->x[k];
        direction[k] = earlier[k] = 0;
    }
    for (int steps = 0, strides = 0, quiet = 0; steps < MOST_RIDGE_STEPS;) {
        bool is_finite = isfinite(probe(problem, fit, cost, x, gradient));
        real fall = 0;
        EACH (k, FREE)
            fall += gradient[k] * direction[k];
        if (++strides > MOST_STRIDES)
            return !is_finite;
        if (!is_finite || fall > 0) { /* Back from where there is no cost, or on while it falls. */
            stride *= !is_finite ? R(0.5) : strides > 2 ? R(1.5) : 1;
            EACH (k, FREE)
                x[k] += (is_finite ? -stride : stride) * direction[k];
            continue;
        }
        EACH (k, FREE)
            earlier[k] = steps ? gradient[k] - earlier[k] : 0;
        if (transform(basis, earlier, unit, direction))
            for (int row = 0; row < FREE; row++)
                EACH (k, FREE)
                    DIRECTION(basis, row, k) = widen(narrow(DIRECTION(basis, row, k)) -
                                                     (1 - SHRINKING) * unit[row] * direction[k]);
        if (!transform(basis, gradient, unit, direction))
            return true;
        fall = 0;
        bool moves = false;
        EACH (k, FREE) {
            earlier[k] = gradient[k];
            fall += gradient[k] * direction[k];
            moves |= x[k] - stride * direction[k] != x[k];
            x[k] -= stride * direction[k];
        }
        quiet = moves && stride * fall > tolerance ? 0 : quiet + 1;
        if (quiet > FREE)
            return true;
        strides = 0;
        steps++;
    }
    return false;
}
