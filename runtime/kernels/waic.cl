/* Watanabe's criterion, as Vehtari, Gelman and Gabry define it in "Practical Bayesian model
 * evaluation using leave-one-out cross-validation and WAIC" (2017). */

/* An observation's log densities, over the draws so far. Each lane has one observation. */
typedef struct {
    reals highest, densities; /* The densities are summed as shares of the highest. */
    reals mean, squares;
    real count;
} Densities;

INLINE void add_density(Densities *d, reals log_density)
{
    reals highest = d->count > 0 ? fmax(d->highest, log_density) : log_density;
    reals share = exp(-fabs(log_density - d->highest));
    d->densities = d->count == 0              ? (reals)(1)
                   : log_density > d->highest ? d->densities * share + 1
                                              : d->densities + share;
    d->highest = highest;
    d->count++;
    reals apart = log_density - d->mean;
    d->mean += apart * (1 / d->count);
    d->squares += apart * (log_density - d->mean);
}

/* Over a lane's observations so far. */
typedef struct {
    reals count, mean, squares, penalty;
} Criterion;

/* `used` is 1 or 0. */
INLINE void add_observation(Criterion *c, const Densities *d, reals used)
{
    reals penalty = used > 0 ? d->squares / (d->count - 1) : (reals)(0);
    reals apart =
        used > 0 ? d->highest + log(d->densities / d->count) - penalty - c->mean : (reals)(0);
    c->count += used;
    reals change = apart / fmax(c->count, (reals)(1));
    c->mean += change;
    c->squares += apart * (apart - change);
    c->penalty += penalty;
}

typedef struct {
    real elpd_waic, elpd_waic_se, p_waic;
} Waic;

INLINE Waic finish_waic(Team team, const Criterion *c)
{
    real count = team_sum(team, c->count), total = team_sum(team, c->count * c->mean);
    reals apart = c->mean - total / count;
    real squares = team_sum(team, c->squares + c->count * apart * apart);
    Waic waic = {total, sqrt(count * squares / (count - 1)), team_sum(team, c->penalty)};
    return waic;
}
