/* Evaluates a problem at its parameters, or at each of their DRAWS in turn. The team shares out the
 * elements of each array. */

APART void evaluate_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                            Workspace workspace)
{
    Tally invalid[ABREAST] = {0};
    for (int draw = 0; draw < DRAWS; draw++) {
        Cache cache;
        Problem problems[ABREAST];
        bool is_usable[ABREAST];
        IN_TURN (lane) {
            Problem *problem = &problems[lane];
            OPEN_LANE(problem, &cache, lane, draw);
#if IS_RANDOM
            problem->key = problem_key(options, POSITION(PROBLEM_AT(lane)), draw);
#endif
            is_usable[lane] = model_is_usable(problem);
        }
        Output outs[ABREAST];
        EACH_LANE (lane) {
            outs[lane] = (Output){results, PROBLEM_AT(lane) * DRAWS + draw, PADDED_COUNT(count),
                                  true, is_usable[lane]};
            invalid[lane] += is_usable[lane] ? 0 : 1;
        }
        model_evaluate(problems, invalid, outs);
    }
    EACH_LANE (lane) {
        Output out = {results, PROBLEM_AT(lane), PADDED_COUNT(count), team.member == 0};
        out.status = has_any(team, invalid[lane]) ? STATUS_BAD_DATA : STATUS_OK;
        model_put_status(&out);
    }
}

KERNEL(evaluate, evaluate_problem, ITEMS_FOR(count))
