/* The writing of results. */

#if RESULTS_ARE_DOUBLE
#define STORED double
#else
#define STORED float
#endif
typedef STORED stored;

typedef struct {
    ResultArrays results;
    ulong problem, padded_count;
    bool is_writer, has_estimate;
    int status, iterations;
} Output;

/* An element of the result that follows `before` bytes a problem, and has `length` numbers each. */
#define RESULT_ELEMENT(type) ((global type *)RESULT_ARRAY(out, before) + out->problem * length + at)
#define PUT(type, value)                                                                           \
    if (out->is_writer)                                                                            \
    *RESULT_ELEMENT(type) = (type)(value)

INLINE void put_real(const Output *out, ulong before, int length, int at, real value)
{
    PUT(stored, out->has_estimate ? value : NAN);
}

INLINE void put_count(const Output *out, ulong before, int length, int at, int value)
{
    PUT(int, value);
}

INLINE void put_integer(const Output *out, ulong before, int length, int at, long value)
{
    PUT(long, out->has_estimate ? value : 0);
}

INLINE void put_status(const Output *out, ulong before, int length, int at, int value)
{
    PUT(uchar, value);
}

#if WIDTH > 1
/* The elements from `at`, as many as there are. A GPU stores a vector at once only if it is
 * aligned. */
INLINE void put_reals(const Output *out, ulong before, int length, int at, reals values)
{
    global stored *to = RESULT_ELEMENT(stored);
    values = out->has_estimate ? values : (reals)(NAN);
    if (GROUP == 1 && at + WIDTH <= length) {
        JOIN(vstore, WIDTH)(JOIN(convert_, JOIN(STORED, WIDTH))(values), 0, to);
        return;
    }
    real lanes[WIDTH];
    JOIN(vstore, WIDTH)(values, 0, lanes);
    if (WIDTH == 4 && length % WIDTH == 0 && before * PADDED_COUNT(1) % (4 * sizeof(stored)) == 0) {
        *(global JOIN(STORED, 4) *)to = (JOIN(STORED, 4))((stored)lanes[0], (stored)lanes[1],
                                                          (stored)lanes[2], (stored)lanes[3]);
        return;
    }
    _Pragma("unroll") for (int k = 0; k < WIDTH; k++) if (at + k < length) to[k] = (stored)lanes[k];
}

INLINE void put_integers(const Output *out, ulong before, int length, int at, integers values)
{
    long lanes[WIDTH];
    JOIN(vstore, WIDTH)(out->has_estimate ? values : (integers)(0), 0, lanes);
    _Pragma("unroll") for (int k = 0; k < WIDTH; k++) if (at + k < length) RESULT_ELEMENT(long)[k] =
        lanes[k];
}
#endif
