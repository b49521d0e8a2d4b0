/* Standard errors and covariances, by the delta method. */

typedef struct {
    const Factor *factor;
    bool exist;                      /* Only at an optimum. */
    real variance;                   /* What the inverse curvature is multiplied by. */
    real doubt;                      /* The relative error of a curvature from differences. */
    real scale_errors[PROFILED + 1]; /* Of the profiled scales, which are independent. */
    real slope[COORDINATES];         /* The gradient of the value in hand. */
#if COVARIANCE_SIZE
    MATRIX(kept, COVARIANCE_SIZE *COORDINATES);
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
    wide z[P];
    real spread = solve_lower(f, errors->slope, z), doubtful = 0, total = 0;
    bool varies = false, is_pinned = false;
    EACH (k, FREE) {
        parts[k] = narrow(z[k]) * sqrt(narrow(f->per_pivot[k]) * errors->variance);
        doubtful += f->is_weak[k] ? narrow(z[k]) * (narrow(z[k]) * narrow(f->per_pivot[k])) : 0;
        is_pinned |= HAS_BOUNDS && f->is_held[k] && errors->slope[k] != 0;
#if CONSTRAINTS
        is_pinned |= f->is_pinned[k] && errors->slope[k] != 0;
#endif
    }
    EACH (k, FREE + PROFILED)
        varies |= errors->slope[k] != 0;
    EACH (k, PROFILED) {
        parts[FREE + k] = errors->slope[FREE + k] * errors->scale_errors[k];
        total += parts[FREE + k] * parts[FREE + k];
    }
    bool exists = errors->exist && varies && !is_pinned && doubtful <= R(1e-3) * spread;
    return exists ? total + spread * errors->variance : NAN;
}

INLINE real standard_error(const Errors *errors, real value)
{
    real parts[COORDINATES];
    return isnan(value) ? value : sqrt(error_parts(errors, parts));
}

#if COVARIANCE_SIZE
INLINE void keep_slope(Errors *errors, int row)
{
    real parts[COORDINATES];
    bool exists = !isnan(error_parts(errors, parts));
    EACH (k, COORDINATES)
        AT(errors->kept, row * COORDINATES + k) = widen(!exists               ? (real)NAN
                                                        : k < FREE + PROFILED ? parts[k]
                                                                              : 0);
}

INLINE void put_covariance(const Output *out, ulong before, int length, const Errors *errors)
{
    for (int at = 0; at < length; at++) {
        int row = at / COVARIANCE_SIZE * COORDINATES, column = at % COVARIANCE_SIZE * COORDINATES;
        real total = 0;
        EACH (k, COORDINATES)
            total += narrow(AT(errors->kept, row + k)) * narrow(AT(errors->kept, column + k));
        put_real(out, before, length, at, total);
    }
}
#endif
