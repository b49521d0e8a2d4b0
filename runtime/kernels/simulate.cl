/* Draws a problem's parameters and data. The team shares out the elements of each array. */

#define MOST_ATTEMPTS 10000

APART void simulate_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                            Workspace workspace)
{
    ulong at = item / TEAM;
    OPEN_PROBLEM(problem, at);
    int status = model_is_usable(&problem) ? STATUS_BAD_START : STATUS_BAD_DATA;
    /* Bounds that tie parameters together restrict the joint prior, so all are drawn again. */
    for (int attempt = 0; attempt < MOST_ATTEMPTS && status == STATUS_BAD_START; attempt++) {
        problem.key = problem_key(options, POSITION(at), attempt);
        status = model_is_within_bounds(&problem) ? STATUS_OK : status;
    }
    Output out = {results, at, PADDED_COUNT(count), true, status == STATUS_OK};
    reals invalid = 0;
    model_simulate(&problem, &invalid, &out);
    out.status = status == STATUS_OK && team_sum(team, invalid) > 0 ? STATUS_BAD_DATA : status;
    out.is_writer = team.member == 0;
    model_put_status(&out);
}

KERNEL(simulate, simulate_problem, (ulong)count *TEAM)
