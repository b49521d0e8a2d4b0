/* What model_gradient adds its terms up with. */

/* What nothing depends on may well be NaN. */
#define WEIGHED(type, adjoint, value) ((adjoint) == 0 ? (type)(0) : (type)((adjoint) * (value)))

INLINE void clear_gradient(real *gradient)
{
    /* Adding to minus zero changes nothing, so a compiler can drop the first addition. */
    EACH (k, FREE)
        gradient[k] = -(real)0;
}

/* Before members add their parts to totals that each has a copy of. */
#define KEEP_ONE_COPY(team, k, count, element)                                                     \
    for (int k = 0; k < (count) && TEAM > 1 && (team).member; k++)                                 \
        element = 0;

/* Sums `parts` over the members, and at the same meeting the cost, which it returns. */
INLINE real sum_with_cost(Team team, real cost, real *parts, int count)
{
#if SPANS_GROUPS
    SUM_OVER_MEMBERS(team, k, count + 1, *(k < count ? parts + k : &cost))
    return cost;
#else
    team_sums(team, parts, count);
    return members_sum(team, cost);
#endif
}

#if !IS_SLICED
#define find_gradient model_gradient
#elif GRADIENT_ROOM
/* Partners share the point and a gradient in local memory, with the cost after it. These add to it
 * from a loop that is shared evenly. */
#define SCATTER_GRADIENT(at, value)                                                                \
    SCATTER_OVER_PARTNERS(problem->team, gradient, FREE, is_live ? (int)(at) : -1, value)
#define ADD_AT_OWN_PLACE(at, value)                                                                \
    if (is_live)                                                                                   \
        gradient[at] += value;                                                                     \
    partners_barrier(problem->team)

INLINE void add_parts(Team team, local real *totals, const real *parts, int count)
{
    EACH_IN_WHOLE (k, count) {
        real total = partners_sum(team, parts[k]);
        if (k % PARTNERS == PARTNER)
            totals[k] += total;
    }
    partners_barrier(team);
}
#endif

#if WIDTH > 1
INLINE void add_lanes_sums(real *totals, const reals *parts, int count)
{
    for (int k = 0; k < count; k++)
        totals[k] += lanes_sum(parts[k]);
}

#define LANE_ADDED(k, lane, totals, places, values) totals[(places).lane] += (values).lane

/* These two are macros because `totals` may be in any memory. */
#define SCATTER_LANES(totals, at, lanes)                                                           \
    do {                                                                                           \
        const integers places = at;                                                                \
        const reals values = lanes;                                                                \
        LANES(LANE_ADDED, totals, places, values);                                                 \
    } while (0)

/* The places count up, except that lanes past a loop's end repeat the last. */
#define ADD_TO_NEIGHBOURS(totals, at, lanes)                                                       \
    if (longest_lane(at) - (at).s0 == WIDTH - 1)                                                   \
        JOIN(vstore, WIDTH)(LOAD(totals + (at).s0) + (lanes), 0, totals + (at).s0);                \
    else                                                                                           \
        SCATTER_LANES(totals, at, lanes)
#endif
