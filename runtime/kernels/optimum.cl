/* What every optimiser shares: its state, its other starts, and the test of an optimum. */

/* A fit ends within this many standard errors of the optimum. */
#define TOLERANCE (DOUBLE ? R(1e-6) : R(1e-2))
#define MOST_STARTS 40

typedef struct {
    real x[SLICE + PROFILED];
    Box box;
    Quadratic here;
    Factor factor;        /* Of `here`, undamped when the optimiser returns. */
    real scale[SLICE];    /* The largest curvature seen along each coordinate. */
    real step[SLICE];     /* What `factor` proposes. */
    real moved[FACTORED]; /* By the latest iteration. */
    real decrement;       /* g' A^-1 g: twice the gain that `step` promises. */
    int iterations;
    bool uses_hessian; /* In place of J'J. */
    real pull;         /* The size of the constraints' terms in the cost. */
    bool is_outside;   /* A constraint fails. */
#if CONSTRAINTS
    real penalty[2 * CONSTRAINTS + 1];
#endif
} Fit;

#if SHARERS == 1
#define go_to_start(problem, fit) model_start(problem, &(fit)->box, (fit)->x)
#else
INLINE void go_to_start(const Problem *problem, Fit *fit)
{
    Bounds bounds;
    real x[P];
    model_start(problem, &bounds, x);
    take_slice(x, fit->x);
    take_slice(bounds.lower, fit->box.lower);
    take_slice(bounds.upper, fit->box.upper);
}
#endif

/* `fit` must be all zeros. */
INLINE void open_fit(const Problem *problem, Fit *fit, Workspace *workspace)
{
    place_quadratic(problem->team, &fit->here, workspace);
    PLACE_TRIANGLE(fit->factor.lower, workspace);
#if SHARERS > 1
    fit->box.team = fit->factor.team = problem->team;
#endif
    fit->factor.weak_share = weak_share(model_observations(problem));
    go_to_start(problem, fit);
}

INLINE void find_quadratic(const Problem *problem, const Fit *fit, const real *point, Quadratic *q)
{
    WHOLE(problem->team, x, point);
#if NEWTON_PASS && EXTENDED
    if (fit->uses_hessian) {
        model_hessian(problem, x, q);
        return;
    }
#endif
    model_quadratic(problem, x, q);
}

INLINE real clamped(const Box *box, int k, real value)
{
    return HAS_BOUNDS ? clamp(value, box->lower[k], box->upper[k]) : value;
}

/* Whether a bound stops coordinate k from moving that way. */
INLINE bool is_blocked(const Box *box, const real *x, int k, real direction)
{
    return HAS_BOUNDS &&
           ((x[k] <= box->lower[k] && direction <= 0) || (x[k] >= box->upper[k] && direction >= 0));
}

/* Evenly spread in [0, 1), and the same on every device. */
INLINE real scattered(int turn, int k)
{
    uint bits = (uint)turn * 0x9e3779b9u + (uint)(k + 1) * (uint)(turn * turn + 1) * 0x6a09e667u;
    return (real)(bits >> 8) * R(0x1p-24);
}

/* Where the cost is not finite at the start: points around it, ever further away. */
INLINE bool try_another_start(const Fit *fit, int attempt, real *trial)
{
    EACH_OWN (k) {
        real x = fit->x[k], lower = fit->box.lower[k], upper = fit->box.upper[k];
        real chance = scattered(attempt, COORDINATE(k));
        real origin = isfinite(lower) ? lower : isfinite(upper) ? upper : 0;
        real offset = x != origin ? x - origin : origin == upper ? -1 : 1;
        bool flips = !isfinite(lower) && !isfinite(upper) && attempt > 8 &&
                     scattered(-attempt, COORDINATE(k)) < R(0.4);
        real factor = exp((2 * chance - 1) * R(0.6) * (real)attempt);
        real inside =
            mix(x, mix(lower, upper, R(0.05) + R(0.9) * chance), fmin(R(0.1) * (real)attempt, 1));
        trial[k] = isfinite(upper - lower) ? inside : origin + (flips ? -offset : offset) * factor;
    }
    return attempt <= MOST_STARTS;
}

/* A slope may be infinite where a bound holds the coordinate anyway. */
INLINE bool is_finite_quadratic(const Quadratic *q, const Box *box, const real *x)
{
    real total = q->cost;
    EACH_OWN (k)
        total += is_blocked(box, x, k, -q->gradient[k])
                     ? 0
                     : fabs(q->gradient[k]) + fabs(DIAGONAL(q, k));
    return isfinite(slices_sum(box->team, total));
}

/* Holds the coordinates that the gradient presses against their bounds: the active set. */
INLINE void hold_active(Fit *fit)
{
    EACH_OWN (k)
        fit->factor.is_held[k] = is_blocked(&fit->box, fit->x, k, -fit->here.gradient[k]);
}

/* What rounding does at the current point. */
typedef struct {
    real scatter;   /* The decrement at one standard error. */
    real decrement; /* That rounding alone can cause. */
    real cost;      /* A generous bound on the cost's own error. */
} Noise;

INLINE Noise judge_noise(const Problem *problem, const Fit *fit)
{
    /* Each prediction is off by about EPSILON (|prediction| + sum |slope * coordinate|). */
    real size = SHARER ? 0 : fit->here.magnitude, count = fmax(model_observations(problem), 1);
    EACH_OWN (k)
        size += fit->factor.is_held[k] ? 0 : fabs(DIAGONAL(&fit->here, k)) * fit->x[k] * fit->x[k];
    real scatter = model_scatter(problem, fit->here.cost), spread = count * scatter + fit->pull;
    size = slices_sum(problem->team, size) + fit->pull;
    Noise noise = {scatter, 4 * EPSILON * EPSILON * (FREE + 1) * size + SMALLEST,
                   16 * EPSILON * (fabs(fit->here.cost) + spread + sqrt(spread) * sqrt(size))};
    return noise;
}

/* Finds the quadratic at fit->x, and the step to its minimum. */
INLINE void examine(const Problem *problem, Fit *fit)
{
    find_quadratic(problem, fit, fit->x, &fit->here);
    EACH_OWN (k)
        fit->scale[k] = DIAGONAL(&fit->here, k) > 0 && isfinite(DIAGONAL(&fit->here, k))
                            ? DIAGONAL(&fit->here, k)
                            : 1;
    hold_active(fit);
    factorise(&fit->factor, &fit->here, 0, fit->scale);
    fit->decrement = solve_step(&fit->factor, fit->here.gradient, fit->step);
}

/* Of a point that has been examined: as near an optimum as the cost's values can lead. */
INLINE bool is_stationary(const Problem *problem, const Fit *fit)
{
    Noise noise = judge_noise(problem, fit);
    return fit->decrement <=
               TOLERANCE * noise.scatter + 2 * noise.cost + R(1e4) * noise.decrement &&
           !fit->factor.is_indefinite;
}

/* The share of `step` that stays in the box, and the point there, exactly on the bound it meets. */
INLINE real advance(const Box *box, const real *x, const real *step, real *to)
{
    real share = 1, room[SLICE];
    bool leaves = false;
    EACH_OWN (k) {
        to[k] = x[k] + step[k];
        leaves |= HAS_BOUNDS && (to[k] < box->lower[k] || to[k] > box->upper[k]);
    }
    if (!HAS_BOUNDS || !slices_any(box->team, leaves))
        return share;
    EACH_OWN (k) {
        room[k] = step[k] == 0 ? INFINITY
                               : ((step[k] < 0 ? box->lower[k] : box->upper[k]) - x[k]) / step[k];
        share = fmin(share, room[k]);
    }
    share = slices_minimum(box->team, share);
    EACH_OWN (k)
        to[k] = room[k] <= share ? (step[k] < 0 ? box->lower[k] : box->upper[k])
                                 : clamped(box, k, x[k] + share * step[k]);
    return share;
}

/* Takes the last, tiny step without evaluating it, if it goes on as the others went. */
INLINE void polish(Fit *fit)
{
    bool is_safe = !fit->factor.has_weak;
    EACH_OWN (k)
        is_safe &= fabs(fit->step[k]) <= R(0.01) * fabs(fit->x[k]) + fabs(fit->moved[k]);
    if (slices_any(fit->box.team, !is_safe))
        return;
    real to[SLICE], share = advance(&fit->box, fit->x, fit->step, to);
    EACH_OWN (k)
        fit->x[k] = to[k];
    real cost = fit->here.cost - share * (1 - share / 2) * fit->decrement;
    fit->here.cost = IS_LEAST_SQUARES && fit->here.cost >= 0 ? fmax(cost, 0) : cost;
}
