/* The simplex of Nelder and Mead ("A simplex method for function minimization", 1965), in all
 * coordinates or in some. Every move tries one corner at a new place on its line through a centre,
 * so the cost is called in one place and neighbouring problems stay in step. Trial points are
 * clamped to the box. */

#define SIDES (IS_SUBPLEX && P > 5 ? 5 : P)
#define MOST_WIDENINGS (DOUBLE ? 16 : 8)

/* Corners are picked by selection, never by a variable subscript, so that they can be registers. */
typedef struct {
    MATRIX(corners, (SIDES + 1) * SIDES);
    real costs[SIDES + 1];
    int sides;
#if IS_SUBPLEX
    int axes[SIDES];
#endif
} Simplex;

#if IS_SUBPLEX
#define AXIS(simplex, side) (simplex)->axes[side]
#else
#define AXIS(simplex, side) (side)
#endif
#define CORNER(simplex, corner, side) AT((simplex)->corners, (corner) * SIDES + (side))
#define EACH_SIDE(side, simplex)                                                                   \
    EACH (side, SIDES)                                                                             \
        if (side < (IS_SUBPLEX ? (simplex)->sides : FREE))
#define EACH_CORNER(corner, simplex)                                                               \
    EACH (corner, SIDES + 1)                                                                       \
        if (corner <= (IS_SUBPLEX ? (simplex)->sides : FREE))

typedef enum { BUILDING, SHRINKING_ALL, REFLECTING, EXPANDING, CONTRACTING } Stage;

typedef struct {
    Stage stage;
    int corner;
    real factor; /* The trial point is centre + factor * (place - centre). */
    real centre[SIDES], place[SIDES], cost; /* `place` and `cost` are the corner's. */
    int best;
    real least, second_worst;
} Attempt;

INLINE void read_corner(const Simplex *simplex, int wanted, real *place)
{
    EACH_CORNER (corner, simplex)
        EACH_SIDE (side, simplex)
            place[side] = corner == 0 || corner == wanted ? narrow(CORNER(simplex, corner, side))
                                                          : place[side];
}

INLINE void write_corner(Simplex *simplex, int wanted, const real *place, real cost)
{
    EACH_CORNER (corner, simplex) {
        simplex->costs[corner] = corner == wanted ? cost : simplex->costs[corner];
        EACH_SIDE (side, simplex)
            CORNER(simplex, corner, side) =
                corner == wanted ? widen(place[side]) : CORNER(simplex, corner, side);
    }
}

/* Corner 0 is x, and each other lies an edge away, on the side where the box has room. */
INLINE void lay_out(Simplex *simplex, const Box *box, const real *x, const real *edges, real cost)
{
    simplex->costs[0] = cost;
    EACH_SIDE (side, simplex) {
        int k = AXIS(simplex, side);
        real ahead = clamped(box, k, x[k] + edges[k]), behind = clamped(box, k, x[k] - edges[k]);
        real end = 2 * fabs(ahead - x[k]) >= fabs(behind - x[k]) ? ahead : behind;
        EACH_CORNER (corner, simplex)
            CORNER(simplex, corner, side) = widen(corner == side + 1 ? end : x[k]);
    }
}

/* Sets up the reflection of the worst corner in the centroid of the others. */
INLINE void aim_at_worst(const Simplex *simplex, Attempt *attempt)
{
    attempt->least = INFINITY;
    attempt->cost = attempt->second_worst = -INFINITY;
    EACH_CORNER (corner, simplex) {
        real cost = simplex->costs[corner];
        attempt->best = cost < attempt->least ? corner : attempt->best;
        attempt->least = fmin(attempt->least, cost);
        attempt->corner = cost >= attempt->cost ? corner : attempt->corner;
        attempt->second_worst = fmax(attempt->second_worst, fmin(attempt->cost, cost));
        attempt->cost = fmax(attempt->cost, cost);
    }
    read_corner(simplex, attempt->corner, attempt->place);
    EACH_SIDE (side, simplex) {
        real total = 0;
        EACH_CORNER (corner, simplex)
            total += narrow(CORNER(simplex, corner, side)) - attempt->place[side];
        attempt->centre[side] = attempt->place[side] + total * (1 / (real)simplex->sides);
    }
    attempt->stage = REFLECTING;
    attempt->factor = -1;
}

/* Whether the worst corner is within `share` of an edge from the centre, or within rounding. */
INLINE bool has_shrunk(const Simplex *simplex, const Attempt *attempt, const real *edges,
                       real share)
{
    bool is_small = true;
    EACH_SIDE (side, simplex)
        is_small &=
            fabs(attempt->place[side] - attempt->centre[side]) <=
            share * fabs(edges[AXIS(simplex, side)]) + 2 * EPSILON * fabs(attempt->centre[side]);
    return is_small;
}

/* Takes the cost of a corner that is being laid out. While that is the first corner's, the edge may
 * be far too short, so longer ones are tried. Returns whether the corner is settled. */
INLINE bool settle_edge(Simplex *simplex, Attempt *attempt, const real *point, real cost,
                        int *widenings)
{
    bool is_level =
        attempt->corner > 0 && fabs(cost - simplex->costs[0]) <= 4 * EPSILON * fabs(cost);
    is_level &= cost < INFINITY;
    if (attempt->factor == 1 || (!is_level && cost < INFINITY))
        write_corner(simplex, attempt->corner, point, cost);
    bool widens = is_level && (*widenings)++ < MOST_WIDENINGS;
    attempt->factor = widens ? 100 * attempt->factor : 1;
    *widenings = widens ? *widenings : 0;
    return !widens;
}

/* Lowers x and its cost, which is NaN if it is not yet known, until the simplex has shrunk to
 * `share` of its edges or its costs agree. Returns how far they are apart. */
INLINE real descend(const Problem *problem, Fit *fit, Simplex *simplex, real *x, real *best_cost,
                    const real *edges, real share, bool may_widen, int most_iterations)
{
    /* Gao and Han's coefficients (2012) keep a simplex of many sides from flattening. */
    real sides = (real)max(simplex->sides - 4, 2), expansion = 1 + 2 / sides;
    real contraction = R(0.75) - R(0.5) / sides, shrinkage = 1 - 1 / sides;
    lay_out(simplex, &fit->box, x, edges, *best_cost);
    Attempt attempt = {BUILDING, !isnan(*best_cost), 1};
    read_corner(simplex, 0, attempt.centre);
    read_corner(simplex, attempt.corner, attempt.place);
    int widenings = 0;
    for (;;) {
        real point[SIDES];
        EACH_SIDE (side, simplex) {
            int k = AXIS(simplex, side);
            real centre = attempt.centre[side];
            x[k] = point[side] =
                clamped(&fit->box, k, centre + attempt.factor * (attempt.place[side] - centre));
        }
        real cost = model_cost(problem, x);
        cost = isfinite(cost) ? cost : INFINITY;

        if (attempt.stage == BUILDING) {
            if (attempt.corner == 0 && cost == INFINITY)
                return *best_cost = INFINITY;
            widenings = may_widen ? widenings : MOST_WIDENINGS;
            if (!settle_edge(simplex, &attempt, point, cost, &widenings))
                continue;
        }
        bool is_better = cost < attempt.cost, is_for_all = attempt.stage <= SHRINKING_ALL;
        if (attempt.stage == SHRINKING_ALL || (is_better && !is_for_all)) {
            write_corner(simplex, attempt.corner, point, cost);
            attempt.cost = cost;
            EACH_SIDE (side, simplex)
                attempt.place[side] = point[side];
        }
        if (attempt.stage == REFLECTING && (cost < attempt.least || cost >= attempt.second_worst)) {
            attempt.stage = cost < attempt.least ? EXPANDING : CONTRACTING;
            attempt.factor = cost < attempt.least ? expansion : contraction;
            continue;
        }
        if (attempt.stage == CONTRACTING && !is_better) {
            read_corner(simplex, attempt.best, attempt.centre);
            attempt.stage = SHRINKING_ALL;
            attempt.factor = shrinkage;
            attempt.corner = -1;
        }
        if (attempt.stage <= SHRINKING_ALL) {
            attempt.corner += attempt.corner + 1 == attempt.best ? 2 : 1;
            if (attempt.corner <= simplex->sides) {
                read_corner(simplex, attempt.corner, attempt.place);
                continue;
            }
        }

        fit->iterations += attempt.stage != BUILDING;
        aim_at_worst(simplex, &attempt);
        if (attempt.cost - attempt.least <=
                (DOUBLE ? 1 : 40) * least_gain(problem, attempt.least) ||
            has_shrunk(simplex, &attempt, edges, share) || fit->iterations >= most_iterations)
            break;
    }
    read_corner(simplex, attempt.best, attempt.centre);
    EACH_SIDE (side, simplex) {
        int k = AXIS(simplex, side);
        x[k] = attempt.centre[side];
        fit->moved[k] = 0;
        EACH_CORNER (corner, simplex)
            fit->moved[k] += 4 * fabs(narrow(CORNER(simplex, corner, side)) - x[k]);
    }
    *best_cost = attempt.least;
    return attempt.cost - attempt.least;
}
