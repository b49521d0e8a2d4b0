/* The t-walk (Christen and Fox, "A general purpose sampling algorithm for continuous
 * distributions", 2010). It keeps two points, each a draw of the posterior, and moves one by their
 * difference, so it needs no widths and no adaptation. The constants are the paper's. */

/* Each move takes one of the two points a short way, so it takes many to match a sweep. */
#define MOVES(mover) (8 * FREE)
#define WALK_REACH R(1.5)
#define TRAVERSE_SHAPE R(6.0)
#define MOVED_SHARE (FREE > 4 ? R(4.0) / FREE : 1)

typedef enum { WALK, TRAVERSE, HOP, BLOW } Kind;

typedef struct {
    Position other;
    bool has_swapped;
} Mover;

INLINE void place_mover(Mover *mover, Workspace *workspace)
{
}

INLINE void begin_mover(Mover *mover, const Approximation *normal)
{
    mover->other = normal->partner;
}

INLINE void swap_if_chosen(Mover *mover, Position *here)
{
    if (!mover->has_swapped)
        return;
    Position kept = *here;
    *here = mover->other;
    mover->other = kept;
}

INLINE real traverse_factor(uint side, uint size)
{
    bool is_short = float_uniform(side) < (TRAVERSE_SHAPE - 1) / (2 * TRAVERSE_SHAPE);
    return exp(log_uniform(size) / (is_short ? 1 + TRAVERSE_SHAPE : 1 - TRAVERSE_SHAPE));
}

/* The log density, but for a constant, of a hop or a blow from `from` to `to`. */
INLINE real log_scatter(Kind kind, const real *from, const real *to, const real *other,
                        const bool *is_moved)
{
    real reach = 0, square = 0, count = 0;
    EACH (k, FREE) {
        real apart = to[k] - (kind == HOP ? from[k] : other[k]);
        reach = fmax(reach, is_moved[k] ? fabs(from[k] - other[k]) : 0);
        square += is_moved[k] ? apart * apart : 0;
        count += is_moved[k];
    }
    real sd = kind == HOP ? reach / 3 : reach;
    return -count * log(sd) - square / (2 * sd * sd);
}

INLINE real propose(Mover *mover, Position *here, const Move *move, Options options, real *trial)
{
    mover->has_swapped = move->bits.x & 1;
    swap_if_chosen(mover, here);
    const real *x = here->x, *other = mover->other.x;
    float chance = float_uniform(move->bits.x);
    Kind kind = chance < 0.4918f   ? WALK
                : chance < 0.9836f ? TRAVERSE
                : chance < 0.9918f ? HOP
                                   : BLOW;
    real beta = traverse_factor(move->bits.y, move->bits.z), reach = 0, count = 0;
    bool is_moved[P];
    uint4 bits = 0;
    EACH (k, FREE) {
        if (k % 2 == 0)
            bits = random_bits(move->key, move->iteration, move->number, 1 + k / 2, FOR_MOVES);
        real u = float_uniform(k % 2 ? bits.z : bits.x), apart = x[k] - other[k];
        is_moved[k] = float_uniform(k % 2 ? bits.w : bits.y) < MOVED_SHARE;
        real walked =
            x[k] + apart * (WALK_REACH / (1 + WALK_REACH)) * (u * (2 + WALK_REACH * u) - 1);
        trial[k] = !is_moved[k] ? x[k] : kind == WALK ? walked : other[k] - beta * apart;
        reach = fmax(reach, is_moved[k] ? fabs(apart) : 0);
        count += is_moved[k];
    }
    if (kind == WALK || kind == TRAVERSE)
        return count == 0 ? -INFINITY : kind == WALK ? 0 : (count - 2) * log(beta);
    real z[P];
    fill_normals(move->key, move->iteration, move->number, FOR_NORMALS, z);
    EACH (k, FREE)
        trial[k] = !is_moved[k]  ? x[k]
                   : kind == HOP ? x[k] + reach / 3 * z[k]
                                 : other[k] + reach * z[k];
    return log_scatter(kind, trial, x, other, is_moved) -
           log_scatter(kind, x, trial, other, is_moved);
}

INLINE void conclude_move(Mover *mover, Position *here, const Move *move, bool is_accepted)
{
    swap_if_chosen(mover, here);
}

INLINE void adapt(Mover *mover, const Position *here, int done, int warmup)
{
}
