/* The vectors of a Hamiltonian chain, where each member of its team has a slice. As in
 * own_vectors.cl, the few that every step uses are private, and the rest are in scratch memory. */

#define BLOCKS SLICE_LENGTH

#define EACH_BLOCK EACH_SLOT
#define EACH_ROW(k) EACH_IN_WHOLE (k, DENSE_ROWS)
#define SLOWLY_EACH_BLOCK(b) SLOWLY (b, 0, BLOCKS)
#define EACH_COORDINATE(k) _Pragma("unroll 1") for (int k = PARTNER; k < FREE; k += PARTNERS)
#define EACH_FOUR(number)                                                                          \
    EACH_COORDINATE (number##_own)                                                                 \
        for (int number = number##_own / 4, once = 1; once; once = 0)
#define KEEPS(k) ((k) % PARTNERS == PARTNER)

typedef union {
    real block[BLOCKS], at[BLOCKS];
} Vector;

typedef struct {
    global real *kept; /* By the first partner. */
    Team team;
} Store;

#define KEPT_BY(partner, vector, b) store.kept[((vector) * BLOCKS + (b)) * PARTNERS + (partner)]
#define KEPT(vector, b) KEPT_BY(PARTNER, vector, b)
#define ELEMENT(vector, k) KEPT_BY(k, vector, 0)
#define COMPONENT(v, k) partners_value(store.team, (v)->at[(k) / PARTNERS], (k) % PARTNERS)
#define KEPT_ROOM (SCRATCH_BYTES / sizeof(Vector))
/* Between one member's writing of an element and another's reading. */
#define pass_elements(store) partners_barrier((store).team)

#define open_store(scratch, item, team)                                                            \
    ((Store){(global real *)(scratch + (item) / PARTNERS * PARTNERS * SCRATCH_BYTES), team})

INLINE void join_sums(Store store, real *sums, int count)
{
    for (int k = 0; k < count; k++)
        sums[k] = partners_sum(store.team, sums[k]);
}

INLINE real sum_of_blocks(Store store, real sums)
{
    return partners_sum(store.team, sums);
}

INLINE void add_square(real *sum, real *lost, real value)
{
    *sum += value * value;
}

#define model_is_held model_is_whole

INLINE void start_particle(const Problem *problem, Vector *x, Vector *widths)
{
    Bounds unused;
    real whole_x[P], whole_widths[P] = {0};
    model_start(problem, &unused, whole_x);
    model_widths(problem, whole_x, whole_widths);
    take_slice(whole_x, x->at);
    take_slice(whole_widths, widths->at);
}
