/* The writing of results. */

#if RESULTS_ARE_DOUBLE
typedef double stored;
#else
typedef float stored;
#endif

typedef struct {
    global uchar *results;
    ulong problem, padded_count;
    bool is_writer, has_estimate;
    int status, iterations;
} Output;

/* An element of the result that follows `before` bytes a problem, and has `length` numbers each. */
#define PUT(type, value)                                                                           \
    if (out->is_writer)                                                                            \
    ((global type *)(out->results + before * out->padded_count))[out->problem * length + at] =     \
        (type)(value)

INLINE void put_real(const Output *out, ulong before, int length, int at, real value)
{
    PUT(stored, out->has_estimate ? value : NAN);
}

INLINE void put_count(const Output *out, ulong before, int length, int at, int value)
{
    PUT(int, value);
}

INLINE void put_status(const Output *out, ulong before, int length, int at, int value)
{
    PUT(uchar, value);
}
