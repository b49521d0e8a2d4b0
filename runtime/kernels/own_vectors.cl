/* The vectors of a Hamiltonian chain, where each member of its team has a copy. The few that every
 * step uses are private, and the rest are kept in scratch memory. */

#define BLOCKS ((P + WIDTH - 1) / WIDTH)

#if BLOCKS <= (GROUP > 1 ? 16 : 2) /* Private vectors can then be registers. */
#define EACH_BLOCK(b) _Pragma("unroll") for (int b = 0; b < BLOCKS; b++)
#define EACH_ROW(k) _Pragma("unroll") for (int k = 0; k < DENSE_ROWS; k++)
#else
#if GROUP > 1
#define EACH_BLOCK(b) _Pragma("unroll 4") for (int b = 0; b < BLOCKS; b++)
#else
#define EACH_BLOCK(b) _Pragma("unroll 1") for (int b = 0; b < BLOCKS; b++)
#endif
#define EACH_ROW(k) for (int k = 0; k < DENSE_ROWS; k++)
#endif
#define SLOWLY_EACH_BLOCK(b) SLOWLY (b, 0, BLOCKS)
#define EACH_COORDINATE(k) SLOWLY (k, 0, FREE)
#define EACH_FOUR(number) SLOWLY (number, 0, (FREE + 3) / 4)

typedef union {
    reals block[BLOCKS];
    real at[BLOCKS * WIDTH];
} Vector;

/* The work-items of a group interleave their blocks, so that neighbours read together. */
typedef global reals *Store;

#define KEPT(vector, b) store[((vector) * BLOCKS + (b)) * GROUP]
#define KEPT_ROOM (SCRATCH_BYTES / sizeof(Vector))

INLINE Store open_store(global uchar *scratch, ulong item, Team team)
{
    return (Store)(scratch + item / GROUP * GROUP * SCRATCH_BYTES) + item % GROUP;
}

/* Makes each the sum over all blocks, from that over this member's. */
INLINE void join_sums(Store store, real *sums, int count)
{
}

INLINE real sum_of_blocks(Store store, reals sums)
{
    return lanes_sum(sums);
}

INLINE void add_square(reals *sum, reals *lost, reals value)
{
    *sum += value * value;
}

/* Whether trajectories leave a coordinate alone. */
#define model_is_held model_is_whole

INLINE void start_particle(const Problem *problem, Vector *x, Vector *widths)
{
    Bounds unused;
    model_start(problem, &unused, x->at);
    model_widths(problem, x->at, widths->at);
}
