/* Powell's method of conjugate directions ("An efficient method for finding the minimum of a
 * function of several variables without calculating derivatives", 1964). Lines bend along the box.
 */

typedef enum { AT_START, ON_LINE, AT_EXTRAPOLATION } Phase;

typedef struct {
    Directions directions; /* Each row is as long as the latest move along it. */
    real direction[P];
    real origin[P], origin_cost; /* Where this cycle over the directions began. */
    real cost, largest_gain;
    int row, best_row; /* Row FREE is the cycle's own displacement. */
    int quiet_cycles;
    Review review;
    Line line;
} Search;

INLINE void aim(const Problem *problem, Search *search, const Fit *fit)
{
    real lowest = 0, highest = 0, resolution = INFINITY;
    EACH (k, FREE) {
        real d = search->direction[k];
        if (d == 0)
            continue;
        real to_lower = (fit->box.lower[k] - fit->x[k]) / d,
             to_upper = (fit->box.upper[k] - fit->x[k]) / d;
        lowest = fmin(lowest, fmin(to_lower, to_upper) * (1 + 4 * EPSILON));
        highest = fmax(highest, fmax(to_lower, to_upper) * (1 + 4 * EPSILON));
        resolution = fmin(resolution, EPSILON * fabs(fit->x[k] / d));
    }
    begin_line(&search->line, search->cost, lowest, highest, least_gain(problem, search->cost) / 4,
               resolution);
}

INLINE void point_on_line(const Search *search, const Fit *fit, real t, real *point)
{
    EACH (k, FREE)
        point[k] = clamped(&fit->box, k, fit->x[k] + t * search->direction[k]);
}

INLINE void end_line(Search *search, Fit *fit)
{
    Point best = search->line.best;
    point_on_line(search, fit, best.t, fit->x);
    if (search->cost - best.cost > search->largest_gain) {
        search->largest_gain = search->cost - best.cost;
        search->best_row = search->row;
    }
    search->cost = best.cost;
    real stretch = copysign(fmax(fabs(best.t), R(0.25)), best.t);
    EACH (k, FREE)
        DIRECTION(&search->directions, min(search->row, FREE - 1), k) =
            widen(stretch * search->direction[k]);
}

/* Powell's test of whether the displacement keeps the directions independent. */
INLINE bool is_worth_a_row(const Search *search, real beyond)
{
    real first = search->origin_cost, last = search->cost,
         rest = first - last - search->largest_gain;
    return beyond < first && 2 * (first - 2 * last + beyond) * rest * rest <
                                 search->largest_gain * (first - beyond) * (first - beyond);
}

/* The later rows move up, and the displacement will be the last. */
INLINE void drop_row(Search *search, int dropped)
{
    for (int at = dropped * P; at < (FREE - 1) * P; at++)
        AT(search->directions.rows, at) = AT(search->directions.rows, at + P);
}

/* Returns the status, or STATUS_NOT_RUN to go on. */
INLINE int end_cycle(const Problem *problem, Search *search, Fit *fit, Options options)
{
    real tolerance = least_gain(problem, search->cost);
    bool is_quiet = search->origin_cost - search->cost <= (DOUBLE ? 1 : 20) * tolerance;
    search->quiet_cycles = is_quiet ? search->quiet_cycles + 1 : 0;
    bool is_last = ++fit->iterations >= options.max_iterations;
    /* New directions need some cycles to become conjugate. */
    if (search->quiet_cycles <= (search->review.renewals && IS_SMOOTH ? FREE : 0) && !is_last) {
        if (options.resets_to_identity && fit->iterations % (FREE + 1) == 0)
            renew_directions(&search->directions, fit, 0);
        return STATUS_NOT_RUN;
    }
    EACH (k, FREE)
        fit->moved[k] = fabs(fit->x[k] - search->origin[k]) + fabs(fit->moved[k]);
    int status =
        review_search(problem, fit, &search->review, &search->directions, &search->cost, is_last);
    search->quiet_cycles = 0;
    renew_directions(&search->directions, fit, search->review.renewals);
    return status;
}

INLINE int minimise(const Problem *problem, Fit *fit, Workspace *workspace, Options options)
{
    Search search;
    PLACE(search.directions.rows, P * P, workspace);
    search.quiet_cycles = search.review.renewals = 0;
    search.review.judged_cost = INFINITY;
    Phase phase = AT_START;
    real trial[P];
    int attempts = 0;
    EACH (k, FREE)
        trial[k] = fit->x[k];
    for (;;) {
        real cost = model_cost(problem, trial);
        cost = isfinite(cost) ? cost : INFINITY;
        if (phase == AT_START) {
            if (cost == INFINITY) {
                if (!try_another_start(fit, ++attempts, trial))
                    return STATUS_BAD_START;
                continue;
            }
            EACH (k, FREE)
                fit->x[k] = trial[k];
            search.cost = cost;
            search.row = -1;
            renew_directions(&search.directions, fit, 0);
        }
        if (phase == AT_EXTRAPOLATION &&
            (options.resets_to_identity || is_worth_a_row(&search, cost))) {
            drop_row(&search, options.resets_to_identity ? 0 : search.best_row);
            phase = ON_LINE;
        }
        if (phase == ON_LINE) {
            if (continue_line(&search.line, cost, options.line_steps)) {
                point_on_line(&search, fit, search.line.t, trial);
                continue;
            }
            end_line(&search, fit);
        }

        if (++search.row > FREE) {
            int status = end_cycle(problem, &search, fit, options);
            if (status != STATUS_NOT_RUN)
                return status;
            search.row = 0;
        }
        if (search.row == 0) {
            EACH (k, FREE) {
                fit->moved[k] = phase == AT_START ? 0 : fit->x[k] - search.origin[k];
                search.origin[k] = fit->x[k];
            }
            search.origin_cost = search.cost;
            search.largest_gain = 0;
            search.best_row = 0;
        }
        phase = search.row < FREE ? ON_LINE : AT_EXTRAPOLATION;
        EACH (k, FREE)
            search.direction[k] = phase == ON_LINE
                                      ? narrow(DIRECTION(&search.directions, search.row, k))
                                      : fit->x[k] - search.origin[k];
        aim(problem, &search, fit);
        point_on_line(&search, fit, search.line.t, trial);
    }
}
