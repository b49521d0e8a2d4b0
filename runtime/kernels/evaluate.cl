/* Evaluates a problem at its parameters, or at each of their DRAWS in turn. The team shares out the
 * elements of each array. */

APART void evaluate_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                            Workspace workspace)
{
    ulong at = item / TEAM;
    reals invalid = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        Cache cache;
        Problem problem = {team, table, whole_table, &cache, OWN_TAPES};
        problem.draw = draw;
#if IS_RANDOM
        problem.key = problem_key(options, POSITION(at), draw);
#endif
        model_open(&problem, chunk, at);
        model_prepare(&problem);
        Output out = {results, at * DRAWS + draw, PADDED_COUNT(count), true,
                      model_is_usable(&problem)};
        invalid += out.has_estimate ? 0 : 1;
        model_evaluate(&problem, &invalid, &out);
    }
    Output out = {results, at, PADDED_COUNT(count), team.member == 0};
    out.status = team_sum(team, invalid) > 0 ? STATUS_BAD_DATA : STATUS_OK;
    model_put_status(&out);
}

KERNEL(evaluate, evaluate_problem, (ulong)count *TEAM)
