/* Bounds that tie parameters together restrict the joint prior, so all are drawn again. */

#define MOST_ATTEMPTS 10000

/* Sets the problem's key. Returns the attempt that it is from, or MOST_ATTEMPTS if none will do. */
INLINE int draw_within_bounds(Problem *problem, Options options, ulong position)
{
    int attempt = 0;
    for (; attempt < MOST_ATTEMPTS; attempt++) {
        problem->key = problem_key(options, position, attempt);
        if (model_is_within_bounds(problem))
            break;
    }
    return attempt;
}
