/* The kernel of NUTS and HMC. A chain is a state machine that makes one call of model_gradient a
 * turn, whatever it needs that for, so neighbours on a GPU do not wait for each other's trees. They
 * meet only at the ends of launches and of the warm-up's windows. */

#define MOST_DIVERGENT R(0.0025)

/* With the kept vectors, all that a chain carries from one launch to the next. */
typedef struct {
    Tuning tuning;
    real cost, observations;
    int status;
    /* Since the warm-up. These are running means, since a float could not count far enough. */
    real accepted, depth, steps;
    real energy, mean_energy, energy_variance, energy_change;
    int divergences, cut_short;
} Chain;

typedef enum { PLACING, LEAPING, HOPPING, RESTING } Task;

/* A chain on its way. */
typedef struct {
    Store store;
    Particle particle;
    Trajectory trajectory;
    Task task;
    int iteration;
    int whole;             /* The coordinate that hops. */
    uint2 key, shared_key; /* The second is the same for all of a problem's chains. */
} Walk;

/* Says whether the point is a sound one. If it is a start and is not, moves to another. */
INLINE bool take_place(Walk *walk, Chain *chain, real cost, Options options)
{
    Store store = walk->store;
    reals slopes = 0;
    EACH_BLOCK (b)
        slopes += fabs(walk->particle.gradient.block[b]);
    bool is_sound = chain->tuning.has_started || isfinite(cost + lanes_sum(slopes));
    keep_pair(store, KEPT_DRAW, &walk->particle.x, &walk->particle.gradient);
    chain->cost = cost;
    if (is_sound && !chain->tuning.has_started)
        guess_scales(store, holds_bounded(options, 0));
    chain->tuning.has_started = is_sound;
    if (!is_sound && chain->tuning.attempts == MOST_STARTS) {
        chain->status = STATUS_BAD_START | (DOUBLE ? 0 : STATUS_UNSETTLED);
        walk->task = RESTING;
    }
    return is_sound;
}

INLINE void begin_trajectory(Walk *walk, const Chain *chain)
{
    const Tuning *tuning = &chain->tuning;
    walk->trajectory =
        set_out(walk->store, &walk->particle, chain->cost, walk->key, walk->iteration);
    walk->trajectory.step = tuning->step;
    walk->task = LEAPING;
    if (!(tuning->path_length > 0))
        return;
    /* One length for all could be a whole period of some coordinate. */
    float share = 0.5f + float_uniform(random_bits(walk->key, walk->iteration, 0, 0, FOR_MOVES).x);
    real steps = share * tuning->path_length / tuning->step + R(0.5);
    walk->trajectory.set_steps = (int)clamp(steps, (real)1, (real)(1 << MAX_DEPTH));
    walk->trajectory.is_cut_short = steps >= (1 << MAX_DEPTH) + 1;
}

/* A random-walk Metropolis move of a whole number, by at least 1. */
INLINE void hop(Walk *walk, uint4 bits)
{
    Store store = walk->store;
    real length = 1 + floor(fabs(normals(bits.xyxy).x) * ELEMENT(KEPT_HOP, walk->whole));
    walk->particle.x.at[walk->whole] += bits.z & 1 ? length : -length;
}

INLINE void judge_hop(Walk *walk, Chain *chain, real cost, uint4 bits, Options options)
{
    Store store = walk->store;
    bool is_accepted = isfinite(cost) && log_uniform(bits.w) < chain->cost - cost;
    if (is_accepted) {
        keep_pair(store, KEPT_DRAW, &walk->particle.x, &walk->particle.gradient);
        chain->cost = cost;
    }
    if (walk->iteration >= options.warmup)
        return;
    real change = tuning_gain(&chain->tuning, walk->iteration) * (is_accepted - BEST_HOP_RATE);
    ELEMENT(KEPT_HOP, walk->whole) =
        clamp(ELEMENT(KEPT_HOP, walk->whole) * exp((float)change), R(0.1), R(1e15));
}

/* Says whether there is another whole number to move in this iteration. */
INLINE bool find_hop(Walk *walk)
{
    walk->whole = walk->task == HOPPING ? walk->whole + 1 : 0;
    while (walk->whole < FREE && !model_is_whole(walk->whole))
        walk->whole++;
    walk->task = HOPPING;
    return walk->whole < FREE;
}

INLINE void tally_trajectory(Chain *chain, const Trajectory *t, int earlier)
{
    real share = 1 / (real)(earlier + 1), energy = t->draw.energy;
    chain->accepted += share * (t->acceptances / t->steps - chain->accepted);
    chain->depth += share * (t->depth - chain->depth);
    chain->steps += share * (t->steps - chain->steps);
    chain->divergences += t->has_diverged;
    chain->cut_short += t->is_cut_short;
    real apart = energy - chain->mean_energy, change = earlier ? energy - chain->energy : 0;
    chain->mean_energy += share * apart;
    chain->energy_variance =
        (1 - share) * chain->energy_variance + (1 - share) * apart * share * apart;
    chain->energy_change += share * (change * change - chain->energy_change);
    chain->energy = energy;
}

/* The particle must be at the draw. `record` points at the chain's first. */
INLINE void end_iteration(Problem *problem, Walk *walk, Chain *chain, Record record, Output out,
                          Options options)
{
    Particle *particle = &walk->particle;
    const Trajectory *t = &walk->trajectory;
    Store store = walk->store;
    const Vector *nearest =
        centred(problem, store, &particle->x, &particle->force, &particle->momentum);
    int kept = walk->iteration - options.warmup;
    if (kept < 0) {
        int count = walk->iteration + 1 - chain->tuning.window_start;
        tune_step(&chain->tuning, t, walk->iteration, options);
        add_to_window(store, 0, nearest, count, &particle->force);
        add_to_window(store, 1, &particle->gradient, count, &particle->force);
        /* A wild early step can go round so often that the coordinate loses its digits. */
        if (WRAPPED && walk->iteration + 1 == chain->tuning.window_end)
            keep_pair(store, KEPT_DRAW, nearest, &particle->gradient);
        return;
    }
    tally_trajectory(chain, t, kept);
    record.diverging = t->has_diverged;
    if (options.thin > 1 && (kept + 1) % options.thin)
        return;
    record.draw += options.thin > 1 ? kept / options.thin : kept;
    record.has_estimate = out.has_estimate = walk->task != RESTING;
    record.tree_depth = t->depth;
    record.hamiltonian = t->draw.energy;
    problem->key = random_bits(walk->key, walk->iteration, 0, 0, FOR_OUTPUTS).xy;
    model_record(problem, chain->cost, particle->x.at, nearest->at, &record, &out);
}

/* Runs the iterations before `end`. The first turn finds the cost at the draw that was kept. */
INLINE void walk_until(Problem *problem, Walk *walk, Chain *chain, int end, Record record,
                       Output out, Options options)
{
    Particle *particle = &walk->particle;
    walk->task = is_running(chain->status, options) ? PLACING : RESTING;
    while (walk->iteration < end) {
        bool hops = HAS_WHOLE && walk->task == HOPPING;
        uint4 bits = random_bits(walk->key, walk->iteration,
                                 hops ? walk->whole : walk->trajectory.steps + 1, hops, FOR_MOVES);
        if (walk->task == LEAPING) {
            leap(walk->store, particle, walk->trajectory.step);
        } else if (hops) {
            hop(walk, bits);
        } else {
            if (walk->task == PLACING && !chain->tuning.has_started)
                choose_start(walk->store, walk->key, walk->shared_key, chain->tuning.attempts++);
            return_to_draw(walk->store, particle);
        }

        /* PoCL copies all that follows a barrier which is only sometimes met. */
        bool evaluates = walk->task != RESTING || (TEAM > 1 && !USES_SHUFFLE);
        real cost =
            evaluates ? model_gradient(problem, particle->x.at, particle->gradient.at) : NAN;

        bool has_ended = walk->task == RESTING, sets_out = false;
        if (walk->task == LEAPING) {
            has_ended = add_point(walk->store, particle, &walk->trajectory, cost, bits);
            chain->cost = walk->trajectory.draw.cost;
        } else if (hops) {
            judge_hop(walk, chain, cost, bits, options);
            has_ended = true;
        } else if (walk->task == PLACING) {
            sets_out = take_place(walk, chain, cost, options);
        }
        if (has_ended)
            return_to_draw(walk->store, particle);
        if (has_ended && !(HAS_WHOLE && walk->task != RESTING && find_hop(walk))) {
            end_iteration(problem, walk, chain, record, out, options);
            walk->iteration++;
            sets_out = walk->task != RESTING;
        }
        if (sets_out)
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
    walk.store = open_store(scratch, item);
    walk.trajectory = (Trajectory){0};
    walk.whole = 0;
    walk.shared_key = problem_key(options, POSITION(at), ~0u);
    Chain chain = {0};
    if (options.first == 0) {
        chain.tuning = begin_tuning(&problem, walk.store, &walk.particle, options);
        chain.status = model_is_usable(&problem) ? STATUS_OK : STATUS_BAD_DATA;
        chain.observations = model_observations(&problem);
    } else {
        chain = SAVED_CHAIN(item);
        if (offer_after(options, options.first))
            take_offer(scratch, item, offer_after(options, options.first), &chain.tuning, options);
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
        if (end != window_end)
            continue;
        end_window(&problem, walk.store, &walk.particle, &chain.tuning, options);
        if (!DOUBLE && end >= options.warmup && chain.status == STATUS_OK &&
            needs_double(walk.store, &chain.tuning, chain.cost, chain.observations))
            chain.status |= STATUS_UNSETTLED;
    }
    if (offer_after(options, options.last))
        make_offer(walk.store, offer_after(options, options.last),
                   chain.status == STATUS_OK ? chain.cost : INFINITY);
    SAVED_CHAIN(item) = chain;
}

/* Adds one chain's share. The fraction of missing information is Betancourt's, "Diagnosing
 * suboptimal cotangent disintegrations in Hamiltonian Monte Carlo" (2016). */
INLINE void add_diagnostics(Outcome *outcome, global const Chain *chain, int number,
                            Options options)
{
    outcome->divergences += chain->divergences;
    outcome->max_depth_hits += chain->cut_short;
    outcome->mean_depth += chain->depth / options.chains;
    outcome->mean_steps += chain->steps / options.chains;
    outcome->step_size += chain->tuning.step / options.chains;
    real fraction = chain->energy_change / chain->energy_variance;
    outcome->bfmi = number ? fmin(outcome->bfmi, fraction) : fraction;
    outcome->has_diverged =
        outcome->divergences > MOST_DIVERGENT * options.chains * options.draws * options.thin;
}

KERNEL(advance_chains, advance_chain, (ulong)count *options.chains *TEAM)
