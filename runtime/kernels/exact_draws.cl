/* Draws a block from its conditional distribution. Each function returns false if the draw cannot
 * be trusted: the distribution is improper, or this precision is too coarse for it. */

/* The sweep in hand. */
typedef struct {
    uint2 key;
    int iteration;
    bool is_warming;
} Turn;

/* A coordinate's rounding must be small beside its spread. */
INLINE bool is_resolved(real x, real sd)
{
    return DOUBLE || sd >= 32 * EPSILON * fabs(x);
}

/* The generators keep their draws above about this. */
#define IS_AT_FLOOR(x) ((x) < 1000 * (SMALLEST / EPSILON))

#define MOST_JOINT_TRIES 4
#define GROUPS_OF_FOUR ((LARGEST_JOINT + 3) / 4)

/* precision = L D L'. Returns false if rounding may have eaten a pivot. */
INLINE bool factorise_precision(Conditional *c, real weak_share, real *per_pivot)
{
    bool is_sound = true;
    EACH_ELEMENT (a, c->size) {
        real row[LARGEST_JOINT], diagonal = AT(c->precision, LOWER(a, a)), pivot = diagonal;
        EACH_ELEMENT (b, a) {
            real value = AT(c->precision, LOWER(a, b));
            EACH_ELEMENT (k, b)
                value -= row[k] * AT(c->lower, LOWER(b, k));
            row[b] = value;
            AT(c->lower, LOWER(a, b)) = value * per_pivot[b];
            pivot -= value * AT(c->lower, LOWER(a, b));
        }
        is_sound &= diagonal > 0 && pivot > weak_share * diagonal;
        per_pivot[a] = 1 / fmax(pivot, weak_share * diagonal);
    }
    return is_sound;
}

/* Sets `is_drawn` if a draw lay within the bounds. The chance of that does not depend on where the
 * block is now, so the caller may then draw its elements in turn instead. */
INLINE bool draw_jointly(Conditional *c, const Box *box, real *x, const Turn *turn, real weak_share,
                         bool *is_drawn)
{
    real per_pivot[LARGEST_JOINT], solved[LARGEST_JOINT];
    bool is_sound = factorise_precision(c, weak_share, per_pivot);
    bool is_truncated = HAS_TRUNCATED_JOINT && c->is_truncated;
    int tries = !is_truncated ? 1 : is_sound ? MOST_JOINT_TRIES : 0;
    /* Bounds can make a singular precision proper. */
    is_sound |= is_truncated && DOUBLE;
    EACH_ELEMENT (a, c->size) {
        solved[a] = c->first[a];
        EACH_ELEMENT (k, a)
            solved[a] -= AT(c->lower, LOWER(a, k)) * solved[k];
        is_sound &= is_resolved(x[c->position[a]], rsqrt(AT(c->precision, LOWER(a, a))));
    }
    _Pragma("unroll 1") for (int attempt = 0; attempt < tries && !*is_drawn; attempt++)
    {
        real to[LARGEST_JOINT];
        float z[4 * GROUPS_OF_FOUR];
        OVER_JOINT (GROUPS_OF_FOUR, k, 0, (c->size + 3) / 4) {
            uint4 bits =
                random_bits(turn->key, turn->iteration, c->position[4 * k], attempt, FOR_NORMALS);
            vstore4(normals(bits), k, z);
        }
        EACH_ELEMENT (k, c->size)
            to[k] = solved[k] * per_pivot[k] + z[k] * sqrt(per_pivot[k]);
        *is_drawn = true;
        EACH_ELEMENT (back, LARGEST_JOINT) {
            int a = LARGEST_JOINT - 1 - back;
            if (a >= c->size)
                continue;
            EACH_ELEMENT (k, a)
                to[k] -= AT(c->lower, LOWER(a, k)) * to[a];
            int at = c->position[a];
            to[a] += x[at];
            *is_drawn &= isfinite(to[a]) &&
                         (!is_truncated || (to[a] >= box->lower[at] && to[a] <= box->upper[at]));
        }
        EACH_ELEMENT (k, (*is_drawn ? c->size : 0))
            x[c->position[k]] = to[k];
    }
    return is_sound && (*is_drawn || is_truncated);
}

INLINE bool draw_normal(const Problem *problem, real gradient, real precision, real lower,
                        real upper, real *x)
{
    /* Without information it is uniform between its bounds. */
    real mean = precision == 0 ? *x : *x + gradient / precision;
    real sd = precision == 0 ? R(1e4) * (upper - lower) : rsqrt(precision);
    if (!(isfinite(mean) && isfinite(sd) && sd > 0))
        return false;
    real arguments[] = {mean, sd, lower, upper};
    *x = model_random_normal_between(problem, arguments);
    /* A tail is narrower than the whole. */
    return is_resolved(*x, fmin(sd / fmax(fabs(*x - mean) / sd, 1), upper - lower));
}

/* A draw at the generator's floor stands for smaller ones. Only a Metropolis move can tell. */
INLINE bool draw_gamma(const Problem *problem, real exponent, real rate, real power, real *x)
{
    real shape = (exponent + 1) / power;
    if (!(shape > 0 && rate > 0 && isfinite(shape + rate)))
        return false;
    real unit = model_random_gamma(problem, &shape);
    real drawn = power > 0 ? unit / rate : rate / unit;
    drawn = fabs(power) == 1   ? drawn
            : fabs(power) == 2 ? sqrt(drawn)
                               : exp(log(drawn) / fabs(power));
    bool is_inside = drawn > 0 && isfinite(drawn);
    *x = is_inside ? drawn : *x;
    return is_inside && !(METROPOLIS_MOVES && IS_AT_FLOOR(unit));
}

INLINE bool draw_beta(const Problem *problem, real first, real second, real *x)
{
    real shapes[] = {first + 1, second + 1};
    if (!(shapes[0] > 0 && shapes[1] > 0 && isfinite(first + second)))
        return false;
    *x = model_random_beta(problem, shapes);
    return !(METROPOLIS_MOVES && (IS_AT_FLOOR(*x) || *x >= 1 - EPSILON));
}

INLINE bool draw_block(Problem *problem, Conditional *c, const Box *box, real *x, const Turn *turn,
                       real weak_share)
{
    bool is_sound = true, is_drawn = false;
    if (LARGEST_JOINT > 1 && c->kind == NORMAL_JOINT) {
        is_sound = draw_jointly(c, box, x, turn, weak_share, &is_drawn);
        if (is_drawn || !c->is_truncated)
            return is_sound;
    }
    _Pragma("unroll 1") for (int k = 0; k < c->size; k++)
    {
        int at = c->position[k];
        problem->key = random_bits(turn->key, turn->iteration, at, 1, FOR_MOVES).xy;
        real value = x[at];
        bool is_coupled = HAS_TRUNCATED_JOINT && c->kind == NORMAL_JOINT;
        if (HAS_GAMMAS && c->kind == GAMMA)
            is_sound &= draw_gamma(problem, c->first[k], c->second[k], c->power, &value);
        else if (HAS_BETAS && c->kind == BETA)
            is_sound &= draw_beta(problem, c->first[k], c->second[k], &value);
        else if (HAS_SINGLE_NORMALS)
            is_sound &= draw_normal(problem, c->first[k],
                                    is_coupled ? AT(c->precision, LOWER(k, k)) : c->second[k],
                                    box->lower[at], box->upper[at], &value);
        for (int later = k + 1; is_coupled && later < c->size; later++)
            c->first[later] -= AT(c->precision, LOWER(later, k)) * (value - x[at]);
        x[at] = value;
    }
    return is_sound;
}
