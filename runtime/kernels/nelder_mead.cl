/* Nelder and Mead's method, and Subplex: searches by simplex, until one ends at an optimum. */

/* A search that creeps gains more from a new simplex. */
#define LONGEST_SEARCH (200 * (FREE + 1))

#if !IS_SUBPLEX
INLINE void search(const Problem *problem, Fit *fit, Simplex *simplex, real *x, real *cost,
                   real *edges, int most_iterations)
{
    simplex->sides = FREE;
    descend(problem, fit, simplex, x, cost, edges, EPSILON, true, most_iterations);
}
#endif

/* A simplex can flatten and stop short. The review has then measured where the optimum lies, so the
 * next one is laid out there, if the last was of any use. */
INLINE void place_next_search(const Fit *fit, int renewals, real *x, real *edges)
{
    bool is_near = IS_SMOOTH && renewals == 1 && !fit->factor.has_weak && isfinite(fit->decrement);
    EACH (k, FREE) {
        x[k] = clamped(&fit->box, k, fit->x[k] + (is_near ? fit->step[k] : 0));
        edges[k] = first_reach(fit, x, k);
        if (is_near)
            edges[k] = fmin(edges[k], R(0.3) * sqrt(fit->decrement / fit->scale[k]));
        else
            edges[k] *= 4 * scattered(renewals + fit->iterations, k) - 2;
    }
}

INLINE int minimise(const Problem *problem, Fit *fit, Workspace *workspace, Options options)
{
    Simplex simplex;
    Directions directions;
    PLACE(simplex.corners, (SIDES + 1) * SIDES, workspace);
    PLACE(directions.rows, P * P, workspace);
    Review review = {0, INFINITY};
    real x[P], edges[P], least = INFINITY;
    EACH (k, FREE)
        x[k] = fit->x[k];
    for (int attempts = 0;;) {
        if (least == INFINITY)
            EACH (k, FREE)
                edges[k] = first_reach(fit, x, k);
        real cost = NAN;
        search(problem, fit, &simplex, x, &cost, edges,
               min(fit->iterations + LONGEST_SEARCH, options.max_iterations));
        if (cost < least) {
            least = cost;
            EACH (k, FREE)
                fit->x[k] = x[k];
        }
        if (least == INFINITY) {
            if (!try_another_start(fit, ++attempts, x))
                return STATUS_BAD_START;
            continue;
        }
        int status = review_search(problem, fit, &review, &directions, &least,
                                   fit->iterations >= options.max_iterations);
        if (status != STATUS_NOT_RUN)
            return status;
        place_next_search(fit, review.renewals, x, edges);
    }
}
