/* The kernel of NUTS and HMC. It has one call of model_gradient, so neighbours on a GPU do not wait
 * for each other's trees. They meet only at the ends of launches and of the warm-up's windows. */

/* `record` points at the chain's first draw. */
INLINE void record_iteration(Problem *problem, const Walk *walk, real cost, const Vector *nearest,
                             Record record, Output out, Options options)
{
    int number = kept_number(walk->iteration, options);
    if (number < 0)
        return;
    record.draw += number;
    record.has_estimate = out.has_estimate = walk->task != RESTING;
    record.diverging = walk->trajectory.has_diverged;
    record.tree_depth = walk->trajectory.depth;
    record.hamiltonian = walk->trajectory.draw.energy;
    problem->key = random_bits(walk->key, walk->iteration, 0, 0, FOR_OUTPUTS).xy;
#if IS_SLICED /* Then nothing is wrapped. */
    real x[P];
    gather_slices(problem->team, nearest->at, x);
    model_record(problem, cost, x, x, &record, &out);
#else
    model_record(problem, cost, walk->particle.x.at, nearest->at, &record, &out);
#endif
}

/* Runs the iterations before `end`. The first turn finds the cost at the draw that was kept. */
INLINE void walk_until(Problem *problem, Walk *walk, Chain *chain, int end, Record record,
                       Output out, Options options)
{
    Particle *particle = &walk->particle;
    walk->task = is_running(chain->status, options) ? PLACING : RESTING;
    while (walk->iteration < end) {
        uint4 bits = turn_bits(walk);
        open_turn(walk, chain, bits);
        /* PoCL copies all that follows a barrier which is only sometimes met. */
        bool evaluates = walk->task != RESTING || (TEAM > 1 && !USES_SHUFFLE);
        real cost = evaluates ? find_gradient(problem, particle->x.at, particle->gradient.at) : NAN;
        Sequel sequel = close_turn(walk, chain, cost, bits, options);
        if (sequel == ENDS_ITERATION) {
            const Vector *nearest = end_iteration(problem, walk, chain, options);
            record_iteration(problem, walk, chain->cost, nearest, record, out, options);
            walk->iteration++;
        }
        if (sequel != GOES_ON && walk->task != RESTING)
            begin_trajectory(walk, chain);
    }
}

APART void advance_chain(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                         Workspace workspace)
{
    ulong at = item / TEAM / options.chains;
    int number = item / TEAM % options.chains;
    OPEN_PROBLEM(problem, at);
    Walk walk;
    walk.store = open_store(scratch, item, team);
    walk.trajectory = (Trajectory){0};
    walk.whole = 0;
    walk.shared_key = problem_key(options, POSITION(at), ~0u);
    Chain chain = {0};
    if (options.first == 0) {
        clear_chain(walk.store, &walk.particle);
        start_particle(&problem, &walk.particle.x, &walk.particle.force);
        chain.tuning = begin_tuning(&problem, walk.store, &walk.particle, number, options);
        chain.status = model_is_usable(&problem) ? STATUS_OK : STATUS_BAD_DATA;
        chain.observations = model_observations(&problem);
    } else {
        chain = SAVED_CHAIN(item);
        if (offer_after(options, options.first))
            take_offer(scratch, item, team, offer_after(options, options.first), &chain.tuning,
                       options);
    }
    Record record = open_record(draws, options, at);
    Output out = {results, at, PADDED_COUNT(count), team.member == 0};
    record.is_writer = out.is_writer;
    record.draw = number * options.draws;
    for (walk.iteration = options.first; walk.iteration < options.last;) {
        int window_end = chain.tuning.window_end;
        walk.key =
            chain.tuning.is_pilot ? walk.shared_key : problem_key(options, POSITION(at), number);
        int end = walk.iteration < window_end ? min(window_end, options.last) : options.last;
        walk_until(&problem, &walk, &chain, end, record, out, options);
        if (end == window_end)
            close_window(&problem, &walk, &chain, chain.cost, options);
    }
    if (offer_after(options, options.last))
        make_offer(walk.store, offer_after(options, options.last),
                   chain.status == STATUS_OK ? chain.cost : INFINITY);
    SAVED_CHAIN(item) = chain;
}

KERNEL(advance_chains, advance_chain, (ulong)count *options.chains *TEAM)
