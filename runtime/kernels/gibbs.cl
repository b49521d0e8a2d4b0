/* The kernel of the Gibbs sampler. A sweep draws each exact block, and then makes one random-walk
 * Metropolis move of each other coordinate. Chains begin at the model's start. */

#define BEST_RATE R(0.44)
/* By this sweep the chain has found the data, and its sums are made again around it. */
#define SETTLED 8
#define MOST_STARTS 100

typedef struct {
    real x[HELD]; /* The coordinates, then the sums' centre and their squares. */
    Box box;
    real width[P], mode[P];
    real fixed[FIXED];
    real accepted, observations;
    int status;
} Chain;

/* Sums that are not in scratch memory follow the chain in its room. */
#define SAVED_PRODUCTS(item) ((global real *)(&SAVED_CHAIN(item) + 1))

typedef char sums_fit_their_room
    [sizeof(Chain) + (USES_SCRATCH ? 0 : PRODUCTS * sizeof(real)) <= STATE_BYTES ? 1 : -1];

/* Where the cost is not finite at the start, tries points ever further from it. */
INLINE bool find_start(const Problem *problem, Chain *chain, uint2 key)
{
    real start[P];
    model_start(problem, &chain->box, start);
    for (int attempt = 0; attempt <= MOST_STARTS; attempt++) {
        _Pragma("unroll 1") for (int k = 0; k < FREE; k++)
        {
            real lower = chain->box.lower[k], upper = chain->box.upper[k];
            real chance =
                attempt ? float_uniform(random_bits(key, attempt, k, 0, FOR_STARTS).x) : 0;
            real reach = exp(R(0.2) * (attempt - 10));
            lower = fmax(lower, start[k] - reach);
            upper = fmin(upper, start[k] + reach);
            chain->x[k] = attempt ? mix(lower, upper, chance) : start[k];
        }
        if (isfinite(model_cost(problem, chain->x)))
            return true;
    }
    return false;
}

INLINE void begin_chain(const Problem *problem, Chain *chain, uint2 key)
{
    chain->observations = model_observations(problem);
    chain->status = !model_is_usable(problem) ? STATUS_BAD_DATA
                    : find_start(problem, chain, key)
                        ? STATUS_OK
                        : STATUS_BAD_START | (DOUBLE ? 0 : STATUS_UNSETTLED);
    model_widths(problem, chain->x, chain->width);
    EACH (k, FREE) {
        real guess = R(0.1) * (model_is_logarithmic(k) ? 1 : fmax(fabs(chain->x[k]), 1));
        chain->width[k] = chain->width[k] > 0 ? chain->width[k] : guess + model_is_whole(k);
        chain->mode[k] = chain->x[k];
    }
    real fixed[2 * FIXED] = {0};
    model_fix_exponents(problem, fixed);
    for (int k = 0; k < FIXED; k++)
        chain->fixed[k] = fixed[k];
}

/* The centre changes nothing but rounding, so it can move at any time. */
INLINE void weigh_sums(const Problem *problem, real *x, Sums *sums, bool is_stale)
{
    _Pragma("unroll 1") for (bool is_done = !SUMMED; !is_done; is_stale = true)
    {
        if (is_stale) {
            EACH (k, (SUMMED ? FREE : 0))
                x[FREE + k] = x[k];
            EACH_PRODUCT (k)
                AT(sums->products, k) = 0;
            model_sum_products(problem, x, sums);
        }
        sums->is_cancelling = false;
        model_weigh(problem, x, sums);
        is_done = is_stale || !sums->is_cancelling;
    }
}

/* Accepts or undoes the move of coordinate k from `from`. The warm-up steers its width towards the
 * best rate of acceptance, by Robbins and Monro's recursion. */
INLINE bool judge_move(const Problem *problem, Chain *chain, const Turn *turn, int k, real from,
                       real rise, uint chance)
{
    bool is_accepted = isfinite(rise) && log_uniform(chance) < -rise;
    if (WRAPPED) {
        real before[P];
        EACH (a, FREE)
            before[a] = a == k ? from : chain->x[a];
        is_accepted &= !strays(problem, chain->mode, before, chain->x, turn->is_warming);
    }
    chain->x[k] = is_accepted ? chain->x[k] : from;
    if (turn->is_warming)
        chain->width[k] *= exp((is_accepted - BEST_RATE) * 2 * rsqrt((real)(turn->iteration + 1)));
    return is_accepted;
}

/* The step after the blocks finds the cost that the moves start from. Returns the share of the
 * draws and moves that were accepted. */
INLINE real sweep(Problem *problem, Chain *chain, Sums *sums, Conditional *c, const Turn *turn)
{
    /* The sums' rounding can grow with their length. */
    real weak_share = (1000 + 8 * chain->observations) * EPSILON, cost = 0;
    int accepted = BLOCKS;
    bool is_sound = true;
    _Pragma("unroll 1") for (int step = 0;
                             step < BLOCKS + METROPOLIS_MOVES + (METROPOLIS_MOVES > 0); step++)
    {
        bool moves = METROPOLIS_MOVES && step > BLOCKS;
        int k = moves ? model_moved(step - BLOCKS - 1) : 0;
        real from = chain->x[k];
        uint4 bits = 0;
        if (moves) {
            bits = random_bits(turn->key, turn->iteration, k, 0, FOR_MOVES);
            chain->x[k] += chain->width[k] * normals(bits.xyxy).x;
        }
        weigh_sums(problem, chain->x, sums,
                   step == 0 && (turn->iteration == 0 || turn->iteration == SETTLED));
        if (!METROPOLIS_MOVES || step < BLOCKS) {
            model_condition(problem, step, chain->x, sums, chain->fixed, c);
            is_sound &= draw_block(problem, c, &chain->box, chain->x, turn, weak_share);
            continue;
        }
        real trial = model_moved_cost(problem, chain->x);
        bool is_accepted = moves && judge_move(problem, chain, turn, k, from, trial - cost, bits.w);
        cost = is_accepted || !moves ? trial : cost;
        accepted += is_accepted;
        is_sound &=
            isfinite(cost) && (DOUBLE || 16 * EPSILON * (fabs(cost) + chain->observations) < 1);
        is_sound &=
            !moves || is_resolved(fabs(from) + model_is_logarithmic(k), chain->width[k] / 16);
    }
    if (!is_sound && !turn->is_warming)
        chain->status |= STATUS_UNSETTLED;
    return accepted / (real)(BLOCKS + METROPOLIS_MOVES);
}

APART void advance_chain(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                         Workspace workspace)
{
    ulong at = item / TEAM / options.chains;
    int number = item / TEAM % options.chains;
    OPEN_PROBLEM(problem, at);
    uint2 own_key = problem_key(options, POSITION(at), number),
          first_key = problem_key(options, POSITION(at), 0);
    Chain chain = {0};
    if (options.first)
        chain = SAVED_CHAIN(item);
    else
        begin_chain(&problem, &chain, first_key);
    Sums sums;
    PLACE(sums.products, PRODUCTS, &workspace);
    if (!USES_SCRATCH)
        EACH_PRODUCT (k)
            AT(sums.products, k) = options.first ? SAVED_PRODUCTS(item)[k] : 0;
    int position[LARGEST_BLOCK];
    real first[LARGEST_BLOCK], second[LARGEST_BLOCK];
    Conditional c = {NORMAL, 0, false, 0, position, first, second};
    PLACE(c.precision, JOINT_TRIANGLE, &workspace);
    PLACE(c.lower, JOINT_TRIANGLE, &workspace);
    bool runs = is_running(chain.status, options);
    Record record = open_record(draws, options, at);
    Output out = {results, at, PADDED_COUNT(count), team.member == 0, runs};
    record.is_writer = out.is_writer;
    record.has_estimate = runs;
    Turn turn;
    for (turn.iteration = options.first; turn.iteration < options.last; turn.iteration++) {
        turn.is_warming = turn.iteration < options.warmup;
        /* Under a wrap the chains must agree on the point that they are summarised around. So they
         * are one chain for the first quarter of the warm-up, and take where that ends. */
        bool is_scouting = WRAPPED && turn.iteration < options.warmup / 4;
        turn.key = is_scouting ? first_key : own_key;
        real accepted = runs ? sweep(&problem, &chain, &sums, &c, &turn) : 0;
        if (is_scouting)
            wrap_point(&problem, chain.x, chain.mode);
        int kept = turn.iteration - options.warmup;
        if (!turn.is_warming)
            chain.accepted += (accepted - chain.accepted) / (kept + 1);
        if (!turn.is_warming && (kept + 1) % options.thin)
            continue;
        real nearest[P];
        nearest_equivalent(&problem, chain.mode, chain.x, nearest);
        if (turn.is_warming) {
            EACH (k, FREE)
                chain.x[k] = nearest[k];
            continue;
        }
        record.draw = number * options.draws + kept / options.thin;
        problem.key = random_bits(turn.key, turn.iteration, 0, 0, FOR_OUTPUTS).xy;
        model_record(&problem, RECORDS_COST ? model_cost(&problem, chain.x) : 0, chain.x, nearest,
                     &record, &out);
    }
    SAVED_CHAIN(item) = chain;
    if (!USES_SCRATCH)
        EACH_PRODUCT (k)
            SAVED_PRODUCTS(item)[k] = AT(sums.products, k);
}

KERNEL(advance_chains, advance_chain, (ulong)count *options.chains *TEAM)
