/* Numbers, and vectors of WIDTH of them: one lane for each observation. */

#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#define MASK long
#define EPSILON DBL_EPSILON
#define SMALLEST DBL_MIN
#else
#define REAL float
#define MASK int
#define EPSILON FLT_EPSILON
#define SMALLEST FLT_MIN
#endif

/* The hardware's exponential is off by about as much as rounding its argument puts it off. */
#if IS_NVIDIA && !DOUBLE
#undef exp
#define exp native_exp
#endif

typedef REAL real;
#define R(literal) ((real)literal##f)

/* These serve scalars and vectors, reals and integers. A NaN is never dropped. */
#define LESSER(a, b) (((a) < (b)) | ((a) != (a)) ? (a) : (b))
#define GREATER(a, b) (((a) > (b)) | ((a) != (a)) ? (a) : (b))
#define SIGN(a) ((a) > 0 ? (real)1 : (a) < 0 ? (real)-1 : (a))
#define MODULO(a, b) ((a) - (b) * floor((a) / (b)))
#define FLOORED(rest, b) (((rest) != 0) & (((rest) < 0) != ((b) < 0)) ? (rest) + (b) : (rest))
#define WHOLE_MODULO(a, b) FLOORED((a) % (((b) == 0) | ((b) == -1) ? 1 : (b)), b)
#define IN_RANGE(i, n) (((i) < 0) | ((n) < 1) ? 0 : (i) < (n) ? (i) : (n) - 1)

#if WIDTH == 1
typedef real reals;
#define ACROSS(combine, v) (v)
#else

typedef JOIN(REAL, WIDTH) reals;
typedef JOIN(MASK, WIDTH) masks;
typedef JOIN(long, WIDTH) integers;
#define to_reals JOIN(convert_, JOIN(REAL, WIDTH))
#define to_masks JOIN(convert_, JOIN(MASK, WIDTH))
#define to_integers JOIN(convert_long, WIDTH)
#define saturated_integers JOIN(to_integers, _sat)

#define LANES2(F, t, p, v) F(0, s0, t, p, v), F(1, s1, t, p, v)
#define LANES4(F, t, p, v) LANES2(F, t, p, v), F(2, s2, t, p, v), F(3, s3, t, p, v)
#define LANES8(F, t, p, v)                                                                         \
    LANES4(F, t, p, v), F(4, s4, t, p, v), F(5, s5, t, p, v), F(6, s6, t, p, v), F(7, s7, t, p, v)
#define LANES16(F, t, p, v)                                                                        \
    LANES8(F, t, p, v), F(8, s8, t, p, v), F(9, s9, t, p, v), F(10, sa, t, p, v),                  \
        F(11, sb, t, p, v), F(12, sc, t, p, v), F(13, sd, t, p, v), F(14, se, t, p, v),            \
        F(15, sf, t, p, v)
#define LANES JOIN(LANES, WIDTH)

#define LANE_NUMBER(k, lane, type, p, at) (type)(k)
#define LANE_AT(k, lane, type, p, at) (type)(p)[(at).lane]
#define LANE_OWN(k, lane, type, p, at) (p)[(at).lane * WIDTH + k]
#define LANE_BEFORE(k, lane, type, p, left) (type)(p)[min(k, (left) - 1)]

#define LOAD(p) JOIN(vload, WIDTH)(0, p)
#define GATHER(types, type, p, at) ((types)(LANES(LANE_AT, type, p, at)))
/* From an array of vectors, in which each lane reads only itself. */
#define OWN_LANES(types, type, p, at) ((types)(LANES(LANE_OWN, type, p, at)))
/* Lanes past the end repeat the last element, so nothing beyond a problem is read. */
#define LOAD_SOME(types, type, p, left)                                                            \
    ((left) >= WIDTH ? to_##types(LOAD(p)) : (types)(LANES(LANE_BEFORE, type, p, left)))

/* A CPU cannot follow the many columns of a table by itself. A hint past the end is harmless. */
#if defined(__x86_64__) || defined(__aarch64__)
#define LOOK_AHEAD(p) __builtin_prefetch((const void *)((size_t)(p) + 256))
#else
#define LOOK_AHEAD(p) 0
#endif

INLINE masks live_lanes(int left)
{
    return (masks)(LANES(LANE_NUMBER, MASK, 0, 0)) < (masks)(left);
}

INLINE integers lane_indices(int first, int count)
{
    return min((integers)(LANES(LANE_NUMBER, long, 0, 0)) + (long)first, (integers)(count - 1));
}

#define ACROSS2(combine, v) combine((v).s0, (v).s1)
#define ACROSS4(combine, v) ACROSS2(combine, combine((v).lo, (v).hi))
#define ACROSS8(combine, v) ACROSS4(combine, combine((v).lo, (v).hi))
#define ACROSS16(combine, v) ACROSS8(combine, combine((v).lo, (v).hi))
#define ACROSS JOIN(ACROSS, WIDTH)

INLINE long longest_lane(integers v)
{
    return ACROSS(max, v);
}

#endif
