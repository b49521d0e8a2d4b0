/* A team is the TEAM work-items that fit one problem. They share out its observations and all get
 * the same sums, to the bit, so they take the same branches and need no other contact. */

/* The members that exchange values directly: on NVIDIA's GPUs those in one warp. */
#if USES_SHUFFLE
#define PARTNERS (TEAM < 32 ? TEAM : 32)
#else
#define PARTNERS (TEAM > GROUP ? 1 : TEAM)
#endif
/* wide_team.cl and device_team.cl have the rest of what such teams need. */
#define SPANS_WARPS (TEAM > PARTNERS)
#define SPANS_GROUPS (TEAM > GROUP)

typedef struct {
    int member;
#if TEAM > 1
    uint lanes; /* Its partners' part of the warp. */
    local real *exchange;
#endif
#if SPANS_GROUPS
    volatile global uint *is_broken, *arrivals;
#endif
} Team;

#define TURNS(count, width) (((count) + TEAM * (width) - 1) / (TEAM * (width)))
/* Counting turns shows a compiler that all members take the same number. Only a GPU gains by
 * unrolling. */
#define PRAGMA(text) _Pragma(#text)
#if GROUP > 1
#define UNROLL(times) PRAGMA(unroll times)
#else
#define UNROLL(times)
#endif
#if SPANS_GROUPS
/* A GPU's members take elements in turn, and each of a CPU's takes one stretch. With no other test
 * than of the turn, an unrolled loop's loads overlap. */
#define LEAP(width) (GROUP > 1 ? TEAM * (width) : (width))
#define SHARE_OUT(i, count, width, unrolled)                                                       \
    UNROLL(unrolled)                                                                               \
    for (int i = problem->team.member * (width) * (GROUP > 1 ? 1 : TURNS(count, width)),           \
             i##_turn = 0,                                                                         \
             i##_turns = min((int)TURNS(count, width),                                             \
                             (int)((count) - i + LEAP(width) - 1) / LEAP(width));                  \
         i##_turn < i##_turns; i += LEAP(width), i##_turn++)
#else
#define SHARE_OUT(i, count, width, unrolled)                                                       \
    UNROLL(unrolled)                                                                               \
    for (int i = problem->team.member * (width), i##_turn = 0;                                     \
         i##_turn < TURNS(count, width) &&                                                         \
         (TEAM == 1 || (count) % (TEAM * (width)) == 0 || i < (count));                            \
         i += TEAM * (width), i##_turn++)
#endif

/* A float that adds up a million terms loses several digits. So a long sum moves what it has to
 * `blocks` now and then, and keeps what that rounds away, as in Kahan's summation. */
#define ENDS_BLOCK(turn) ((turn) % 16 == 15)

INLINE void end_block(reals *blocks, reals *total)
{
    reals sum = *blocks + *total;
    *total = isfinite(sum) ? *total - (sum - *blocks) : (reals)(0);
    *blocks = sum;
}

/* A loop that each member runs all of. */
#define EACH_VECTOR(i, count) for (int i = 0, i##_turn = 0; i < (count); i += WIDTH, i##_turn++)

INLINE Team join_team(local real *exchange)
{
    Team team = {get_local_id(0) % TEAM};
#if TEAM > 1
    team.lanes =
        USES_SHUFFLE ? ~0u >> (32 - PARTNERS) << (get_local_id(0) % 32 / PARTNERS * PARTNERS) : 0;
    team.exchange = exchange;
#endif
    return team;
}

#if PARTNERS > 1 && USES_SHUFFLE
INLINE uint partners_bits(Team team, uint bits, int distance)
{
    uint other;
    asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, %3;"
                 : "=r"(other)
                 : "r"(bits), "r"(distance), "r"(team.lanes));
    return other;
}
#endif

/* What the member whose number differs by `distance` holds. If a compiler fused a member's own
 * last product into their sum, the two would round differently: reading the value back from local
 * memory rules that out, as does the explicit rounding in unfused_sum. */
INLINE real partners(Team team, real *value, int distance)
{
#if PARTNERS > 1 && USES_SHUFFLE && DOUBLE
    uint2 bits = as_uint2(*value);
    return as_double(
        (uint2)(partners_bits(team, bits.x, distance), partners_bits(team, bits.y, distance)));
#elif PARTNERS > 1 && USES_SHUFFLE
    return as_float(partners_bits(team, as_uint(*value), distance));
#elif PARTNERS > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    team.exchange[team.member] = *value;
    barrier(CLK_LOCAL_MEM_FENCE);
    *value = team.exchange[team.member];
    return team.exchange[team.member ^ distance];
#else
    return *value;
#endif
}

#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))

INLINE real unfused_sum(real a, real b)
{
#if PARTNERS > 1 && USES_SHUFFLE && DOUBLE
    asm("add.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b));
#elif PARTNERS > 1 && USES_SHUFFLE
    asm("add.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
#else
    a += b;
#endif
    return a;
}

/* All partners get the same result, to the bit. */
#define OVER_PARTNERS(name, combine)                                                               \
    INLINE real name(Team team, real value)                                                        \
    {                                                                                              \
        _Pragma("unroll") for (int distance = PARTNERS / 2; distance > 0; distance /= 2)           \
        {                                                                                          \
            real other = partners(team, &value, distance);                                         \
            value = combine(value, other);                                                         \
        }                                                                                          \
        return value;                                                                              \
    }
OVER_PARTNERS(partners_sum, unfused_sum)
OVER_PARTNERS(partners_product, TIMES)
OVER_PARTNERS(partners_minimum, LESSER)

/* Once a work-group, or a member's partners, have come here, each sees what the others wrote. */
INLINE void group_barrier(void)
{
#if GROUP > 1
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

INLINE void partners_barrier(Team team)
{
#if PARTNERS > 1 && USES_SHUFFLE
    asm volatile("bar.warp.sync %0;" : : "r"(team.lanes) : "memory");
#elif PARTNERS > 1
    group_barrier();
#endif
}

#if SPANS_WARPS
INLINE real members_sum(Team team, real value);
INLINE real members_product(Team team, real value);
INLINE real members_minimum(Team team, real value);
#else
#define members_sum partners_sum
#define members_product partners_product
#define members_minimum partners_minimum
#define team_barrier partners_barrier
/* The reals of local memory that sums pass through. */
#define EXCHANGE_LENGTH (USES_SHUFFLE ? 1 : TEAM)

/* Replaces `element` with its sum over the members, for each k below `count`. */
#define SUM_OVER_MEMBERS(team, k, count, element)                                                  \
    for (int k = 0; k < (count) && TEAM > 1; k++)                                                  \
        element = members_sum(team, element);

INLINE void team_sums(Team team, real *values, int count)
{
    SUM_OVER_MEMBERS(team, k, count, values[k])
}
#endif

INLINE real lanes_sum(reals v)
{
    return ACROSS(PLUS, v);
}

#define lanes_product(v) ACROSS(TIMES, v)
#define lanes_maximum(v) (-lanes_minimum(-(v)))

#if WIDTH == 1
#define lanes_minimum(v) (v)
#else
INLINE real lanes_minimum(reals v)
{
    return any(v != v) ? (real)NAN : ACROSS(fmin, v);
}
#endif

INLINE real team_sum(Team team, reals v)
{
    return members_sum(team, lanes_sum(v));
}

INLINE real team_product(Team team, reals v)
{
    return members_product(team, lanes_product(v));
}

INLINE real team_minimum(Team team, reals v)
{
    return members_minimum(team, lanes_minimum(v));
}

INLINE real team_maximum(Team team, reals v)
{
    return -team_minimum(team, -v);
}
