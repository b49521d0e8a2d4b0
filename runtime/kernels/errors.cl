/* Standard errors and covariances, by the delta method. */

/* A value's independent parts of error: a slice of them, and one for each profiled scale. */
#define ERROR_PARTS (SLICE + PROFILED)

/* Over the values that get errors. Sharers solve for one together. */
#if SHARERS == 1
#define SHARE_VALUES(i, count) SHARE_OUT(i, count, 1, 1)
#else
#define SHARE_VALUES(i, count)                                                                     \
    UNROLL(1)                                                                                      \
    for (int i = problem->team.member / SHARERS; i < (count); i += TEAM / SHARERS)
#endif

typedef struct {
    const Factor *factor;
    bool exist;                      /* Only at an optimum. */
    real variance;                   /* What the inverse curvature is multiplied by. */
    real doubt;                      /* The relative error of a curvature from differences. */
    real scale_errors[PROFILED + 1]; /* Of the profiled scales, which are independent. */
    real slope[COORDINATES];         /* The gradient of the value in hand. */
#if COVARIANCE_SIZE
    MATRIX(kept, COVARIANCE_SIZE *ERROR_PARTS);
#endif
} Errors;

INLINE void set_scale(real *x, Errors *errors, int position, real squares, real freedom)
{
    x[position] = sqrt(squares / freedom);
    errors->scale_errors[position - FREE] = x[position] * rsqrt(2 * freedom);
    if (!HAS_KNOWN_NOISE)
        errors->variance = squares / freedom;
}

INLINE void clear_slope(Errors *errors)
{
    EACH (k, COORDINATES)
        errors->slope[k] = 0;
}

/* Turns the slope into the value's independent parts of error, and returns the sum of their
 * squares. That is NaN if the value is constant, or moves with what is on a bound or undetermined.
 */
INLINE real error_parts(const Errors *errors, real *parts)
{
    const Factor *f = errors->factor;
#if SHARERS == 1
    const real *slope = errors->slope;
#else
    real slope[SLICE];
    EACH_OWN (k)
        slope[k] = errors->slope[COORDINATE(k)];
#endif
    wide z[SLICE];
    real spread = solve_lower(f, slope, z), doubtful = 0, total = 0;
    bool varies = false, is_pinned = false;
    parts[SLICE - 1] = 0;
    EACH_OWN (k) {
        parts[k] = narrow(z[k]) * sqrt(narrow(f->per_pivot[k]) * errors->variance);
        doubtful += f->is_weak[k] ? narrow(z[k]) * (narrow(z[k]) * narrow(f->per_pivot[k])) : 0;
        varies |= slope[k] != 0;
        is_pinned |= HAS_BOUNDS && f->is_held[k] && slope[k] != 0;
#if CONSTRAINTS
        is_pinned |= f->is_pinned[k] && slope[k] != 0;
#endif
    }
    doubtful = slices_sum(f->team, doubtful);
    varies = slices_any(f->team, varies);
    is_pinned = slices_any(f->team, is_pinned);
    EACH (k, PROFILED) {
        real part = errors->slope[FREE + k] * errors->scale_errors[k];
        varies |= errors->slope[FREE + k] != 0;
        total += part * part;
        parts[SLICE + k] = SHARER ? 0 : part;
    }
    bool exists = errors->exist && varies && !is_pinned && doubtful <= R(1e-3) * spread;
    return exists ? total + spread * errors->variance : NAN;
}

INLINE real standard_error(const Errors *errors, real value)
{
    real parts[ERROR_PARTS];
    return isnan(value) ? value : sqrt(error_parts(errors, parts));
}

#if COVARIANCE_SIZE
INLINE void keep_slope(Errors *errors, int row)
{
    real parts[ERROR_PARTS];
    bool exists = !isnan(error_parts(errors, parts));
    EACH (k, ERROR_PARTS)
        AT(errors->kept, row * ERROR_PARTS + k) = widen(exists ? parts[k] : (real)NAN);
}

INLINE void put_covariance(const Output *out, ulong before, int length, const Errors *errors)
{
    for (int at = 0; at < length; at++) {
        int row = at / COVARIANCE_SIZE * ERROR_PARTS, column = at % COVARIANCE_SIZE * ERROR_PARTS;
        real total = 0;
        EACH (k, ERROR_PARTS)
            total += narrow(AT(errors->kept, row + k)) * narrow(AT(errors->kept, column + k));
        put_real(out, before, length, at, slices_sum(errors->factor->team, total));
    }
}
#endif
