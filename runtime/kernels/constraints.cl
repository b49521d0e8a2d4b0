/* Any optimiser under `require`, by the method of multipliers (Rockafellar, "The multiplier method
 * of Hestenes and Powell applied to convex programming", 1973). Each round minimises the cost plus
 * a penalty of moderate stiffness, then moves the penalty until the optimum lies on the boundary.
 */

#define MOST_ROUNDS 60
#define MOST_IDLE_ROUNDS 6
#define MOST_STEPS_IN 40
#define USUAL_STRENGTH (DOUBLE ? R(1e3) : R(1e2))
#define GREATEST_STRENGTH (DOUBLE ? R(1e10) : R(1e4))
/* Errors are those along the active constraints, to about one part in this. */
#define FINAL_STRENGTH (DOUBLE ? R(1e6) : R(3e2))

/* Measures the cost without the penalty, and from that the curvature that the penalty must beat. */
INLINE void survey_cost(const Problem *problem, Fit *fit, const real *sizes, Survey *survey)
{
    IS_IN_FORCE(fit->penalty) = 0;
    model_quadratic(problem, fit->x, &fit->here);
    IS_IN_FORCE(fit->penalty) = 1;
    real energy = 0;
    EACH (k, FREE) {
        /* A cost that is straight has only its slope. */
        real curvature =
            fmax(fabs(DIAGONAL(&fit->here, k)), fabs(fit->here.gradient[k]) / sizes[k]);
        survey->curvature[k] = isfinite(curvature) ? curvature : 0;
        energy = fmax(energy, survey->curvature[k] * sizes[k] * sizes[k]);
    }
    survey->energy = energy > 0 ? energy : 1;
    EACH (k, FREE)
        if (!(survey->curvature[k] > EPSILON * survey->energy / (sizes[k] * sizes[k])))
            survey->curvature[k] = survey->energy / (sizes[k] * sizes[k]);
}

INLINE void survey_slacks(const Problem *problem, Fit *fit, Survey *survey)
{
    survey->miss = survey->violation = survey->pull = 0;
    survey->is_exact = true;
    survey->is_active = false;
    EACH (k, FREE) {
        survey->slope[k] = survey->way_in[k] = 0;
        survey->is_pinned[k] = false;
    }
    model_slacks(problem, fit->x, survey);
    fit->pull = survey->pull;
}

/* Once the multipliers hardly change, one Newton step does a whole round's work, and more finely
 * than a search can. */
INLINE bool take_newton_step(const Problem *problem, Fit *fit)
{
    examine(problem, fit);
    if (!is_stationary(problem, fit) || fit->factor.has_weak)
        return false;
    EACH (k, FREE)
        fit->x[k] = clamped(&fit->box, k, fit->x[k] + fit->step[k]);
    return true;
}

/* Leaves the fit with the cost alone, and with the curvature along the active constraints. */
INLINE int conclude_rounds(const Problem *problem, Fit *fit, Survey *survey, int status)
{
    real cost = fit->here.cost;
    survey->is_final = true;
    survey->strength = FINAL_STRENGTH;
    survey_slacks(problem, fit, survey);
    if (!survey->is_active)
        return status;
    if (!IS_MATRIX_FREE)
        examine(problem, fit);
    fit->here.cost = cost;
    EACH (k, FREE)
        fit->factor.is_pinned[k] = survey->is_pinned[k];
    return max(status, STATUS_AT_BOUND);
}

INLINE int minimise_within(const Problem *given, Fit *fit, Workspace *workspace, Options options)
{
    Problem problem = *given;
    problem.penalty = fit->penalty;
    Survey survey = {fit->penalty};
    real sizes[P], first_sizes[P], earlier[P], earlier_miss = INFINITY;
    survey.strength = 10;
#if IS_LBFGS
    fit->here.is_diagonal = true;
#endif
    for (int j = 0; j < CONSTRAINTS; j++)
        SHIFT(fit->penalty, j) = WEIGHT(fit->penalty, j) = 0;
    EACH (k, FREE) {
        first_sizes[k] = fit->x[k] != 0 ? fabs(fit->x[k]) : 1;
        fit->factor.is_pinned[k] = false;
    }
    int status = STATUS_NOT_RUN, idle_rounds = 0, steps_in = 0;
    _Pragma("unroll 1") for (int round = 0;; round++)
    {
        EACH (k, FREE) {
            sizes[k] = fmax(fabs(fit->x[k]), first_sizes[k]);
            earlier[k] = fit->x[k];
        }
        survey_cost(&problem, fit, sizes, &survey);
        survey_slacks(&problem, fit, &survey);
        Noise noise = judge_noise(&problem, fit);
        real allowed =
            TOLERANCE * noise.scatter + noise.decrement + EPSILON * EPSILON * survey.energy;
        bool is_slow = !(survey.miss < earlier_miss / 100), is_near = survey.miss <= allowed;
        bool is_idle = is_near && !(survey.miss < earlier_miss / 4);
        /* A point just inside is worth some more rounds. */
        bool is_done = survey.is_exact ||
                       (is_idle && (survey.violation == 0 || ++idle_rounds > MOST_IDLE_ROUNDS));
        bool was_cut_short = status == STATUS_MAX_ITERATIONS;
        bool has_no_more = fit->iterations >= options.max_iterations;
        if (status != STATUS_NOT_RUN &&
            (steps_in || (is_done && !was_cut_short) || has_no_more || round >= MOST_ROUNDS ||
             survey.strength > GREATEST_STRENGTH)) {
            if (!steps_in) {
                fit->is_outside = !(survey.violation <= allowed);
                status = is_near ? status : has_no_more ? STATUS_MAX_ITERATIONS : STATUS_STALLED;
            }
            /* The rounds can end a hair outside. Reflections in what fails lead inside, and never
             * further from any point there. */
            if (!fit->is_outside && survey.violation > 0 && steps_in++ < MOST_STEPS_IN) {
                EACH (k, FREE)
                    fit->x[k] = clamped(&fit->box, k, fit->x[k] + survey.way_in[k]);
                continue;
            }
            return fit->is_outside && !has_no_more
                       ? STATUS_BAD_START
                       : conclude_rounds(&problem, fit, &survey, status);
        }
        earlier_miss = status == STATUS_NOT_RUN ? INFINITY : survey.miss;
        if (survey.strength < USUAL_STRENGTH || (is_slow && !is_near && !was_cut_short))
            survey.strength *= 10;
        if (IS_SMOOTH && !IS_MATRIX_FREE && status == STATUS_OK && take_newton_step(&problem, fit))
            continue;

        Workspace room = *workspace;
        Options share = options;
        share.max_iterations =
            min(options.max_iterations, fit->iterations + options.max_iterations / 8 + 1);
        fit->decrement = 0;
        status = minimise(&problem, fit, &room, share);
        if (status == STATUS_BAD_START)
            return status;
        /* A cost that falls without limit outside can outrun a penalty. */
        bool has_escaped = false;
        EACH (k, FREE)
            has_escaped |= status != STATUS_OK && !(fabs(fit->x[k]) < R(1e3) * sizes[k]);
        if (!has_escaped || survey.strength > R(1e-3) * GREATEST_STRENGTH ||
            fit->iterations >= options.max_iterations)
            continue;
        EACH (k, FREE)
            fit->x[k] = earlier[k];
        for (int j = 0; j < CONSTRAINTS; j++)
            SHIFT(fit->penalty, j) = WEIGHT(fit->penalty, j) = 0;
        survey.strength *= 10;
        status = STATUS_NOT_RUN;
    }
}
