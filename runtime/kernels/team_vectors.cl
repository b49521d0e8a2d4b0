/* The vectors of a Hamiltonian chain that is spread over the device. They are all in scratch
 * memory, and each member of the team has the same blocks of every one. */

#define P FREE
#define BLOCKS (VECTOR_LENGTH / WIDTH)

typedef union {
    global reals *block;
    global real *at;
} Vector;

typedef struct {
    global reals *kept;
    Team team;
} Store;

#define KEPT(vector, b) store.kept[(size_t)(vector) * BLOCKS + (b)]
#define KEPT_ROOM (CHAIN_VECTORS - VECTOR_DRAW)

/* SHARE_OUT looks for its team in `problem`. */
#define EACH_BLOCK(b)                                                                              \
    for (const Store *problem = &store; problem; problem = 0)                                      \
    SHARE_OUT(b, BLOCKS, 1, 1)
#define SLOWLY_EACH_BLOCK EACH_BLOCK
#define EACH_ROW(k) for (int k = 0; k < DENSE_ROWS; k++)
#define EACH_COORDINATE(k)                                                                         \
    EACH_BLOCK (k##_block)                                                                         \
        SLOWLY (k, k##_block * WIDTH, min((k##_block + 1) * WIDTH, FREE))
#define EACH_FOUR(number)                                                                          \
    EACH_BLOCK (number##_block)                                                                    \
        SLOWLY (number, number##_block * (WIDTH / 4), (number##_block + 1) * (WIDTH / 4))

INLINE void join_sums(Store store, real *sums, int count)
{
    team_sums(store.team, sums, count);
}

INLINE real sum_of_blocks(Store store, reals sums)
{
    return team_sum(store.team, sums);
}

/* Over millions of momenta, the rounding of a plain sum would exceed the errors in energy that
 * decide a draw. So each square's expected value is left out, and Kahan's method adds the rest. */
INLINE void add_square(reals *sum, reals *lost, reals value)
{
    reals term = fma(value, value, (reals)(-1)) + *lost, next = *sum + term;
    *lost = term - (next - *sum);
    *sum = next;
}
