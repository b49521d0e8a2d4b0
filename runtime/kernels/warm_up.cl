/* Where a Hamiltonian chain starts, and how it is tuned. The warm-up is a series of windows, each
 * half as long as all before it, whose draws give the next its mass matrix. The last eighth only
 * settles the step size. */

#define MOST_STARTS 1000
#define DISPERSED_STARTS 5
#define SHORTEST_WINDOW 4
#define LONGEST_HOLD 24
#define USUAL_STEP (R(0.5) * rsqrt(sqrt((real)FREE)))
#define BEST_HOP_RATE R(0.44)

typedef struct {
    real step, path_length;
    real mean_log_step, mean_path_length; /* Of this window. */
    int window_start, window_end;
    int attempts; /* At a start. */
    bool has_started;
    /* Wrapped draws are summarised around a centre, which all chains must share. So at first they
     * are all one chain, which finds it. */
    bool is_pilot;
} Tuning;

INLINE int last_learning(Options options)
{
    return options.warmup - options.warmup / 8;
}

INLINE int next_window_end(Options options, int done)
{
    int last = last_learning(options);
    long end = (long)done + max(SHORTEST_WINDOW, done / 2);
    return done >= last ? max(options.warmup, 1) : end + end / 2 > last ? last : (int)end;
}

/* The coordinate's likely size, before anything is known of the posterior. A prior's start can be
 * a small share of its sd. */
INLINE real guessed_size(Store store, int k)
{
    real start = fabs(ELEMENT(KEPT_CENTRE, k));
    return model_is_logarithmic(k) || !(start > 0) ? 1
           : model_has_start(k)                    ? start
                                                   : fmin(8 * start, 1);
}

INLINE void move_centre(const Problem *problem, Store store, const Vector *x, Vector *spare)
{
    EACH_BLOCK (b)
        spare->block[b] = x->block[b];
#if WRAPPED
    model_wrap(problem, x->at, spare->at);
#endif
    EACH_BLOCK (b)
        KEPT(KEPT_CENTRE, b) = spare->block[b];
}

INLINE void clear_chain(Store store, Particle *particle)
{
    clear_vectors(store, 0, KEPT_COUNT);
    EACH_BLOCK (b)
        particle->x.block[b] = particle->gradient.block[b] = particle->force.block[b] = 0;
}

/* The particle must be at the model's start, with the widths that `step` gives as its force. */
INLINE Tuning begin_tuning(const Problem *problem, Store store, Particle *particle, int number,
                           Options options)
{
    move_centre(problem, store, &particle->x, &particle->momentum);
    EACH_BLOCK (b)
        KEPT(KEPT_HOP, b) = particle->force.block[b];
#if WRAPPED
    int group[P] = {0};
    model_wrap_groups(problem, group);
    SLOWLY (k, 0, FREE)
        ELEMENT(KEPT_IS_WRAPPED, k) = group[k] != 0;
#endif
    Tuning tuning = {.step = options.step_size > 0 ? options.step_size : USUAL_STEP,
                     .path_length = options.path_length,
                     .window_end = next_window_end(options, 0),
                     .is_pilot = WRAPPED && options.warmup > 0};
    /* One chain keeps the model's start. All the others can be scattered far beyond a narrow prior,
     * and then agree on a mode that has no mass. */
    if (number == 0 || tuning.is_pilot)
        tuning.attempts = DISPERSED_STARTS;
    return tuning;
}

/* Chains start apart, so that R-hat can tell whether they meet, but keep a start that was given.
 * Where the cost is not finite they try nearer the model's start, then at it, then all around.
 * They all make the same search, so that all find a start or none does. */
INLINE void choose_start(Store store, uint2 own_key, uint2 shared_key, int attempt)
{
    bool searches = attempt > DISPERSED_STARTS;
    uint2 key = searches ? shared_key : own_key;
    real reach = searches ? (real)(1 << attempt % 16) / 64
                          : (DISPERSED_STARTS - attempt) / (real)(DISPERSED_STARTS << attempt);
    EACH_COORDINATE (k) {
        real shift = 2 * float_uniform(random_bits(key, attempt, k, 0, FOR_STARTS).x) - 1;
        bool stays = !searches && (model_has_start(k) || model_is_held(k));
        real x = ELEMENT(KEPT_CENTRE, k) + (stays ? 0 : shift * reach * guessed_size(store, k));
        ELEMENT(KEPT_DRAW, k) = x;
    }
}

/* Gives first scales to the coordinates that have none: each `step`, or else less than the guessed
 * size where the slope is steep. */
INLINE void guess_scales(Store store, bool holds_logarithms)
{
    EACH_COORDINATE (k) {
        real size = guessed_size(store, k), given = ELEMENT(KEPT_HOP, k);
        if (model_is_whole(k) && !(given > 0))
            ELEMENT(KEPT_HOP, k) = fmax(R(0.1) * fabs(ELEMENT(KEPT_DRAW, k)), 1);
        if (model_is_held(k) || ELEMENT(KEPT_SCALE, k) > 0 ||
            (holds_logarithms && model_is_logarithmic(k)))
            continue;
        real steepness = fmax(size * fabs(ELEMENT(KEPT_DRAW + 1, k)), 1);
        real scale = given > 0 ? given : MASS_IS_GIVEN ? 1 : size * rsqrt(steepness);
        ELEMENT(KEPT_SCALE, k) = scale;
        ELEMENT(KEPT_STIFFNESS, k) = 1 / (scale * scale);
        if (DENSE)
            ELEMENT(KEPT_COLUMNS + k, k) = ELEMENT(KEPT_ROWS + k, k) = scale;
    }
}

/* If bounded parameters could move at once, the noise would swell to cover a poor start, groups
 * would shrink into a funnel's neck, and an autocorrelation would go to 1. So at first they are
 * held, while the others find their places. */
INLINE bool holds_bounded(Options options, int done)
{
    return !MASS_IS_GIVEN && done < min(LONGEST_HOLD, options.warmup / 16);
}

/* Robbins and Monro's, and larger again after each new mass matrix. */
INLINE float tuning_gain(const Tuning *tuning, int iteration)
{
    return 2 * rsqrt((float)(1 + iteration - tuning->window_start + tuning->window_start / 16));
}

INLINE void tune_step(Tuning *tuning, const Trajectory *t, int iteration, Options options)
{
    float surplus = t->acceptances / t->steps - options.target_acceptance;
    if (!(options.step_size > 0))
        tuning->step =
            clamp(tuning->step * exp(tuning_gain(tuning, iteration) * surplus), R(1e-30), R(1e10));
    /* Later iterations count for more. */
    real share = 2 / (real)(2 + iteration - tuning->window_start);
    tuning->mean_log_step += share * (log((float)tuning->step) - tuning->mean_log_step);
    tuning->mean_path_length += share * (t->step * t->steps / 2 - tuning->mean_path_length);
}

/* The equivalent of `x` that is nearest the centre. */
INLINE const Vector *centred(const Problem *problem, Store store, const Vector *x, Vector *centre,
                             Vector *nearest)
{
#if WRAPPED
    EACH_BLOCK (b) {
        centre->block[b] = KEPT(KEPT_CENTRE, b);
        nearest->block[b] = 0;
    }
    nearest_equivalent(problem, centre->at, x->at, nearest->at);
    return nearest;
#else
    return x;
#endif
}

INLINE void steer_pilot(const Problem *problem, Store store, Particle *particle, Tuning *tuning,
                        Options options)
{
    tuning->is_pilot = tuning->window_end < options.warmup / 8;
    /* A mean is only sound around a centre that is already near. */
    EACH_BLOCK (b)
        particle->x.block[b] = tuning->is_pilot ? KEPT(KEPT_DRAW, b) : KEPT(KEPT_MEANS, b);
    move_centre(problem, store, &particle->x, &particle->force);
}

INLINE void end_window(const Problem *problem, Store store, Particle *particle, Tuning *tuning,
                       Options options)
{
    int done = tuning->window_end, count = done - tuning->window_start;
    bool tunes_step = !(options.step_size > 0);
    if (WRAPPED && tuning->is_pilot)
        steer_pilot(problem, store, particle, tuning, options);
    if (done == options.warmup && tunes_step)
        tuning->step = exp((float)tuning->mean_log_step);
    if (done == last_learning(options) && options.is_plain && !(options.path_length > 0))
        tuning->path_length = tuning->mean_path_length;
    if (done < options.warmup && done <= last_learning(options) && learn_scales(store, count)) {
        if (DENSE)
            learn_correlations(store, count >= FREE + 2 ? count : 0);
        if (tunes_step && !MASS_IS_GIVEN && done < last_learning(options))
            tuning->step = fmax(tuning->step, USUAL_STEP);
    }
    guess_scales(store, holds_bounded(options, done));
    clear_window(store);
    tuning->window_start = done;
    tuning->window_end = next_window_end(options, done);
}

/* In single precision, the cost's rounding must be small beside the errors in energy that decide a
 * draw, and a coordinate's beside its steps. */
INLINE bool needs_double(Store store, const Tuning *tuning, real cost, real observations)
{
    real size = 0, coarse = 0;
    EACH_COORDINATE (k) {
        real reach = fabs(ELEMENT(KEPT_DRAW, k)) + model_is_logarithmic(k);
        real in_sds = model_is_held(k) ? 0 : reach * sqrt(ELEMENT(KEPT_STIFFNESS, k));
        coarse += model_is_whole(k) ? 4 * EPSILON * reach > 1
                                    : !(256 * EPSILON * in_sds < fmin(16 * tuning->step, 1));
        size += in_sds * in_sds;
    }
    real sums[] = {coarse, size};
    join_sums(store, sums, 2);
    return sums[0] > 0 ||
           !(16 * EPSILON * (fabs(cost) + observations + sqrt(observations * sums[1])) < 1);
}
