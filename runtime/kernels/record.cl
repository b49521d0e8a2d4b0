/* Where a sampler's draws are kept. Each problem has ROWS rows: first the JUDGED ones, which
 * decide its status, then the other values that are summarised. A row holds every chain's draws,
 * and after them its summaries. */

typedef struct {
    global real *rows;
    size_t stride;
    int count; /* Of draws in a row. */
    int draw;  /* The one in hand, counted through all chains. */
    bool is_writer, has_estimate;
    real diverging, tree_depth, hamiltonian; /* Of the draw in hand, for NUTS and HMC. */
} Record;

INLINE Record open_record(global real *draws, Options options, ulong problem)
{
    int count = options.chains * options.draws;
    size_t stride = count + SUMMARY_COUNT;
    Record record = {draws + problem * ROWS * stride, stride, count};
    return record;
}

#define DRAW(record, row, draw) (record)->rows[(row) * (record)->stride + (draw)]
#define SUMMARY(record, row, which) DRAW(record, row, (record)->count + (which))

/* A chain that will be run again in double precision need not run now. */
INLINE bool is_running(int status, Options options)
{
    return status == STATUS_OK ||
           (status == (STATUS_OK | STATUS_UNSETTLED) && !options.has_next_pass);
}

/* Which of its chain's draws an iteration gives, or -1. */
INLINE int kept_number(int iteration, Options options)
{
    int kept = iteration - options.warmup;
    if (kept < 0 || options.thin == 1)
        return max(kept, -1);
    return (kept + 1) % options.thin ? -1 : kept / options.thin;
}

INLINE void keep_draw(const Record *record, int row, real value)
{
    if (record->is_writer)
        DRAW(record, row, record->draw) = record->has_estimate ? value : NAN;
}

#if !IS_SPREAD
/* The sampler defines the type. Each member of a team has a copy. */
#define SAVED_CHAIN(item) (*(global Chain *)(states + (item) * (size_t)STATE_BYTES))
#endif

/* What the chains come to together. */
typedef struct {
    real acceptance, observations, multivariate_ess;
    real divergences, step_size, mean_steps, mean_depth, max_depth_hits, bfmi; /* As above. */
    bool has_diverged;
#if WANTS_JOINT
    Quadratic covariance; /* In `curvature`. */
#endif
} Outcome;

#if WANTS_JOINT
INLINE void put_draws_covariance(const Output *out, ulong before, int length,
                                 const Outcome *outcome)
{
    for (int a = 0; a < FREE; a++)
        for (int b = 0; b < FREE; b++)
            put_real(out, before, length, a * FREE + b,
                     CURVATURE(&outcome->covariance, max(a, b), min(a, b)));
}
#endif
