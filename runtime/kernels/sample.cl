/* A sampler's kernels. `begin` finds the mode and starts each chain, `advance_chains` runs the
 * chains through some iterations, summarise.cl summarises each row of draws, and `conclude`
 * reports. */

#define WORST_RHAT R(1.05)
#define LEAST_ESS 100

/* All that a chain carries from one launch to the next. Each member of a team has a copy. */
typedef struct {
    Position here;
    real mode[P];
    Mover mover;
    real accepted, observations;
    int status;
} Chain;

typedef char chain_fits_its_room[sizeof(Chain) <= STATE_BYTES ? 1 : -1];

#define SAVED_CHAIN(item) (*(global Chain *)(states + (item) * (size_t)STATE_BYTES))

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
    int status =
        model_is_usable(&problem) ? minimise(&problem, &fit, &workspace, options) : STATUS_BAD_DATA;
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
    /* A chain that will be run again in double precision need not run now. */
    bool runs = chain.status == STATUS_OK ||
                (chain.status == (STATUS_OK | STATUS_UNSETTLED) && !options.has_next_pass);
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

/* The covariance of the means of batches of `length` draws, times that length. */
INLINE void batch_covariance(const Record *record, Options options, int length, Quadratic *q)
{
    clear_quadratic(q);
    int each = options.draws / length, batches = each * options.chains;
    for (int batch = 0; batch < batches; batch++) {
        int first = batch / each * options.draws + batch % each * length;
        real apart[P];
        EACH (k, FREE) {
            apart[k] = 0;
            for (int draw = first; draw < first + length; draw++)
                apart[k] += (DRAW(record, k, draw) - SUMMARY(record, k, SUMMARY_MEAN)) / length;
        }
        add_outer_product(q, apart, apart, length / (real)(batches - 1));
    }
}

/* Vats, Flegal and Jones, "Multivariate output analysis for Markov chain Monte Carlo" (2019): the
 * draws, times the ratio of the determinants of the two covariances to the power 1 / FREE. */
INLINE void judge_jointly(const Record *record, Options options, Outcome *outcome,
                          Workspace *workspace)
{
    Factor factor;
    PLACE(factor.lower, TRIANGLE, workspace);
    real log_ratio = 0;
    int length = (int)sqrt((float)options.draws);
    for (int pass = 0; pass < 2; pass++) {
        batch_covariance(record, options, pass ? 1 : length, &outcome->covariance);
        factorise_covariance(&factor, &outcome->covariance);
        EACH (k, FREE)
            log_ratio += (pass ? -1 : 1) * log(factor.per_pivot[k]);
    }
    bool has_batches = options.draws / length * options.chains > FREE;
    outcome->multivariate_ess = has_batches ? record->count * exp(log_ratio / FREE) : NAN;
}

APART void conclude_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong at, Team team,
                            Workspace workspace)
{
    Record record = open_record(draws, options, at);
    Outcome outcome = {0};
    PLACE(outcome.covariance.curvature, TRIANGLE, &workspace);
    int status = STATUS_OK;
    bool is_frozen = false;
    for (int number = 0; number < options.chains; number++) {
        global const Chain *chain = &SAVED_CHAIN((at * options.chains + number) * TEAM);
        status = chain->status; /* They all have the same. */
        outcome.observations = chain->observations;
        outcome.acceptance += chain->accepted / options.chains;
        is_frozen |= chain->accepted == 0;
    }
    int flag = status & STATUS_UNSETTLED;
    status -= flag;
    bool is_mixed = !is_frozen && !flag; /* Rounding this coarse can bias chains that agree. */
    for (int row = 0; row < FREE; row++) {
        real rhat = SUMMARY(&record, row, SUMMARY_RHAT);
        /* A whole number can rightly have one value in every draw. */
        bool is_certain = model_is_whole(row) && SUMMARY(&record, row, SUMMARY_SD) == 0;
        is_mixed &=
            is_certain || (rhat <= WORST_RHAT && SUMMARY(&record, row, SUMMARY_ESS) >= LEAST_ESS);
    }
    if (WANTS_BEST)
        for (int draw = 0; draw < record.count; draw++)
            if (DRAW(&record, ROWS - 1, draw) > DRAW(&record, ROWS - 1, record.draw))
                record.draw = draw;
    if (WANTS_JOINT)
        judge_jointly(&record, options, &outcome, &workspace);
    Output out = {results,
                  at,
                  PADDED_COUNT(count),
                  true,
                  status == STATUS_OK,
                  max(status, is_mixed ? STATUS_OK : STATUS_NOT_MIXED) | flag};
    model_summarise(&record, &outcome, &out);
}

KERNEL(begin, begin_chain, (ulong)count *options.chains *TEAM)
KERNEL(advance_chains, advance_chain, (ulong)count *options.chains *TEAM)
KERNEL(conclude, conclude_problem, count)
