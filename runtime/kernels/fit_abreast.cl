/* Fits by Levenberg-Marquardt that go abreast. Each has its own search, and they meet only to have
 * their quadratics found. One that has ended keeps its last trial point. */

INLINE void put_in_lane(real *vectors, int lane, const real *x, int count)
{
    for (int k = 0; k < count; k++)
        vectors[k * WIDTH + lane] = x[k];
}

APART void fit_problems(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                        Workspace workspace)
{
    Cache caches[ABREAST];
    Problem problems[ABREAST];
    Fit fits[ABREAST] = {0};
    Search searches[ABREAST];
    Quadratic found[ABREAST];
    real trials[ABREAST][P], points[COORDINATES * WIDTH], costs[ABREAST];
    int statuses[ABREAST], searching = 0;
    IN_TURN (lane) {
        Problem *problem = &problems[lane];
        OPEN_LANE(problem, &caches[lane], lane, 0);
        open_fit(problem, &fits[lane], &workspace);
        searches[lane] = begin_search(&fits[lane], trials[lane]);
        put_in_lane(points, lane, trials[lane], FREE);
        statuses[lane] = model_is_usable(problem) ? STATUS_NOT_RUN : STATUS_BAD_DATA;
        searching += statuses[lane] == STATUS_NOT_RUN;
    }
    while (searching) {
        model_quadratic(problems, points, found);
        IN_TURN (lane) {
            if (statuses[lane] != STATUS_NOT_RUN)
                continue;
            int status = continue_search(&problems[lane], &fits[lane], &searches[lane],
                                         trials[lane], &found[lane], options);
            if (status == STATUS_NOT_RUN) {
                put_in_lane(points, lane, trials[lane], FREE);
                continue;
            }
            statuses[lane] = judge(&problems[lane], &fits[lane], status);
            searching--;
        }
    }
    Errors errors[ABREAST];
    IN_TURN (lane) {
        costs[lane] = fits[lane].here.cost;
        open_errors(&problems[lane], &fits[lane], fits[lane].x, statuses[lane], &errors[lane],
                    &workspace);
        put_in_lane(points, lane, fits[lane].x, COORDINATES);
    }
#if HAS_ERROR_CURVATURE && !ERRORS_BY_DIFFERENCES
    model_error_curvature(problems, points, found);
    IN_TURN (lane)
        copy_quadratic(&fits[lane].here, &found[lane]);
#endif
    IN_TURN (lane)
        report_fit(&problems[lane], &fits[lane], fits[lane].x, costs[lane], statuses[lane],
                   &errors[lane], (Output){results, PROBLEM_AT(lane), PADDED_COUNT(count)});
}

KERNEL(fit, fit_problems, ITEMS_FOR(count))
