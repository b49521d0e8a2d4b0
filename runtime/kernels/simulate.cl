/* Draws a problem's parameters and data. The team shares out the elements of each array. */

APART void simulate_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                            Workspace workspace)
{
    ulong at = item / TEAM;
    OPEN_PROBLEM(problem, at);
    int status = STATUS_BAD_DATA;
    if (model_is_usable(&problem))
        status = draw_within_bounds(&problem, options, POSITION(at)) < MOST_ATTEMPTS
                     ? STATUS_OK
                     : STATUS_BAD_START;
    Output out = {results, at, PADDED_COUNT(count), true, status == STATUS_OK};
    reals invalid = 0;
    model_simulate(&problem, &invalid, &out);
    out.status = status == STATUS_OK && team_sum(team, invalid) > 0 ? STATUS_BAD_DATA : status;
    out.is_writer = team.member == 0;
    model_put_status(&out);
}

KERNEL(simulate, simulate_problem, (ulong)count *TEAM)
