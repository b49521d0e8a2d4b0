/* Adaptive Metropolis (Haario, Saksman and Tamminen, "An adaptive Metropolis algorithm", 2001):
 * a random walk in all coordinates, shaped by the covariance that the warm-up has seen.
 *
 * With JUMPS, every second move ignores the current point, and draws from a Student distribution
 * with that mean and covariance (Tierney's independence chain, 1994). On a posterior that is near
 * normal, each accepted jump is a nearly independent draw. On one so far from normal that the
 * warm-up moves slowly, each iteration repeats its moves. */

#define MOVES(mover) (JUMPS ? (FREE + 1) / 2 * 2 * (mover)->repeats : FREE)
#define MOST_REPEATS 32
#define BEST_RATE (R(0.234) + R(0.206) / FREE)
#define FIRST_WINDOW 25
#define PRIOR_DRAWS (10 + FREE * FREE / 2) /* What the earlier windows count for. */
#define JUMP_FREEDOM 6
#define LEAST_JUMP_RATE R(0.03)
/* Under a wrap, a long jump could land on a copy of the mode, where the covariance does not fit. */
#define FARTHEST_JUMP (WRAPPED ? R(30.0) + 4 * FREE : INFINITY)

typedef struct {
    real centre[P];
    Factor factor;
    real spread;

    real mean[P];         /* Of this window, */
    Quadratic covariance; /* with this in `curvature`. */
    real weight;
    int window_end;
    real jump_surplus;
    bool jumps;

    real previous[P], travel[P]; /* The last point, and this window's sum of squared moves. */
    int window_start, repeats;
} Mover;

INLINE void place_mover(Mover *mover, Workspace *workspace)
{
    PLACE(mover->factor.lower, TRIANGLE, workspace);
    PLACE(mover->covariance.curvature, TRIANGLE, workspace);
}

INLINE void begin_mover(Mover *mover, const Approximation *normal)
{
    mover->spread = R(2.38) * rsqrt((real)FREE);
    real stretch[P];
    EACH (a, FREE) {
        real usual = mover->spread * sqrt(DIAGONAL(&normal->covariance, a));
        stretch[a] = normal->given_width[a] > 0 ? normal->given_width[a] / usual : 1;
        mover->centre[a] = mover->mean[a] = mover->previous[a] = normal->mode[a];
        mover->travel[a] = 0;
        EACH_BELOW (b, a + 1)
            set_curvature(&mover->covariance, a, b,
                          stretch[a] * stretch[b] * CURVATURE(&normal->covariance, a, b));
    }
    factorise_covariance(&mover->factor, &mover->covariance);
    mover->weight = PRIOR_DRAWS;
    mover->window_end = FIRST_WINDOW;
    mover->jump_surplus = 0;
    mover->jumps = true;
    mover->window_start = 0;
    mover->repeats = 1;
}

INLINE bool is_jump(const Mover *mover, const Move *move)
{
    return JUMPS && move->number % 2 && (mover->jumps || move->is_warming);
}

INLINE real propose(Mover *mover, Position *here, const Move *move, Options options, real *trial)
{
    real z[P], from[P], square = 0, spread = mover->spread, log_ratio = 0;
    fill_normals(move->key, move->iteration, move->number, FOR_NORMALS, z);
    bool jumps = is_jump(mover, move);
    EACH (k, FREE) {
        from[k] = jumps ? mover->centre[k] : here->x[k];
        square += z[k] * z[k];
    }
    if (jumps) {
        /* Chi-squared with 6 degrees of freedom is three exponentials. */
        float product =
            float_uniform(move->bits.x) * float_uniform(move->bits.y) * float_uniform(move->bits.z);
        real variance = JUMP_FREEDOM / fmax(-2 * quick_log(product), FLT_EPSILON);
        spread = sqrt(variance);
        real apart[P], unused[P];
        EACH (k, FREE)
            apart[k] = here->x[k] - mover->centre[k];
        real old = solve_lower(&mover->factor, apart, unused), new = variance *square;
        log_ratio = R(0.5) * (JUMP_FREEDOM + FREE) *
                    quick_log((float)((JUMP_FREEDOM + new) / (JUMP_FREEDOM + old)));
        log_ratio = fmax(old, new) < FARTHEST_JUMP ? log_ratio : -INFINITY;
    }
    colour(&mover->factor, from, spread, z, trial);
    return log_ratio;
}

INLINE void conclude_move(Mover *mover, Position *here, const Move *move, bool is_accepted)
{
    if (!move->is_warming)
        return;
    if (is_jump(mover, move))
        mover->jump_surplus += is_accepted - LEAST_JUMP_RATE;
    else
        mover->spread *= 1 + (is_accepted - BEST_RATE) * rsqrt((real)(move->iteration * FREE + 4));
}

/* Independent draws are two variances apart in the mean square. The iterations that the slowest
 * coordinate takes to go so far understate its memory, so the aim is few. */
INLINE void set_repeats(Mover *mover, int done)
{
    real slowness = 0;
    EACH (k, FREE) {
        slowness = fmax(slowness, 2 * DIAGONAL(&mover->covariance, k) *
                                      (done - mover->window_start) / mover->travel[k]);
        mover->travel[k] = 0;
    }
    mover->window_start = done;
    if (done >= 4 * FIRST_WINDOW && slowness > (mover->repeats > 1 ? 1.5f : 4))
        mover->repeats = (int)fmin(mover->repeats * slowness, MOST_REPEATS);
}

/* Windows double in length, and each starts from the last, so early draws fade. The last tenth of
 * the warm-up only tunes the spread. */
INLINE void adapt(Mover *mover, const Position *here, int done, int warmup)
{
    int last = warmup - warmup / 10;
    if (done > last) {
        mover->jumps = mover->jump_surplus > 0;
        return;
    }
    real apart[P], share = 1 / ++mover->weight;
    EACH (a, FREE) {
        apart[a] = here->x[a] - mover->mean[a];
        mover->mean[a] += share * apart[a];
        mover->travel[a] += (here->x[a] - mover->previous[a]) * (here->x[a] - mover->previous[a]);
        mover->previous[a] = here->x[a];
        EACH_BELOW (b, a + 1)
            set_curvature(&mover->covariance, a, b,
                          (1 - share) *
                              (CURVATURE(&mover->covariance, a, b) + share * apart[a] * apart[b]));
    }
    if (done != mover->window_end && done != last)
        return;
    EACH (k, FREE)
        mover->centre[k] = mover->mean[k];
    factorise_covariance(&mover->factor, &mover->covariance);
    if (JUMPS)
        set_repeats(mover, done);
    mover->weight = fmax((real)PRIOR_DRAWS, mover->weight / 4);
    mover->window_end = done < last / 3 ? 2 * done : last;
    mover->jump_surplus = 0;
}
