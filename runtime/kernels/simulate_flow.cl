/* A simulation as a flow. An instance is a problem. */

#if HAS_BOUNDS
#define ATTEMPT(at) (*(global int *)(states + (at) * STATE_BYTES))

APART void choose_attempt(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong at, Team team,
                          Workspace workspace)
{
    OPEN_PROBLEM(problem, at);
    ATTEMPT(at) = draw_within_bounds(&problem, options, POSITION(at));
}

KERNEL(attempt, choose_attempt, count)
#else
#define ATTEMPT(at) 0
#endif

#define OPEN_simulate                                                                              \
    FLOW_PROBLEM(instance);                                                                        \
    const bool is_drawn = ATTEMPT(instance) < MOST_ATTEMPTS;                                       \
    problem->key = problem_key(options, POSITION(instance), ATTEMPT(instance));                    \
    Output output = {results, instance, PADDED_COUNT(count), true, true}, *out = &output;          \
    output.status = is_drawn ? STATUS_OK : STATUS_BAD_START

INLINE void conclude_results(Output *out, bool is_usable, bool is_valid)
{
    if (!is_usable || (out->status == STATUS_OK && !is_valid))
        out->status = STATUS_BAD_DATA;
    model_put_status(out);
}
