/* An evaluation as flows. An instance is a problem at one of its DRAWS. */

#if IS_RANDOM
#define TAKE_KEY(at) problem->key = problem_key(options, POSITION(at), problem->draw)
#else
#define TAKE_KEY(at)
#endif

#define OPEN_evaluate                                                                              \
    FLOW_PROBLEM_AT_DRAW(instance / DRAWS, instance % DRAWS);                                      \
    TAKE_KEY(instance / DRAWS);                                                                    \
    const Output output = {results, instance, PADDED_COUNT(count), true, true}, *out = &output

/* With several draws, this flow first marks each problem as sound. */
#define OPEN_clear OPEN_evaluate

INLINE void set_status(const Output *draw, int status)
{
    Output out = *draw;
    out.problem /= DRAWS;
    out.status = status;
    model_put_status(&out);
}

INLINE void conclude_results(const Output *out, bool is_usable, bool is_valid)
{
    if (DRAWS == 1 || !is_usable || !is_valid)
        set_status(out, is_usable && is_valid ? STATUS_OK : STATUS_BAD_DATA);
}
