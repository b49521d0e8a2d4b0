/* model_gradient, from a slice of the point to a slice of the gradient. */

#if GRADIENT_ROOM
INLINE real find_gradient(const Problem *problem, const real *point, real *slopes)
{
    Team team = problem->team;
    local real *x = team.exchange + EXCHANGE_LENGTH + get_local_id(0) / PARTNERS * GRADIENT_ROOM;
    local real *gradient = x + FREE;
    partners_barrier(team);
    EACH_SLOT (slot) {
        int k = slot * PARTNERS + PARTNER;
        if (k < FREE) {
            x[k] = point[slot];
            gradient[k] = 0;
        }
    }
    if (PARTNER == 0)
        gradient[FREE] = 0;
    partners_barrier(team);
    real cost = model_gradient(problem, x, gradient);
    partners_barrier(team);
    SUM_OVER_WARPS(team, k, FREE + 1, gradient[k])
    partners_barrier(team);
    EACH_SLOT (slot)
        slopes[slot] = slot * PARTNERS + PARTNER < FREE ? gradient[slot * PARTNERS + PARTNER] : 0;
    return cost + gradient[FREE];
}
#else
INLINE real find_gradient(const Problem *problem, const real *point, real *slopes)
{
    real x[COORDINATES], gradient[FREE];
    gather_slices(problem->team, point, x);
    real cost = model_gradient(problem, x, gradient);
    take_slice(gradient, slopes);
    return cost;
}
#endif
