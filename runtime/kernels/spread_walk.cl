/* The kernel of NUTS and HMC for a chain that is spread over the device. A launch closes one turn
 * and opens the next, and between launches a flow carries out its order. An iteration's first turn
 * finds the cost anew, since exact draws may have changed it. */

/* All that a chain carries from one launch to the next. */
typedef struct {
    Dispatch dispatch;
    Chain chain;
    Trajectory trajectory;
    Task task;
    long origin; /* The counted cost from which `chain` and `trajectory` measure theirs. */
} Pause;

typedef char pause_fits_its_room[sizeof(Pause) <= SPREAD_STATE_BYTES ? 1 : -1];

#define PAUSE(chain) (*(global Pause *)DISPATCH(chain))
#define SAVED_CHAIN(item) PAUSE((item) / TEAM).chain

#define FARTHEST_COST 32768
#define LARGEST_COUNTED R(1e10)

INLINE real cost_of_counts(long counts)
{
    return (real)counts / COUNTS_A_UNIT;
}

/* A float cannot tell two costs of millions apart, but it can hold their distances from an origin
 * nearby. That moves only between trajectories. */
INLINE real relative_cost(Pause *pause, Options options)
{
    const Dispatch *found = &pause->dispatch;
    if (DOUBLE || !(fabs(found->cost) < LARGEST_COUNTED))
        return found->cost - cost_of_counts(pause->origin);
    bool is_far = fabs(cost_of_counts(found->counted_cost - pause->origin)) > FARTHEST_COST;
    if (pause->task == PLACING && (is_far || found->iteration <= options.warmup))
        pause->origin = found->counted_cost;
    return cost_of_counts(found->counted_cost - pause->origin);
}

INLINE void take_start(const Problem *problem, Walk *walk, Pause *pause, Options options)
{
    int number = get_global_id(0) / TEAM % options.chains;
    pause->chain.tuning = begin_tuning(problem, walk->store, &walk->particle, number, options);
    pause->chain.status = pause->dispatch.is_usable ? STATUS_OK : STATUS_BAD_DATA;
    pause->chain.observations = pause->dispatch.observations;
}

INLINE void pass_iteration(const Problem *problem, Walk *walk, Pause *pause, Options options)
{
    /* The coordinates' own squares round independently, and so by little. */
    real size = fmax(fabs(pause->chain.cost + cost_of_counts(pause->origin)) - FREE, 0);
    if (++walk->iteration == pause->chain.tuning.window_end && walk->task != RESTING)
        close_window(problem, walk, &pause->chain, size, options);
}

/* Returns whether that ended an iteration. */
INLINE bool take_gradient(const Problem *problem, Walk *walk, Pause *pause, Options options)
{
    Chain *chain = &pause->chain;
    Sequel sequel =
        close_turn(walk, chain, relative_cost(pause, options), turn_bits(walk), options);
    if (sequel == SETS_OUT)
        begin_trajectory(walk, chain);
    if (sequel == ENDS_ITERATION)
        end_iteration(problem, walk, chain, options);
    return sequel == ENDS_ITERATION;
}

INLINE int next_order(const Problem *problem, Walk *walk, Pause *pause, Options options)
{
    int done = pause->dispatch.order;
    if (done == ORDER_NONE && walk->iteration == 0) {
        clear_chain(walk->store, &walk->particle);
        return ORDER_START;
    }
    if (done == ORDER_START)
        take_start(problem, walk, pause, options);
    if (done == ORDER_RECORD)
        pass_iteration(problem, walk, pause, options);
    if (done != ORDER_GRADIENT)
        walk->task = is_running(pause->chain.status, options) ? PLACING : RESTING;
    else if (take_gradient(problem, walk, pause, options))
        return ORDER_RECORD;
    /* A chain that does not run has only to leave NaN in the draws that are saved. */
    if (walk->task == RESTING)
        walk->iteration =
            clamp(SAVES_DRAWS ? options.warmup : options.last, walk->iteration, options.last);
    if (walk->iteration == options.last || walk->task == RESTING)
        return walk->iteration == options.last ? ORDER_NONE : ORDER_RECORD;
    open_turn(walk, &pause->chain, turn_bits(walk));
    return ORDER_GRADIENT;
}

APART void take_turn(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                     Workspace workspace)
{
    ulong chain = item / TEAM, at = chain / options.chains;
    Pause pause = PAUSE(chain);
    Dispatch *dispatch = &pause.dispatch;
    Walk walk = {{(global reals *)CHAIN_VECTOR(chain, VECTOR_DRAW), team}};
    walk.particle.x.at = CHAIN_VECTOR(chain, VECTOR_X);
    walk.particle.gradient.at = CHAIN_VECTOR(chain, VECTOR_GRADIENT);
    walk.particle.momentum.at = CHAIN_VECTOR(chain, VECTOR_MOMENTUM);
    walk.particle.force.at = CHAIN_VECTOR(chain, VECTOR_FORCE);
    walk.trajectory = pause.trajectory;
    walk.task = pause.task;
    walk.iteration = dispatch->iteration;
    walk.key = problem_key(options, POSITION(at), chain % options.chains);
    walk.shared_key = problem_key(options, POSITION(at), ~0u);
    /* Only wraps need the problem, and such a chain has none. */
    dispatch->order = next_order(0, &walk, &pause, options);
    dispatch->iteration = walk.iteration;
    dispatch->has_estimate = walk.task != RESTING;
    dispatch->diverging = walk.trajectory.has_diverged;
    dispatch->tree_depth = walk.trajectory.depth;
    dispatch->hamiltonian =
        walk.trajectory.draw.energy + cost_of_counts(pause.origin) + (real)VECTOR_LENGTH / 2;
    pause.trajectory = walk.trajectory;
    pause.task = walk.task;
    team_barrier(team); /* All have read the state. */
    if (team.member == 0)
        PAUSE(chain) = pause;
}

APART void sum_up_problem(EACH_ARGUMENT(DECLARE_ARGUMENT) int count, ulong item, Team team,
                          Workspace workspace)
{
    ulong at = item / TEAM;
    Problem problem = {team};
    Output out = {results, at, PADDED_COUNT(count), true, true};
    for (int number = 0; number < options.chains; number++)
        out.has_estimate &= is_running(PAUSE(at * options.chains + number).chain.status, options);
    model_sum_up(&problem, scratch, options, &out);
}

KERNEL(advance_chains, take_turn, (ulong)count *options.chains *TEAM)
KERNEL(sum_up, sum_up_problem, (ulong)count *TEAM)
