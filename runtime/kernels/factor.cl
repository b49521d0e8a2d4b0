/* The factorisation that steps and errors both come from. */

/* A + damping diag(scale) = L D L', over the coordinates that are not held. A pivot that rounding
 * has eaten is raised to a floor, so solving never fails; the flags say how far to trust it. */
typedef struct {
    MATRIX(lower, TRIANGLE); /* With D on its diagonal. */
    wide per_pivot[FACTORED];
    bool is_held[SLICE], is_weak[SLICE];
#if CONSTRAINTS
    bool is_pinned[SLICE]; /* Read by an active constraint. */
#endif
    bool has_weak, is_indefinite;
    real weak_share; /* Of its diagonal element, below which a pivot is weak. */
    TEAM_OF_SLICES
} Factor;

/* It is kept by columns, down which run a GPU's sharers or a CPU's lanes. */
#define FACTOR_AT(f, row, column)                                                                  \
    TRIANGLE_AT((f)->lower, (column) * P - (column) * ((column) + 1) / 2 + (row))

INLINE real weak_share(real observations)
{
    /* A sum's rounding grows with its length. In extended precision J's own rounding is the limit.
     */
    real length = observations / (SPANS_GROUPS ? max(TEAM, 16) : 16);
#if SUMS_IN_BLOCKS
    length = fmin(length, 8192 + length / 1024);
#endif
    return EXTENDED ? R(1e8) * WIDE_EPSILON : (1000 + length) * EPSILON;
}

/* Takes the earlier columns' shares out of column b of A, and out of its pivot, which it returns.
 */
#if WIDTH > 1 && GROUP == 1 && FREE > 32 && !EXTENDED
#define ROWS_AT_ONCE (WIDTH > 4 ? 32 : 16)
#define EACH_ROW_VECTOR(v) _Pragma("unroll") for (int v = 0; v < ROWS_AT_ONCE / WIDTH; v++)

/* A CPU takes the rows in whole vectors, from the last. Shares above the diagonal are not used. */
INLINE real eliminate(const Factor *f, int b, real pivot, real *column)
{
    real scaled[P], shares[P];
    for (int k = 0; k < b; k++)
        scaled[k] = FACTOR_AT(f, b, k) * FACTOR_AT(f, k, k);
    for (int end = FREE; end > b; end -= ROWS_AT_ONCE) {
        int first = max(end - ROWS_AT_ONCE, 0);
        reals sums[ROWS_AT_ONCE / WIDTH] = {0};
        for (int k = 0, at = first; k < b; at += P - ++k)
            EACH_ROW_VECTOR (v)
                sums[v] += scaled[k] * JOIN(vload, WIDTH)(v, f->lower + at);
        EACH_ROW_VECTOR (v)
            JOIN(vstore, WIDTH)(sums[v], v, shares + first);
    }
    EACH_OWN_AFTER (a, b)
        column[a] -= shares[a];
    return pivot - shares[b];
}
#else
INLINE wide eliminate(const Factor *f, int b, wide pivot, wide *column)
{
    EACH_BELOW (k, b) {
        wide scaled = wide_product(FACTOR_AT(f, b, k), FACTOR_AT(f, k, k));
        pivot = wide_add_product(pivot, -scaled, FACTOR_AT(f, b, k));
        EACH_OWN_AFTER (a, b)
            column[a] = wide_add_product(column[a], -scaled, FACTOR_AT(f, COORDINATE(a), k));
    }
    return pivot;
}
#endif

INLINE void factorise(Factor *f, const Quadratic *q, real damping, const real *scale)
{
    sharers_barrier(f->team); /* All have finished with the earlier one. */
    f->has_weak = f->is_indefinite = false;
    EACH_COLUMN (b) {
        bool is_free = !(HAS_BOUNDS && from_owner(f->team, f->is_held[SLOT(b)], b));
        real own_scale = from_owner(f->team, scale[SLOT(b)], b);
        wide diagonal = wide_sum(CURVATURE(q, b, b), widen(damping * own_scale));
        wide column[SLICE]; /* Of L D. */
        EACH_OWN_AFTER (a, b)
            column[a] = CURVATURE(q, COORDINATE(a), b);
        wide pivot = eliminate(f, b, diagonal, column);
        real size = fabs(narrow(diagonal)), doubt = f->weak_share * size;
        real least =
            fmax(size > 0 ? 4 * WIDE_EPSILON * size : EPSILON * own_scale, SMALLEST / EPSILON);
        bool is_weak = is_free && !(narrow(pivot) > fmax(doubt, least));
        f->has_weak |= is_weak;
        f->is_indefinite |= MAY_BE_INDEFINITE && is_free && narrow(pivot) < -doubt;
        pivot = narrow(pivot) > least ? pivot : widen(fmax(least, -narrow(pivot)));
        wide per_pivot = is_free ? wide_reciprocal(pivot) : widen((real)0);
        if (IS_OWN(b)) {
            f->is_weak[SLOT(b)] = is_weak;
            f->per_pivot[SLOT(b)] = per_pivot;
            FACTOR_AT(f, b, b) = is_free ? pivot : widen((real)0);
        }
        EACH_OWN_AFTER (a, b)
            FACTOR_AT(f, COORDINATE(a), b) = HAS_BOUNDS && (f->is_held[a] || !is_free)
                                                 ? widen((real)0)
                                                 : wide_product(column[a], per_pivot);
        sharers_barrier(f->team);
    }
}

INLINE void factorise_covariance(Factor *factor, const Quadratic *covariance)
{
    real diagonal[SLICE];
    EACH_OWN (k) {
        factor->is_held[k] = false;
        diagonal[k] = DIAGONAL(covariance, k);
    }
    factor->weak_share = 0;
    /* A little of the diagonal keeps every direction open. */
    factorise(factor, covariance, 64 * EPSILON, diagonal);
}

/* Solves L z = v, and returns v' A^-1 v. */
INLINE real solve_lower(const Factor *f, const real *v, wide *z)
{
    EACH_OWN (a)
        z[a] = widen(HAS_BOUNDS && f->is_held[a] ? 0 : v[a]);
    EACH_COLUMN (b) {
        wide known = wide_from_owner(f->team, z[SLOT(b)], b);
        if (FREE > 16 && narrow(known) == 0) /* A parameter's own slope opens with zeros. */
            continue;
        EACH_OWN_AFTER (a, b)
            z[a] = wide_add_product(z[a], -FACTOR_AT(f, COORDINATE(a), b), known);
    }
    real total = 0;
    EACH_OWN (a)
        total += narrow(z[a]) * (narrow(z[a]) * narrow(f->per_pivot[a]));
    return slices_sum(f->team, total);
}

/* Solves A step = -gradient, and returns the decrement, -gradient' step. */
INLINE real solve_step(const Factor *f, const real *gradient, real *step)
{
    wide z[SLICE];
    real decrement = solve_lower(f, gradient, z);
    EACH_OWN (a)
        z[a] = wide_product(z[a], f->per_pivot[a]);
    EACH_COLUMN (back) {
        int b = FREE - 1 - back;
        wide rest = IS_OWN(b) ? z[SLOT(b)] : widen((real)0);
        EACH_OWN_AFTER (a, b)
            rest = wide_add_product(rest, -FACTOR_AT(f, COORDINATE(a), b), z[a]);
        rest = slices_wide_sum(f->team, rest);
        if (IS_OWN(b))
            z[SLOT(b)] = rest;
    }
    EACH_OWN (a)
        step[a] = -narrow(z[a]);
    return decrement;
}
