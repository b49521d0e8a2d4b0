/* Limited-memory BFGS (Nocedal, "Updating quasi-Newton matrices with limited storage", 1980), for
 * many parameters. Bounds are an active set, and lines bend along the box. The first guess at the
 * inverse curvature is the model's own diagonal, and in a long search its whole factor. */

#define MOST_TRIALS 40
#define MOST_IDLE_STEPS 30
#define MOST_RENEWALS 3
#define ITERATIONS_BY_DIAGONAL (200 + FREE / 2)

typedef struct {
    MATRIX(moves, PAIRS *SLICE);
    MATRIX(changes, PAIRS *SLICE); /* Of the gradient. */
    int count;                     /* Ever kept. Later pairs overwrite the earliest. */
    bool has_factor;
} Memory;

#define MOVE(memory, pair, k) AT((memory)->moves, (pair) % PAIRS * SLICE + (k))
#define CHANGE(memory, pair, k) AT((memory)->changes, (pair) % PAIRS * SLICE + (k))

#if !IS_MATRIX_FREE
INLINE void find_step(const Problem *problem, Fit *fit, Workspace workspace)
{
    factorise(&fit->factor, &fit->here, 0, fit->scale);
    fit->decrement = solve_step(&fit->factor, fit->here.gradient, fit->step);
}
#endif

/* The two-loop recursion, over the coordinates that are not held. Sets the step and its decrement.
 */
INLINE void choose_step(Fit *fit, const Memory *memory)
{
    const bool *is_held = fit->factor.is_held;
    real *step = fit->step, alpha[PAIRS], rho[PAIRS], gamma = 0;
    int first = max(memory->count - PAIRS, 0);
    EACH_OWN (k)
        step[k] = HAS_BOUNDS && is_held[k] ? 0 : fit->here.gradient[k];
    for (int pair = memory->count - 1; pair >= first; pair--) {
        real along = 0, bend = 0, size = 0;
        EACH_OWN (k) {
            real change = HAS_BOUNDS && is_held[k] ? 0 : CHANGE(memory, pair, k);
            along += MOVE(memory, pair, k) * step[k];
            bend += MOVE(memory, pair, k) * change;
            size += gamma == 0 ? change / fit->scale[k] * change : 0;
        }
        along = slices_sum(fit->box.team, along);
        bend = slices_sum(fit->box.team, bend);
        size = gamma == 0 ? slices_sum(fit->box.team, size) : 0;
        rho[pair - first] = bend > SMALLEST / EPSILON ? 1 / bend : 0;
        gamma = gamma == 0 && bend > 0 && size > 0 ? bend / size : gamma;
        real weight = alpha[pair - first] = rho[pair - first] * along;
        EACH_OWN (k)
            step[k] -= HAS_BOUNDS && is_held[k] ? 0 : weight * CHANGE(memory, pair, k);
    }
    if (!IS_MATRIX_FREE && memory->has_factor)
        solve_step(&fit->factor, step, step);
    EACH_OWN (k)
        step[k] = HAS_BOUNDS && is_held[k] ? 0
                  : memory->has_factor     ? -step[k]
                                           : (gamma > 0 ? gamma : 1) * step[k] / fit->scale[k];
    for (int pair = first; pair < memory->count; pair++) {
        real along = 0;
        EACH_OWN (k)
            along += CHANGE(memory, pair, k) * step[k];
        real weight = alpha[pair - first] - rho[pair - first] * slices_sum(fit->box.team, along);
        EACH_OWN (k)
            step[k] += HAS_BOUNDS && is_held[k] ? 0 : weight * MOVE(memory, pair, k);
    }
    fit->decrement = 0;
    EACH_OWN (k) {
        fit->decrement += step[k] == 0 ? 0 : fit->here.gradient[k] * step[k];
        step[k] = -step[k];
    }
    fit->decrement = slices_sum(fit->box.team, fit->decrement);
}

/* Goes along the step to a point that meets Wolfe's conditions, as nearly as the bounds allow.
 * Returns the gain, which is negative if there is no such point. */
INLINE real search_line(const Problem *problem, Fit *fit, Memory *memory, real rounding, real t)
{
    real trial[SLICE + PROFILED], gradient[SLICE], too_short = 0, too_long = INFINITY, cost, gain;
    for (int trials = 1;; trials++) {
        EACH_OWN (k)
            trial[k] = clamped(&fit->box, k, fit->x[k] + t * fit->step[k]);
        cost = find_gradient(problem, trial, gradient);
        real promise = 0, left = 0, total = cost; /* The slopes at both ends, times the move. */
        EACH_OWN (k) {
            real moved = trial[k] - fit->x[k];
            bool is_stopped = is_blocked(&fit->box, trial, k, -gradient[k]);
            gradient[k] = is_stopped && isinf(gradient[k]) ? fit->here.gradient[k] : gradient[k];
            total += gradient[k];
            promise -= moved == 0 ? 0 : fit->here.gradient[k] * moved;
            left -= moved == 0 ? 0 : gradient[k] * moved;
        }
        total = slices_sum(problem->team, total);
        promise = slices_sum(problem->team, promise);
        left = slices_sum(problem->team, left);
        gain = fit->here.cost - cost;
        /* Where rounding hides the gain, the two gradients still show it. */
        gain = promise <= rounding && fabs(gain) <= rounding ? (promise + left) / 2 : gain;
        bool is_lower = isfinite(total) && promise > 0 && gain >= R(1e-4) * promise;
        if (is_lower && (left <= R(0.9) * promise || too_long < INFINITY || trials >= 12))
            break;
        if (trials >= MOST_TRIALS)
            return -1;
        too_short = is_lower ? t : too_short;
        too_long = is_lower ? too_long : t;
        real vertex = isfinite(total) ? promise / (2 * (promise - gain)) : 0;
        t = is_lower ? 4 * t : fmax(too_short, t * clamp(vertex, R(0.1), R(0.5)));
    }
    EACH_OWN (k) {
        real change = gradient[k] - fit->here.gradient[k];
        MOVE(memory, memory->count, k) = trial[k] - fit->x[k];
        CHANGE(memory, memory->count, k) = isfinite(change) ? change : 0;
        fit->x[k] = trial[k];
        fit->here.gradient[k] = gradient[k];
    }
    memory->count++;
    fit->here.cost = cost;
    return gain;
}

/* Iterates until `last`. Returns true if it stopped sooner, at what looks like an optimum. */
INLINE bool follow_gradient(const Problem *problem, Fit *fit, Memory *memory, int last)
{
    real least_decrement = INFINITY;
    for (int idle_steps = 0; fit->iterations < last; fit->iterations++) {
        hold_active(fit);
        choose_step(fit, memory);
        Noise noise = judge_noise(problem, fit);
        if (fit->decrement <= TOLERANCE * TOLERANCE * noise.scatter + noise.decrement)
            return true;
        /* With nothing learnt yet, a weak diagonal must not send a coordinate far off. */
        real longest = 1;
        EACH_OWN (k)
            longest = fmax(longest, fabs(fit->step[k]) / fmax(fabs(fit->x[k]), 1));
        longest = slices_maximum(problem->team, longest);
        real gain = search_line(problem, fit, memory, noise.cost,
                                memory->count || memory->has_factor ? 1 : 1 / longest);
        bool is_progress = gain > noise.cost || fit->decrement < R(0.9) * least_decrement;
        idle_steps = is_progress ? 0 : idle_steps + 1;
        least_decrement = is_progress ? fit->decrement : least_decrement;
        if (gain < 0 || idle_steps > MOST_IDLE_STEPS)
            return true;
    }
    return false;
}

/* Finds the first point with a finite cost, or measures the curvature again. */
INLINE bool measure(const Problem *problem, Fit *fit, bool has_started)
{
    /* The step is idle here, and holds the trial point. */
    EACH_OWN (k)
        fit->step[k] = fit->x[k];
    for (int attempts = 0;;) {
        find_quadratic(problem, fit, fit->step, &fit->here);
        if (has_started || is_finite_quadratic(&fit->here, &fit->box, fit->step))
            break;
        if (!try_another_start(fit, ++attempts, fit->step))
            return false;
    }
    EACH_OWN (k) {
        fit->x[k] = fit->step[k];
        real diagonal = fabs(DIAGONAL(&fit->here, k));
        /* A curvature that has died away would make its coordinate leap. */
        real least = R(0.01) * fabs(fit->here.gradient[k]) / fmax(fabs(fit->x[k]), 1);
        diagonal = has_started || diagonal == 0 ? fmax(diagonal, least) : diagonal;
        fit->scale[k] = diagonal > 0 && isfinite(diagonal) ? diagonal : 1;
    }
    hold_active(fit);
    return true;
}

INLINE int minimise(const Problem *problem, Fit *fit, Workspace *workspace, Options options)
{
    Memory memory;
    PLACE(memory.moves, PAIRS * SLICE, workspace);
    PLACE(memory.changes, PAIRS * SLICE, workspace);
    memory.count = 0;
    real judged_cost = INFINITY;
    bool has_stopped = false;
    for (int round = 0, renewals = 0;; round++) {
        bool is_last = fit->iterations >= options.max_iterations,
             is_judged = has_stopped || is_last;
        memory.has_factor =
            !IS_MATRIX_FREE && (is_judged || renewals || fit->iterations >= ITERATIONS_BY_DIAGONAL);
        fit->here.is_diagonal = !memory.has_factor;
        bool has_start = measure(problem, fit, round > 0);
        fit->here.is_diagonal = IS_MATRIX_FREE;
        if (!has_start)
            return STATUS_BAD_START;
        if (is_judged || memory.has_factor) {
            find_step(problem, fit, *workspace);
            if (is_judged && is_stationary(problem, fit)) {
                if (IS_SMOOTH && !IS_MATRIX_FREE)
                    polish(fit);
                return STATUS_OK;
            }
            memory.count = 0;
            memory.has_factor &= !fit->factor.is_indefinite && !fit->factor.has_weak;
        }
        if (is_last)
            return STATUS_MAX_ITERATIONS;
        if (is_judged) {
            bool has_gained = judged_cost - fit->here.cost > 4 * judge_noise(problem, fit).cost;
            renewals = has_gained ? 1 : renewals + 1;
            judged_cost = fit->here.cost;
            if (renewals > MOST_RENEWALS)
                return STATUS_STALLED;
            fit->iterations++;
        }
        int span = clamp(2 * fit->iterations, 8, ITERATIONS_BY_DIAGONAL);
        has_stopped = follow_gradient(problem, fit, &memory,
                                      min(fit->iterations + span, options.max_iterations));
    }
}
