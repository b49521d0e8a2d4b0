/* One trajectory, grown a leapfrog step at a time: of the No-U-Turn sampler (Hoffman and Gelman
 * 2014) with multinomial draws and sums of momenta (Betancourt, "A conceptual introduction to
 * Hamiltonian Monte Carlo", 2017), or of a set length.
 *
 * The points are numbered from 0 in the order that they are made, and the binary digits of their
 * count say which subtrees are finished: one of 2^level points for each digit that is 1. The
 * particle always moves forwards. To grow the other end, the whole tree is turned round. */

#define DIVERGENT_ERROR 1000
/* No chain in equilibrium loses so much energy, and the weights stay finite. */
#define LEAST_ERROR -60
/* Along a wrapped coordinate the particle can circle for ever without a U-turn. */
#define FARTHEST_CIRCLING 8

/* A subtree's vectors: its first and last momenta, and the sum of all. */
#define FIRST(level) (KEPT_SUBTREES + 3 * (level))
#define LAST(level) (FIRST(level) + 1)
#define TOTAL(level) (FIRST(level) + 2)

typedef struct {
    real cost, energy;
} Level;

typedef struct {
    real step;
    int set_steps; /* 0 for a tree. */
    int steps, depth;
    real first_cost, first_kinetic;
    Level draw, candidate;    /* Chosen from the tree, and from the half that is being added. */
    float weight, new_weight; /* Of those two parts. */
    float acceptances;
    bool has_diverged, is_cut_short;
    bool has_leapt; /* The particle is already at the next point. */
} Trajectory;

INLINE void open_subtree(Store store, int level, const Vector *momentum)
{
    EACH_BLOCK (b)
        KEPT(FIRST(level), b) = KEPT(LAST(level), b) = KEPT(TOTAL(level), b) = momentum->block[b];
}

/* The particle must be at the draw. */
INLINE void set_out(Store store, Particle *particle, Trajectory *t, real cost, uint2 key,
                    int iteration)
{
    EACH_FOUR (call) {
        float4 z = normals(random_bits(key, iteration, 0, call, FOR_NORMALS));
        float four[] = {z.x, z.y, z.z, z.w};
        for (int k = 0; k < 4; k++)
            if (4 * call + k < FREE && KEEPS(4 * call + k))
                ELEMENT(FIRST(0), 4 * call + k) = four[k];
    }
    EACH_BLOCK (b)
        particle->momentum.block[b] = KEPT(KEPT_SCALE, b) > 0 ? KEPT(FIRST(0), b) : (reals)(0);
    real kinetic = land(store, particle, 0, false);
    *t = (Trajectory){
        .first_cost = cost, .first_kinetic = kinetic, .draw = {cost, cost + kinetic}, .weight = 1};
    open_subtree(store, 0, &particle->momentum);
    keep_pair(store, KEPT_OTHER_END, &particle->x, &particle->force);
}

/* Puts the subtree `left` before the subtree `right`, and says whether the whole has turned. A turn
 * can hide between the halves, so each is also tested with the nearest point of the other. */
INLINE bool join_subtrees(Store store, int left, int right, real step)
{
    reals along[6] = {0}, circling = 0;
    EACH_BLOCK (b) {
        reals first = KEPT(FIRST(left), b), before = KEPT(LAST(left), b);
        reals after = KEPT(FIRST(right), b), last = KEPT(LAST(right), b);
        reals left_total = KEPT(TOTAL(left), b), right_total = KEPT(TOTAL(right), b);
        reals total = left_total + right_total;
        along[0] += total * first;
        along[1] += total * last;
        along[2] += (left_total + after) * first;
        along[3] += (left_total + after) * after;
        along[4] += (before + right_total) * before;
        along[5] += (before + right_total) * last;
        if (WRAPPED)
            circling = fmax(circling, fabs(total) * KEPT(KEPT_IS_WRAPPED, b));
        KEPT(FIRST(right), b) = first;
        KEPT(TOTAL(right), b) = total;
    }
    bool goes_on = !WRAPPED || step * ACROSS(fmax, circling) < FARTHEST_CIRCLING;
    real sums[6];
    for (int k = 0; k < 6; k++)
        sums[k] = lanes_sum(along[k]);
    join_sums(store, sums, 6);
    for (int k = 0; k < 6; k++)
        goes_on &= sums[k] > 0;
    return !goes_on;
}

INLINE void turn_round(Store store, Particle *particle, int level)
{
    EACH_BLOCK (b) {
        reals x = KEPT(KEPT_OTHER_END, b), force = KEPT(KEPT_OTHER_END + 1, b);
        KEPT(KEPT_OTHER_END, b) = particle->x.block[b];
        KEPT(KEPT_OTHER_END + 1, b) = particle->force.block[b];
        particle->x.block[b] = x;
        particle->force.block[b] = force;
        reals momentum = -KEPT(FIRST(level), b);
        KEPT(FIRST(level), b) = -particle->momentum.block[b];
        KEPT(LAST(level), b) = particle->momentum.block[b] = momentum;
        KEPT(TOTAL(level), b) = -KEPT(TOTAL(level), b);
    }
}

INLINE bool grow_tree(Store store, Particle *particle, Trajectory *t, Level here, float weight,
                      uint4 bits)
{
    t->new_weight += weight;
    if (float_uniform(bits.x) * t->new_weight <= weight) {
        keep_pair(store, KEPT_CANDIDATE, &particle->x, &particle->gradient);
        t->candidate = here;
    }
    int top = popcount(t->steps ^ (t->steps + 1)) - 1;
    bool has_doubled = top > t->depth, has_turned = false;
    open_subtree(store, top, &particle->momentum);
    int level = 0;
    for (; level < top && !has_turned; level++)
        has_turned = join_subtrees(store, level, top, t->step);
    /* A half that has turned within itself does not count. */
    if (!has_doubled || level < top)
        return has_turned;
    if (float_uniform(bits.y) * t->weight < t->new_weight) {
        EACH_BLOCK (b) {
            KEPT(KEPT_DRAW, b) = KEPT(KEPT_CANDIDATE, b);
            KEPT(KEPT_DRAW + 1, b) = KEPT(KEPT_CANDIDATE + 1, b);
        }
        t->draw = t->candidate;
    }
    t->weight += t->new_weight;
    t->new_weight = 0;
    t->depth++;
    t->is_cut_short = t->depth == MAX_DEPTH && !has_turned;
    if (bits.z & 1)
        turn_round(store, particle, top);
    return has_turned || t->is_cut_short;
}

/* Takes in the point where the particle has landed, and says whether the trajectory is over. */
INLINE bool add_point(Store store, Particle *particle, Trajectory *t, real cost, uint4 bits)
{
#if IS_SPREAD /* Only there is a pass over the vectors worth saving. */
    t->has_leapt = t->steps + 1 < t->set_steps;
#endif
    real kinetic = land(store, particle, t->step, t->has_leapt);
    real error = (cost - t->first_cost) + (kinetic - t->first_kinetic);
    t->steps++;
    if (!isfinite(error) || error > DIVERGENT_ERROR) {
        /* To meet the edge of the density's support at an ordinary speed is no divergence. */
        t->has_diverged = !(cost == INFINITY && kinetic - t->first_kinetic < DIVERGENT_ERROR);
        t->acceptances = t->set_steps ? 0 : t->acceptances;
        return true;
    }
    float weight = exp(-(float)fmax(error, (real)LEAST_ERROR));
    t->acceptances += fmin(weight, 1);
    Level here = {cost, cost + kinetic};
    if (!t->set_steps)
        return grow_tree(store, particle, t, here, weight, bits);
    if (t->steps < t->set_steps)
        return false;
    t->acceptances = fmin(weight, 1) * t->steps;
    if (float_uniform(bits.x) < weight) {
        keep_pair(store, KEPT_DRAW, &particle->x, &particle->gradient);
        t->draw = here;
    }
    return true;
}
