#include "model/coordinates.h"

#include "ir/hartley.h"
#include "model/waves.h"

#include <math.h>

/* How far inside its bounds a start is moved, as a share of how far outside it was. */
static constexpr double INSIDE = 0.1;

typedef struct {
    Model *model;
    ScaleUse scale_use;
    Rewrite *unwrapped; /* For the parameters inside a wrap. */
} Decoding;

/* The bounds that the coordinates themselves keep. An end that is not there is null. */
static Box built_in_bounds(const Parameter *parameter)
{
    if (parameter->is_integer || parameter->wrapped)
        return (Box){nullptr, nullptr};
    Node *lower = parameter->lower, *upper = parameter->upper;
    return (Box){lower && !ir_is_constant(lower, -INFINITY) ? lower : nullptr,
                 upper && !ir_is_constant(upper, INFINITY) ? upper : nullptr};
}

bool is_stretched(const Model *model, const Parameter *parameter)
{
    Box bounds = built_in_bounds(parameter);
    return model->purpose == PURPOSE_SAMPLE && !parameter->is_drawn_exactly &&
           (bounds.lower || bounds.upper);
}

static bool is_measured_from_bounds(const Model *model, const Parameter *parameter)
{
    Box bounds = built_in_bounds(parameter);
    return is_stretched(model, parameter) || ir_reads_parameters(bounds.lower) ||
           ir_reads_parameters(bounds.upper);
}

Node *coordinate_position(Ir *ir, const Parameter *parameter)
{
    return ir_binary(ir, IR_ADD, ir_integer(ir, parameter->position),
                     shape_offset(ir, &parameter->shape));
}

Box coordinate_box(Model *model, const Parameter *parameter)
{
    Ir *ir = model->ir;
    Box box = is_stretched(model, parameter) ? (Box){nullptr, nullptr} : built_in_bounds(parameter);
    if (is_measured_from_bounds(model, parameter))
        box = (Box){box.lower ? ir_real(ir, 0) : nullptr,
                    box.upper ? ir_real(ir, box.lower != nullptr) : nullptr};
    return (Box){box.lower ? box.lower : ir_real(ir, -INFINITY),
                 box.upper ? box.upper : ir_real(ir, INFINITY)};
}

/* value = origin + unit * place, where the place is the coordinate unless that is stretched. */
typedef struct {
    Node *origin, *unit;
} Frame;

static Frame frame_of(const Model *model, Rewrite *self, const Parameter *parameter)
{
    Ir *ir = self->ir;
    if (!is_measured_from_bounds(model, parameter))
        return (Frame){ir_real(ir, 0), ir_real(ir, 1)};
    Box bounds = built_in_bounds(parameter);
    Node *lower = rewrite(self, bounds.lower), *upper = rewrite(self, bounds.upper);
    return (Frame){lower ? lower : upper,
                   lower && upper ? ir_binary(ir, IR_SUB, upper, lower) : ir_real(ir, 1)};
}

Node *coordinate_of(Ir *ir, const Parameter *parameter)
{
    return ir_unary(ir, IR_COORDINATE, coordinate_position(ir, parameter));
}

static Node *one_plus_exp_minus(Ir *ir, Node *u)
{
    return ir_binary(ir, IR_ADD, ir_real(ir, 1), ir_unary(ir, IR_EXP, ir_unary(ir, IR_NEG, u)));
}

static Node *place_of(const Model *model, const Parameter *parameter)
{
    Ir *ir = model->ir;
    Node *u = coordinate_of(ir, parameter);
    Box bounds = built_in_bounds(parameter);
    if (!is_stretched(model, parameter))
        return parameter->is_integer ? ir_unary(ir, IR_ROUND, u) : u;
    if (bounds.lower && bounds.upper)
        return ir_binary(ir, IR_DIV, ir_real(ir, 1), one_plus_exp_minus(ir, u));
    return bounds.lower ? ir_unary(ir, IR_EXP, u) : ir_unary(ir, IR_NEG, ir_unary(ir, IR_EXP, u));
}

static Node *coordinate_at(const Model *model, const Parameter *parameter, Node *place)
{
    Ir *ir = model->ir;
    Box bounds = built_in_bounds(parameter);
    if (!is_stretched(model, parameter))
        return place;
    if (bounds.lower && bounds.upper)
        place = ir_binary(ir, IR_DIV, place, ir_binary(ir, IR_SUB, ir_real(ir, 1), place));
    return ir_unary(ir, IR_LOG, ir_unary(ir, IR_ABS, place));
}

Node *log_jacobian(Model *model, const Parameter *parameter)
{
    Ir *ir = model->ir;
    Node *u = coordinate_of(ir, parameter);
    Box bounds = built_in_bounds(parameter);
    if (!bounds.lower || !bounds.upper)
        return is_stretched(model, parameter) ? u : ir_real(ir, 0);
    Node *width = ir_unary(ir, IR_LOG, ir_binary(ir, IR_SUB, bounds.upper, bounds.lower));
    Node *tail =
        ir_binary(ir, IR_MUL, ir_real(ir, 2), ir_unary(ir, IR_LOG, one_plus_exp_minus(ir, u)));
    return ir_binary(ir, IR_SUB, ir_binary(ir, IR_SUB, width, u), tail);
}

void add_coordinate_factors(Model *model, const Parameter *parameter)
{
    Ir *ir = model->ir;
    Node *value = parameter_element(model, parameter);
    if (is_stretched(model, parameter))
        add_parameter_factor(model, parameter, FACTOR_JACOBIAN, log_jacobian(model, parameter),
                             nullptr);
    if (!parameter->is_integer && !parameter->wrapped)
        return;
    if (parameter->lower)
        add_parameter_factor(model, parameter, FACTOR_PRIOR, nullptr,
                             ir_binary(ir, IR_LE, parameter->lower, value));
    if (parameter->upper)
        add_parameter_factor(model, parameter, FACTOR_PRIOR, nullptr,
                             ir_binary(ir, IR_LE, value, parameter->upper));
}

static Node *at_offset(Rewrite *self, const Parameter *parameter, Node *element, Node *use)
{
    element =
        ir_substitute(self->ir, element, parameter->shape.index, rewrite(self, use->operands[0]));
    if (!element->hint)
        element->hint = parameter->name;
    return element;
}

static Node *scale_while_fitting(Rewrite *self, Model *model, const Parameter *scale)
{
    Ir *ir = self->ir;
    if (model->is_plain_least_squares)
        return ir_real(ir, 1);
    /* At its best value the cost is flat in the scale, so the gradient can ignore how it moves. */
    Residuals residuals = scale_residuals(model, scale);
    Node *variance = ir_binary(ir, IR_DIV, rewrite(self, residuals.squares), residuals.count);
    return ir_unary(ir, IR_OPAQUE, ir_unary(ir, IR_SQRT, variance));
}

/* `upper - value` of a stretched parameter, without the cancellation that would cut off a density
 * which is infinite at that bound. Null for any other node. */
static Node *room_below_upper(Rewrite *self, Model *model, Node *node)
{
    Ir *ir = self->ir;
    Node *use = node->op == IR_SUB ? node->operands[1] : node;
    while (use->op == IR_ARGUMENT)
        use = use->operands[0];
    if (node->op != IR_SUB || use->op != IR_PARAMETER)
        return nullptr;
    const Parameter *parameter = &model->parameters.items[use->tag];
    Box bounds = built_in_bounds(parameter);
    if (!is_stretched(model, parameter) || !bounds.lower || bounds.upper != node->operands[0] ||
        bounds.upper->op != IR_CONSTANT)
        return nullptr;
    Node *share =
        ir_binary(ir, IR_DIV, ir_real(ir, 1),
                  one_plus_exp_minus(ir, ir_unary(ir, IR_NEG, coordinate_of(ir, parameter))));
    Node *room = ir_binary(ir, IR_MUL, frame_of(model, self, parameter).unit, share);
    room = ir_substitute(ir, room, parameter->shape.index, rewrite(self, use->operands[0]));
    return ir_ternary(ir, IR_SLOPE, ir_unary(ir, IR_OPAQUE, room), rewrite(self, node->operands[1]),
                      ir_real(ir, -1));
}

static Node *decode_rule(Rewrite *self, Node *node)
{
    const Decoding *decoding = self->context;
    Node *room = room_below_upper(self, decoding->model, node);
    if (room)
        return room;
    Ir *ir = self->ir;
    const Parameter *parameter = waves_read_by(decoding->model, node);
    if (parameter) {
        Node *scale = ir_real(ir, sqrt((double)grid_size(hartley_grid(parameter->waves))));
        return ir_binary(ir, IR_MUL, scale,
                         ir_substitute(ir, coordinate_of(ir, parameter), parameter->shape.index,
                                       rewrite(self, node->operands[1])));
    }
    if (node->op != IR_PARAMETER)
        return node->reads & READS_PARAMETERS ? rewrite_operands(self, node) : node;
    parameter = &decoding->model->parameters.items[node->tag];
    if (parameter->waves)
        return rotated(ir, parameter, coordinate_of(ir, parameter),
                       rewrite(self, node->operands[0]));
    if (parameter->wrapped && self != decoding->unwrapped)
        return at_offset(self, parameter, rewrite(decoding->unwrapped, parameter->wrapped), node);
    if (parameter->role == ROLE_PROFILED && decoding->scale_use == SCALE_WHILE_FITTING)
        return scale_while_fitting(self, decoding->model, parameter);
    if (parameter->role == ROLE_PROFILED && decoding->scale_use == SCALE_HELD)
        return ir_unary(ir, IR_OPAQUE, coordinate_of(ir, parameter));
    Frame frame = frame_of(decoding->model, self, parameter);
    Node *value =
        ir_binary(ir, IR_ADD, frame.origin,
                  ir_binary(ir, IR_MUL, frame.unit, place_of(decoding->model, parameter)));
    return at_offset(self, parameter, value, node);
}

Rewrite *decoding_create(Model *model, ScaleUse scale_use)
{
    Decoding *decoding = NEW(model->arena, Decoding);
    *decoding = (Decoding){model, scale_use, rewrite_create(model->ir, decode_rule, decoding)};
    return rewrite_create(model->ir, decode_rule, decoding);
}

/* About 1, and different for each coordinate, so that terms which look alike can part. */
static Node *arbitrary_unit(Ir *ir, const Parameter *parameter)
{
    Node *turns =
        ir_binary(ir, IR_MUL, ir_real(ir, GOLDEN_SHARE), coordinate_position(ir, parameter));
    Node *fraction = ir_binary(ir, IR_MOD, turns, ir_real(ir, 1));
    return ir_binary(ir, IR_SUB, ir_real(ir, 1), ir_binary(ir, IR_MUL, ir_real(ir, 0.5), fraction));
}

Node *finite_or(Ir *ir, Node *value, Node *otherwise)
{
    return value ? ir_select(ir, ir_is_finite(ir, value), value, otherwise) : otherwise;
}

static Node *default_start(Ir *ir, const Parameter *parameter, Box bounds)
{
    Node *unit = arbitrary_unit(ir, parameter);
    Node *width = ir_binary(ir, IR_SUB, bounds.upper, bounds.lower);
    Node *share = ir_binary(ir, IR_MUL, ir_binary(ir, IR_MUL, ir_real(ir, 0.5), unit), width);
    Node *start = finite_or(ir, ir_binary(ir, IR_SUB, bounds.upper, unit), unit);
    start = finite_or(ir, ir_binary(ir, IR_ADD, bounds.lower, unit), start);
    return finite_or(ir, ir_binary(ir, IR_ADD, bounds.lower, share), start);
}

static Node *moved_inside(Ir *ir, Node *start, Node *bound, Node *width, bool is_lower)
{
    if (is_endless(bound))
        return start;
    Node *excess = ir_binary(ir, IR_SUB, is_lower ? bound : start, is_lower ? start : bound);
    Node *margin = ir_binary(ir, IR_MUL, ir_real(ir, INSIDE), ir_binary(ir, IR_MIN, excess, width));
    return ir_select(ir, ir_binary(ir, IR_LT, ir_real(ir, 0), excess),
                     ir_binary(ir, is_lower ? IR_ADD : IR_SUB, bound, margin), start);
}

static Node *start_value(Rewrite *starting, const Parameter *parameter)
{
    Ir *ir = starting->ir;
    Box bounds = {parameter->lower ? rewrite(starting, parameter->lower) : ir_real(ir, -INFINITY),
                  parameter->upper ? rewrite(starting, parameter->upper) : ir_real(ir, INFINITY)};
    Node *start = default_start(ir, parameter, bounds);
    start = finite_or(ir, rewrite(starting, parameter->start), start);
    start = finite_or(ir, rewrite(starting, parameter->given_start), start);
    Node *width = ir_binary(ir, IR_SUB, bounds.upper, bounds.lower);
    return moved_inside(ir, moved_inside(ir, start, bounds.lower, width, true), bounds.upper, width,
                        false);
}

typedef struct {
    const Model *model;
    bool is_first;
} Starting;

static Node *start_rule(Rewrite *self, Node *node)
{
    const Starting *starting = self->context;
    if (node->op == IR_START_NUMBER && starting->is_first)
        return ir_integer(self->ir, 0);
    if (node->op != IR_PARAMETER)
        return node->reads & READS_PARAMETERS ? rewrite_operands(self, node) : node;
    const Parameter *parameter = &starting->model->parameters.items[node->tag];
    return at_offset(self, parameter, start_value(self, parameter), node);
}

static Rewrite *create_starting(Model *model, bool is_first)
{
    Starting *starting = NEW(model->arena, Starting);
    *starting = (Starting){model, is_first};
    return rewrite_create(model->ir, start_rule, starting);
}

Rewrite *starting_create(Model *model)
{
    return create_starting(model, true);
}

Rewrite *later_starting_create(Model *model)
{
    return create_starting(model, false);
}

Node *encoded_start(Model *model, const Parameter *parameter, Rewrite *starting)
{
    Ir *ir = model->ir;
    Node *start = rewrite(starting, parameter_element(model, parameter));
    if (!is_measured_from_bounds(model, parameter))
        return start;
    Frame frame = frame_of(model, starting, parameter);
    Node *coordinate =
        ir_binary(ir, IR_DIV, ir_binary(ir, IR_SUB, start, frame.origin), frame.unit);
    return finite_or(ir, coordinate_at(model, parameter, coordinate), ir_real(ir, 0.5));
}
