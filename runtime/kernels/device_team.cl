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
#define AT_ONCE 8 /* Loads that overlap. */

/* In looks at the board, of about half a microsecond each. */
#define MUSTER_PATIENCE (IS_NVIDIA ? 1u << 22 : 1u << 21)
#define MEETING_PATIENCE (1u << 28)

#define PHASE(team) (team).exchange[EXCHANGE_LENGTH - 1]

/* A group may post for the next meeting while another still reads this one's, so two places take
 * turns. A GPU's neighbours read together, and a CPU's cores keep to cache lines of their own. */
#define POSTED(team, phase, group, k)                                                              \
    ((volatile global real *)((team).arrivals +                                                    \
                              BOARD_LINE /                                                         \
                                  sizeof(uint)))[(phase) * TEAM_GROUPS * MOST_POSTED +             \
                                                 (GROUP > 1 ? (k) * TEAM_GROUPS + (group)          \
                                                            : (group) * MOST_POSTED + (k))]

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

static __attribute__((noinline)) void meet(Team team, int how, int count)
{
    int place = team.member % GROUP;
    group_barrier();
    int phase = PHASE(team) > 0;
    for (int k = place; k < count; k += GROUP)
        POSTED(team, phase, team.member / GROUP, k) = over_warps(team, how, k);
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
        total = sharers > 1 ? over_partners(team, how, total) : total;
        if (place % sharers == 0)
            TOTAL(team, k) = PHASE(team) < 0 ? NAN : total;
    }
    group_barrier();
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
        local real exchange[LOCAL_LENGTH];                                                         \
        Team team = join_device_team(exchange, board);                                             \
        if ((items) < (ulong)count * TEAM ? get_global_id(0) < (items) : muster(team))             \
            body(EACH_ARGUMENT(PASS_ARGUMENT) count, get_global_id(0), team,                       \
                 open_workspace(scratch, get_global_id(0)));                                       \
    }
