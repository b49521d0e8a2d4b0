/* The kernels of samplers that start from the mode. `begin` finds it and starts each chain, and
 * `advance_chains` runs the chains through some iterations. */

/* All that a chain carries from one launch to the next. Each member of a team has a copy. */
typedef struct {
    Position here;
    real mode[P];
    Mover mover;
    real accepted, observations;
    int status;
} Chain;

/* In single precision, the cost's rounding must be small beside the changes that decide a move,
 * and a coordinate's beside its spread. */
INLINE bool needs_double(const Problem *problem, const Fit *fit, const Approximation *normal)
{
    bool is_coarse = !(judge_noise(problem, fit).cost < 4);
    EACH (k, FREE)
        is_coarse |=
            normal->conditional_sd[k] < 256 * EPSILON * (fabs(fit->x[k]) + model_is_logarithmic(k));
    return !DOUBLE && is_coarse;
}

APART void begin_chain(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                       Workspace workspace)
{
    ulong at = item / TEAM / options.chains;
    OPEN_PROBLEM(problem, at);
    Chain chain = {0};
    place_mover(&chain.mover, &workspace);
    Fit fit = {0};
    open_fit(&problem, &fit, &workspace);
    int status = model_is_usable(&problem) ? find_optimum(&problem, &fit, &workspace, options)
                                           : STATUS_BAD_DATA;
    chain.observations = model_observations(&problem);
    chain.status = status == STATUS_BAD_START && !DOUBLE ? status | STATUS_UNSETTLED : status;
    if (status < STATUS_BAD_START) {
        Approximation normal;
        PLACE(normal.covariance.curvature, TRIANGLE, &workspace);
        PLACE(normal.factor.lower, TRIANGLE, &workspace);
        /* The mode is moved to its canonical place, where the curvature may be a mirror image. */
        real canonical[P];
        wrap_point(&problem, fit.x, canonical);
        bool is_mirrored = false;
        EACH (k, FREE) {
            is_mirrored |= canonical[k] != fit.x[k];
            fit.x[k] = canonical[k];
            normal.given_width[k] = NAN;
        }
        approximate(&normal, &fit, status == STATUS_OK && !is_mirrored);
        model_widths(&problem, fit.x, normal.given_width);
        disperse(&problem, &normal, fit.here.cost,
                 problem_key(options, POSITION(at), item / TEAM % options.chains), &chain.here);
        begin_mover(&chain.mover, &normal);
        EACH (k, FREE)
            chain.mode[k] = normal.mode[k];
        chain.status = STATUS_OK | (needs_double(&problem, &fit, &normal) ? STATUS_UNSETTLED : 0);
    }
    SAVED_CHAIN(item) = chain;
}

INLINE int iterate_chain(const Problem *problem, Chain *chain, Move *move, Options options)
{
    int accepted = 0;
    _Pragma("unroll 1") for (move->number = 0; move->number < MOVES(&chain->mover); move->number++)
    {
        move->bits = random_bits(move->key, move->iteration, move->number, 0, FOR_MOVES);
        real trial[P];
        real log_ratio = propose(&chain->mover, &chain->here, move, options, trial);
        if (strays(problem, chain->mode, chain->here.x, trial, move->is_warming))
            log_ratio = -INFINITY;
        real cost = model_cost(problem, trial);
        bool is_accepted =
            isfinite(cost) && log_uniform(move->bits.w) < chain->here.cost - cost + log_ratio;
        EACH (k, FREE)
            chain->here.x[k] = is_accepted ? trial[k] : chain->here.x[k];
        chain->here.cost = is_accepted ? cost : chain->here.cost;
        conclude_move(&chain->mover, &chain->here, move, is_accepted);
        accepted += is_accepted;
    }
    return accepted;
}

APART void advance_chain(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                         Workspace workspace)
{
    ulong at = item / TEAM / options.chains;
    int number = item / TEAM % options.chains;
    OPEN_PROBLEM(problem, at);
    Chain chain = SAVED_CHAIN(item);
    place_mover(&chain.mover, &workspace);
    bool runs = is_running(chain.status, options);
    Record record = open_record(draws, options, at);
    Output out = {results, at, PADDED_COUNT(count), team.member == 0, runs};
    record.is_writer = out.is_writer;
    record.has_estimate = runs;
    Move move = {problem_key(options, POSITION(at), number)};
    for (move.iteration = options.first; move.iteration < options.last; move.iteration++) {
        move.is_warming = move.iteration < options.warmup;
        int accepted = runs ? iterate_chain(&problem, &chain, &move, options) : 0;
        int kept = move.iteration - options.warmup;
        /* A running mean, since a float could not count far enough. */
        if (!move.is_warming)
            chain.accepted += (accepted / (real)MOVES(&chain.mover) - chain.accepted) / (kept + 1);
        if (!move.is_warming && (kept + 1) % options.thin)
            continue;
        /* The chain itself stays unwrapped once it is kept: a mirror would bias its proposals. */
        real nearest[P];
        nearest_equivalent(&problem, chain.mode, chain.here.x, nearest);
        if (move.is_warming) {
            EACH (k, FREE)
                chain.here.x[k] = nearest[k];
            if (runs)
                adapt(&chain.mover, &chain.here, move.iteration + 1, options.warmup);
            continue;
        }
        record.draw = number * options.draws + kept / options.thin;
        problem.key = random_bits(move.key, move.iteration, 0, 0, FOR_OUTPUTS).xy;
        model_record(&problem, chain.here.cost, chain.here.x, nearest, &record, &out);
    }
    SAVED_CHAIN(item) = chain;
}

KERNEL(begin, begin_chain, (ulong)count *options.chains *TEAM)
KERNEL(advance_chains, advance_chain, (ulong)count *options.chains *TEAM)
