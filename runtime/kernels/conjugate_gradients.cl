/* What a factorisation tells of a point, for a problem too large to keep a matrix. Conjugate
 * gradients solve with the Hessian H, whose products are differences of gradients. Vectors are
 * scaled so that its diagonal is 1. */

#define MOST_PRODUCTS (2 * FREE + 50)
/* A curvature below this is lost in the differences' rounding. */
#define FAINTEST_CURVATURE (30 * sqrt(EPSILON))

typedef struct {
    MATRIX(residual, SLICE);
    MATRIX(direction, SLICE);
} Krylov;

/* Solves H z = residual until the residual's square is `enough`, and returns residual' z. Where
 * that fails, it marks the factor as weak or indefinite. */
INLINE real solve_by_products(const Problem *problem, Fit *fit, Krylov *krylov, real reach,
                              real enough)
{
    real point[SLICE + PROFILED], product[SLICE], square = 0, total = 0;
    EACH_OWN (k) {
        AT(krylov->direction, k) = AT(krylov->residual, k);
        square += AT(krylov->residual, k) * AT(krylov->residual, k);
    }
    square = slices_sum(problem->team, square);
    for (int count = 0; square > enough; count++) {
        real length = 0, bend = 0;
        EACH_OWN (k)
            length += AT(krylov->direction, k) * AT(krylov->direction, k);
        length = slices_sum(problem->team, length);
        real h = reach * rsqrt(length);
        EACH_OWN (k)
            point[k] = fit->x[k] + h * AT(krylov->direction, k) * rsqrt(fit->scale[k]);
        find_gradient(problem, point, product);
        EACH_OWN (k) {
            real change = (product[k] - fit->here.gradient[k]) * rsqrt(fit->scale[k]) / h;
            product[k] = fit->factor.is_held[k] ? 0 : change;
            bend += product[k] * AT(krylov->direction, k);
        }
        bend = slices_sum(problem->team, bend);
        if (!(bend > FAINTEST_CURVATURE * length) || count == MOST_PRODUCTS) {
            fit->factor.has_weak = true;
            fit->factor.is_indefinite |= bend < -FAINTEST_CURVATURE * length;
            return total + square;
        }
        real alpha = square / bend, earlier = square;
        total += alpha * square;
        square = 0;
        EACH_OWN (k) {
            AT(krylov->residual, k) -= alpha * product[k];
            square += AT(krylov->residual, k) * AT(krylov->residual, k);
        }
        square = slices_sum(problem->team, square);
        EACH_OWN (k)
            AT(krylov->direction, k) =
                AT(krylov->residual, k) + square / earlier * AT(krylov->direction, k);
    }
    return total;
}

/* Sets the decrement and the factor's flags. A second solve, for an arbitrary vector, succeeds only
 * if no direction is flat. */
INLINE void find_step(const Problem *problem, Fit *fit, Workspace workspace)
{
    Krylov krylov;
    PLACE(krylov.residual, SLICE, &workspace);
    PLACE(krylov.direction, SLICE, &workspace);
    Noise noise = judge_noise(problem, fit);
    real reach = sqrt(noise.decrement / EPSILON + FREE * noise.cost / 4);
    fit->factor.has_weak = fit->factor.is_indefinite = false;
    _Pragma("unroll 1") for (int turn = 0; turn < 2; turn++)
    {
        real square = 0;
        EACH_OWN (k) {
            real value = turn ? 2 * scattered(COORDINATE(k) + 1, COORDINATE(k)) - 1
                              : fit->here.gradient[k] * rsqrt(fit->scale[k]);
            AT(krylov.residual, k) = value = fit->factor.is_held[k] ? 0 : value;
            square += value * value;
        }
        square = slices_sum(problem->team, square);
        real enough = turn ? R(1e-7) : fmax(R(1e-6) * square, noise.decrement);
        real total = solve_by_products(problem, fit, &krylov, reach, enough);
        fit->decrement = turn ? fit->decrement : isfinite(square) ? total : INFINITY;
        if (!is_stationary(problem, fit))
            return;
    }
}
