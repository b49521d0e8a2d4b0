/* Random-walk Metropolis within Gibbs: each move changes one coordinate. Its width is
 *   WIDTHS_FIXED        as it began,
 *   WIDTHS_BY_RATE      nudged after each batch towards an acceptance of 0.44 (Roberts and
 *                       Rosenthal, "Examples of adaptive MCMC", 2009), or
 *   WIDTHS_BY_VARIANCE  2.4 times the coordinate's sd so far (Haario, Saksman and Tamminen,
 *                       "Componentwise adaptation for high dimensional MCMC", 2005). */

#define MOVES(mover) FREE
#define BEST_WIDTH R(2.4) /* In sds of a normal target. */
#define BEST_RATE R(0.44)
#define BATCH 20
#define PRIOR_DRAWS 10 /* What the first widths count for. */

typedef struct {
    real width[P];
#if WIDTHS_BY_RATE
    real surplus[P]; /* Acceptances in this batch, beyond the best rate. */
#elif WIDTHS_BY_VARIANCE
    real mean[P];
#endif
    int moved;
} Mover;

INLINE void place_mover(Mover *mover, Workspace *workspace)
{
}

INLINE void begin_mover(Mover *mover, const Approximation *normal)
{
    EACH (k, FREE) {
        real given = normal->given_width[k];
        mover->width[k] = given > 0 ? given : BEST_WIDTH * normal->conditional_sd[k];
#if WIDTHS_BY_RATE
        mover->surplus[k] = 0;
#elif WIDTHS_BY_VARIANCE
        mover->mean[k] = normal->mode[k];
#endif
    }
}

INLINE real propose(Mover *mover, Position *here, const Move *move, Options options, real *trial)
{
    mover->moved = options.scans_at_random ? mul_hi(move->bits.z, (uint)FREE) : move->number;
    real z = normals(move->bits.xyxy).x;
    EACH (k, FREE)
        trial[k] = here->x[k] + (k == mover->moved ? mover->width[k] * z : 0);
    return 0;
}

INLINE void conclude_move(Mover *mover, Position *here, const Move *move, bool is_accepted)
{
#if WIDTHS_BY_RATE
    if (move->is_warming)
        EACH (k, FREE)
            mover->surplus[k] += k == mover->moved ? is_accepted - BEST_RATE : 0;
#endif
}

INLINE void adapt(Mover *mover, const Position *here, int done, int warmup)
{
#if WIDTHS_BY_RATE
    if (done % BATCH)
        return;
    /* The paper's steps of at most 0.01 suit an adaptation without end. A warm-up needs larger. */
    real step = rsqrt((real)(done / BATCH));
    EACH (k, FREE) {
        mover->width[k] *=
            exp(step * clamp(mover->surplus[k] * (4 / (real)BATCH), R(-2.0), R(2.0)));
        mover->surplus[k] = 0;
    }
#elif WIDTHS_BY_VARIANCE
    real share = 1 / (real)(done + PRIOR_DRAWS);
    EACH (k, FREE) {
        real apart = here->x[k] - mover->mean[k], width = mover->width[k];
        mover->mean[k] += share * apart;
        mover->width[k] =
            sqrt((1 - share) * (width * width + share * BEST_WIDTH * BEST_WIDTH * apart * apart));
    }
#endif
}
