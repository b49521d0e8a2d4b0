/* Draws a problem's parameters and data. The team shares out the elements of each array. */

APART void simulate_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                            Workspace workspace)
{
    Cache cache;
    Problem problems[ABREAST];
    int statuses[ABREAST];
    IN_TURN (lane) {
        Problem *problem = &problems[lane];
        OPEN_LANE(problem, &cache, lane, 0);
        statuses[lane] = STATUS_BAD_DATA;
        if (model_is_usable(problem))
            statuses[lane] =
                draw_within_bounds(problem, options, POSITION(PROBLEM_AT(lane))) < MOST_ATTEMPTS
                    ? STATUS_OK
                    : STATUS_BAD_START;
    }
    Output outs[ABREAST];
    EACH_LANE (lane)
        outs[lane] = (Output){results, PROBLEM_AT(lane), PADDED_COUNT(count), true,
                              statuses[lane] == STATUS_OK};
    Tally invalid[ABREAST] = {0};
    model_simulate(problems, invalid, outs);
    EACH_LANE (lane) {
        Output *out = &outs[lane];
        out->status =
            out->has_estimate && has_any(team, invalid[lane]) ? STATUS_BAD_DATA : statuses[lane];
        out->is_writer = team.member == 0;
        model_put_status(out);
    }
}

KERNEL(simulate, simulate_problem, ITEMS_FOR(count))
