/* One whole fit for each team: prepare, minimise, judge, report. */

/* A pivot is blind to its coordinate's scale, so it misses one that has no effect at all, and one
 * that has run off to where its effect died away, as in a logistic regression that separates. */
INLINE bool is_flat(const Fit *fit, int k, Noise noise)
{
    real curvature = fabs(DIAGONAL(&fit->here, k)), square = fit->x[k] * fit->x[k];
    bool has_no_effect = curvature * fmax(square, 1) <= R(1e-12) * noise.scatter + noise.decrement;
    bool has_run_off = curvature <= TOLERANCE * fit->scale[k] &&
                       curvature * square <= (IS_LM ? 10 : 100) * TOLERANCE * noise.scatter;
    return !fit->factor.is_held[k] && (has_no_effect || has_run_off);
}

#if !IS_SMOOTH
/* A step, such as `floor` makes, has no slope, so a gradient can vanish where the cost still falls.
 * Only values show that. */
INLINE bool has_lower_neighbour(const Problem *problem, const Fit *fit, Noise noise)
{
    bool is_lower = false;
    for (int turn = 0; turn < 2 * FREE; turn++) {
        real point[SLICE];
        EACH_OWN (k) {
            real reach = R(0.3) * sqrt(noise.scatter / fabs(DIAGONAL(&fit->here, k)));
            reach = COORDINATE(k) == turn / 2 && isfinite(reach) ? reach : 0;
            point[k] = clamped(&fit->box, k, fit->x[k] + (turn % 2 ? reach : -reach));
        }
        WHOLE(problem->team, x, point);
        is_lower |= model_cost(problem, x) < fit->here.cost - R(0.01) * noise.scatter - noise.cost;
    }
    return is_lower;
}
#endif

/* Sharpens the optimiser's status, and marks it if more precision could change the result. */
INLINE int judge(const Problem *problem, Fit *fit, int status)
{
    if (status >= STATUS_BAD_START)
        return status | (DOUBLE ? 0 : STATUS_UNSETTLED);
    Noise noise = judge_noise(problem, fit);
#if !IS_SMOOTH
    if (status <= STATUS_AT_BOUND && has_lower_neighbour(problem, fit, noise))
        status = STATUS_STALLED;
#endif
    bool is_on_bound = false, has_flat = false;
    EACH_OWN (k) {
        is_on_bound |= is_blocked(&fit->box, fit->x, k, 0);
        bool flat = is_flat(fit, k, noise);
        has_flat |= flat;
        fit->factor.is_weak[k] |= flat;
    }
    is_on_bound = slices_any(problem->team, is_on_bound);
    has_flat = slices_any(problem->team, has_flat);
    /* At a kink, second derivatives say nothing about what the data determine. */
    bool is_undetermined =
        (has_flat || fit->factor.has_weak) && (IS_SMOOTH || !(HAS_HESSIANS || IS_BY_HAND));
    status = max(status, is_undetermined ? STATUS_UNIDENTIFIED
                         : is_on_bound   ? STATUS_AT_BOUND
                                         : STATUS_OK);
#if DOUBLE
    bool is_unsettled =
        !EXTENDED && !HAS_HESSIANS && CAN_EXTEND && status > STATUS_AT_BOUND &&
        (NEWTON_PASS || (!has_flat && (fit->factor.has_weak || status == STATUS_STALLED)));
#else
    real unit = HAS_KNOWN_NOISE ? 1 : noise.scatter;
    bool is_unsettled = status > STATUS_AT_BOUND || !(noise.decrement < R(0.01) * unit) ||
                        !(unit > R(1e-25) && noise.scatter < R(1e30));
#endif
    return status | (is_unsettled ? STATUS_UNSETTLED : 0);
}

/* Whether a coordinate has run off is seen from the largest curvature that it had, which only
 * Levenberg-Marquardt tracks. For the others, the start's stands in. A search by values does
 * without it on a sum of squares, whose decrement stays large as a coordinate runs off. */
INLINE int find_optimum_and_scale(const Problem *problem, Fit *fit, Workspace *workspace,
                                  Options options)
{
#if (IS_LM && !CONSTRAINTS) || (IS_LEAST_SQUARES && !IS_LBFGS)
    return find_optimum(problem, fit, workspace, options);
#else
    real first[SLICE];
#if IS_LBFGS
    fit->here.is_diagonal = true;
#endif
    find_quadratic(problem, fit, fit->x, &fit->here);
    EACH_OWN (k)
        first[k] = isfinite(DIAGONAL(&fit->here, k)) ? fabs(DIAGONAL(&fit->here, k)) : 0;
    int status = find_optimum(problem, fit, workspace, options);
    EACH_OWN (k)
        fit->scale[k] = fmax(fit->scale[k], first[k]);
    return status;
#endif
}

/* J'J can be singular, or far from the Hessian, where a sum of squares has a sound minimum above
 * zero. So in the last pass, an objective that J'J has failed gets its Hessian. */
INLINE int settle(const Problem *problem, Fit *fit, Workspace *workspace, Options options)
{
    for (;;) {
        Workspace room = *workspace;
        Options allowed = options;
        if (NEWTON_PASS && EXTENDED && !fit->uses_hessian)
            allowed.max_iterations -= options.max_iterations / 2;
        int status = judge(problem, fit, find_optimum_and_scale(problem, fit, &room, allowed));
        if (!(NEWTON_PASS && EXTENDED) || status <= STATUS_AT_BOUND || status >= STATUS_BAD_START ||
            fit->uses_hessian)
            return status;
        fit->uses_hessian = true;
        /* In a valley of minima, the Hessian is as far from singular as the fit is from exact. */
        fit->factor.weak_share = 10 * TOLERANCE;
    }
}

/* Errors need the curvature of their own kind, without any coordinate that is on a bound. */
INLINE bool prepare_errors(const Problem *problem, Fit *fit, const real *x, real *doubt)
{
    bool is_stale = HAS_ERROR_CURVATURE, was_weak[SLICE];
    EACH_OWN (k) {
        bool is_on_bound = is_blocked(&fit->box, fit->x, k, 0);
        is_stale |= is_on_bound != fit->factor.is_held[k];
        fit->factor.is_held[k] = is_on_bound;
        was_weak[k] = fit->factor.is_weak[k] && !is_on_bound;
    }
    if (!slices_any(problem->team, is_stale))
        return !fit->factor.is_indefinite;
#if ERRORS_BY_DIFFERENCES
    *doubt = hessian_by_differences(problem, fit);
    if (!(*doubt <= GREATEST_DOUBT))
        return false;
#elif HAS_ERROR_CURVATURE && ABREAST == 1 /* Fits that go abreast have found theirs together. */
    model_error_curvature(problem, x, &fit->here);
#endif
    factorise(&fit->factor, &fit->here, 0, fit->scale);
    EACH_OWN (k)
        fit->factor.is_weak[k] |= was_weak[k];
    return !fit->factor.is_indefinite;
}

/* Also puts the profiled scales in `x`. */
INLINE void open_errors(const Problem *problem, const Fit *fit, real *x, int status, Errors *errors,
                        Workspace *workspace)
{
    *errors = (Errors){&fit->factor, (status & ~STATUS_UNSETTLED) <= STATUS_UNIDENTIFIED, 1, NAN};
#if COVARIANCE_SIZE
    PLACE(errors->kept, COVARIANCE_SIZE * ERROR_PARTS, workspace);
#endif
    model_profile(problem, fit->here.cost, x, errors);
}

/* `out` comes with only its place. */
INLINE void report_fit(const Problem *problem, Fit *fit, const real *x, real cost, int status,
                       Errors *errors, Output out)
{
    if (WANTS_ERRORS && errors->exist)
        errors->exist = prepare_errors(problem, fit, x, &errors->doubt);
    bool is_doubtful = ERRORS_BY_DIFFERENCES && !DOUBLE && !(errors->doubt <= R(1e-3));
    out.is_writer = problem->team.member == 0;
    out.has_estimate = (status & ~STATUS_UNSETTLED) < STATUS_BAD_START;
    out.status = status | (is_doubtful ? STATUS_UNSETTLED : 0);
    out.iterations = fit->iterations;
    model_report(problem, cost, x, errors, &out);
}

#if ABREAST == 1
APART void fit_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                       Workspace workspace)
{
    ulong at = item / TEAM;
    OPEN_PROBLEM(problem, at);
#if SHARERS > 1
    share_workspace(&workspace);
#endif
    Fit fit = {0};
    open_fit(&problem, &fit, &workspace);
#if CONSTRAINTS
    problem.penalty = fit.penalty;
#endif
    int status =
        model_is_usable(&problem) ? settle(&problem, &fit, &workspace, options) : STATUS_BAD_DATA;
    real cost = fit.here.cost;
    Errors errors;
    WHOLE(team, x, fit.x);
    open_errors(&problem, &fit, x, status, &errors, &workspace);
    report_fit(&problem, &fit, x, cost, status, &errors,
               (Output){results, at, PADDED_COUNT(count)});
}

KERNEL(fit, fit_problem, (ulong)count *TEAM)
#endif
