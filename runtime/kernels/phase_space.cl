/* A Hamiltonian chain's vectors, and its leapfrog step. All are padded with zeros to whole `reals`.
 * own_vectors.cl, sliced_vectors.cl or team_vectors.cl says where they are.
 *
 * The inverse of the mass matrix is T T'. Momenta and forces are measured in the space where it is
 * the identity, so a momentum is also a velocity there, and T maps that to the coordinates. */

typedef struct {
    Vector x, gradient, momentum, force;
} Particle;

#define DENSE_ROWS (DENSE ? P : 0)
/* For work that is seldom done, where unrolling would only lengthen the build. */
#define SLOWLY(k, first, end) _Pragma("unroll 1") for (int k = (first); k < (end); k++)

/* The kept vectors. A gradient follows its point. */
enum {
    KEPT_DRAW,
    KEPT_CANDIDATE = KEPT_DRAW + 2,
    KEPT_OTHER_END = KEPT_CANDIDATE + 2, /* With its force. */
    KEPT_MEANS = KEPT_OTHER_END + 2,
    KEPT_SQUARES = KEPT_MEANS + 2,
    KEPT_SCALE = KEPT_SQUARES + 2, /* A diagonal T. It is 0 for whole numbers. */
    KEPT_STIFFNESS,                /* The variance of the gradient. */
    KEPT_HOP,                      /* The width of a whole number's moves. */
    KEPT_CENTRE,
    KEPT_IS_WRAPPED,
    KEPT_OFFERS,
    KEPT_SUBTREES = KEPT_OFFERS + 4,
    KEPT_COLUMNS = KEPT_SUBTREES + 3 * (MAX_DEPTH + 1), /* Of a dense T. */
    KEPT_ROWS = KEPT_COLUMNS + DENSE_ROWS,
    KEPT_PRODUCTS = KEPT_ROWS + DENSE_ROWS, /* Of the point, then of the gradient. */
    KEPT_COUNT = KEPT_PRODUCTS + 2 * DENSE_ROWS
};

typedef char vectors_fit_their_room[KEPT_COUNT <= KEPT_ROOM ? 1 : -1];

#if !IS_SLICED
#define ELEMENT(vector, k) ((global real *)&KEPT(vector, (uint)(k) / WIDTH))[(uint)(k) % WIDTH]
#define COMPONENT(v, k) (v)->at[k]
#define KEEPS(k) true
#define pass_elements(store)
#endif

INLINE void keep_pair(Store store, int vector, const Vector *first, const Vector *second)
{
    EACH_BLOCK (b) {
        KEPT(vector, b) = first->block[b];
        KEPT(vector + 1, b) = second->block[b];
    }
}

INLINE void return_to_draw(Store store, Particle *particle)
{
    EACH_BLOCK (b) {
        particle->x.block[b] = KEPT(KEPT_DRAW, b);
        particle->gradient.block[b] = KEPT(KEPT_DRAW + 1, b);
    }
}

/* A dense T v for KEPT_COLUMNS, and T' v for KEPT_ROWS. */
INLINE void apply_metric(Store store, int matrix, const Vector *v, Vector *product)
{
    EACH_BLOCK (b)
        product->block[b] = 0;
    EACH_ROW (k) {
        real component = COMPONENT(v, k);
        EACH_BLOCK (b)
            product->block[b] += component * KEPT(matrix + k, b);
    }
}

/* Returns the block's momentum after half a step's force, with which a diagonal T moves it. */
INLINE reals drift(Store store, Particle *particle, int b, reals momentum, reals force, real step)
{
    momentum -= step / 2 * force;
    if (!DENSE)
        particle->x.block[b] += step * (KEPT(KEPT_SCALE, b) * momentum);
    return momentum;
}

/* The first half of a leapfrog step, up to the point where the gradient is needed. */
INLINE void leap(Store store, Particle *particle, real step)
{
    EACH_BLOCK (b)
        particle->momentum.block[b] =
            drift(store, particle, b, particle->momentum.block[b], particle->force.block[b], step);
    if (!DENSE)
        return;
    apply_metric(store, KEPT_COLUMNS, &particle->momentum, &particle->force);
    EACH_BLOCK (b)
        particle->x.block[b] += step * particle->force.block[b];
}

/* The second half. Returns the kinetic energy, from some fixed origin. If it
 * `leaps_on`, the next step's first half follows in the same pass over memory. */
INLINE real land(Store store, Particle *particle, real step, bool leaps_on)
{
    if (DENSE)
        apply_metric(store, KEPT_ROWS, &particle->gradient, &particle->force);
    reals squares = 0, lost = 0;
    EACH_BLOCK (b) {
        reals force =
            DENSE ? particle->force.block[b] : KEPT(KEPT_SCALE, b) * particle->gradient.block[b];
        reals momentum = particle->momentum.block[b] - step / 2 * force;
        add_square(&squares, &lost, momentum);
        if (leaps_on)
            momentum = drift(store, particle, b, momentum, force, step);
        else
            particle->force.block[b] = force;
        particle->momentum.block[b] = momentum;
    }
    return sum_of_blocks(store, squares) / 2;
}
