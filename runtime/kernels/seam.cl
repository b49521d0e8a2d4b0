/* Under a wrap, many points mean the same. An angle near a seam is summarised, and adapted to, by
 * the equivalent point nearest the mode, so its spread does not depend on where the seam lies.
 *
 * The wrap is only a function here. Where it moves a probe p to q, it shows a symmetry
 * x -> S (x - p) + q, for some signs S. A candidate made with that counts only if it wraps to the
 * same point as the original does. */

INLINE real distance_to(const real *x, const real *mode, const int *group, int wanted)
{
    real total = 0;
    EACH (k, FREE)
        total += group[k] == wanted ? (x[k] - mode[k]) * (x[k] - mode[k]) : 0;
    return total;
}

INLINE void wrap_point(const Problem *problem, const real *x, real *wrapped)
{
    EACH (k, FREE)
        wrapped[k] = x[k];
    model_wrap(problem, x, wrapped);
}

/* But for the rounding of arithmetic that also involved `other`. */
INLINE bool is_close(real a, real b, real other)
{
    return fabs(a - b) <= 256 * EPSILON * (fabs(b) + fabs(other));
}

INLINE bool wraps_to(const Problem *problem, const real *x, const real *canonical)
{
    real wrapped[P];
    wrap_point(problem, x, wrapped);
    bool is_same = true;
    EACH (k, FREE)
        is_same &= is_close(wrapped[k], canonical[k], x[k]);
    return is_same;
}

/* Tries to bring `nearest` across the seam that lies opposite it along one coordinate. */
INLINE void cross_seam(const Problem *problem, const real *mode, const int *group, int axis,
                       const real *canonical, real *nearest)
{
    real probe[P], image[P], start[P];
    int wanted = 0, members = 0;
    EACH (k, FREE) {
        start[k] = nearest[k];
        probe[k] = k == axis ? 2 * mode[k] - nearest[k] : nearest[k];
        wanted = k == axis ? group[k] : wanted;
    }
    wrap_point(problem, probe, image);
    bool has_moved = false;
    EACH (k, FREE) {
        members += group[k] == wanted;
        has_moved |= group[k] == wanted && image[k] != probe[k];
    }
    for (int signs = 0; wanted && has_moved && signs < 1 << members; signs++) {
        real candidate[P];
        int member = 0;
        EACH (k, FREE) {
            real apart = start[k] - image[k];
            candidate[k] =
                group[k] != wanted ? start[k] : probe[k] + (signs >> member++ & 1 ? -apart : apart);
        }
        if (distance_to(candidate, mode, group, wanted) <
                distance_to(nearest, mode, group, wanted) &&
            wraps_to(problem, candidate, canonical))
            EACH (k, FREE)
                nearest[k] = candidate[k];
    }
}

INLINE void nearest_equivalent(const Problem *problem, const real *mode, const real *x,
                               real *nearest)
{
    EACH (k, FREE)
        nearest[k] = x[k];
    if (!WRAPPED)
        return;
    real canonical[P];
    int group[P] = {0};
    model_wrap_groups(problem, group);
    wrap_point(problem, x, canonical);
    EACH (k, FREE)
        if (group[k] &&
            distance_to(canonical, mode, group, group[k]) < distance_to(x, mode, group, group[k]))
            nearest[k] = canonical[k];
    /* Crossing one seam can put the point beyond another, so each is tried twice. */
    for (int turn = 0; turn < 2 * FREE; turn++) {
        bool is_wrapped = false;
        EACH (k, FREE)
            is_wrapped |= k == turn % FREE && group[k];
        if (is_wrapped)
            cross_seam(problem, mode, group, turn % FREE, canonical, nearest);
    }
}

/* A wrap repeats the posterior without end, so whatever learns its widths from the chain would
 * widen them for ever. While it learns, a move may not stray to a copy beyond the canonical one.
 * The t-walk never stops learning, so it keeps to exactly one copy, which lies around the mode. */
INLINE bool strays(const Problem *problem, const real *mode, const real *from, const real *to,
                   bool is_warming)
{
#ifdef T_WALK
    const bool keeps_to_one_copy = true;
#else
    const bool keeps_to_one_copy = false;
#endif
    if (!WRAPPED || !(is_warming || keeps_to_one_copy))
        return false;
    real canonical[P], home[P];
    int group[P] = {0};
    model_wrap_groups(problem, group);
    wrap_point(problem, to, canonical);
    if (keeps_to_one_copy)
        nearest_equivalent(problem, mode, canonical, home);
    bool has_strayed = false;
    EACH (k, FREE) {
        real distance = distance_to(to, mode, group, group[k]);
        bool is_astray = keeps_to_one_copy
                             ? !is_close(to[k], home[k], canonical[k])
                             : !is_close(to[k], canonical[k], mode[k]) &&
                                   distance_to(canonical, mode, group, group[k]) < distance;
        /* A chain that starts astray must be able to come back. */
        bool returns = is_warming && distance <= distance_to(from, mode, group, group[k]);
        has_strayed |= group[k] && is_astray && !returns;
    }
    return has_strayed;
}
