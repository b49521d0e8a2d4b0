/* A work-item takes ABREAST problems: one or, on a CPU, one for each lane. Most routines still
 * serve a problem at a time. One that runs abreast serves them all, so each of its pointers is to
 * an array, and `x` holds a vector for each coordinate. */

#define ITEMS_FOR(count) (((ulong)(count) + ABREAST - 1) / ABREAST * TEAM)
#define EACH_LANE(lane) _Pragma("unroll") for (int lane = 0; lane < ABREAST; lane++)

#define OPEN_LANE(problem, cache, lane, its_draw)                                                  \
    *(problem) = (Problem){team, table, whole_table, cache, OWN_TAPES};                            \
    (problem)->draw = its_draw;                                                                    \
    model_open(problem, chunk, PROBLEM_AT(lane));                                                  \
    model_prepare(problem)

#if ABREAST == 1
#define IN_TURN EACH_LANE
#define PROBLEM_AT(lane) (item / TEAM)
#else
#define IN_TURN(lane) _Pragma("unroll 1") for (int lane = 0; lane < ABREAST; lane++)
/* Lanes past the end repeat the last problem, and write its results again. */
#define PROBLEM_AT(lane) min((item * ABREAST) + (lane), (ulong)count - 1)

/* Each statement of such a routine runs for each lane, with the names that it would have alone. */
#ifdef IS_LM
#define OPEN_LANES Quadratic *quadratics = q
#define ENTER_LANE                                                                                 \
    Quadratic *q = quadratics + lane;                                                              \
    real *gradient = q->gradient
#else
#define OPEN_LANES                                                                                 \
    const Output *outs = out;                                                                      \
    Tally *tallies = invalid
#define ENTER_LANE                                                                                 \
    const Output *out = outs + lane;                                                               \
    Tally *invalid = tallies + lane
#endif

#define IN_LANE(type, v) ((const type *)&(v))[lane]
#define LANE_FIELD(k, lane, type, field, unused) (type) problem[k].field
#define LANE_GATHERED(k, lane, type, field, at) (type) problem[k].field[(at).lane]
#define LANE_CACHED(k, lane, type, name, at) ((const type *)problem[k].cache->name)[at]
#define CACHED_ABREAST(name, at) ((reals)(LANES(LANE_CACHED, real, name, at)))
#define FIELD_OF_LANES(type, field) LANES(LANE_FIELD, type, field, 0)
#endif

/* Such a routine writes its results an element at a time, and any other a vector at a time. */
#if ABREAST == 1
typedef reals Tally;
#define has_any(team, tally) (team_sum(team, tally) > 0)
#define PUT_WIDE(type, out, before, length, at, values)                                            \
    put_##type##s(out, before, length, (at).s0, (type##s)(values))
#else
typedef real Tally;
#define has_any(team, tally) ((tally) > 0)
#define PUT_WIDE(type, out, before, length, at, value) put_##type(out, before, length, at, value)
#endif
