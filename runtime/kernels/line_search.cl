/* Minimises along a line, one value at a time: it widens a bracket, and closes in by Brent's mix of
 * parabolas and golden sections ("Algorithms for Minimization without Derivatives", 1973, ch. 5).
 */

#define GOLDEN_SECTION R(0.381966)
#define MOST_WIDENINGS 16

typedef struct {
    real t, cost;
} Point;

typedef struct {
    real t;                    /* Where the next value is wanted. */
    real lowest, highest;      /* How far the bounds let t go. */
    Point best, second, third; /* Brent's x, w and v. */
    Point left, right;         /* The bracket. A side is open while its cost is NaN. */
    real move, earlier_move;
    real first_cost, tolerance, resolution;
    int steps, widenings;
} Line;

INLINE void begin_line(Line *line, real cost, real lowest, real highest, real tolerance,
                       real resolution)
{
    Point origin = {0, cost}, none = {0, INFINITY};
    Point left = {lowest, lowest < 0 ? NAN : cost}, right = {highest, highest > 0 ? NAN : cost};
    Line fresh = {highest > 0 ? fmin(highest, 1) : fmax(lowest, -1),
                  lowest,
                  highest,
                  origin,
                  none,
                  none,
                  left,
                  right,
                  INFINITY,
                  INFINITY,
                  cost,
                  tolerance,
                  resolution,
                  0,
                  0};
    *line = fresh;
}

INLINE void record(Line *line, Point point)
{
    bool is_best = point.cost<line->best.cost, is_right = point.t> line->best.t;
    Point end = is_best ? line->best : point;
    if (is_best == is_right)
        line->left = end;
    else
        line->right = end;
    if (is_best || point.cost <= line->second.cost) {
        line->third = line->second;
        line->second = is_best ? line->best : point;
    } else if (point.cost <= line->third.cost) {
        line->third = point;
    }
    if (!is_best)
        return;
    line->best = point;
    if (point.t <= line->lowest)
        line->left = point;
    if (point.t >= line->highest)
        line->right = point;
}

/* The move to the vertex of the parabola through the three best points, and the gain there. Both
 * are NaN if it has no minimum. */
INLINE Point vertex(const Line *line)
{
    real near = line->second.t - line->best.t, far = line->third.t - line->best.t;
    real near_slope = (line->second.cost - line->best.cost) / near;
    real bend = ((line->third.cost - line->best.cost) / far - near_slope) / (far - near);
    real slope = near_slope - bend * near;
    real move = bend > 0 && isfinite(bend) ? -slope / (2 * bend) : NAN;
    Point result = {move, -slope * move / 2};
    return result;
}

INLINE real widening_move(const Line *line, real to_vertex)
{
    bool goes_right = isnan(line->right.cost);
    real behind = line->best.t - (goes_right ? line->left.t : line->right.t);
    if (line->best.t == 0) /* The first try was uphill. */
        return behind;
    real reach = to_vertex / behind;
    return behind * (reach > R(0.1) ? fmin(reach, 100) : 2);
}

INLINE real closing_move(const Line *line, real to_vertex)
{
    real to_left = line->left.t - line->best.t, to_right = line->right.t - line->best.t;
    real far = -to_left > to_right ? to_left : to_right;
    bool is_trusted = to_vertex > to_left && to_vertex < to_right &&
                      fabs(to_vertex) < fabs(line->earlier_move) / 2 &&
                      fabs(to_vertex) > line->resolution;
    /* Where a bound ends the bracket, one look just inside it can settle the matter. */
    return is_trusted ? to_vertex
                      : (to_left == 0 || to_right == 0 ? R(0.01) : GOLDEN_SECTION) * far;
}

/* Takes the cost at line->t. Returns false when line->best is the answer. */
INLINE bool continue_line(Line *line, real cost, int most_steps)
{
    bool can_widen = line->t > line->lowest && line->t < line->highest;
    if (line->steps == 0 && fabs(cost - line->first_cost) <= 4 * EPSILON * fabs(cost) &&
        can_widen && line->widenings++ < MOST_WIDENINGS) {
        line->t = clamp(100 * line->t, line->lowest, line->highest);
        return true;
    }
    Point point = {line->t, cost};
    record(line, point);
    if (++line->steps >= most_steps)
        return false;

    Point parabola = vertex(line);
    real enough = fmax(line->tolerance, R(1e-3) * (line->first_cost - line->best.cost));
    bool is_open = isnan(line->left.cost) || isnan(line->right.cost);
    if (IS_SMOOTH && line->steps >= 3 && parabola.cost <= enough)
        return false;
    if (!is_open &&
        (fmax(line->left.cost, line->right.cost) - line->best.cost <= line->tolerance ||
         line->right.t - line->left.t <= 4 * (line->resolution + EPSILON * fabs(line->best.t))))
        return false;
    real move = is_open ? widening_move(line, parabola.t) : closing_move(line, parabola.t);
    line->earlier_move = line->move;
    line->move = is_open ? INFINITY : move;
    line->t = clamp(line->best.t + move, line->lowest, line->highest);
    return line->t != line->best.t && isfinite(line->t);
}
