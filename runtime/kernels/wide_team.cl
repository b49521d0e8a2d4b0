/* Sums over a team of several warps. Each warp adds up its members' parts, and the warps then meet
 * in local memory, for many sums at a time. On a CPU, a warp is one work-item. */

#define WARPS (GROUP / PARTNERS)
#define SUMS_A_MEETING (2048 / WARPS < MOST_POSTED ? 2048 / WARPS : MOST_POSTED)

#define TOTAL(team, k) (team).exchange[k]
#define WARPS_PART(team, warp, k) (team).exchange[(1 + (warp)) * SUMS_A_MEETING + (k)]
#define OWN_WARPS_PART(team, k) WARPS_PART(team, (team).member % GROUP / PARTNERS, k)
#define EXCHANGE_LENGTH ((1 + WARPS) * SUMS_A_MEETING + 1)

enum { BY_SUM, BY_PRODUCT, BY_MINIMUM };

INLINE real combined(int how, real a, real b)
{
    return how == BY_SUM ? a + b : how == BY_PRODUCT ? a * b : LESSER(a, b);
}

INLINE real over_partners(Team team, int how, real value)
{
    return how == BY_SUM       ? partners_sum(team, value)
           : how == BY_PRODUCT ? partners_product(team, value)
                               : partners_minimum(team, value);
}

INLINE void contribute(Team team, int how, int k, real value)
{
    value = over_partners(team, how, value);
    if (team.member % PARTNERS == 0)
        OWN_WARPS_PART(team, k) = value;
}

INLINE real over_warps(Team team, int how, int k)
{
    real total = WARPS_PART(team, 0, k);
    for (int warp = 1; warp < WARPS; warp++)
        total = combined(how, total, WARPS_PART(team, warp, k));
    return total;
}

/* Makes the first `count` totals from what was contributed. */
#if SPANS_GROUPS
static void meet(Team team, int how, int count);
#else
#define team_barrier(team) group_barrier()

INLINE void meet(Team team, int how, int count)
{
    group_barrier();
    for (int k = team.member; k < count; k += GROUP)
        TOTAL(team, k) = over_warps(team, how, k);
    group_barrier();
}
#endif

#define OVER_MEMBERS(name, how)                                                                    \
    INLINE real name(Team team, real value)                                                        \
    {                                                                                              \
        contribute(team, how, 0, value);                                                           \
        meet(team, how, 1);                                                                        \
        return TOTAL(team, 0);                                                                     \
    }
OVER_MEMBERS(members_sum, BY_SUM)
OVER_MEMBERS(members_product, BY_PRODUCT)
OVER_MEMBERS(members_minimum, BY_MINIMUM)

/* Few coordinates can be registers, if all loops over them are written out. */
#if FREE > 32
#define UNROLL_SUMS UNROLL(4)
#else
#define UNROLL_SUMS
#endif

#define SUM_OVER_MEMBERS(team, k, count, element)                                                  \
    _Pragma("unroll 1") for (int k##_first = 0; k##_first < (count); k##_first += SUMS_A_MEETING)  \
    {                                                                                              \
        const int k##_end =                                                                        \
            (count) < k##_first + SUMS_A_MEETING ? (count) : k##_first + SUMS_A_MEETING;           \
        UNROLL_SUMS for (int k = k##_first; k < k##_end; k++)                                      \
            contribute(team, BY_SUM, k - k##_first, element);                                      \
        meet(team, BY_SUM, k##_end - k##_first);                                                   \
        UNROLL_SUMS for (int k = k##_first; k < k##_end; k++) element =                            \
            TOTAL(team, k - k##_first);                                                            \
    }

INLINE void team_sums(Team team, real *values, int count)
{
    SUM_OVER_MEMBERS(team, k, count, values[k])
}
