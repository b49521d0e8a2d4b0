/* Rowan's Subplex ("Functional Stability Analysis of Numerical Algorithms", 1990). Each cycle
 * groups the coordinates by how far they last moved, and runs a simplex in each group in turn. */

#define FEWEST_SIDES 2
#define PSI R(0.25)  /* How far a simplex shrinks. */
#define OMEGA R(0.1) /* The most that a cycle shortens the edges. */

INLINE void sort_by_progress(const real *progress, int *order)
{
    for (int k = 0; k < FREE; k++) {
        int at = k;
        for (; at > 0 && progress[order[at - 1]] < progress[k]; at--)
            order[at] = order[at - 1];
        order[at] = k;
    }
}

/* The next group, out of the `left` that are still to come, ends where progress drops most. */
INLINE int group_size(const real *progress, const int *order, int left)
{
    real total = 0, inside = 0, widest = -INFINITY;
    for (int at = 0; at < left; at++)
        total += progress[order[at]];
    int chosen = min(left, FEWEST_SIDES);
    for (int size = 1; size <= min(left, SIDES); size++) {
        inside += progress[order[size - 1]];
        int rest = left - size;
        real gap = inside / (real)size - (rest ? (total - inside) / (real)rest : 0);
        if (size >= FEWEST_SIDES && (rest == 0 || rest >= FEWEST_SIDES) && gap > widest) {
            widest = gap;
            chosen = size;
        }
    }
    return chosen;
}

/* Progress is measured in edges, so that the coordinates' units do not matter. */
INLINE void search(const Problem *problem, Fit *fit, Simplex *simplex, real *x, real *cost,
                   real *edges, int most_iterations)
{
    real progress[P], origin[P];
    int order[P];
    EACH (k, FREE)
        progress[k] = 1;
    for (int cycle = 0;; cycle++) {
        EACH (k, FREE)
            origin[k] = x[k];
        real origin_cost = *cost, spread = 0;
        int groups = 0;
        sort_by_progress(progress, order);
        for (int done = 0; done < P; done += max(simplex->sides, 1), groups++) {
            simplex->sides = group_size(progress, order + done, FREE - done);
            EACH_SIDE (side, simplex)
                simplex->axes[side] = order[done + side];
            spread = fmax(spread, descend(problem, fit, simplex, x, cost, edges, PSI, cycle == 0,
                                          most_iterations));
            if (*cost == INFINITY)
                return;
        }
        real mean = 0;
        EACH (k, FREE) {
            progress[k] = x[k] == origin[k] ? 0 : fabs((x[k] - origin[k]) / edges[k]);
            mean += progress[k] / FREE;
        }
        real scale = groups > 1 ? clamp(mean, OMEGA, 1 / OMEGA) : PSI;
        bool can_move = false;
        EACH (k, FREE) {
            /* Each edge also drifts towards its own coordinate's pace. */
            real pace = mean > 0 ? clamp(sqrt(progress[k] / mean), R(0.5), R(2.0)) : 1;
            edges[k] = pace * scale *
                       (x[k] == origin[k] ? -edges[k] : copysign(edges[k], x[k] - origin[k]));
            can_move |= x[k] + edges[k] != x[k];
        }
        real enough = (DOUBLE ? 1 : 20) * least_gain(problem, *cost);
        if ((origin_cost - *cost <= enough && spread <= 2 * enough) || !can_move ||
            fit->iterations >= most_iterations)
            return;
        fit->iterations++;
    }
}
