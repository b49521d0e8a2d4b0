/* The cost around a point, and what model_quadratic adds it up with. */

typedef struct {
    real cost;
    real magnitude; /* The weighted sum of squared predictions, from which rounding is judged. */
    real gradient[SLICE];
    MATRIX(curvature, TRIANGLE);
    TEAM_OF_SLICES
#if SHARERS > 1
    global wide *part;
#endif
#if IS_LBFGS
    bool is_diagonal; /* The rest of the curvature is not wanted. */
#endif
} Quadratic;

#define CURVATURE(q, row, column) TRIANGLE_AT((q)->curvature, LOWER(row, column))
#define DIAGONAL(q, slot) narrow(CURVATURE(q, COORDINATE(slot), COORDINATE(slot)))

/* Each member adds up the gradient of its own observations, and any curvature that tiles and
 * scatters cannot take, in a part. */
#if SHARERS == 1
#define PART(q, k) AT((q)->curvature, k)
#define PART_LENGTH 0
#define EACH_IN_TRIANGLE(k) EACH (k, TRIANGLE)
#define OPEN_QUADRATIC(q)                                                                          \
    real *gradient = (q)->gradient;                                                                \
    clear_quadratic(q, gradient)
#define close_quadratic(q, gradient)
#define place_quadratic(team, q, workspace) PLACE_TRIANGLE((q)->curvature, workspace)
#else
#define PART(q, k) AT((q)->part, k)
#define PART_LENGTH (HAS_PARTS ? TRIANGLE : 0)
#define EACH_IN_TRIANGLE(k)                                                                        \
    UNROLL(4)                                                                                      \
    for (int k = SHARER; k < TRIANGLE; k += SHARERS)
#define OPEN_QUADRATIC(q)                                                                          \
    real gradient[P];                                                                              \
    clear_quadratic(q, gradient)

INLINE void close_quadratic(Quadratic *q, const real *gradient)
{
    take_slice(gradient, q->gradient);
    sharers_barrier(q->team);
}

/* Sharers have a stretch of scratch memory to themselves, which opens with their parts. */
INLINE void share_workspace(Workspace *workspace)
{
    workspace->start += (get_global_id(0) - SHARER) * SCRATCH_BYTES;
    workspace->used = SHARER + PART_LENGTH * SHARERS;
}

INLINE void place_quadratic(Team team, Quadratic *q, Workspace *workspace)
{
    q->team = team;
    q->part = (global wide *)workspace->start + SHARER;
    PLACE_TRIANGLE(q->curvature, workspace);
}
#endif

INLINE void clear_quadratic(Quadratic *q, real *gradient)
{
    EACH_IN_ROW (k, FREE)
        gradient[k] = 0;
    sharers_barrier(q->team);
    EACH_IN_TRIANGLE (k)
        TRIANGLE_AT(q->curvature, k) = widen((real)0);
    sharers_barrier(q->team);
    EACH (k, PART_LENGTH)
        PART(q, k) = widen((real)0);
}

INLINE void copy_quadratic(Quadratic *to, const Quadratic *from)
{
    to->cost = from->cost;
    to->magnitude = from->magnitude;
    EACH_OWN (k)
        to->gradient[k] = from->gradient[k];
    sharers_barrier(to->team);
    EACH_IN_TRIANGLE (k)
        TRIANGLE_AT(to->curvature, k) = TRIANGLE_AT(from->curvature, k);
    sharers_barrier(to->team);
}

/* All members call these two alike. Callers pass both halves of the matrix, and the upper is
 * dropped. */
INLINE void set_curvature(Quadratic *q, int row, int column, real value)
{
    if (SHARER == 0)
        CURVATURE(q, row, column) = widen(value);
}

INLINE void add_curvature(Quadratic *q, int row, int column, real value)
{
    if (SHARER == 0 && row >= column)
        CURVATURE(q, row, column) = wide_sum(CURVATURE(q, row, column), widen(value));
}

INLINE void add_to_part(Quadratic *q, int row, int column, real value)
{
    if (row >= column)
        PART(q, LOWER(row, column)) = wide_sum(PART(q, LOWER(row, column)), widen(value));
}

#if SHARERS > 1
#define SCATTER_CURVATURE(q, row, column, value)                                                   \
    SCATTER_OVER_PARTNERS((q)->team, (q)->curvature, TRIANGLE,                                     \
                          is_live && (row) >= (column) ? LOWER((int)(row), (int)(column)) : -1,    \
                          value)
#endif

INLINE void add_gradient(real *gradient, const real *row, real score)
{
    EACH_IN_ROW (k, FREE)
        gradient[k] += score * row[k];
}

INLINE void add_outer_product(Quadratic *q, const real *u, const real *v, real weight)
{
    EACH (a, FREE) {
        if (u[a] == 0)
            continue;
        wide scaled = wide_product(widen(weight), widen(u[a]));
#if IS_LBFGS
        if (q->is_diagonal) {
            PART(q, LOWER(a, a)) += scaled * v[a];
            continue;
        }
#endif
        EACH_BELOW (b, a + 1)
            PART(q, LOWER(a, b)) = wide_add_product(PART(q, LOWER(a, b)), scaled, widen(v[b]));
    }
}

#if SHARERS == 1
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
#endif

#if TEAM > 1 && EXTENDED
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

INLINE void sum_over_team(Team team, Quadratic *q, real *gradient)
{
#if TEAM > 1
    team_sums(team, gradient, FREE);
#if EXTENDED
    _Pragma("unroll 1") for (int k = 0; k < (SHARERS > 1 ? PART_LENGTH : TRIANGLE); k++)
    {
        wide total = members_wide_sum(team, PART(q, k));
        if (IS_OWN(k))
            TRIANGLE_AT(q->curvature, k) = total;
    }
#elif SHARERS > 1
    EACH (k, PART_LENGTH) {
        real total = partners_sum(team, PART(q, k));
        if (IS_OWN(k))
            q->curvature[k] += total;
    }
    SUM_OVER_WARPS(team, k, TRIANGLE, q->curvature[k])
#elif SPANS_WARPS
    SUM_OVER_MEMBERS(team, k, TRIANGLE, PART(q, k))
#else
    EACH (k, TRIANGLE)
        PART(q, k) = members_sum(team, PART(q, k));
#endif
    sharers_barrier(team);
#endif
}
