/* The Hessian from values of the cost alone, for a model whose derivatives are themselves only
 * differences. Each element is a central difference at steps that halve. Richardson's extrapolation
 * removes the errors in h^2 and h^4, Wynn's epsilon algorithm what is left, and the step at which
 * those agree best is taken. */

#define LEVELS (DOUBLE ? 10 : 7)
/* A Hessian that is less sure than this gives no errors. */
#define GREATEST_DOUBT R(0.1)

typedef struct {
    real value, error;
} Estimate;

/* One step of Wynn's algorithm, on three successive values. */
INLINE Estimate extrapolate(real first, real second, real third)
{
    real early = second - first, late = third - second;
    real change = fabs(late) < R(0.5) * fabs(early) ? late * late / (early - late) : 0;
    Estimate estimate = {third + change, fabs(early) + fabs(late) + fabs(change)};
    return estimate;
}

INLINE Estimate second_derivative(const Problem *problem, const real *x, const real *steps, int a,
                                  int b, real rounding)
{
    real values[LEVELS], area = 0;
    _Pragma("unroll 1") for (int turn = 0; turn < 4 * LEVELS; turn++)
    {
        int level = turn / 4;
        real along_a = turn & 1 ? -1 : 1, along_b = turn & 2 ? -1 : 1, point[COORDINATES];
        real share = ldexp((real)1, -level);
        EACH (k, COORDINATES)
            point[k] = x[k];
        point[a] += along_a * share * steps[a];
        point[b] += along_b * share * steps[b];
        area = 4 * (share * steps[a]) * (share * steps[b]);
        real term = along_a * along_b * model_error_cost(problem, point);
        values[level] = ((turn % 4 ? values[level] : 0) + term) / (turn % 4 == 3 ? area : 1);
    }
    for (int order = 1; order <= 2; order++)
        for (int level = 0; level + order < LEVELS; level++)
            values[level] = values[level + 1] +
                            (values[level + 1] - values[level]) / (real)((1 << 2 * order) - 1);
    Estimate best = {NAN, INFINITY};
    for (int level = 0; level + 4 < LEVELS; level++) {
        Estimate estimate = extrapolate(values[level], values[level + 1], values[level + 2]);
        estimate.error += ldexp(rounding / area, 2 * (level + 5 - LEVELS));
        if (estimate.error < best.error)
            best = estimate;
    }
    return best;
}

/* Replaces the curvature over the coordinates that are not held. Returns the largest error of an
 * element, as a share of what the diagonal makes its size. */
INLINE real hessian_by_differences(const Problem *problem, Fit *fit)
{
    Noise noise = judge_noise(problem, fit);
    real steps[P], worst = 0;
    /* The longest reach over several standard errors, and far above the cost's rounding. */
    real rise = fmax(16 * noise.scatter, (noise.cost + noise.decrement / EPSILON) / sqrt(EPSILON));
    EACH (k, FREE) {
        real room = fmin(fit->x[k] - fit->box.lower[k], fit->box.upper[k] - fit->x[k]);
        real step = sqrt(rise / fabs(DIAGONAL(&fit->here, k)));
        /* A power of two is added without rounding. */
        steps[k] = ldexp((real)1, ilogb(fmin(isfinite(step) ? step : 1, room / 2)));
    }
    _Pragma("unroll 1") for (int a = 0; a < FREE; a++) for (int b = a; b >= 0; b--)
    {
        if (fit->factor.is_held[a] || fit->factor.is_held[b])
            continue;
        Estimate element = second_derivative(problem, fit->x, steps, a, b, noise.cost / 16);
        set_curvature(&fit->here, a, b, element.value);
        real size = sqrt(fabs(DIAGONAL(&fit->here, a))) * sqrt(fabs(DIAGONAL(&fit->here, b)));
        worst = size == 0 ? worst : GREATER(worst, element.error / size);
    }
    return worst;
}
