/* What the routines of a Gibbs sweep fill in: sums of the data, and a block's conditional
 * distribution. src/model/sufficient.h explains the sums. */

/* Each k in [first, end), where `end` is at most `most`. Small sizes are unrolled, so that their
 * arrays become registers. */
#define UNROLLED_UP_TO(most, k, first, end)                                                        \
    _Pragma("unroll") for (int k = 0; k < (most); k++) if (k >= (first) && k < (end))
#define PLAIN_UP_TO(most, k, first, end) for (int k = (first); k < (end); k++)

#define UNROLLS_SUMS (PRODUCTS <= 400 && !USES_SCRATCH)
#if UNROLLS_SUMS
#define OVER_SUMS UNROLLED_UP_TO
#else
#define OVER_SUMS PLAIN_UP_TO
#endif
#define EACH_FEATURE(k, first, end) OVER_SUMS(MOST_FEATURES, k, first, end)
#define EACH_PRODUCT(k) OVER_SUMS(PRODUCTS, k, 0, PRODUCTS)

#if LARGEST_JOINT <= 16 && !USES_SCRATCH
#define OVER_JOINT UNROLLED_UP_TO
#else
#define OVER_JOINT PLAIN_UP_TO
#endif
#define EACH_ELEMENT(k, end) OVER_JOINT (LARGEST_JOINT, k, 0, end)
#define JOINT_TRIANGLE LOWER(LARGEST_JOINT, 0)

typedef struct {
    MATRIX(products, PRODUCTS);  /* Each summed factor's G, one after another. */
    real feature[MOST_FEATURES]; /* One observation's values, or the weights g. */
    real pull[FEATURES];         /* Each factor's G g. */
    bool is_cancelling;
} Sums;

/* The first `shared` rows come from the run's table. */
INLINE void add_products(Sums *sums, int first, int shared, int size)
{
    EACH_FEATURE (a, shared, size) {
        real value = sums->feature[a];
        if (UNROLLS_SUMS || value != 0)
            EACH_FEATURE (b, 0, a + 1)
                AT(sums->products, first + LOWER(a, b)) += value * sums->feature[b];
    }
}

INLINE void sum_products_over_team(Team team, Sums *sums)
{
    SUM_OVER_MEMBERS(team, k, PRODUCTS, AT(sums->products, k))
}

/* A sum of squares may be this many times smaller than its terms. */
#define MOST_CANCELLATION (DOUBLE ? 1 << 24 : 64)

/* Returns g'Gg. */
INLINE real weigh_products(Sums *sums, int first, int first_feature, int size)
{
    real *weight = sums->feature, *pull = sums->pull + first_feature, terms = 0, squares = 0;
    EACH_FEATURE (a, 0, size) {
        real diagonal = AT(sums->products, first + LOWER(a, a));
        /* A branch that no observation takes must not leak a NaN. */
        weight[a] = diagonal == 0 ? 0 : weight[a];
        real total = diagonal * weight[a];
        terms += total * weight[a];
        EACH_FEATURE (b, 0, a) {
            real product = AT(sums->products, first + LOWER(a, b));
            total += product * weight[b];
            pull[b] += product * weight[a];
        }
        pull[a] = total;
    }
    EACH_FEATURE (a, 0, size)
        squares += weight[a] * pull[a];
    sums->is_cancelling |= isfinite(terms) && terms > MOST_CANCELLATION * squares;
    return squares;
}

/* Kahan's compensated sum. `fixed` holds the totals, then what rounding has added to them. */
INLINE void add_fixed(real *fixed, int k, real value)
{
    real term = value - fixed[FIXED + k], total = fixed[k] + term;
    fixed[FIXED + k] = (total - fixed[k]) - term;
    fixed[k] = total;
}

/* Each element's density is proportional to
 *   NORMAL        exp(first d - second d^2 / 2), with d the distance from where it is now,
 *   GAMMA         x^first exp(-second x^power), or
 *   BETA          x^first (1 - x)^second.
 * A NORMAL_JOINT block has the matrix `precision` in place of `second`. */
enum { NORMAL, NORMAL_JOINT, GAMMA, BETA };

/* The arrays are apart, since one subscript that is not constant keeps a struct out of registers.
 */
typedef struct {
    int kind, size;
    bool is_truncated;
    real power;
    int *position;
    real *first, *second;
    MATRIX(precision, JOINT_TRIANGLE);
    MATRIX(lower, JOINT_TRIANGLE);
} Conditional;

INLINE void open_conditional(Conditional *c, int kind, int size, bool is_truncated, real power)
{
    c->kind = kind;
    c->size = size;
    c->is_truncated = is_truncated;
    c->power = power;
    for (int k = 0; k < size; k++)
        c->first[k] = c->second[k] = 0;
    OVER_JOINT (JOINT_TRIANGLE, k, 0, (kind == NORMAL_JOINT ? LOWER(size, 0) : 0))
        AT(c->precision, k) = 0;
}

INLINE void add_member(Conditional *c, int before, int position, int length)
{
    for (int k = 0; k < length; k++)
        c->position[before + k] = position + k;
}

INLINE void take_fixed(Conditional *c, const real *fixed)
{
    for (int k = 0; k < c->size; k++) {
        c->first[k] = fixed[k];
        c->second[k] = fixed[c->size + k];
    }
}
