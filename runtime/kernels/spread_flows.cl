/* The flows of a spread chain. An instance is a chain, and is idle unless it has been ordered. */

#define OPEN_CHAIN(wanted)                                                                         \
    global Dispatch *dispatch = DISPATCH(instance);                                                \
    if (dispatch->order != (wanted))                                                               \
        return;                                                                                    \
    const ulong at = instance / INSTANCES;                                                         \
    FLOW_PROBLEM(at)

#define OPEN_start                                                                                 \
    OPEN_CHAIN(ORDER_START);                                                                       \
    global real *start = CHAIN_VECTOR(instance, VECTOR_X);                                         \
    global real *width = CHAIN_VECTOR(instance, VECTOR_FORCE)

#define OPEN_gradient                                                                              \
    OPEN_CHAIN(ORDER_GRADIENT);                                                                    \
    global const real *restrict x = CHAIN_VECTOR(instance, VECTOR_X);                              \
    global real *restrict gradient = CHAIN_VECTOR(instance, VECTOR_GRADIENT)

/* It keeps the draw in `x`, and then draws the exact blocks for the next iteration. */
#define OPEN_record                                                                                \
    OPEN_CHAIN(ORDER_RECORD);                                                                      \
    global const real *restrict x = CHAIN_VECTOR(instance, VECTOR_X);                              \
    global real *restrict next_draw = CHAIN_VECTOR(instance, VECTOR_DRAW);                         \
    const uint2 chain_key = problem_key(options, POSITION(at), instance % INSTANCES);              \
    problem->key = random_bits(chain_key, dispatch->iteration, 0, 0, FOR_OUTPUTS).xy;              \
    const int number = kept_number(dispatch->iteration, options);                                  \
    const Record in_hand = record_for(dispatch, open_record(draws, options, at),                   \
                                      instance % INSTANCES * options.draws, number);               \
    const Output output = {results, at, PADDED_COUNT(count), number >= 0, in_hand.has_estimate};   \
    const Record *record = &in_hand;                                                               \
    const Output *out = &output;                                                                   \
    const Running running = {RUNNING_MEANS(instance), RUNNING_SQUARES(instance), number}

INLINE Record record_for(global const Dispatch *dispatch, Record record, int first, int number)
{
    record.draw = first + number;
    record.is_writer = number >= 0;
    record.has_estimate = dispatch->has_estimate;
    record.diverging = dispatch->diverging;
    record.tree_depth = dispatch->tree_depth;
    record.hamiltonian = dispatch->hamiltonian;
    return record;
}

typedef struct {
    global real *means, *squares;
    int earlier; /* How many draws they have, or -1 if this one is not kept. */
} Running;

/* Welford's update. */
INLINE void keep_running(Running running, int place, real value)
{
    if (running.earlier < 0)
        return;
    real mean = running.earlier ? running.means[place] : value, apart = value - mean;
    real squares = running.earlier ? running.squares[place] : 0;
    running.means[place] = mean += apart / (running.earlier + 1);
    running.squares[place] = squares + apart * (value - mean);
}
