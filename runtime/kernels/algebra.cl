/* Vectors and symmetric matrices over the FREE coordinates, wherever the plan keeps them. */

#define P (FREE > 0 ? FREE : 1)
#define COORDINATES (P + PROFILED)
/* The members that share one copy of a fit's matrices, and have a slice each of its vectors. */
#if IS_SLICED && defined(IS_LM)
#define SHARERS PARTNERS
#else
#define SHARERS 1
#endif
#define SLICE ((P + SHARERS - 1) / SHARERS)
#if IS_MATRIX_FREE /* Only the diagonal is kept, and all else goes to one spare place. */
#define TRIANGLE (P + 1)
#define LOWER(row, column) ((row) == (column) ? (row) : P)
#define FACTORED 1
#else
#define TRIANGLE (P * (P + 1) / 2)
#define LOWER(row, column) ((row) * ((row) + 1) / 2 + (column))
#define FACTORED SLICE
#endif
#if NEWTON_PASS && EXTENDED
#define MAY_BE_INDEFINITE 1
#else
#define MAY_BE_INDEFINITE HAS_HESSIANS
#endif

/* Small problems are unrolled, so that their arrays become registers. */
#if FREE <= 10 && !EXTENDED && !USES_SCRATCH
#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#define EACH_BETWEEN(k, first, end)                                                                \
    EACH (k, FREE)                                                                                 \
        if (k >= (first) && k < (end))
#define EACH_BELOW(k, end) EACH_BETWEEN (k, 0, end)
#define EACH_COLUMN(b) EACH (b, FREE)
#elif FREE > (SPANS_GROUPS || IS_SLICED ? 16 : 32) && GROUP > 1
/* NVIDIA's compiler would write these out in full, and take half a minute. */
#define EACH(k, count) _Pragma("unroll 4") for (int k = 0; k < (count); k++)
#define EACH_BELOW EACH
#define EACH_COLUMN(b) _Pragma("unroll 1") for (int b = 0; b < FREE; b++)
#define EACH_BETWEEN(k, first, end) _Pragma("unroll 4") for (int k = (first); k < (end); k++)
#else
#define EACH(k, count) for (int k = 0; k < (count); k++)
#define EACH_BELOW EACH
#define EACH_COLUMN(b) EACH (b, FREE)
/* A long sum of products may be reordered, so that a CPU can use its vectors. */
#if FREE > 32 && GROUP == 1 && !EXTENDED
#define EACH_BETWEEN(k, first, end)                                                                \
    _Pragma("clang loop vectorize(enable) interleave_count(1)") for (int k = (first); k < (end);   \
                                                                     k++)
#else
#define EACH_BETWEEN(k, first, end) for (int k = (first); k < (end); k++)
#endif
#endif

/* A row that tiles.cl will pass on is best kept in registers. */
#define USES_TILES (GROUP > 1 && (SPANS_GROUPS || SHARERS > 1))
#if USES_TILES && FREE <= 64 && !EXTENDED
#define EACH_IN_ROW(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#else
#define EACH_IN_ROW EACH
#endif

/* A `wide` number holds curvature. Forming J'J squares the condition number, so the last pass keeps
 * it as the sum of two doubles (Dekker 1971), which gives the reach of a QR factorisation. */
#if EXTENDED
#pragma OPENCL FP_CONTRACT OFF
typedef double2 wide;
#define WIDE_EPSILON (EPSILON * EPSILON)
#define widen(a) ((wide)((a), 0.0))
#define narrow(a) ((a).x)

INLINE wide wide_sum(wide a, wide b)
{
    real sum = a.x + b.x, b_part = sum - a.x;
    real error = (a.x - (sum - b_part)) + (b.x - b_part) + (a.y + b.y), high = sum + error;
    return (wide)(high, error - (high - sum));
}

INLINE wide wide_product(wide a, wide b)
{
    real product = a.x * b.x, error = fma(a.x, b.x, -product) + (a.x * b.y + a.y * b.x);
    real high = product + error;
    return (wide)(high, error - (high - product));
}

#define wide_add_product(sum, a, b) wide_sum(sum, wide_product(a, b))

INLINE wide wide_reciprocal(wide a)
{
    wide guess = widen(1 / a.x);
    return wide_add_product(guess, guess, wide_add_product(widen(1.0), -a, guess));
}
#else
typedef real wide;
#define WIDE_EPSILON EPSILON
#define widen(a) (a)
#define narrow(a) (a)
#define wide_sum(a, b) ((a) + (b))
#define wide_product(a, b) ((a) * (b))
#define wide_add_product(sum, a, b) ((sum) + (a) * (b))
#define wide_reciprocal(a) (1 / (a))
#endif

/* A matrix is private, or in scratch memory. */
#if USES_SCRATCH
#define STRIDE (SHARERS > 1 ? SHARERS : GROUP > 1 ? get_global_size(0) : 1)
#define MATRIX(name, length) global wide *name
#define AT(matrix, k) (matrix)[(k) * STRIDE]
#define PLACE(matrix, length, workspace)                                                           \
    ((matrix) = (global wide *)(workspace)->start + (workspace)->used,                             \
     (workspace)->used += (length) * STRIDE)
#else
#define MATRIX(name, length) wide name[length]
#define AT(matrix, k) (matrix)[k]
#define PLACE(matrix, length, workspace)
#endif

/* EACH_OWN runs over the slots of a slice, and slices_sum and its like join what that found.
 * Whatever holds slices also holds the team. */
#define COORDINATE(slot) ((slot) * SHARERS + SHARER)
#define SLOT(coordinate) (SLICE == 1 ? 0 : (uint)(coordinate) / SHARERS)
#define IS_OWN(coordinate) ((uint)(coordinate) % SHARERS == SHARER)
#if SHARERS == 1
#define SHARER 0
#define TEAM_OF_SLICES
#define EACH_OWN(k) EACH (k, FREE)
#define EACH_OWN_AFTER(k, coordinate) EACH_BETWEEN (k, (coordinate) + 1, FREE)
#define slices_sum(team, value) (value)
#define slices_wide_sum(team, value) (value)
#define slices_minimum(team, value) (value)
#define slices_any(team, holds) (holds)
#define from_owner(team, value, coordinate) (value)
#define wide_from_owner(team, value, coordinate) (value)
#define sharers_barrier(team)
/* The whole of a sliced vector, as the model's routines take it. */
#define WHOLE(team, name, slice) real *name = (real *)(slice)
#define TRIANGLE_AT AT
#define PLACE_TRIANGLE(matrix, workspace) PLACE(matrix, TRIANGLE, workspace)
#else
#define SHARER PARTNER
#define TEAM_OF_SLICES Team team;
#define EACH_OWN(k)                                                                                \
    EACH_SLOT (k)                                                                                  \
        if (COORDINATE(k) < FREE)
#define EACH_OWN_AFTER(k, coordinate)                                                              \
    EACH_OWN (k)                                                                                   \
        if (COORDINATE(k) > (coordinate))
#define slices_sum partners_sum
#define slices_minimum partners_minimum
#define slices_any(team, holds) (partners_sum(team, (holds) ? 1 : 0) > 0)
#define from_owner(team, value, coordinate) partners_value(team, value, (coordinate) % SHARERS)
#define sharers_barrier partners_barrier
#define WHOLE(team, name, slice)                                                                   \
    real name[COORDINATES];                                                                        \
    gather_slices(team, slice, name)
#define TRIANGLE_AT(matrix, k) (matrix)[k]
#define PLACE_TRIANGLE(matrix, workspace)                                                          \
    (PLACE(matrix, (TRIANGLE + SHARERS - 1) / SHARERS, workspace), (matrix) -= SHARER)

#if EXTENDED
INLINE wide wide_from_owner(Team team, wide value, int coordinate)
{
    real high = from_owner(team, value.x, coordinate);
    return (wide)(high, from_owner(team, value.y, coordinate));
}

INLINE wide slices_wide_sum(Team team, wide value)
{
    for (int distance = SHARERS / 2; distance > 0; distance /= 2)
        value = wide_sum(value, wide_from_owner(team, value, SHARER ^ distance));
    return value;
}
#else
#define wide_from_owner from_owner
#define slices_wide_sum slices_sum
#endif
#endif
#define slices_maximum(team, value) (-slices_minimum(team, -(value)))

/* The coordinates' bounds, whole and in slices. */
typedef struct {
    real lower[P], upper[P];
} Bounds;

#if SHARERS == 1
typedef Bounds Box;
#else
typedef struct {
    real lower[SLICE], upper[SLICE];
    Team team;
} Box;
#endif
