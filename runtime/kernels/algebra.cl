/* Vectors and symmetric matrices over the FREE coordinates, wherever the plan keeps them, and the
 * factorisation that steps and errors both come from. */

#define P (FREE > 0 ? FREE : 1)
#define COORDINATES (P + PROFILED)
#if IS_MATRIX_FREE /* Only the diagonal is kept, and all else goes to one spare place. */
#define TRIANGLE (P + 1)
#define LOWER(row, column) ((row) == (column) ? (row) : P)
#define FACTORED 1
#else
#define TRIANGLE (P * (P + 1) / 2)
#define LOWER(row, column) ((row) * ((row) + 1) / 2 + (column))
#define FACTORED P
#endif
#if NEWTON_PASS && EXTENDED
#define MAY_BE_INDEFINITE 1
#else
#define MAY_BE_INDEFINITE HAS_HESSIANS
#endif

/* Small problems are unrolled, so that their arrays become registers. */
#if FREE <= 10 && !EXTENDED && !USES_SCRATCH
#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#define EACH_BELOW(k, end)                                                                         \
    EACH (k, FREE)                                                                                 \
        if (k < (end))
#define EACH_BETWEEN(k, first, end) EACH_BELOW (k, end) /* There, `first` is 0. */
#elif FREE > (SPANS_GROUPS ? 16 : 32) && GROUP > 1
/* NVIDIA's compiler would write these out in full, and take half a minute. */
#define EACH(k, count) _Pragma("unroll 4") for (int k = 0; k < (count); k++)
#define EACH_BELOW EACH
#define EACH_BETWEEN(k, first, end) _Pragma("unroll 8") for (int k = (first); k < (end); k++)
#else
#define EACH(k, count) for (int k = 0; k < (count); k++)
#define EACH_BELOW EACH
/* A long sum of products may be reordered, so that a CPU can use its vectors. */
#if FREE > 32 && GROUP == 1 && !EXTENDED
#define EACH_BETWEEN(k, first, end)                                                                \
    _Pragma("clang loop vectorize(enable)") for (int k = (first); k < (end); k++)
#else
#define EACH_BETWEEN(k, first, end) for (int k = (first); k < (end); k++)
#endif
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
#define STRIDE (GROUP > 1 ? get_global_size(0) : 1)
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

/* The members of a team all find the same factor. In a fit, each group of a GPU keeps one copy,
 * which its cache can hold. Each member still writes every element before it reads it. */
#if SPANS_GROUPS && GROUP > 1 && USES_SCRATCH && defined(IS_LM)
#define SHARES_FACTOR 1
#define FACTOR_AT(f, k) (f)->lower[k]
#else
#define SHARES_FACTOR 0
#define FACTOR_AT(f, k) AT((f)->lower, k)
#endif

/* A row that tiles.cl will pass on is best kept in registers. */
#if SPANS_GROUPS && GROUP > 1 && FREE <= 64 && !EXTENDED
#define EACH_IN_ROW(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#else
#define EACH_IN_ROW EACH
#endif

typedef struct {
    real lower[P], upper[P];
} Box;

/* The cost around a point. */
typedef struct {
    real cost;
    real magnitude; /* The weighted sum of squared predictions, from which rounding is judged. */
    real gradient[P];
    MATRIX(curvature, TRIANGLE);
#if IS_LBFGS
    bool is_diagonal; /* The rest of the curvature is not wanted. */
#endif
} Quadratic;

#define DIAGONAL(q, k) narrow(AT((q)->curvature, LOWER(k, k)))

INLINE void clear_quadratic(Quadratic *q)
{
    EACH (k, FREE)
        q->gradient[k] = 0;
    EACH (k, TRIANGLE)
        AT(q->curvature, k) = widen((real)0);
}

INLINE void copy_quadratic(Quadratic *to, const Quadratic *from)
{
    to->cost = from->cost;
    to->magnitude = from->magnitude;
    EACH (k, FREE)
        to->gradient[k] = from->gradient[k];
#if SHARES_FACTOR /* Loads that come before the stores can overlap. */
    for (int first = 0; first < TRIANGLE; first += 16) {
        wide held[16];
        _Pragma("unroll") for (int k = 0; k < 16; k++) held[k] =
            AT(from->curvature, min(first + k, TRIANGLE - 1));
        _Pragma("unroll") for (int k = 0; k < 16; k++)
            AT(to->curvature, min(first + k, TRIANGLE - 1)) = held[k];
    }
#else
    EACH (k, TRIANGLE)
        AT(to->curvature, k) = AT(from->curvature, k);
#endif
}

INLINE void set_curvature(Quadratic *q, int row, int column, real value)
{
    AT(q->curvature, LOWER(row, column)) = widen(value);
}

/* Callers pass both halves of the matrix, and the upper is dropped. */
INLINE void add_curvature(Quadratic *q, int row, int column, real value)
{
    if (row >= column)
        AT(q->curvature, LOWER(row, column)) =
            wide_sum(AT(q->curvature, LOWER(row, column)), widen(value));
}

INLINE void add_gradient(Quadratic *q, const real *row, real score)
{
    EACH_IN_ROW(k, FREE)
    q->gradient[k] += score * row[k];
}

INLINE void add_outer_product(Quadratic *q, const real *u, const real *v, real weight)
{
    EACH (a, FREE) {
        if (u[a] == 0)
            continue;
        wide scaled = wide_product(widen(weight), widen(u[a]));
#if IS_LBFGS
        if (q->is_diagonal) {
            AT(q->curvature, LOWER(a, a)) += scaled * v[a];
            continue;
        }
#endif
        EACH_BELOW (b, a + 1)
            AT(q->curvature, LOWER(a, b)) =
                wide_add_product(AT(q->curvature, LOWER(a, b)), scaled, widen(v[b]));
    }
}

/* The same for rows that come WIDTH observations at a time. */
#define WAITING_ROWS (FREE > 32 ? 4 : 8)
typedef struct {
    reals gradient[P], curvature[TRIANGLE];
    reals rows[P][WAITING_ROWS], weights[WAITING_ROWS];
    int turns, waiting;
} LaneSums;

INLINE void add_lane_gradient(LaneSums *sums, const reals *row, reals score)
{
    EACH (k, FREE)
        sums->gradient[k] += score * row[k];
}

INLINE void add_lane_outer_product(LaneSums *sums, const reals *u, const reals *v, reals weight)
{
    EACH (a, FREE) {
        reals scaled = weight * u[a];
        EACH_BELOW (b, a + 1)
            sums->curvature[LOWER(a, b)] += scaled * v[b];
    }
}

INLINE void add_waiting_rows(LaneSums *sums)
{
    for (int a = 0; a < FREE; a++) {
        reals scaled[WAITING_ROWS];
        _Pragma("unroll") for (int k = 0; k < WAITING_ROWS; k++) scaled[k] =
            sums->weights[k] * sums->rows[a][k];
        for (int b = 0; b <= a; b++) {
            reals total = sums->curvature[LOWER(a, b)];
            _Pragma("unroll") for (int k = 0; k < WAITING_ROWS; k++) total +=
                scaled[k] * sums->rows[b][k];
            sums->curvature[LOWER(a, b)] = total;
        }
    }
    sums->waiting = 0;
}

/* A row's product with itself. Rows wait for others, so that the triangle is written less often. */
INLINE void add_lane_square(LaneSums *sums, const reals *row, reals weight)
{
    EACH (k, FREE)
        sums->rows[k][sums->waiting] = row[k];
    sums->weights[sums->waiting++] = weight;
    if (sums->waiting == WAITING_ROWS)
        add_waiting_rows(sums);
}

#if WIDTH > 1
/* For rows with few elements, in places that differ from lane to lane. */
#define LANE_GRADIENT(k, lane, q, unused, values) (q)->gradient[places.lane] += (values).lane
#define LANE_CURVATURE(k, lane, q, unused, values)                                                 \
    add_curvature(q, (int)rows.lane, (int)columns.lane, (values).lane)

INLINE void scatter_gradient(Quadratic *q, integers places, reals values)
{
    LANES(LANE_GRADIENT, q, 0, values);
}

INLINE void scatter_curvature(Quadratic *q, integers rows, integers columns, reals values)
{
    LANES(LANE_CURVATURE, q, 0, values);
}
#endif

INLINE void sum_over_lanes(LaneSums *sums, Quadratic *q)
{
    const reals nothing[P] = {0};
    while (sums->waiting)
        add_lane_square(sums, nothing, 0);
    EACH (k, FREE)
        q->gradient[k] += lanes_sum(sums->gradient[k]);
    EACH (k, TRIANGLE)
        AT(q->curvature, k) += widen(lanes_sum(sums->curvature[k]));
}

INLINE void count_lane_rows(LaneSums *sums, Quadratic *q)
{
    if (DOUBLE || ++sums->turns < 1024)
        return;
    sum_over_lanes(sums, q);
    *sums = (LaneSums){0};
}

#if SPANS_GROUPS && EXTENDED
/* Rounded to the last place of a number far above them all, the members' parts add up exactly, and
 * what that leaves is small (Rump, Ogita and Oishi, "Accurate floating-point summation", 2008). */
INLINE wide members_wide_sum(Team team, wide part)
{
    real above = 4 * members_sum(team, fabs(part.x)), high = (above + part.x) - above;
    real sums[2] = {high, (part.x - high) + part.y};
    team_sums(team, sums, 2);
    return wide_sum(widen(sums[0]), widen(sums[1]));
}
#endif

INLINE void sum_over_team(Team team, Quadratic *q)
{
#if SPANS_GROUPS && EXTENDED
    team_sums(team, q->gradient, FREE);
    EACH (k, TRIANGLE)
        AT(q->curvature, k) = members_wide_sum(team, AT(q->curvature, k));
#elif SPANS_GROUPS
    team_sums(team, q->gradient, FREE);
    SUM_OVER_MEMBERS(team, k, TRIANGLE, AT(q->curvature, k))
#elif TEAM > 1
    EACH (k, FREE)
        q->gradient[k] = members_sum(team, q->gradient[k]);
    EACH (k, TRIANGLE)
        AT(q->curvature, k) = members_sum(team, AT(q->curvature, k));
#endif
}

/* A + damping diag(scale) = L D L', over the coordinates that are not held. A pivot that rounding
 * has eaten is raised to a floor, so solving never fails; the flags say how far to trust it. */
typedef struct {
    MATRIX(lower, TRIANGLE);
    wide per_pivot[FACTORED];
    bool is_held[P], is_weak[P];
#if CONSTRAINTS
    bool is_pinned[P]; /* Read by an active constraint. */
#endif
    bool has_weak, is_indefinite;
    real weak_share; /* Of its diagonal element, below which a pivot is weak. */
} Factor;

INLINE real weak_share(real observations)
{
    /* A sum's rounding grows with its length. In extended precision J's own rounding is the limit.
     */
    real length = observations / (SPANS_GROUPS ? max(TEAM, 16) : 16);
#if SUMS_IN_BLOCKS
    length = fmin(length, 8192 + length / 1024);
#endif
    return EXTENDED ? R(1e8) * WIDE_EPSILON : (1000 + length) * EPSILON;
}

INLINE void factorise(Factor *f, const Quadratic *q, real damping, const real *scale)
{
#if SHARES_FACTOR
    group_barrier(); /* All have finished with the earlier one. */
#endif
    f->has_weak = f->is_indefinite = false;
    EACH (a, FREE) {
        wide row[P]; /* Of L D. */
        wide diagonal = wide_sum(AT(q->curvature, LOWER(a, a)), widen(damping * scale[a]));
        wide pivot = diagonal;
        EACH_BELOW (b, (SHARES_FACTOR ? a : 0))
            row[b] = AT(q->curvature, LOWER(a, b));
        EACH_BELOW (b, a) {
            wide value = SHARES_FACTOR ? row[b] : AT(q->curvature, LOWER(a, b));
            EACH_BETWEEN(k, 0, b)
            value = wide_add_product(value, -row[k], FACTOR_AT(f, LOWER(b, k)));
            row[b] = HAS_BOUNDS && (f->is_held[a] || f->is_held[b]) ? widen((real)0) : value;
            wide element = wide_product(row[b], f->per_pivot[b]);
            FACTOR_AT(f, LOWER(a, b)) = element;
            pivot = wide_add_product(pivot, -row[b], element);
        }
        real size = fabs(narrow(diagonal)), doubt = f->weak_share * size;
        real least =
            fmax(size > 0 ? 4 * WIDE_EPSILON * size : EPSILON * scale[a], SMALLEST / EPSILON);
        bool is_free = !(HAS_BOUNDS && f->is_held[a]);
        f->is_weak[a] = is_free && !(narrow(pivot) > fmax(doubt, least));
        f->has_weak |= f->is_weak[a];
        f->is_indefinite |= MAY_BE_INDEFINITE && is_free && narrow(pivot) < -doubt;
        pivot = narrow(pivot) > least ? pivot : widen(fmax(least, -narrow(pivot)));
        f->per_pivot[a] = is_free ? wide_reciprocal(pivot) : widen((real)0);
    }
}

INLINE void factorise_covariance(Factor *factor, const Quadratic *covariance)
{
    real diagonal[P];
    EACH (k, FREE) {
        factor->is_held[k] = false;
        diagonal[k] = DIAGONAL(covariance, k);
    }
    factor->weak_share = 0;
    /* A little of the diagonal keeps every direction open. */
    factorise(factor, covariance, 64 * EPSILON, diagonal);
}

/* Solves L z = v, and returns v' A^-1 v. */
INLINE real solve_lower(const Factor *f, const real *v, wide *z)
{
    real total = 0;
    int first = 0; /* A parameter's own slope opens with zeros. */
    while (FREE > 32 && first < FREE && v[first] == 0)
        first++;
    EACH (a, FREE) {
        wide value = widen(HAS_BOUNDS && f->is_held[a] ? 0 : v[a]);
        EACH_BETWEEN(k, first, a)
        value = wide_add_product(value, -FACTOR_AT(f, LOWER(a, k)), z[k]);
        z[a] = value;
        total += narrow(value) * (narrow(value) * narrow(f->per_pivot[a]));
    }
    return total;
}

/* Solves A step = -gradient, and returns the decrement, -gradient' step. */
INLINE real solve_step(const Factor *f, const real *gradient, real *step)
{
    wide z[P];
    real decrement = solve_lower(f, gradient, z);
    EACH (a, FREE)
        z[a] = wide_product(z[a], f->per_pivot[a]);
    EACH (back, FREE) {
        int a = FREE - 1 - back;
        step[a] = -narrow(z[a]);
        EACH_BELOW (k, a)
            z[k] = wide_add_product(z[k], -FACTOR_AT(f, LOWER(a, k)), z[a]);
    }
    return decrement;
}
