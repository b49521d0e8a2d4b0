/* Lowers the statements of a simulation, in which each `~` draws its left. What cannot be drawn
 * from exactly the distribution that a sampler would see is refused. */
#include "front/lowering.h"

#include <math.h>

[[noreturn]] static void refuse_kind(Lowering *lowering, const Expr *call, const char *name,
                                     bool is_integer)
{
    fail(lowering->diagnostics, call->span,
         is_integer ? "use a distribution of whole numbers, or drop `: int`"
                    : "declare it as `: int`",
         "`%s` is %s, but `%s` draws %s", name, is_integer ? "whole" : "real", call->name,
         is_integer ? "fractions" : "whole numbers");
}

typedef struct {
    const Expr *call;
    Node *lower, *upper;
} Truncation;

/* The state is the draw, and whether there has been one. */
static Value *truncated_round(Lowering *lowering, Value *state, Node **done, const void *context)
{
    Ir *ir = lowering->ir;
    const Truncation *truncation = context;
    Node *x = state->items.items[0]->node;
    *done = state->items.items[1]->node;
    if (truncation->lower)
        *done = ir_binary(ir, IR_AND, *done,
                          ir_unary(ir, IR_NOT, ir_binary(ir, IR_LT, x, truncation->lower)));
    if (truncation->upper)
        *done = ir_binary(ir, IR_AND, *done,
                          ir_unary(ir, IR_NOT, ir_binary(ir, IR_LT, truncation->upper, x)));
    Value **items = NEW_ARRAY(ir->arena, Value *, 2);
    items[0] =
        value_scalar(ir, ir_convert(ir, lower_draw(lowering, truncation->call)->node, TYPE_REAL));
    items[1] = value_scalar(ir, ir_bool(ir, true));
    return value_tuple(ir, items, 2);
}

/* A multivariate draw does not depend on the shape's index, which picks from it. */
static Node *drawn_element(Lowering *lowering, const Expr *call, const Shape *shape)
{
    if (!call->definition->arguments.items[0]->items.count)
        return lower_draw(lowering, call)->node;
    lowering->open = 0;
    Value *drawn = lower_draw(lowering, call);
    return element_of(lowering, drawn, shape, call);
}

/* Exponential draws, over their sum, are uniform on a simplex. */
static Node *flat_simplex(Lowering *lowering, const Shape *shape)
{
    Ir *ir = lowering->ir;
    Node *share = ir_unary(ir, IR_LOG, lower_random(lowering));
    return ir_binary(ir, IR_DIV, share, row_total(ir, shape, share));
}

void draw_parameter(Lowering *lowering, Parameter *parameter, const Expr *call, const Factor *prior,
                    bool is_whole)
{
    Ir *ir = lowering->ir;
    if (!is_whole || parameter->draw)
        fail(lowering->diagnostics, call->span, "give it a value with `--fix`",
             "`%s` can be drawn only from one prior on all its elements", parameter->name);
    Node *drawn = drawn_element(lowering, call, &parameter->shape);
    const Shape *shape = &parameter->shape;
    parameter->is_drawn_alike = prior->index && !(parameter->lower && parameter->lower->free) &&
                                !(parameter->upper && parameter->upper->free);
    for (int k = 1; k < prior->arguments.count && prior->index; k++)
        parameter->is_drawn_alike &=
            prior->arguments.items[k] && !(prior->arguments.items[k]->free & shape->index->free);
    if (parameter->structure == STRUCTURE_SIMPLEX && prior->index)
        fail(lowering->diagnostics, call->span,
             "give it a `dirichlet` prior, or a value with `--fix`",
             "a simplex cannot be drawn element by element");
    if (parameter->is_integer != (drawn->type != TYPE_REAL))
        refuse_kind(lowering, call, parameter->name, parameter->is_integer);
    /* If no other parameter changes how much the bounds cut off, each element can be drawn alone.
     */
    bool is_alone = (prior->index || !shape->index) && !ir_reads_parameters(parameter->lower) &&
                    !ir_reads_parameters(parameter->upper);
    for (int k = 1; k < prior->arguments.count; k++)
        is_alone &= prior->arguments.items[k] && !ir_reads_parameters(prior->arguments.items[k]);
    if (!parameter->restricts_jointly || !is_alone) {
        parameter->draw = ir_convert(ir, drawn, TYPE_REAL);
        return;
    }
    Value *none[] = {value_scalar(ir, ir_real(ir, 0)), value_scalar(ir, ir_bool(ir, false))};
    Truncation truncation = {call, parameter->lower, parameter->upper};
    Value *kept =
        lower_rounds(lowering, value_tuple(ir, none, 2), call->span, truncated_round, &truncation);
    parameter->draw = kept->items.items[0]->node;
    parameter->restricts_jointly = false;
}

void draw_flat_parameters(Lowering *lowering)
{
    Ir *ir = lowering->ir;
    EACH_ITEM (Parameter, parameter, lowering->model->parameters) {
        if (parameter->draw || parameter->fixed)
            continue;
        lowering->open = 0;
        if (parameter->shape.index)
            open_index(lowering, parameter->shape.size, parameter->span);
        if (parameter->structure == STRUCTURE_SIMPLEX) {
            parameter->draw = flat_simplex(lowering, &parameter->shape);
            continue;
        }
        Node *lower = parameter->lower, *upper = parameter->upper;
        if (!lower || !upper || ir_reads_parameters(lower) || ir_reads_parameters(upper) ||
            parameter->is_integer)
            fail(lowering->diagnostics, parameter->span,
                 arena_printf(lowering->arena, "give it a prior, or a value with `--fix %s=VALUE`",
                              parameter->name),
                 "`%s` has no prior to be drawn from", parameter->name);
        parameter->is_drawn_alike = !lower->free && !upper->free;
        Node *offset =
            ir_binary(ir, IR_MUL, ir_binary(ir, IR_SUB, upper, lower), lower_random(lowering));
        parameter->draw = ir_binary(ir, IR_ADD, lower, offset);
        parameter->restricts_jointly = false;
    }
}

/* The element of data under the left of `~`, with `value` turned into that element's. `max(y, 0)`
 * leaves a draw that is at least 0 as it is. */
static Node *solve_for_data(Ir *ir, Node *left, Node **value)
{
    if (left->op == IR_TO_INTEGER || left->op == IR_TO_REAL)
        return solve_for_data(ir, left->operands[0], value);
    if (left->op == IR_LOG) {
        *value = ir_unary(ir, IR_EXP, *value);
        return solve_for_data(ir, left->operands[0], value);
    }
    if (left->op == IR_MAX && left->operands[1]->op == IR_CONSTANT) {
        *value = ir_select(ir, ir_binary(ir, IR_LE, left->operands[1], *value), *value,
                           ir_real(ir, NAN));
        return solve_for_data(ir, left->operands[0], value);
    }
    return left;
}

/* Turns a statement about whole arrays into one about their elements. */
static void spread_over_elements(Lowering *lowering, const Statement *sample, Node **index,
                                 Value **variate, Value **drawn, Node **condition)
{
    Ir *ir = lowering->ir;
    Value *is_used = value_scalar(ir, *condition);
    Value **arrays[] = {variate, drawn, &is_used};
    for (size_t k = 0; k < G_N_ELEMENTS(arrays) && *index; k++)
        *arrays[k] = value_array(ir, *index, *arrays[k]);
    lowering->open = 0;
    Shape shape;
    *variate = open_array(lowering, *variate, &shape, sample->span);
    *drawn = value_scalar(ir, element_of(lowering, *drawn, &shape, sample->value));
    *condition = (*index ? value_at(ir, is_used, shape_subscript(ir, &shape, 0)) : is_used)->node;
    *index = shape.index;
}

void draw_data(Lowering *lowering, const Statement *sample, Value *variate, Node *index,
               Node *condition)
{
    Ir *ir = lowering->ir;
    const Value *innermost = value_innermost(variate);
    if (innermost->kind != VALUE_SCALAR || !ir_contains(ir, innermost->node, IR_DRAWN, ANY_TAG))
        return;
    Value *whole = lower_draw(lowering, sample->value);
    if (variate->kind == VALUE_ARRAY)
        spread_over_elements(lowering, sample, &index, &variate, &whole, &condition);
    Node *drawn = whole->node, *value = ir_convert(ir, drawn, TYPE_REAL);
    Node *element = solve_for_data(ir, variate->node, &value), *offset = element->operands[0];
    Datum *datum = element->op == IR_DRAWN ? &lowering->model->data.items[element->tag] : nullptr;
    bool is_one = datum && !index && !offset->reads;
    if (!is_one && (!datum || offset != index || index != datum->shape.index))
        fail(lowering->diagnostics, sample->left->span,
             "write `y[i] ~ ...`, with an index for each axis, in order",
             "this cannot be simulated: the left must be the data themselves, or their `log`");
    if (datum->is_integer && drawn->type == TYPE_REAL)
        refuse_kind(lowering, sample->value, datum->name, true);
    if (is_one && datum->shape.index)
        condition =
            ir_binary(ir, IR_AND, condition, ir_binary(ir, IR_EQ, datum->shape.index, offset));
    /* An element that two statements describe has no distribution to draw from. */
    Node *is_second = ir_unary(ir, IR_NOT, ir_is_nan(ir, datum->value));
    Node *fails = ir_binary(ir, IR_AND, condition,
                            ir_binary(ir, IR_OR, is_second, ir_is_not_finite(ir, value)));
    datum->is_invalid = datum->is_invalid ? ir_binary(ir, IR_OR, datum->is_invalid, fails) : fails;
    datum->value = ir_select(ir, condition, value, datum->value);
}

void refuse_undrawable(Lowering *lowering, const Statement *statement, Node *term)
{
    Nodes nodes = ir_collect(lowering->ir, term);
    EACH_ITEM (Node *, item, nodes) {
        const Node *node = *item;
        if (node->op == IR_DRAWN ||
            (node->op == IR_PARAMETER && !lowering->model->parameters.items[node->tag].fixed))
            fail(lowering->diagnostics, statement->span,
                 "write it with a name on the left of `~`, or give what it reads with `--fix`",
                 "this term of the density cannot be simulated");
    }
}
