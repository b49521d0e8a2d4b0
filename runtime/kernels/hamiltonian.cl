/* NUTS and HMC. A chain is a state machine that needs one gradient a turn, whatever it needs that
 * for. walk.cl or spread_walk.cl takes the turns. */

/* One divergence in so many transitions is too many. */
#define DIVERGENCE_ODDS 400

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
    bool is_sound = chain->tuning.has_started || isfinite(cost + sum_of_blocks(store, slopes));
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
    set_out(walk->store, &walk->particle, &walk->trajectory, chain->cost, walk->key,
            walk->iteration);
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

/* The particle must be at the draw. Returns its equivalent that is nearest the centre. */
INLINE const Vector *end_iteration(const Problem *problem, Walk *walk, Chain *chain,
                                   Options options)
{
    Particle *particle = &walk->particle;
    Store store = walk->store;
    const Vector *nearest =
        centred(problem, store, &particle->x, &particle->force, &particle->momentum);
    if (walk->iteration >= options.warmup) {
        tally_trajectory(chain, &walk->trajectory, walk->iteration - options.warmup);
        return nearest;
    }
    int count = walk->iteration + 1 - chain->tuning.window_start;
    tune_step(&chain->tuning, &walk->trajectory, walk->iteration, options);
    add_to_window(store, 0, nearest, count, &particle->force);
    add_to_window(store, 1, &particle->gradient, count, &particle->force);
    /* A wild early step can go round so often that the coordinate loses its digits. */
    if (WRAPPED && walk->iteration + 1 == chain->tuning.window_end)
        keep_pair(store, KEPT_DRAW, nearest, &particle->gradient);
    return nearest;
}

/* `cost_size` is as much of the cost as can round. */
INLINE void close_window(const Problem *problem, Walk *walk, Chain *chain, real cost_size,
                         Options options)
{
    end_window(problem, walk->store, &walk->particle, &chain->tuning, options);
    if (!DOUBLE && walk->iteration >= options.warmup && chain->status == STATUS_OK &&
        needs_double(walk->store, &chain->tuning, cost_size, chain->observations))
        chain->status |= STATUS_UNSETTLED;
}

/* The same for both halves of a turn. */
INLINE uint4 turn_bits(const Walk *walk)
{
    bool hops = HAS_WHOLE && walk->task == HOPPING;
    return random_bits(walk->key, walk->iteration, hops ? walk->whole : walk->trajectory.steps + 1,
                       hops, FOR_MOVES);
}

/* A turn's first half moves the particle to where the gradient is wanted. */
INLINE void open_turn(Walk *walk, Chain *chain, uint4 bits)
{
    if (walk->task == LEAPING) {
        if (!walk->trajectory.has_leapt)
            leap(walk->store, &walk->particle, walk->trajectory.step);
    } else if (HAS_WHOLE && walk->task == HOPPING) {
        hop(walk, bits);
    } else {
        if (walk->task == PLACING && !chain->tuning.has_started)
            choose_start(walk->store, walk->key, walk->shared_key, chain->tuning.attempts++);
        return_to_draw(walk->store, &walk->particle);
    }
}

typedef enum { GOES_ON, SETS_OUT, ENDS_ITERATION } Sequel;

/* The second half takes in the cost and the gradient there. */
INLINE Sequel close_turn(Walk *walk, Chain *chain, real cost, uint4 bits, Options options)
{
    if (walk->task == PLACING)
        return take_place(walk, chain, cost, options) ? SETS_OUT : GOES_ON;
    if (walk->task == LEAPING) {
        bool has_ended = add_point(walk->store, &walk->particle, &walk->trajectory, cost, bits);
        chain->cost = walk->trajectory.draw.cost;
        if (!has_ended)
            return GOES_ON;
    } else if (HAS_WHOLE && walk->task == HOPPING) {
        judge_hop(walk, chain, cost, bits, options);
    }
    return_to_draw(walk->store, &walk->particle);
    return HAS_WHOLE && walk->task != RESTING && find_hop(walk) ? GOES_ON : ENDS_ITERATION;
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
    long transitions = (long)options.chains * options.draws * options.thin;
    outcome->has_diverged = DIVERGENCE_ODDS * (long)outcome->divergences >= transitions;
}
