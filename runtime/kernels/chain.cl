/* What every sampler shares: a chain's position, its random numbers, and where it begins.
 *
 * A sampler defines MOVES(mover), the proposals an iteration, a struct Mover, and these on it:
 *   place_mover   gives its matrices their memory
 *   begin_mover   tunes it to the curvature at the mode
 *   propose       makes a trial point, and returns the log of the proposal's density ratio
 *   conclude_move learns whether that was accepted
 *   adapt         follows each iteration of the warm-up */

typedef struct {
    real x[P];
    real cost;
} Position;

/* One proposal. The last word of `bits` decides whether it is accepted. */
typedef struct {
    uint2 key;
    int iteration, number;
    bool is_warming;
    uint4 bits;
} Move;

INLINE void fill_normals(uint2 key, uint iteration, uint number, uint purpose, real *z)
{
    float4 four = 0;
    EACH (k, FREE) {
        if (k % 4 == 0)
            four = normals(random_bits(key, iteration, number, k / 4, purpose));
        z[k] = k % 4 == 0 ? four.x : k % 4 == 1 ? four.y : k % 4 == 2 ? four.z : four.w;
    }
}

/* The normal distribution that matches the posterior at its mode. */
typedef struct {
    real mode[P];
    real conditional_sd[P]; /* With the other coordinates held. */
    real given_width[P];    /* From `step`, else NaN. */
    Quadratic covariance;   /* In `curvature`. */
    Factor factor;          /* Of the covariance. */
    Position partner;       /* A second start. */
} Approximation;

/* centre + spread L D^1/2 z, which has the factored covariance if z is standard normal. */
INLINE void colour(const Factor *factor, const real *centre, real spread, const real *z,
                   real *point)
{
    real scaled[P];
    EACH (a, FREE) {
        real total = scaled[a] = spread * z[a] * rsqrt(factor->per_pivot[a]);
        EACH_BELOW (b, a)
            total += FACTOR_AT(factor, a, b) * scaled[b];
        point[a] = centre[a] + total;
    }
}

/* Inverts the curvature. Where that says nothing, as along a whole number, a guess stands in. */
INLINE void approximate(Approximation *normal, Fit *fit, bool is_at_mode)
{
    EACH (a, FREE) {
        normal->mode[a] = fit->x[a];
        real guess = fmax(R(0.1) * fabs(fit->x[a]), 1), curvature = DIAGONAL(&fit->here, a);
        bool is_known = curvature * guess * guess > R(1e-12) && isfinite(curvature);
        EACH_BELOW (b, a)
            if (!is_known || !is_at_mode || !isfinite(CURVATURE(&fit->here, a, b)))
                set_curvature(&fit->here, a, b, 0);
        bool is_weak = !is_known || !is_at_mode || fit->factor.is_weak[a];
        set_curvature(&fit->here, a, a,
                      (is_known ? curvature : 0) + (is_weak ? 1 / (guess * guess) : 0));
        normal->conditional_sd[a] = rsqrt(DIAGONAL(&fit->here, a));
        fit->factor.is_held[a] = false;
    }
    factorise(&fit->factor, &fit->here, 0, fit->scale);
    for (int column = 0; column < FREE; column++) {
        real unit[P], solution[P];
        EACH (k, FREE)
            unit[k] = k == column ? -1 : 0;
        solve_step(&fit->factor, unit, solution);
        EACH (k, FREE)
            if (k >= column)
                set_curvature(&normal->covariance, k, column, solution[k]);
    }
    factorise_covariance(&normal->factor, &normal->covariance);
}

#define MOST_DISPERSALS 60

/* Two points drawn twice as wide as the approximation, so that R-hat can tell whether the chains
 * meet. Points far less likely than it says are drawn again, nearer in. */
INLINE void disperse(const Problem *problem, Approximation *normal, real mode_cost, uint2 key,
                     Position *start)
{
    real spread = 2;
    for (int attempt = 0, found = 0; found < 2; attempt++) {
        Position trial;
        real z[P];
        fill_normals(key, attempt, 0, FOR_STARTS, z);
        colour(&normal->factor, normal->mode, attempt < MOST_DISPERSALS ? spread : 0, z, trial.x);
        trial.cost = model_cost(problem, trial.x);
        bool is_likely = isfinite(trial.cost) && trial.cost - mode_cost < 20 + 4 * FREE;
        if (!is_likely && attempt < MOST_DISPERSALS) {
            spread *= R(0.7);
            continue;
        }
        if (found++)
            normal->partner = trial;
        else
            *start = trial;
    }
}
