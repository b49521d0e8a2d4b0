/* Levenberg-Marquardt with a trust region, after Moré, "The Levenberg-Marquardt algorithm:
 * implementation and theory" (1978). Lengths are measured in the norm |D^1/2 step|, where D is the
 * running maximum of the curvature's diagonal. Bounds are an active set. */

#define MOST_DAMPINGS (30 + FREE)
#define MOST_IDLE_STEPS 40
#define LONGEST_LOGARITHMIC_STEP R(1.0)

typedef struct {
    real radius;
    real length;    /* Of the step being tried, */
    real predicted; /* and the gain that the quadratic promises for it. */
    bool is_damped, is_cut_short;
} Region;

INLINE real scaled_length(const Fit *fit, const real *v)
{
    real total = 0;
    EACH_OWN (k)
        total += fit->scale[k] * v[k] * v[k];
    return sqrt(slices_sum(fit->box.team, total));
}

INLINE void accept(Fit *fit, const real *trial, const Quadratic *there, bool forgets_scale)
{
    copy_quadratic(&fit->here, there);
    EACH_OWN (k) {
        fit->moved[k] = trial[k] - fit->x[k];
        fit->x[k] = trial[k];
        real diagonal = fabs(DIAGONAL(there, k));
        diagonal = HAS_BOUNDS && !isfinite(diagonal) ? 0 : diagonal;
        fit->scale[k] =
            forgets_scale ? (diagonal > 0 ? diagonal : 1) : fmax(fit->scale[k], diagonal);
    }
}

/* The gain over the predicted gain. Where rounding hides it, the two gradients still show it. */
INLINE real gain_ratio(const Fit *fit, const real *trial, const Quadratic *there,
                       const Region *region, Noise noise)
{
    real gain = fit->here.cost - there->cost, by_gradients = 0;
    EACH_OWN (k) {
        real moved = trial[k] - fit->x[k];
        by_gradients -= moved == 0 ? 0 : (fit->here.gradient[k] + there->gradient[k]) * moved / 2;
    }
    by_gradients = slices_sum(fit->box.team, by_gradients);
    bool is_hidden = region->predicted <= noise.cost && fabs(gain) <= noise.cost;
    return (is_hidden ? by_gradients : gain) / region->predicted;
}

INLINE void resize(Region *region, real ratio)
{
    if (!(ratio > R(0.25)))
        region->radius = (ratio > -8 ? R(0.5) : R(0.2)) * region->length;
    else if (ratio > R(0.75) || !region->is_damped)
        region->radius = fmax(region->is_cut_short ? region->radius : 0,
                              (fabs(ratio - 1) < R(0.01) ? 8 : 2) * region->length);
}

/* Newton's method on 1 / length, which is nearly linear in the damping and approaches from below.
 */
INLINE real next_damping(const Fit *fit, real damping, real length, real radius)
{
    real direction[SLICE], steepest = 0;
    EACH_OWN (k) {
        direction[k] = fit->scale[k] * fit->step[k] / length;
        real slope = fit->factor.is_held[k] ? 0 : fit->here.gradient[k];
        steepest += slope / fit->scale[k] * slope;
    }
    wide unused[SLICE];
    real next = damping + (length / radius - 1) / solve_lower(&fit->factor, direction, unused);
    if (fit->factor.is_indefinite)
        return fmax(4 * damping, R(1e-3));
    real fallback = fmax(4 * damping, R(1e-3) * sqrt(slices_sum(fit->box.team, steepest)) / radius);
    return next > damping && isfinite(next) ? fmax(next, fit->factor.has_weak ? 4 * damping : 0)
                                            : fallback;
}

/* Also holds the coordinates that the step, unlike the gradient, would push out of the box. */
INLINE bool hold_blocked(Fit *fit)
{
    bool is_new = false;
    EACH_OWN (k) {
        bool blocks = fit->step[k] != 0 && is_blocked(&fit->box, fit->x, k, fit->step[k]);
        is_new |= blocks;
        fit->factor.is_held[k] |= blocks;
    }
    return HAS_BOUNDS && slices_any(fit->box.team, is_new);
}

/* A coordinate that is a logarithm makes any long step a leap across orders of magnitude, which can
 * end on a plateau. Shortens the step, and returns the share that is left. */
INLINE real rein_in(Fit *fit)
{
    real longest = LONGEST_LOGARITHMIC_STEP;
    EACH_OWN (k)
        longest = model_is_logarithmic(COORDINATE(k)) ? fmax(longest, fabs(fit->step[k])) : longest;
    longest = slices_maximum(fit->box.team, longest);
    if (longest == LONGEST_LOGARITHMIC_STEP)
        return 1;
    EACH_OWN (k)
        fit->step[k] *= LONGEST_LOGARITHMIC_STEP / longest;
    return LONGEST_LOGARITHMIC_STEP / longest;
}

/* Steps that shrink slowly, as they do on noisy data, add up to much more than the next one. So
 * while they still help, what will be left after that one must be small too. */
INLINE bool has_arrived(const Fit *fit, real earlier_decrement, Noise noise, bool is_idle)
{
    real allowed = TOLERANCE * TOLERANCE * noise.scatter;
    real rate =
        earlier_decrement > 0 ? sqrt(fmin(fit->decrement / earlier_decrement, R(0.9))) : R(0.5);
    /* One ratio can flatter a fit that has shown itself to be slow. */
    rate = fmax(rate, 1 - 8 / (real)max(fit->iterations, 8));
    real left = is_idle ? 0 : fit->decrement * (rate * rate) / ((1 - rate) * (1 - rate));
    return fit->decrement <= allowed + noise.decrement && left <= allowed / 400 + noise.decrement &&
           !fit->factor.is_indefinite;
}

/* Finds the next trial point, or returns false at an optimum. */
INLINE bool propose_step(Fit *fit, Region *region, Noise noise, bool is_idle, real *trial)
{
    real damping = 0, decrement;
    for (int round = 0;; round++) {
        factorise(&fit->factor, &fit->here, damping, fit->scale);
        decrement = solve_step(&fit->factor, fit->here.gradient, fit->step);
        if (round == 0) {
            real earlier = fit->decrement;
            fit->decrement = decrement;
            if (has_arrived(fit, earlier, noise, is_idle))
                return false;
            /* A start at or near zero says nothing of how far there is to go. */
            if (region->radius < 0)
                region->radius = fmax(scaled_length(fit, fit->x),
                                      R(1e-3) * sqrt(fmin(decrement, fabs(fit->here.cost) + 1)));
        }
        region->length = scaled_length(fit, fit->step);
        bool fits = region->length <= R(1.1) * region->radius && !fit->factor.is_indefinite;
        if (round >= MOST_DAMPINGS || (fits && !hold_blocked(fit)))
            break;
        if (!fits)
            damping = next_damping(fit, damping, region->length, region->radius);
    }
    real share = rein_in(fit);
    share *= advance(&fit->box, fit->x, fit->step, trial);
    real bend = decrement - damping * region->length * region->length; /* step' A step */
    region->predicted = share * (decrement - share * bend / 2);
    region->length *= share;
    region->is_damped = damping > 0;
    region->is_cut_short = share < 1;
    return true;
}

/* On a bound, symmetry can make the slope vanish at a maximum, as at a Rician signal of 0. One
 * point inside tells the two apart. */
INLINE bool peek_inside(const Fit *fit, Region *region, Noise noise, real *trial)
{
    bool is_level = false;
    real step[SLICE];
    EACH_OWN (k) {
        real reach = R(0.1) * sqrt(noise.scatter / fabs(DIAGONAL(&fit->here, k)));
        bool is_flat = fabs(fit->here.gradient[k]) * reach < R(1e-3) * noise.scatter;
        bool peeks = is_blocked(&fit->box, fit->x, k, 0) && is_flat && reach > 0;
        step[k] = !peeks ? 0 : fit->x[k] <= fit->box.lower[k] ? reach : -reach;
        is_level |= peeks;
    }
    if (!HAS_BOUNDS || !slices_any(fit->box.team, is_level))
        return false;
    region->length = advance(&fit->box, fit->x, step, trial) * scaled_length(fit, step);
    region->predicted = 2 * noise.cost;
    region->is_damped = region->is_cut_short = false;
    return true;
}

typedef struct {
    Region region;
    Noise noise;
    real least_decrement;
    int attempts, idle_steps, restarts;
    bool has_started, has_peeked, starts_afresh;
} Search;

INLINE Search begin_search(const Fit *fit, real *trial)
{
    Search search = {{-1}, {0}, INFINITY};
    search.starts_afresh = true;
    EACH_OWN (k)
        trial[k] = fit->x[k];
    return search;
}

/* Takes in the quadratic at `trial`. Returns how the search ended, or STATUS_NOT_RUN with the next
 * point in `trial`. */
INLINE int continue_search(const Problem *problem, Fit *fit, Search *search, real *trial,
                           const Quadratic *there, Options options)
{
    bool is_finite = is_finite_quadratic(there, &fit->box, trial);
    if (!search->has_started && !is_finite) {
        if (!try_another_start(fit, ++search->attempts, trial))
            return STATUS_BAD_START;
        return STATUS_NOT_RUN;
    }
    real ratio = is_finite ? gain_ratio(fit, trial, there, &search->region, search->noise) : -1;
    /* Twice the predicted gain is the mark of a long, straight valley, and seldom of noise. */
    bool is_progress = search->starts_afresh ||
                       (ratio > R(1e-4) && search->region.predicted > search->noise.cost) ||
                       fabs(ratio - 2) < R(0.2);
    if (search->starts_afresh || ratio > R(1e-4))
        accept(fit, trial, there, search->starts_afresh);
    if (!search->starts_afresh)
        resize(&search->region, ratio);
    search->has_started = true;
    search->starts_afresh = false;

    hold_active(fit);
    search->noise = judge_noise(problem, fit);
    if (!propose_step(fit, &search->region, search->noise, search->idle_steps > 10, trial)) {
        if (search->has_peeked || !peek_inside(fit, &search->region, search->noise, trial)) {
            polish(fit);
            return STATUS_OK;
        }
        search->has_peeked = true;
    }
    if (fit->iterations >= options.max_iterations)
        return STATUS_MAX_ITERATIONS;
    fit->iterations++;

    bool moves = false;
    EACH_OWN (k)
        moves |= trial[k] != fit->x[k];
    search->idle_steps = is_progress || fit->decrement < R(0.99) * search->least_decrement
                             ? 0
                             : search->idle_steps + 1;
    search->least_decrement = search->idle_steps ? search->least_decrement : fit->decrement;
    if (slices_any(problem->team, moves) && search->idle_steps <= MOST_IDLE_STEPS)
        return STATUS_NOT_RUN;
    /* The scales may date from a start far away, so they get one new beginning. */
    if (search->restarts++)
        return STATUS_STALLED;
    search->starts_afresh = true;
    search->region.radius = -1;
    EACH_OWN (k)
        trial[k] = fit->x[k];
    return STATUS_NOT_RUN;
}

INLINE int minimise(const Problem *problem, Fit *fit, Workspace *workspace, Options options)
{
    Quadratic there;
    place_quadratic(problem->team, &there, workspace);
    real trial[SLICE];
    Search search = begin_search(fit, trial);
    int status = STATUS_NOT_RUN;
    while (status == STATUS_NOT_RUN) {
        find_quadratic(problem, fit, trial, &there);
        status = continue_search(problem, fit, &search, trial, &there, options);
    }
    return status;
}
