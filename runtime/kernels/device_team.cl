/* A team of several work-groups, for a problem that can use a whole device. Its groups meet at a
 * board in global memory: each posts its partial sums, waits for the rest, and adds them all up in
 * one order.
 *
 * OpenCL does not promise that groups run at the same time. So a launch has at most one for each
 * compute unit, they muster before any work, and each wait has a limit. A group that gives up marks
 * the board as broken. That ends every wait and makes every sum NaN, and the host then drops the
 * results and uses a plan without meetings. Nor does OpenCL promise that groups see each other's
 * writes, so only CPUs, whose caches are coherent, and NVIDIA's GPUs, which have a fence for it,
 * get such teams. */

#define TEAM_GROUPS (TEAM / GROUP)
#define WARPS (GROUP / PARTNERS)
#define SUMS_A_MEETING (2048 / WARPS < MOST_POSTED ? 2048 / WARPS : MOST_POSTED)

#define AT_ONCE 8 /* Loads that overlap. */

/* In looks at the board, of about half a microsecond each. */
#define MUSTER_PATIENCE (IS_NVIDIA ? 1u << 22 : 1u << 21)
#define MEETING_PATIENCE (1u << 28)

/* In the group's local memory. */
#define TOTAL(team, k) (team).exchange[k]
#define WARPS_PART(team, warp, k) (team).exchange[(1 + (warp)) * SUMS_A_MEETING + (k)]
#define PHASE(team) (team).exchange[(1 + WARPS) * SUMS_A_MEETING]
#define MEETING_LENGTH ((1 + WARPS) * SUMS_A_MEETING + 1)
#define EXCHANGE_LENGTH MEETING_LENGTH

/* A group may post for the next meeting while another still reads this one's, so two places take
 * turns. A GPU's neighbours read together, and a CPU's cores keep to cache lines of their own. */
#define POSTED(team, phase, group, k)                                                              \
    ((volatile global real *)((team).arrivals +                                                    \
                              BOARD_LINE /                                                         \
                                  sizeof(uint)))[(phase) * TEAM_GROUPS * MOST_POSTED +             \
                                                 (GROUP > 1 ? (k) * TEAM_GROUPS + (group)          \
                                                            : (group) * MOST_POSTED + (k))]

INLINE void group_barrier(void)
{
#if GROUP > 1
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

INLINE void device_fence(void)
{
#if IS_NVIDIA
    asm volatile("membar.gl;" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/* On a busy CPU, the group that is awaited may need this very core, so a long wait sleeps. Returns
 * how many looks the pause was worth. */
INLINE uint bide(uint looks)
{
#if defined(__x86_64__) && defined(__linux__)
    long call = 35 /* nanosleep */, time[2] = {0, 20000};
    if (looks > 4096) {
        __asm__ volatile("syscall" : "+a"(call) : "D"(time), "S"(0L) : "rcx", "r11", "memory");
        return 64;
    }
    __asm__ volatile("pause");
#elif !IS_NVIDIA
    for (volatile int idle = 0; idle < 256; idle++)
        continue;
#endif
    return 1;
}

/* One member of each group calls this. The arrivals add up to 2^31, so the last one flips the top
 * bit, and nothing needs to be reset. Returns that bit, or -1 if the board is broken. */
INLINE int await_groups(Team team, uint patience)
{
    device_fence();
    uint before = atomic_add(team.arrivals, team.member ? 1 : (1u << 31) - (TEAM_GROUPS - 1));
    for (uint looks = 1; !((*team.arrivals ^ before) >> 31); looks += bide(looks)) {
        if (looks >= patience || (looks % 64 == 1 && looks > 1 && *team.is_broken)) {
            *team.is_broken = 1;
            return -1;
        }
    }
    device_fence();
    return ~before >> 31;
}

/* Once all members have come here, each sees what the others wrote to global memory before. */
INLINE void team_barrier(Team team)
{
    group_barrier();
    if (team.member % GROUP == 0 && PHASE(team) >= 0)
        PHASE(team) = await_groups(team, MEETING_PATIENCE);
    group_barrier();
}

enum { BY_SUM, BY_PRODUCT, BY_MINIMUM };

INLINE real combined(int how, real a, real b)
{
    return how == BY_SUM ? a + b : how == BY_PRODUCT ? a * b : LESSER(a, b);
}

INLINE real over_warp(Team team, int how, real value)
{
    _Pragma("unroll") for (int distance = PARTNERS / 2; distance > 0; distance /= 2)
    {
        real other = partners(team, &value, distance);
        value = combined(how, value, other);
    }
    return value;
}

/* The same, to the bit, in each of a warp's members. */
INLINE real warp_sum(real value)
{
    _Pragma("unroll") for (int distance = PARTNERS / 2; distance > 0; distance /= 2) value =
        unfused_sum(value, partners((Team){0, ~0u}, &value, distance));
    return value;
}

INLINE void contribute(Team team, int how, int k, real value)
{
    value = over_warp(team, how, value);
    if (team.member % PARTNERS == 0)
        WARPS_PART(team, team.member % GROUP / PARTNERS, k) = value;
}

/* Makes the first `count` totals from what was contributed. */
static __attribute__((noinline)) void meet(Team team, int how, int count)
{
    int place = team.member % GROUP;
    group_barrier();
    int phase = PHASE(team) > 0;
    for (int k = place; k < count; k += GROUP) {
        real total = WARPS_PART(team, 0, k);
        for (int warp = 1; warp < WARPS; warp++)
            total = combined(how, total, WARPS_PART(team, warp, k));
        POSTED(team, phase, team.member / GROUP, k) = total;
    }
    team_barrier(team);
    /* A warp adds up each of a few totals, and a member each of many. */
    int sharers = count > 2 * WARPS ? 1 : PARTNERS;
    real neutral = how == BY_SUM ? 0 : how == BY_PRODUCT ? 1 : INFINITY;
    for (int k = place / sharers; k < count; k += GROUP / sharers) {
        real total = neutral;
        for (int first = place % sharers; first < TEAM_GROUPS; first += AT_ONCE * sharers) {
            real parts[AT_ONCE];
            _Pragma("unroll") for (int at = 0; at < AT_ONCE; at++) parts[at] =
                first + at * sharers < TEAM_GROUPS ? POSTED(team, phase, first + at * sharers, k)
                                                   : neutral;
            _Pragma("unroll") for (int at = 0; at < AT_ONCE; at++) total =
                combined(how, total, parts[at]);
        }
        total = sharers > 1 ? over_warp(team, how, total) : total;
        if (place % sharers == 0)
            TOTAL(team, k) = PHASE(team) < 0 ? NAN : total;
    }
    group_barrier();
}

#define OVER_GROUPS(name, how)                                                                     \
    INLINE real name(Team team, real value)                                                        \
    {                                                                                              \
        contribute(team, how, 0, value);                                                           \
        meet(team, how, 1);                                                                        \
        return TOTAL(team, 0);                                                                     \
    }
OVER_GROUPS(members_sum, BY_SUM)
OVER_GROUPS(members_product, BY_PRODUCT)
OVER_GROUPS(members_minimum, BY_MINIMUM)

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

#define members_maximum(team, value) (-members_minimum(team, -(value)))

#if DOUBLE
/* The first position of the least value. A member with no position has -1. */
INLINE long members_argmin(Team team, real value, long position)
{
    real least = members_minimum(team, value);
    real first = members_minimum(team, position < 0 || value > least ? INFINITY : (real)position);
    return isfinite(first) ? (long)first : -1;
}

/* An integer goes in two halves, which doubles hold exactly. */
#define LOW_HALF(whole) ((real)((whole) & 0xffffffffL))
#define FROM_HALVES(high, low) ((long)(((ulong)(long)(high) << 32) + (ulong)(long)(low)))

INLINE long members_whole_sum(Team team, long value)
{
    real halves[2] = {(real)(value >> 32), LOW_HALF(value)};
    team_sums(team, halves, 2);
    return FROM_HALVES(halves[0], halves[1]);
}

INLINE long members_whole_minimum(Team team, long value)
{
    real high = members_minimum(team, (real)(value >> 32));
    real low = members_minimum(team, (value >> 32) == high ? LOW_HALF(value) : INFINITY);
    return FROM_HALVES(high, low);
}

#define members_whole_maximum(team, value) (~members_whole_minimum(team, ~(value)))
#endif

INLINE Team join_device_team(local real *exchange, global uchar *board)
{
    global uchar *own = board + BOARD_BYTES(get_global_id(0) / TEAM, TEAM_GROUPS);
    Team team = {get_global_id(0) % TEAM, ~0u, exchange, (volatile global uint *)board,
                 (volatile global uint *)own};
    return team;
}

INLINE bool muster(Team team)
{
    if (team.member % GROUP == 0)
        PHASE(team) = *team.is_broken ? -1 : await_groups(team, MUSTER_PATIENCE);
    group_barrier();
    return PHASE(team) >= 0;
}

/* As in entry.cl. A kernel with less than a team for each problem holds no meetings. */
#define KERNEL(name, body, items)                                                                  \
    kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void name(                           \
        EACH_ARGUMENT(DECLARE_ARGUMENT) int count, global uchar *board)                            \
    {                                                                                              \
        local real exchange[EXCHANGE_LENGTH];                                                      \
        Team team = join_device_team(exchange, board);                                             \
        if ((items) < (ulong)count * TEAM ? get_global_id(0) < (items) : muster(team))             \
            body(EACH_ARGUMENT(PASS_ARGUMENT) count, get_global_id(0), team,                       \
                 open_workspace(scratch, get_global_id(0)));                                       \
    }
