/* Inlines a distribution, for its density, its mean or a draw. */
#include "front/lowering.h"

#include <math.h>

static Node *add_bound(Lowering *lowering, Nodes *conditions, Node *value, Bound bound,
                       bool is_lower)
{
    if (!bound.limit)
        return nullptr;
    Node *limit = ir_convert(lowering->ir, lower_scalar(lowering, bound.limit), TYPE_REAL);
    PUSH(lowering->arena, *conditions,
         ir_binary(lowering->ir, bound.is_strict ? IR_LT : IR_LE, is_lower ? limit : value,
                   is_lower ? value : limit));
    return limit;
}

static void lower_supports(Lowering *lowering, const Statement *definition, Density *density)
{
    Ir *ir = lowering->ir;
    for (int k = 0; k < definition->arguments.count; k++) {
        const Statement *argument = definition->arguments.items[k];
        Node *value = density->factor.arguments.items[k];
        Nodes *conditions = k ? &density->factor.requirements : &density->support;
        if (!value)
            continue;
        if (argument->is_integer)
            PUSH(lowering->arena, *conditions,
                 ir_binary(ir, IR_EQ, ir_unary(ir, IR_FLOOR, value), value));
        Node *lower = add_bound(lowering, conditions, value, argument->lower, true);
        Node *upper = add_bound(lowering, conditions, value, argument->upper, false);
        if (k == 0) {
            density->lower = lower;
            density->upper = upper;
        }
    }
}

static void lower_field(Lowering *lowering, const Statement *field, Density *density)
{
    /* A user's is lowered once anyway, for its errors. */
    if (field->field == FIELD_DRAW || field->field == FIELD_MEAN) {
        if (!lowering->model->has_batch && !field->span.source->is_standard)
            lower(lowering, field->value);
        return;
    }
    Node *node = ir_convert(lowering->ir, lower_scalar(lowering, field->value), TYPE_REAL);
    Factor *factor = &density->factor;
    Weight weight = {field->field_arguments[0], field->field_arguments[1], node};
    if (field->field == FIELD_LOG_DENSITY)
        factor->log_density = node;
    else if (field->field == FIELD_OFFSET)
        factor->offset = node;
    else if (field->field == FIELD_INFORMATION)
        PUSH(lowering->arena, factor->information, weight);
    else if (field->field == FIELD_CURVATURE)
        PUSH(lowering->arena, factor->curvature, weight);
    else if (field->field == FIELD_START)
        density->start = node;
}

/* Binds the arguments, and finds what they must satisfy. */
static Frame enter_distribution(Lowering *lowering, const Expr *call, Value *variate,
                                const Expr *written, bool marks_arguments, Density *density)
{
    Ir *ir = lowering->ir;
    Statements arguments = call->definition->arguments;
    Value **values = NEW_ARRAY(lowering->arena, Value *, arguments.count);
    *density =
        (Density){.factor = {.offset = ir_real(ir, 0),
                             .is_normal = call->definition == lowering->program->standard_normal}};
    if (call->definition->span.source->is_standard)
        density->factor.distribution = call->definition->name;
    for (int k = 0; k < arguments.count; k++) {
        const Expr *expr = k ? call->items.items[k - 1] : written;
        values[k] = k ? lower(lowering, expr) : variate;
        Node *node = nullptr;
        if (values[k] && !arguments.items[k]->items.count) {
            node = ir_convert(ir, require_scalar(lowering, values[k], expr), TYPE_INTEGER);
            if (marks_arguments)
                node = ir_make(ir, IR_ARGUMENT, node->type, k, node, nullptr, nullptr);
            values[k] = value_scalar(ir, node);
        }
        PUSH(lowering->arena, density->factor.arguments, node);
    }
    Frame frame = enter_call(lowering, call);
    /* A variate that is still to be drawn takes its sizes from the arguments. */
    for (int k = 0; k < arguments.count; k++)
        if (values[k])
            bind_argument(lowering, arguments.items[k], values[k],
                          (k ? call->items.items[k - 1] : written)->span);
    lower_supports(lowering, call->definition, density);
    return frame;
}

/* A standard distribution's `let whitened`, if the host can tabulate its matrix quickly. */
static Node *whitened_vector(Lowering *lowering, const Statement *definition)
{
    enum { LONGEST = 64 };
    const Value *vector = nullptr;
    EACH_ITEM (Statement *, let, definition->body)
        if ((*let)->kind == STATEMENT_LET && g_strcmp0((*let)->left->name, "whitened") == 0 &&
            definition->span.source->is_standard)
            vector = lowering->values[(*let)->left->symbol->id];
    if (!vector || lowering->model->purpose != PURPOSE_SAMPLE || vector->node->high >= LONGEST)
        return nullptr;
    Nodes nodes = ir_collect(lowering->ir, vector->element->node);
    EACH_ITEM (Node *, node, nodes)
        if (ir_is_loop(*node) && !is_known_to_host(*node))
            return nullptr;
    return ir_sum(lowering->ir, vector->node, vector->element->node, ir_bool(lowering->ir, true));
}

Density lower_density(Lowering *lowering, const Expr *call, Value *variate, const Expr *written,
                      bool marks_arguments)
{
    Density density;
    const Expr *base = call->definition->value;
    Frame frame =
        enter_distribution(lowering, call, variate, written, marks_arguments && !base, &density);
    if (base) {
        density = lower_density(lowering, base, variate, written, marks_arguments);
        leave_call(lowering, frame);
        return density;
    }
    lower_lets(lowering, call->definition);
    EACH_ITEM (Statement *, field, call->definition->body)
        if ((*field)->kind == STATEMENT_FIELD)
            lower_field(lowering, *field, &density);
    density.factor.whitened = whitened_vector(lowering, call->definition);
    leave_call(lowering, frame);
    /* Solvers leave the offset out, which is wrong where a count in it is a parameter. */
    Factor *factor = &density.factor;
    if (factor->offset->reads & READS_PARAMETERS) {
        factor->log_density = ir_binary(lowering->ir, IR_ADD, factor->log_density, factor->offset);
        factor->offset = ir_real(lowering->ir, 0);
    }
    return density;
}

void refuse_impossible(Lowering *lowering, const Expr *call, const Factor *factor)
{
    EACH_ITEM (Node *, requirement, factor->requirements)
        if (ir_is_constant(*requirement, false))
            fail(lowering->diagnostics, call->span,
                 "check their order, and that scales, rates and shapes are above 0",
                 "an argument here is outside what `%s` allows", call->name);
}

static Value *guarded_draw(Ir *ir, Value *drawn, Node *is_allowed, bool is_whole)
{
    if (drawn->kind == VALUE_ARRAY)
        return value_array(ir, drawn->node, guarded_draw(ir, drawn->element, is_allowed, is_whole));
    Node *node = ir_select(ir, is_allowed, drawn->node, ir_real(ir, NAN));
    is_whole |= drawn->node->type != TYPE_REAL;
    return value_scalar(ir, is_whole ? ir_unary(ir, IR_TO_INTEGER, node) : node);
}

static const Expr *find_field(const Statement *definition, Field wanted)
{
    EACH_ITEM (Statement *, field, definition->body)
        if ((*field)->kind == STATEMENT_FIELD && (*field)->field == wanted)
            return (*field)->value;
    return nullptr;
}

Value *lower_mean(Lowering *lowering, const Expr *call, Value *variate, const Expr *written)
{
    const Expr *base = call->definition->value, *formula = find_field(call->definition, FIELD_MEAN);
    if (!base && !formula)
        return nullptr;
    Density density;
    Frame frame = enter_distribution(lowering, call, variate, written, false, &density);
    lower_lets(lowering, call->definition);
    Value *mean = base ? lower_mean(lowering, base, variate, written) : lower(lowering, formula);
    if (formula && value_rank(mean) != value_rank(variate))
        fail(lowering->diagnostics, formula->span, nullptr, "a mean must have the shape of `%s`",
             call->definition->arguments.items[0]->name);
    leave_call(lowering, frame);
    return mean;
}

static const Expr *draw_recipe(Lowering *lowering, const Expr *call)
{
    const Expr *recipe = find_field(call->definition, FIELD_DRAW);
    if (recipe)
        return recipe;
    fail(lowering->diagnostics, call->span, "a distribution can declare `draw = ...`",
         "nothing can be drawn from `%s`", call->name);
}

/* The distribution's `let` lines may read the variate, though its recipe cannot. */
static void bind_blank_variate(Lowering *lowering, const Statement *variate)
{
    Ir *ir = lowering->ir;
    Value *blank = value_scalar(ir, ir_real(ir, NAN));
    Slots outer = lowering->open;
    for (int axis = variate->items.count; axis-- > 0;) {
        const Expr *size = variate->items.items[axis];
        if (size->kind == EXPR_NAME && !lowering->values[size->symbol->id])
            fail(lowering->diagnostics, size->span, nullptr,
                 "no argument gives the size `%s`, so nothing can be drawn", size->name);
        blank =
            value_array(ir, open_index(lowering, lower_extent(lowering, size), size->span), blank);
    }
    lowering->open = outer;
    lowering->values[variate->symbol->id] = blank;
}

Value *lower_draw(Lowering *lowering, const Expr *call)
{
    Ir *ir = lowering->ir;
    const Statement *variate = call->definition->arguments.items[0];
    const Expr *base = call->definition->value,
               *recipe = base ? nullptr : draw_recipe(lowering, call);
    Density density;
    Frame frame = enter_distribution(lowering, call, nullptr, call, false, &density);
    Node *is_allowed = ir_bool(ir, true), *is_reached = lowering->is_reached;
    EACH_ITEM (Node *, condition, density.factor.requirements)
        is_allowed = ir_binary(ir, IR_AND, is_allowed, *condition);
    EACH_ITEM (Node *, argument, density.factor.arguments)
        if (*argument)
            is_allowed = ir_binary(ir, IR_AND, is_allowed, ir_is_finite(ir, *argument));
    lowering->is_reached = ir_binary(ir, IR_AND, is_reached, is_allowed);
    bind_blank_variate(lowering, variate);
    lower_lets(lowering, call->definition);
    Value *drawn = base ? lower_draw(lowering, base) : lower(lowering, recipe);
    if (value_innermost(drawn)->kind != VALUE_SCALAR || value_rank(drawn) != variate->items.count)
        fail(lowering->diagnostics, (base ? base : recipe)->span, nullptr,
             "a draw must have the shape of `%s`", variate->name);
    lowering->is_reached = is_reached;
    leave_call(lowering, frame);
    return base ? drawn : guarded_draw(ir, drawn, is_allowed, variate->is_integer);
}

Node *lower_log_density(Lowering *lowering, const Expr *call)
{
    Ir *ir = lowering->ir;
    const Expr *variate = call->items.items[1];
    Value *x = lower(lowering, variate);
    Density density = lower_density(lowering, call->items.items[0], x, variate, false);
    Node *is_allowed = ir_bool(ir, true);
    EACH_ITEM (Node *, condition, density.factor.requirements)
        is_allowed = ir_binary(ir, IR_AND, is_allowed, *condition);
    EACH_ITEM (Node *, condition, density.support)
        is_allowed = ir_binary(ir, IR_AND, is_allowed, *condition);
    if (x->kind == VALUE_SCALAR && x->node->type == TYPE_REAL)
        is_allowed =
            ir_binary(ir, IR_AND, is_allowed,
                      ir_binary(ir, IR_NE, ir_unary(ir, IR_ABS, x->node), ir_real(ir, INFINITY)));
    /* The edge of the support is no kink, so it should not keep a fit from using derivatives. */
    is_allowed = ir_unary(ir, IR_OPAQUE, is_allowed);
    Node *total = ir_binary(ir, IR_ADD, density.factor.log_density, density.factor.offset);
    return ir_select(ir, is_allowed, total, ir_real(ir, -INFINITY));
}
