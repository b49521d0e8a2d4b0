/* Elementary functions for programs with vectors, where a CPU's own are slow or unsafe. */

#if WIDTH > 1

/* In PoCL, one huge or infinite lane spoils the others' results. */
#define LANE_APPLIED(k, lane, function, v, unused) function((v).lane)
#if IS_NVIDIA
#define GUARDED(function)                                                                          \
    INLINE reals function##_of_lanes(reals v)                                                      \
    {                                                                                              \
        return function(v);                                                                        \
    }
#else
#define GUARDED(function)                                                                          \
    INLINE reals function##_of_lanes(reals v)                                                      \
    {                                                                                              \
        masks is_large = !(fabs(v) < R(1e5));                                                      \
        reals result = function(is_large ? (reals)(0) : v);                                        \
        return any(is_large) ? (is_large ? (reals)(LANES(LANE_APPLIED, function, v, 0)) : result)  \
                             : result;                                                             \
    }
#endif
GUARDED(sin)
GUARDED(cos)
GUARDED(tan)

#if GROUP > 1
#define lone_exp exp
#define lone_log log
#define exp_of_lanes exp
#define log_of_lanes log
#define log1p_of_lanes log1p
#else
/* PoCL's exponential and logarithms take several times as long as these, which also err by under
 * one rounding. */
#define LOG_2_START R(0.693145751953125) /* Its first 16 bits, so that multiples are exact. */
#if DOUBLE
#define LOG_2_REST 1.4286068203094173e-6
#define BITS ulong
#else
#define LOG_2_REST 1.4286068e-6f
#define BITS uint
#endif
#define DIGITS (DOUBLE ? 52 : 23)
#define BIAS (DOUBLE ? 1023 : 127)
/* From this number up, the last place is 1, so a sum's lowest bits hold a whole number. */
#define UNITS ((real)((BITS)1 << DIGITS))
#define AS(type, lanes, v) JOIN(as_, JOIN(type, lanes))(v)

/* With x = k log(2) + r, Taylor's series in r. The power of 2 comes as two factors, so that only
 * the last product can overflow or underflow. */
#define DEFINE_EXP(name, type, lanes)                                                              \
    INLINE type name(type x)                                                                       \
    {                                                                                              \
        const real reach = DOUBLE ? 750 : 105, origin = UNITS + 2 * BIAS;                          \
        x = x > reach ? (type)(reach) : x;                                                         \
        x = x < -reach ? (type)(-reach) : x;                                                       \
        type rounded = x * (real)M_LOG2E_F + origin, k = rounded - origin;                         \
        type start = x - k * LOG_2_START, r = start - k * LOG_2_REST, square = r * r;              \
        real term = DOUBLE ? R(1.0) / 6227020800L : R(1.0) / 5040;                                 \
        type series = 0;                                                                           \
        _Pragma("unroll") for (int n = DOUBLE ? 13 : 7; n > 1; term *= n * (n - 1), n -= 2)        \
            series = series * square + (term * n + term * r);                                      \
        type power = 1 + (start + (square * series - k * LOG_2_REST));                             \
        JOIN(BITS, lanes) both = AS(BITS, lanes, rounded), first = both >> 1;                      \
        return power * AS(REAL, lanes, first << DIGITS) *                                          \
               AS(REAL, lanes, (both - first) << DIGITS);                                          \
    }
DEFINE_EXP(lone_exp, real, )
DEFINE_EXP(exp_of_lanes, reals, WIDTH)

/* log(x / 2^shift) + small, for a positive and normal x. With x = 2^k (1 + f) and s = f / (2 + f),
 * the logarithm of 1 + f is 2 artanh(s), whose series is written as a correction to f. */
#define DEFINE_LOG(name, type, lanes)                                                              \
    INLINE type name(type x, type shift, type small)                                               \
    {                                                                                              \
        const BITS least = AS(BITS, , (real)M_SQRT1_2_F), fraction = ((BITS)1 << DIGITS) - 1;      \
        JOIN(BITS, lanes) bits = AS(BITS, lanes, x) + (((BITS)BIAS << DIGITS) - least);            \
        type k = AS(REAL, lanes, bits >> DIGITS | AS(BITS, , UNITS)) - (UNITS + BIAS + shift);     \
        type f = AS(REAL, lanes, (bits & fraction) + least) - 1, s = f / (2 + f), z = s * s;       \
        type series = 0, half_square = f * f / 2;                                                  \
        _Pragma("unroll") for (int n = DOUBLE ? 19 : 7; n > 0; n -= 4) series =                    \
            series * (z * z) + ((real)2 / n + (real)2 / (n + 2) * z);                              \
        type rest = s * (half_square + z * series) + (k * LOG_2_REST + small);                     \
        return k * LOG_2_START + (f - (half_square - rest));                                       \
    }
DEFINE_LOG(plain_log, real, )
DEFINE_LOG(plain_logs, reals, WIDTH)

INLINE real lone_log(real x)
{
    return x >= SMALLEST && x < INFINITY ? plain_log(x, 0, -R(0.0)) : log(x);
}

INLINE reals log_with_edges(reals x, reals plain)
{
    reals edge = x == 0 ? (reals)(-INFINITY) : x < 0 ? (reals)(NAN) : x;
    return (x > 0) & (x < INFINITY) ? plain : edge;
}

INLINE reals log_of_lanes(reals x)
{
    masks is_tiny = x < SMALLEST;
    return log_with_edges(
        x, plain_logs(is_tiny ? x * UNITS : x, is_tiny ? (reals)(DIGITS) : (reals)(0), -R(0.0)));
}

INLINE reals log1p_of_lanes(reals x)
{
    reals sum = 1 + x;
    return log_with_edges(sum, plain_logs(sum, 0, (x - (sum - 1)) / sum));
}
#endif

/* A CPU's pow takes as long as 30 exponentials. This one puts back what rounding takes from the
 * logarithm and the product, and leaves to the library the edges, powers that can be exact, and
 * those that would be off by over a few roundings. */
INLINE reals pow_of_lanes(reals base, reals exponent)
{
    if (GROUP > 1)
        return pow(base, exponent);
    reals logarithm = log_of_lanes(base), product = exponent * logarithm;
    reals lost =
        fabs(logarithm) > 1 ? fma(base, exp_of_lanes(-logarithm), (reals)(-1)) : (reals)(0);
    reals power = exp_of_lanes(product);
    power += power * (fma(exponent, logarithm, -product) + exponent * lost);
    masks is_plain = (fabs(logarithm) < 64) & (2 * exponent != floor(2 * exponent)) &
                     (fabs(product) < (fabs(exponent) < 4 ? (reals)(64) : (reals)(4)));
    masks is_missing = isnan(base) & (exponent != 0);
    return all(is_plain | is_missing) ? power : is_plain ? power : pow(base, exponent);
}

#endif
