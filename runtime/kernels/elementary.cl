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

/* PoCL's functions of one number are slower than those of a whole vector. */
INLINE real lone_exp(real x)
{
    return GROUP > 1 ? exp(x) : exp((JOIN(REAL, 4))(x)).x;
}

#if DOUBLE
#define LOG_2_REST 1.4286068203094173e-6 /* Beyond its first 16 bits. */
#else
#define LOG_2_REST 1.4286068e-6f
#endif

/* With x = 2^k (1 + f) and s = f / (2 + f), the logarithm of 1 + f is 2 artanh(s). Its series is
 * written as a small correction to f, and log(2) in two parts, so it errs by under one rounding. */
INLINE real lone_log(real x)
{
    if (GROUP > 1 || !(x >= SMALLEST && x < INFINITY))
        return log(x);
    const int digits = DOUBLE ? 52 : 23;
    MASK bits = JOIN(as_, MASK)(x), k = (bits - JOIN(as_, MASK)((real)M_SQRT1_2_F)) >> digits;
    real f = JOIN(as_, REAL)(bits - k * ((MASK)1 << digits)) - 1, s = f / (2 + f), z = s * s;
    real series = 0, half_square = f * f / 2;
    _Pragma("unroll") for (int n = DOUBLE ? 19 : 7; n > 0; n -= 4) series =
        series * (z * z) + ((real)2 / n + (real)2 / (n + 2) * z);
    real rest = s * (half_square + z * series) + k * LOG_2_REST;
    return k * R(0.693145751953125) + (f - (half_square - rest));
}

/* A CPU's pow takes as long as 30 exponentials. This one puts back what rounding takes from the
 * logarithm and the product, and leaves to the library the edges, powers that can be exact, and
 * those that would be off by over a few roundings. */
INLINE reals pow_of_lanes(reals base, reals exponent)
{
    if (GROUP > 1)
        return pow(base, exponent);
    reals logarithm = log(base), product = exponent * logarithm;
    reals lost = fabs(logarithm) > 1 ? fma(base, exp(-logarithm), (reals)(-1)) : (reals)(0);
    reals power = exp(product);
    power += power * (fma(exponent, logarithm, -product) + exponent * lost);
    masks is_plain = (fabs(logarithm) < 64) & (2 * exponent != floor(2 * exponent)) &
                     (fabs(product) < (fabs(exponent) < 4 ? (reals)(64) : (reals)(4)));
    masks is_missing = isnan(base) & (exponent != 0);
    return all(is_plain | is_missing) ? power : is_plain ? power : pow(base, exponent);
}

#endif
