/* A parameter with `via`, `simplex` or `ordered` becomes a function of a hidden one that has plain
 * bounds. Solvers and samplers then need to know nothing of it. */
#include "model/coordinates.h"

#include "ir/derive.h"
#include "ir/iterate.h"

#include <math.h>

/* Above the slots of a parameter's own index. */
enum { ALONG_ROW = 1, AMONG_OTHERS = 2 };

/* Where a transform is tried out. */
static constexpr double PROBE = 0.6;

typedef struct {
    Model *model;
    Ir *ir;
    Parameter *written, *hidden;
} Pair;

static Node *given_or_written_start(const Pair *pair)
{
    Node *start = pair->written->start ? pair->written->start : ir_real(pair->ir, NAN);
    return finite_or(pair->ir, pair->written->given_start, start);
}

static double value_if_known(Model *model, Node *node)
{
    return !node->free && is_known_to_host(node) ? evaluate_real(model->evaluator, node) : NAN;
}

static void require(const Pair *pair, Node *low, Node *high)
{
    Ir *ir = pair->ir;
    if (low && high)
        PUSH(ir->arena, pair->model->constraints,
             (Constraint){pair->written->span, pair->written->shape.index, ir_bool(ir, true),
                          .slack = ir_binary(ir, IR_SUB, high, low)});
}

static void add_jacobian(const Pair *pair, Node *log_slope)
{
    if (pair->model->purpose == PURPOSE_SAMPLE)
        add_parameter_factor(pair->model, pair->hidden, FACTOR_JACOBIAN, log_slope, nullptr);
}

/* Returns its element. */
static Node *free_hidden(const Pair *pair, Shape shape)
{
    Parameter *hidden = pair->hidden;
    hidden->shape = shape;
    hidden->fixed = nullptr;
    hidden->has_prior = pair->written->has_prior;
    Node *element = parameter_element(pair->model, hidden);
    element->hint = pair->written->name;
    return element;
}

/* `via` */

static Node *applied(Ir *ir, Node *rule, Node *operand)
{
    return rewrite(replacing_create(ir, IR_ARGUMENT, operand), rule);
}

/* A bound that `decode` never reaches has no code, or that of another value: x^2 of -4. */
static Node *encoded_bound(const Pair *pair, Node *bound, double if_beyond)
{
    Ir *ir = pair->ir;
    if (!bound)
        return nullptr;
    Node *decoded = pair->written->decoded, *encoded = applied(ir, pair->written->encoded, bound);
    Node *miss = ir_unary(ir, IR_ABS, ir_binary(ir, IR_SUB, applied(ir, decoded, encoded), bound));
    Node *size = ir_binary(ir, IR_ADD, ir_unary(ir, IR_ABS, bound),
                           ir_unary(ir, IR_ABS, applied(ir, decoded, ir_real(ir, PROBE))));
    Node *is_beyond =
        ir_binary(ir, IR_OR, ir_is_nan(ir, encoded),
                  ir_binary(ir, IR_LT, ir_binary(ir, IR_MUL, ir_real(ir, 1e-3), size), miss));
    return ir_select(ir, is_beyond, ir_real(ir, if_beyond), encoded);
}

/* Whether a bound that moves with the parameters has a code wherever it goes, as the hidden one is
 * measured from it. A sampler keeps a parameter strictly inside its own bounds. */
static bool keeps_a_code(const Pair *pair, const Node *bound, double direction)
{
    if (!ir_reads_parameters(bound))
        return true;
    Ir *ir = pair->ir;
    Model *model = pair->model;
    Node *ends[] = {ir_real(ir, -INFINITY), ir_real(ir, INFINITY)};
    if (bound->op == IR_PARAMETER && model->purpose == PURPOSE_SAMPLE) {
        const Parameter *other = &model->parameters.items[bound->tag];
        ends[0] = other->lower ? other->lower : ends[0];
        ends[1] = other->upper ? other->upper : ends[1];
    }
    Node *rise =
        ir_binary(ir, IR_SUB, encoded_bound(pair, ends[1], NAN), encoded_bound(pair, ends[0], NAN));
    return direction * value_if_known(model, rise) > 0;
}

/* A sampler stretches a coordinate from a bound that is data, so that bound's code must be finite
 * for every element and problem, or else be one number. The logarithm of 0 is not. */
static bool can_stretch_from(const Pair *pair, Node *bound)
{
    if (!bound || pair->model->purpose != PURPOSE_SAMPLE || (bound->reads & READS_PARAMETERS))
        return true;
    Ir *ir = pair->ir;
    Node *code = encoded_bound(pair, bound, INFINITY), *index = pair->written->shape.index;
    if (!code->free)
        return is_known_to_host(code);
    Node *infinite = ir_unary(ir, IR_NOT, ir_is_finite(ir, code));
    return value_if_known(pair->model, ir_sum(ir, index, ir_real(ir, 1), infinite)) == 0;
}

static bool is_kept_by_coordinates(const Pair *pair, Node *bound, double direction)
{
    return keeps_a_code(pair, bound, direction) && can_stretch_from(pair, bound);
}

/* The start, or one inside the bounds if it lies outside. */
static Node *start_within_bounds(const Pair *pair)
{
    Ir *ir = pair->ir;
    Node *lower = pair->written->lower, *upper = pair->written->upper;
    Node *start = given_or_written_start(pair), *unit = ir_real(ir, PROBE);
    if (!lower && !upper)
        return start;
    Node *tried = finite_or(ir, start, applied(ir, pair->written->decoded, unit));
    lower = lower ? lower : ir_real(ir, -INFINITY);
    upper = upper ? upper : ir_real(ir, INFINITY);
    Node *inside =
        finite_or(ir, ir_binary(ir, IR_ADD, lower, unit), ir_binary(ir, IR_SUB, upper, unit));
    inside = finite_or(
        ir, ir_binary(ir, IR_MUL, ir_real(ir, 0.5), ir_binary(ir, IR_ADD, lower, upper)), inside);
    Node *is_inside = ir_binary(ir, IR_AND, ir_binary(ir, IR_LE, lower, tried),
                                ir_binary(ir, IR_LE, tried, upper));
    return ir_select(ir, is_inside, tried, inside);
}

/* Rounding must not carry an estimate past the bound that it lies on. */
static Node *kept_within_bounds(Ir *ir, const Parameter *written, Node *value)
{
    Node *kept = written->lower ? ir_binary(ir, IR_MAX, value, written->lower) : value;
    kept = written->upper ? ir_binary(ir, IR_MIN, kept, written->upper) : kept;
    return kept == value
               ? value
               : ir_ternary(ir, IR_SLOPE, ir_unary(ir, IR_OPAQUE, kept), value, ir_real(ir, 1));
}

/* Filtering out an element that a transform reads must not take the parameter's prior with it. */
static Node *unfiltering_rule(Rewrite *self, Node *node)
{
    if (node->op == IR_KEPT_IF)
        return node->operands[0];
    return ir_binds_index(node) ? node : rewrite_operands(self, node);
}

static void apply_via(const Pair *pair)
{
    Ir *ir = pair->ir;
    Parameter *written = pair->written, *hidden = pair->hidden;
    Rewrite *unfiltering = rewrite_create(ir, unfiltering_rule, nullptr);
    written->encoded = rewrite(unfiltering, written->encoded);
    written->decoded = rewrite(unfiltering, written->decoded);
    Node *probe = ir_real(ir, PROBE), *own = parameter_element(pair->model, written);
    Node *back = applied(ir, written->encoded, applied(ir, written->decoded, probe));
    if (fabs(value_if_known(pair->model, back) / probe->value.real - 1) > 1e-6)
        fail(pair->model->diagnostics, hidden->span, nullptr,
             "this transform's `encode` does not undo its `decode`");
    Terms slopes = derive(derivation_create(ir, IR_ARGUMENT, 1), written->decoded);
    if (!slopes.count)
        fail(pair->model->diagnostics, hidden->span, nullptr,
             "this transform's `decode` has no slope");
    Node *u = free_hidden(pair, written->shape), *slope = applied(ir, slopes.items[0].value, u);
    Node *value = applied(ir, written->decoded, u), *steepness = ir_unary(ir, IR_ABS, slope);
    hidden->start = applied(ir, written->encoded, given_or_written_start(pair));
    hidden->step = written->step ? ir_binary(ir, IR_DIV, written->step, steepness) : nullptr;
    hidden->stands_for = own;
    add_jacobian(pair, ir_unary(ir, IR_LOG, steepness));
    double direction = value_if_known(pair->model, applied(ir, slopes.items[0].value, probe));
    if (!(fabs(direction) > 0) || !is_kept_by_coordinates(pair, written->lower, direction) ||
        !is_kept_by_coordinates(pair, written->upper, direction)) {
        hidden->start = applied(ir, written->encoded, start_within_bounds(pair));
        require(pair, written->lower, own);
        require(pair, own, written->upper);
        written->transformed = value;
        return;
    }
    hidden->lower = encoded_bound(pair, direction > 0 ? written->lower : written->upper, -INFINITY);
    hidden->upper = encoded_bound(pair, direction > 0 ? written->upper : written->lower, INFINITY);
    written->transformed = kept_within_bounds(ir, written, value);
}

/* `simplex` and `ordered`, which hold along each row of the last axis */

typedef struct {
    Node *row, *place;
} Position;

static Position position_in(Ir *ir, const Shape *shape)
{
    Node *length = shape->extents[shape->rank - 1];
    return shape->rank == 1 ? (Position){ir_integer(ir, 0), shape->index}
                            : (Position){ir_binary(ir, IR_QUOTIENT, shape->index, length),
                                         ir_binary(ir, IR_MOD, shape->index, length)};
}

static Node *in_row(Ir *ir, const Shape *shape, Node *element, Node *row, Node *place)
{
    Node *length = shape->extents[shape->rank - 1];
    place = ir_binary(ir, IR_CHECKED, place, length);
    return ir_substitute(ir, element, shape->index,
                         ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, row, length), place));
}

static Node *plus(Ir *ir, Node *a, int64_t b)
{
    return ir_binary(ir, IR_ADD, a, ir_integer(ir, b));
}

static Node *before(Ir *ir, Node *place)
{
    return ir_binary(ir, IR_MAX, plus(ir, place, -1), ir_integer(ir, 0));
}

static Node *is_first(Ir *ir, Node *place)
{
    return ir_binary(ir, IR_EQ, place, ir_integer(ir, 0));
}

/* Where each row's running sum or product of the hidden `element` stands after `place`. */
static Node *running(const Pair *pair, Op op, Node *element, Node *row, Node *place)
{
    Ir *ir = pair->ir;
    const Shape *shape = &pair->hidden->shape;
    Node *length = shape->extents[shape->rank - 1];
    Node *round = ir_index(ir, ir_lowest_slot_outside(row->free | SLOT(0)), length);
    Node *next = ir_binary(ir, op, ir_state(ir, round, 1, TYPE_REAL, true),
                           in_row(ir, shape, element, row, round));
    Parts parts = {};
    PUSH(ir->arena, parts, (Part){ir_real(ir, 0), ir_state(ir, round, 0, TYPE_REAL, false)});
    PUSH(ir->arena, parts, (Part){ir_real(ir, op == IR_MUL), next});
    return ir_element(ir, ir_loop(ir, IR_TAPE, round, parts, length, 1), place);
}

/* Each hidden element is the share that its place takes of what the earlier ones left. Returns
 * that piece, and adds the Jacobian. */
static Node *break_stick(const Pair *pair, Node *u, Node *log_length)
{
    Ir *ir = pair->ir;
    Parameter *hidden = pair->hidden;
    Position here = position_in(ir, &hidden->shape);
    hidden->lower = ir_real(ir, 0);
    hidden->upper = ir_real(ir, 1);
    Node *rest = ir_binary(ir, IR_SUB, hidden->upper, u);
    Node *later = ir_binary(ir, IR_SUB, plus(ir, hidden->shape.extents[hidden->shape.rank - 1], -1),
                            here.place);
    add_jacobian(pair, ir_binary(ir, IR_ADD, log_length,
                                 ir_binary(ir, IR_MUL, later, ir_unary(ir, IR_LOG, rest))));
    /* Nearly even, but not quite, so that terms which look alike can part. */
    Node *even = ir_binary(ir, IR_DIV, ir_real(ir, 0.9), plus(ir, later, 2));
    hidden->start = finite_or(ir, hidden->start, even);
    Node *left = running(pair, IR_MUL, rest, here.row, before(ir, here.place));
    return ir_select(ir, is_first(ir, here.place), u, ir_binary(ir, IR_MUL, u, left));
}

static void apply_simplex(const Pair *pair)
{
    Ir *ir = pair->ir;
    Parameter *written = pair->written, *hidden = pair->hidden;
    Shape shape = written->shape;
    Node *own = parameter_element(pair->model, written), *length = shape.extents[shape.rank - 1];
    if (written->lower && !(value_if_known(pair->model, written->lower) <= 0))
        require(pair, written->lower, own);
    if (written->upper && !(value_if_known(pair->model, written->upper) >= 1))
        require(pair, own, written->upper);
    if (length->value.integer < 2) {
        written->transformed = ir_real(ir, 1);
        return;
    }
    Node *last = shape.extents[shape.rank - 1] = plus(ir, length, -1);
    shape.size = ir_binary(ir, IR_MUL, ir_binary(ir, IR_QUOTIENT, shape.size, length), last);
    shape.index = ir_index(ir, 0, shape.size);
    Node *u = free_hidden(pair, shape), *start = given_or_written_start(pair);
    Position here = position_in(ir, &shape), there = position_in(ir, &written->shape);
    Node *other = ir_index(ir, ALONG_ROW, length);
    Node *left = ir_sum(ir, other, in_row(ir, &written->shape, start, here.row, other),
                        ir_binary(ir, IR_LE, here.place, other));
    hidden->start =
        ir_binary(ir, IR_DIV, in_row(ir, &written->shape, start, here.row, here.place), left);
    hidden->stands_for = in_row(ir, &written->shape, own, here.row, here.place);
    Node *piece = break_stick(pair, u, ir_real(ir, 0));
    Node *rest = running(pair, IR_MUL, ir_binary(ir, IR_SUB, hidden->upper, u), there.row,
                         plus(ir, last, -1));
    written->transformed =
        ir_select(ir, ir_binary(ir, IR_EQ, there.place, last), rest,
                  in_row(ir, &shape, piece, there.row,
                         ir_binary(ir, IR_MIN, there.place, plus(ir, last, -1))));
}

/* Null if there is none, or if it differs by element and so becomes a requirement. */
static Node *bound_of_row(const Pair *pair, Node *bound, bool is_lower)
{
    if (!bound || isinf(value_if_known(pair->model, bound)))
        return nullptr;
    Node *own = parameter_element(pair->model, pair->written);
    if (bound->free)
        require(pair, is_lower ? bound : own, is_lower ? own : bound);
    return bound->free ? nullptr : bound;
}

/* Rows rise by gaps from their lower bound or their first element, or fall from an upper bound. */
static void apply_ordered(const Pair *pair)
{
    Ir *ir = pair->ir;
    Parameter *written = pair->written, *hidden = pair->hidden;
    const Shape *shape = &written->shape;
    Node *lower = bound_of_row(pair, written->lower, true),
         *upper = bound_of_row(pair, written->upper, false);
    Node *origin = lower   ? lower
                   : upper ? upper
                           : ir_real(ir, 0),
         *sign = ir_real(ir, upper && !lower ? -1 : 1);
    Node *u = free_hidden(pair, *shape), *start = given_or_written_start(pair), *gap = u;
    Position here = position_in(ir, shape);
    Node *place =
        upper && !lower
            ? ir_binary(ir, IR_SUB, plus(ir, shape->extents[shape->rank - 1], -1), here.place)
            : here.place;
    Node *is_free = lower || upper ? ir_bool(ir, false) : is_first(ir, here.place);
    start = in_row(ir, shape, start, here.row, place);
    Node *previous = ir_select(ir, is_first(ir, here.place), origin,
                               in_row(ir, shape, start, here.row, before(ir, here.place)));
    start = ir_binary(ir, IR_MUL, sign, ir_binary(ir, IR_SUB, start, previous));
    /* Elements that start together could never part. */
    Node *is_apart = ir_binary(ir, IR_OR, is_free, ir_binary(ir, IR_LT, ir_real(ir, 0), start));
    hidden->start = ir_select(ir, is_apart, start, ir_real(ir, NAN));
    hidden->stands_for = parameter_element(pair->model, written);
    if (lower && upper) {
        Node *width = ir_binary(ir, IR_SUB, upper, lower);
        hidden->start =
            ir_binary(ir, IR_DIV, hidden->start, ir_binary(ir, IR_SUB, upper, previous));
        gap = ir_binary(ir, IR_MUL, width, break_stick(pair, u, ir_unary(ir, IR_LOG, width)));
    } else if (!lower && !upper && pair->model->purpose == PURPOSE_SAMPLE) {
        /* A sampler stretches all of an array's elements or none. */
        gap = ir_select(ir, is_free, u, ir_unary(ir, IR_EXP, u));
        hidden->start = ir_select(ir, is_free, hidden->start, ir_unary(ir, IR_LOG, hidden->start));
        add_jacobian(pair, ir_select(ir, is_free, ir_real(ir, 0), u));
    } else {
        hidden->lower = ir_select(ir, is_free, ir_real(ir, -INFINITY), ir_real(ir, 0));
    }
    Node *value =
        ir_binary(ir, IR_ADD, origin,
                  ir_binary(ir, IR_MUL, sign, running(pair, IR_ADD, gap, here.row, place)));
    written->transformed = lower && upper ? kept_within_bounds(ir, written, value) : value;
}

/* Sorting elements that are drawn alike is the same as keeping only those that come in order. */
static void draw_in_order(const Pair *pair)
{
    Ir *ir = pair->ir;
    Parameter *written = pair->written;
    const Shape *shape = &written->shape;
    Position here = position_in(ir, shape);
    if (!written->is_drawn_alike) {
        Node *own = parameter_element(pair->model, written);
        require(pair, in_row(ir, shape, own, here.row, before(ir, here.place)), own);
        return;
    }
    Node *length = shape->extents[shape->rank - 1];
    Node *one = ir_index(ir, ALONG_ROW, length), *other = ir_index(ir, AMONG_OTHERS, length);
    Node *drawn = in_row(ir, shape, written->draw, here.row, one);
    Node *below =
        ir_sum(ir, other, ir_integer(ir, 1),
               ir_binary(ir, IR_LT, in_row(ir, shape, written->draw, here.row, other), drawn));
    written->draw = ir_ternary(ir, IR_MAXIMUM, one, drawn, ir_binary(ir, IR_LE, below, here.place));
}

void apply_transforms(Model *model)
{
    EACH_ITEM (Parameter, parameter, model->parameters) {
        Pair pair = {model, model->ir, parameter, parameter + 1};
        if (parameter->fixed)
            continue;
        if (model->purpose == PURPOSE_SIMULATE) {
            if (parameter->structure == STRUCTURE_ORDERED)
                draw_in_order(&pair);
        } else if (parameter->structure) {
            (parameter->structure == STRUCTURE_SIMPLEX ? apply_simplex : apply_ordered)(&pair);
        } else if (parameter->decoded &&
                   !(model->purpose == PURPOSE_FIT && is_noise_scale(model, parameter))) {
            apply_via(&pair);
        }
    }
}
