/* Lowers parameters, with their bounds, starts and priors. */
#include "front/lowering.h"

static bool reads_only_earlier(Lowering *lowering, Node *node, const Parameter *parameter)
{
    Nodes nodes = ir_collect(lowering->ir, node);
    EACH_ITEM (Node *, part, nodes)
        if ((*part)->op == IR_PARAMETER &&
            (*part)->tag >= parameter_tag(lowering->model, parameter))
            return false;
    return true;
}

/* One end of a prior's support becomes a bound if it can, and otherwise stays a requirement. */
static void apply_support(Lowering *lowering, Factor *prior, Parameter *whole, Node *limit,
                          bool is_lower)
{
    if (!limit)
        return;
    Ir *ir = lowering->ir;
    refuse_random(lowering, limit, prior->span);
    if (whole && reads_only_earlier(lowering, limit, whole)) {
        Node **bound = is_lower ? &whole->lower : &whole->upper;
        *bound = *bound ? ir_binary(ir, is_lower ? IR_MAX : IR_MIN, *bound, limit) : limit;
        return;
    }
    Node *variate = prior->arguments.items[0];
    PUSH(lowering->arena, prior->requirements,
         ir_binary(ir, IR_LE, is_lower ? limit : variate, is_lower ? variate : limit));
}

/* Whether the prior covers every element of the parameter, in order. */
static bool covers(const Factor *prior, const Parameter *parameter, const Value *variate)
{
    if (variate->kind != VALUE_SCALAR)
        return false;
    const Node *element = parameter->is_integer ? variate->node->operands[0] : variate->node;
    return ir_is_constant(prior->condition, true) && prior->index == parameter->shape.index &&
           (!prior->index || element->operands[0] == prior->index);
}

void add_prior(Lowering *lowering, Parameter *parameter, const Expr *call, Value *variate,
               Density density)
{
    bool is_discrete = call->definition->arguments.items[0]->is_integer;
    if (is_discrete && !parameter->is_integer)
        fail(lowering->diagnostics, call->span, "declare the parameter as `: int`",
             "`%s` is a distribution of whole numbers", call->name);
    Factor prior = density.factor;
    prior.kind = FACTOR_PRIOR;
    Parameter *whole = covers(&prior, parameter, variate) ? parameter : nullptr;
    if (lowering->model->purpose == PURPOSE_SIMULATE && !parameter->fixed) {
        bool is_all = !prior.index && variate->kind == VALUE_ARRAY &&
                      value_rank(variate) == parameter->shape.rank;
        draw_parameter(lowering, parameter, call, &prior, whole || is_all);
        return;
    }
    apply_support(lowering, &prior, whole, density.lower, true);
    apply_support(lowering, &prior, whole, density.upper, false);
    if (lowering->model->purpose == PURPOSE_SIMULATE)
        return;
    refuse_random(lowering, density.start, prior.span);
    if (whole && !whole->start && density.start &&
        reads_only_earlier(lowering, density.start, whole))
        whole->start = density.start;
    parameter->has_prior = true;
    PUSH(lowering->arena, lowering->model->factors, prior);
}

static Node *lower_clause(Lowering *lowering, const Expr *clause, const Shape *shape)
{
    if (!clause)
        return nullptr;
    Node *element = element_of(lowering, lower(lowering, clause), shape, clause);
    refuse_random(lowering, element, clause->span);
    return ir_convert(lowering->ir, element, TYPE_REAL);
}

/* For a whole number, the nearest that the bound allows. */
static Node *lower_bound(Lowering *lowering, const Statement *param, Bound bound,
                         const Shape *shape, bool is_lower)
{
    Ir *ir = lowering->ir;
    Node *limit = lower_clause(lowering, bound.limit, shape);
    if (!limit || !param->is_integer)
        return limit;
    if (!bound.is_strict)
        return ir_unary(ir, is_lower ? IR_CEIL : IR_FLOOR, limit);
    return ir_binary(ir, IR_ADD, ir_unary(ir, is_lower ? IR_FLOOR : IR_CEIL, limit),
                     ir_real(ir, is_lower ? 1 : -1));
}

void lower_param(Lowering *lowering, const Statement *param)
{
    Parameter *parameter = declare_parameter(lowering, param);
    const Shape *shape = &parameter->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        const Symbol *index = param->indices.items[axis];
        if (index && extents_differ(index_extent(lowering, index), shape->extents[axis]))
            fail(lowering->diagnostics, index->span, nullptr,
                 "`%s` runs over another number of elements than `%s` has", index->name,
                 param->name);
        if (index)
            bind_scalar(lowering, index, shape_subscript(lowering->ir, shape, axis));
    }
    parameter->structure = param->structure;
    parameter->lower = lower_bound(lowering, param, param->lower, shape, true);
    parameter->upper = lower_bound(lowering, param, param->upper, shape, false);
    parameter->restricts_jointly = parameter->lower || parameter->upper;
    parameter->start = lower_clause(lowering, param->start, shape);
    parameter->has_own_start = param->start != nullptr;
    parameter->step = lower_clause(lowering, param->step, shape);
    if (param->prior) {
        bool is_multivariate = param->prior->definition->arguments.items[0]->items.count;
        Value *variate = lowering->values[param->symbol->id];
        if (!is_multivariate)
            variate =
                value_scalar(lowering->ir, element_of(lowering, variate, shape, param->prior));
        Density density = lower_density(lowering, param->prior, variate, param->prior, true);
        refuse_impossible(lowering, param->prior, &density.factor);
        density.factor.span = param->prior->span;
        density.factor.index = is_multivariate ? nullptr : shape->index;
        density.factor.condition = ir_bool(lowering->ir, true);
        add_prior(lowering, parameter, param->prior, variate, density);
    }
    if (parameter->lower && parameter->upper &&
        ir_is_constant(ir_binary(lowering->ir, IR_LT, parameter->upper, parameter->lower), true))
        fail(lowering->diagnostics, param->span, nullptr,
             "the lower bound of `%s` is above the upper%s", param->name,
             param->prior ? ", counting those that its prior sets" : "");
    lower_transform(lowering, param, parameter);
}

Parameter *parameter_named(Lowering *lowering, const Expr *left)
{
    const Expr *base = unsubscripted(left);
    EACH_ITEM (Parameter, parameter, lowering->model->parameters)
        if (base->kind == EXPR_NAME && base->symbol->name == parameter->name)
            return parameter;
    return nullptr;
}
