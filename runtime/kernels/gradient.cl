/* What model_gradient adds its terms up with. */

INLINE void clear_gradient(real *gradient)
{
    /* Adding to minus zero changes nothing, so a compiler can drop the first addition. */
    EACH (k, FREE)
        gradient[k] = -(real)0;
}

INLINE real lanes_sum(reals v)
{
    return ACROSS(PLUS, v);
}

INLINE void sum_over_members(Team team, real *parts, int count)
{
    for (int k = 0; k < count && TEAM > 1; k++)
        parts[k] = members_sum(team, parts[k]);
}

#if WIDTH > 1
INLINE void add_lanes_sums(real *totals, const reals *parts, int count)
{
    for (int k = 0; k < count; k++)
        totals[k] += lanes_sum(parts[k]);
}

#define LANE_ADDED(k, lane, totals, places, values) totals[(places).lane] += (values).lane

INLINE void scatter_lanes(real *totals, integers places, reals values)
{
    LANES(LANE_ADDED, totals, places, values);
}

/* The places count up, except that lanes past a loop's end repeat the last. */
INLINE void add_to_neighbours(real *totals, integers places, reals values)
{
    real *first = totals + places.s0;
    if (longest_lane(places) - places.s0 == WIDTH - 1)
        JOIN(vstore, WIDTH)(LOAD(first) + values, 0, first);
    else
        scatter_lanes(totals, places, values);
}
#endif
