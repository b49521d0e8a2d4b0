/* A whole search for the optimum: the best of STARTS fits. The starts depend on nothing but the
 * problem's own first one, and a larger number of starts includes every smaller one's. */

#if !CONSTRAINTS
#define minimise_within minimise
#endif

#if STARTS == 1
#define find_optimum minimise_within
#else

/* In (0, 1). Each coordinate runs through the golden-ratio sequence, which leaves no wide gap, in
 * an order of its own between successive powers of two, which keeps the coordinates independent. */
INLINE real spread_evenly(int number, int k)
{
    uint bits = 31 - clz((uint)number), mask = (1u << bits) - 1, place = (uint)number;
    uint key = (uint)(k + 1) * 0x6a09e667u + bits * 0xbb67ae85u;
    for (int round = 0; round < 3; round++) {
        key = (key ^ key >> 15) * 0x2c1b3c6du;
        place = (place * (key >> 8 | 1) + (key >> 20)) & mask;
        place ^= place >> (bits / 2 + 1);
    }
    uint turn = (mask + 1 + place) * 0x9e3779b9u + (uint)k * 0x6a09e667u;
    return ((real)(turn >> 9) + R(0.5)) * R(0x1p-23);
}

/* Angles and boxes are covered evenly. Scales and unbounded coordinates get logistic tails, which
 * stay near the first start mostly, yet reach orders of magnitude away. */
INLINE real scatter_coordinate(const Box *box, int slot, real x, real period, int number)
{
    int k = COORDINATE(slot);
    real lower = box->lower[slot], upper = box->upper[slot], chance = spread_evenly(number, k);
    real logistic = R(1.2) * log(chance / (1 - chance));
    bool is_other_turn = scattered(number, k) < R(0.5);
    if (period > 0 && period < upper - lower)
        return clamp(x - period / 2, lower, upper - period) + period * chance;
    if (model_is_logarithmic(k))
        return x + logistic;
    real edge = x - lower <= upper - x ? lower : upper, offset = x - edge;
    /* A start far nearer to one end than to the other suggests a scale, and a nominal far end. */
    bool may_be_scale = offset != 0 && fabs(offset) < R(0.02) * (upper - lower);
    if (isfinite(upper - lower) && !(may_be_scale && is_other_turn))
        return mix(lower, upper, R(0.01) + R(0.98) * chance);
    if (isfinite(lower) || isfinite(upper))
        return clamp(edge + (offset != 0     ? offset
                             : edge == lower ? 1
                                             : -1) *
                                exp(logistic),
                     lower, upper);
    return x + logistic * (x == 0 || is_other_turn ? fmax(fabs(x), 1) : fabs(x));
}

INLINE void move_to_start(const Problem *problem, Fit *fit, int number)
{
    real periods[P];
    go_to_start(problem, fit);
    fit->iterations = 0;
    fit->decrement = 0;
    if (number == 0)
        return;
    WHOLE(problem->team, x, fit->x);
    model_later_start(problem, number % NAMED_STARTS, x, periods);
    EACH_OWN (k) {
        real named = x[COORDINATE(k)];
        fit->x[k] = number < NAMED_STARTS
                        ? named
                        : scatter_coordinate(&fit->box, k, named, periods[COORDINATE(k)], number);
    }
}

/* Costs that agree as closely as fits do leave the earlier start in place, unless it ended worse.
 */
INLINE bool is_better(const Problem *problem, const Fit *fit, int status, const Fit *best,
                      int best_status)
{
    if (status >= STATUS_BAD_START || best_status >= STATUS_BAD_START)
        return status < best_status;
    if (fit->is_outside != best->is_outside)
        return best->is_outside;
    Noise noise = judge_noise(problem, status < best_status ? fit : best);
    real doubt = TOLERANCE * noise.scatter + fmin(noise.cost + noise.decrement, noise.scatter);
    bool is_sounder = status < best_status ||
                      (status == best_status && best->factor.has_weak && !fit->factor.has_weak);
    return fit->here.cost < best->here.cost + (is_sounder ? doubt : -doubt);
}

INLINE int find_optimum(const Problem *problem, Fit *best, Workspace *workspace, Options options)
{
    Fit fit = {0};
    open_fit(problem, &fit, workspace);
    fit.uses_hessian = best->uses_hessian;
    fit.factor.weak_share = best->factor.weak_share;
    int best_status = STATUS_BAD_START;
    _Pragma("unroll 1") for (int number = 0; number < STARTS; number++)
    {
        Workspace room = *workspace;
        move_to_start(problem, &fit, number);
        int status = minimise_within(problem, &fit, &room, options);
        if (!is_better(problem, &fit, status, best, best_status))
            continue;
        best_status = status;
#if USES_SCRATCH /* The two trade their matrices. */
        Fit spare = *best;
        *best = fit;
        fit = spare;
#else
        *best = fit;
#endif
    }
    return best_status;
}
#endif
