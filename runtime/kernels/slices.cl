/* With many coordinates, copies of a solver's vectors in every member would fill a GPU's caches,
 * and all would repeat the same work on them. So partners deal out the elements in turn, and each
 * keeps a slice. Here is how they pass such elements around. The team is whole work-groups. */

#define PARTNER ((int)get_local_id(0) % PARTNERS)
#define SLICE_LENGTH ((FREE + PARTNERS - 1) / PARTNERS)

/* A short vector can be registers, if all loops over it are written out. */
#if FREE <= 64
#define EACH_IN_WHOLE(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#else
#define EACH_IN_WHOLE(k, count) _Pragma("unroll 4") for (int k = 0; k < (count); k++)
#endif
#if SLICE_LENGTH <= 8
#define EACH_SLOT(slot) _Pragma("unroll") for (int slot = 0; slot < SLICE_LENGTH; slot++)
#else
#define EACH_SLOT(slot) _Pragma("unroll 4") for (int slot = 0; slot < SLICE_LENGTH; slot++)
#endif

INLINE real partners_value(Team team, real value, int partner)
{
    return partners(team, &value, PARTNER ^ partner);
}

INLINE void gather_slices(Team team, const real *slice, real *whole)
{
    EACH_IN_WHOLE (k, FREE)
        whole[k] = partners_value(team, slice[k / PARTNERS], k % PARTNERS);
}

INLINE void take_slice(const real *whole, real *slice)
{
    slice[SLICE_LENGTH - 1] = 0;
    EACH_IN_WHOLE (k, FREE)
        if (k % PARTNERS == PARTNER)
            slice[k / PARTNERS] = whole[k];
}

/* SHARE_OUT for a loop in which partners meet. All take every turn, and one that is past the end
 * repeats the last element. */
#define SHARE_EVENLY(i, count)                                                                     \
    for (int i = min(problem->team.member, (int)(count) - 1), i##_turn = 0,                        \
             is_live = problem->team.member < (count);                                             \
         i##_turn < TURNS(count, 1);                                                               \
         is_live = i + TEAM < (count), i = min(i + TEAM, (int)(count) - 1), i##_turn++)

#if USES_SHUFFLE
#define ADDING_TURNS 1

INLINE uint ballot(Team team, bool holds)
{
    uint votes;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                 : "=r"(votes)
                 : "r"((uint)holds), "r"(team.lanes));
    return votes;
}

/* Of the partners that have one place, the first gets all their values, by pointer jumping. */
INLINE int turn_to_add(Team team, int places, int place, real *value)
{
    uint peers = ballot(team, place >= 0);
    _Pragma("unroll") for (int bit = 1; bit < places; bit *= 2) peers &=
        ballot(team, place & bit) ^ (place & bit ? 0 : ~0u);
    uint later = place < 0 ? 0 : peers >> PARTNER >> 1;
    int next = later ? PARTNER + 32 - (int)clz(later & -later) : -1;
    while (ballot(team, next >= 0)) {
        int distance = next < 0 ? 0 : next ^ PARTNER;
        real other = partners(team, value, distance);
        *value += next < 0 ? 0 : other;
        next = (int)partners_bits(team, (uint)next, distance);
    }
    return peers << (31 - PARTNER) << 1 ? -1 : 0;
}
#else
#define ADDING_TURNS PARTNERS
#define turn_to_add(team, places, place, value) PARTNER
#endif

/* Each partner adds a value to one of the `places` totals that they share, or to none if its place
 * is negative. The order is fixed. It is a macro because the totals may be in any memory. */
#define SCATTER_OVER_PARTNERS(team, totals, places, at, amount)                                    \
    do {                                                                                           \
        real added = amount;                                                                       \
        const int place = added == 0 ? -1 : (at);                                                  \
        const int own_turn = turn_to_add(team, places, place, &added);                             \
        _Pragma("unroll 1") for (int turn = 0; turn < ADDING_TURNS; turn++)                        \
        {                                                                                          \
            if (turn == own_turn && place >= 0)                                                    \
                (totals)[place] += added;                                                          \
            partners_barrier(team);                                                                \
        }                                                                                          \
    } while (0)

/* Each warp has `count` totals. Replaces each `element` that this member has in its slice with the
 * sum over the team's warps. */
#if SPANS_WARPS
#define SUM_OVER_WARPS(team, k, count, element)                                                    \
    _Pragma("unroll 1") for (int k##_first = 0; k##_first < (count); k##_first += SUMS_A_MEETING)  \
    {                                                                                              \
        const int k##_end = min((int)(count), k##_first + SUMS_A_MEETING);                         \
        for (int k = k##_first + PARTNER; k < k##_end; k += PARTNERS)                              \
            OWN_WARPS_PART(team, k - k##_first) = element;                                         \
        meet(team, BY_SUM, k##_end - k##_first);                                                   \
        for (int k = k##_first + PARTNER; k < k##_end; k += PARTNERS)                              \
            element = TOTAL(team, k - k##_first);                                                  \
    }
#else
#define SUM_OVER_WARPS(team, k, count, element)
#endif
