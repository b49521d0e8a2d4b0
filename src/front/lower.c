/* Lowers a program's statements to parameters, factors, checks and outputs. */
#include "front/lowering.h"

enum { HIGHEST_DERIVATIVE = 2 };

Lowering lowering_for(const Program *program, Model *model)
{
    return (Lowering){.program = program,
                      .model = model,
                      .ir = model->ir,
                      .arena = model->arena,
                      .diagnostics = model->diagnostics,
                      .values = NEW_ARRAY(model->arena, Value *, program->symbols.count),
                      .size_origins = NEW_ARRAY(model->arena, const char *, program->symbols.count),
                      .is_reached = ir_bool(model->ir, true)};
}

static bool is_random(const Lowering *lowering, Node *node)
{
    return lowering->random_uses && ir_contains(lowering->ir, node, IR_RANDOM, ANY_TAG);
}

void refuse_random(Lowering *lowering, Node *node, Span span)
{
    if (node && is_random(lowering, node))
        fail(lowering->diagnostics, span, nullptr,
             "random numbers belong in outputs, and in a distribution's `draw`");
}

typedef struct {
    Lowering *lowering;
    Span span;
} RandomSearch;

static Node *refusing_rule(Rewrite *self, Node *node)
{
    const RandomSearch *search = self->context;
    refuse_random(search->lowering, node, search->span);
    return node;
}

Node *lower_guard(Lowering *lowering, const Expr *expr, const char *what)
{
    Node *condition = lower_condition(lowering, expr);
    if (!expr)
        return condition;
    refuse_random(lowering, condition, expr->span);
    if (condition->reads & READS_PARAMETERS)
        fail(lowering->diagnostics, expr->span,
             "bounds constrain parameters, and `if` can test them", "%s can use only data", what);
    return condition;
}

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

static void refuse_impossible(Lowering *lowering, const Expr *call, const Factor *factor)
{
    EACH_ITEM (Node *, requirement, factor->requirements)
        if (ir_is_constant(*requirement, false))
            fail(lowering->diagnostics, call->span,
                 "check their order, and that scales, rates and shapes are above 0",
                 "an argument here is outside what `%s` allows", call->name);
}

static void add_prior(Lowering *lowering, Parameter *parameter, const Expr *call, Value *variate,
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

static void lower_param(Lowering *lowering, const Statement *param)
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

static void lower_sample(Lowering *lowering, const Statement *sample)
{
    Node *index = open_domain(lowering, sample->indices).index;
    Value *variate = lower(lowering, sample->left);
    Parameter *parameter = parameter_named(lowering, sample->left);
    if (!parameter && ir_reads_parameters(value_innermost(variate)->node))
        fail(lowering->diagnostics, sample->left->span,
             "move the parameters into the distribution, as in `y[i] ~ normal(a * x[i], sigma)`",
             "the left of `~` must be data alone or one parameter, but this is computed from "
             "parameters");
    Density density = lower_density(lowering, sample->value, variate, sample->left, true);
    Factor *factor = &density.factor;
    refuse_impossible(lowering, sample->value, factor);
    factor->span = sample->span;
    factor->index = index;
    factor->condition = lower_guard(lowering, sample->condition, "`where`");
    if (parameter) {
        add_prior(lowering, parameter, sample->value, variate, density);
        return;
    }
    if (lowering->model->purpose == PURPOSE_SIMULATE) {
        if (sample->left->kind == EXPR_NUMBER)
            refuse_undrawable(lowering, sample, factor->log_density);
        draw_data(lowering, sample, variate, index, factor->condition);
        return;
    }
    EACH_ITEM (Node *, condition, density.support)
        PUSH(lowering->arena, factor->requirements, *condition);
    if (variate->kind == VALUE_SCALAR)
        PUSH(lowering->arena, factor->requirements, ir_is_finite(lowering->ir, variate->node));
    PUSH(lowering->arena, lowering->model->factors, *factor);
    if (lowering->model->purpose == PURPOSE_EVALUATE)
        lower_prediction(lowering, sample, variate);
}

static void lower_term(Lowering *lowering, const Statement *statement)
{
    Ir *ir = lowering->ir;
    Factor factor = {.kind = statement->kind == STATEMENT_TARGET     ? FACTOR_TARGET
                             : statement->kind == STATEMENT_JACOBIAN ? FACTOR_JACOBIAN
                                                                     : FACTOR_OBJECTIVE,
                     .span = statement->span,
                     .index = open_domain(lowering, statement->indices).index,
                     .offset = ir_real(ir, 0)};
    factor.log_density = ir_convert(ir, lower_scalar(lowering, statement->value), TYPE_REAL);
    factor.condition = lower_guard(lowering, statement->condition, "`where`");
    if (statement->kind == STATEMENT_MINIMIZE)
        factor.log_density = ir_unary(ir, IR_NEG, factor.log_density);
    if (factor.kind == FACTOR_OBJECTIVE)
        lowering->model->objective_sign = statement->kind == STATEMENT_MINIMIZE ? 1 : -1;
    Model *model = lowering->model;
    if (model->purpose == PURPOSE_SIMULATE)
        refuse_undrawable(lowering, statement, factor.log_density);
    else if (factor.kind != FACTOR_JACOBIAN || model->purpose == PURPOSE_SAMPLE)
        PUSH(lowering->arena, model->factors, factor);
}

static void lower_assert(Lowering *lowering, const Statement *assertion)
{
    Check check = {.span = assertion->span,
                   .message = assertion->text ? assertion->text : "the data fail this check",
                   .index = open_domain(lowering, assertion->indices).index};
    check.holds = lower_guard(lowering, assertion->value, "`assert`");
    check.condition = lower_guard(lowering, assertion->condition, "`where`");
    if (!ir_contains(lowering->ir, check.holds, IR_DRAWN, ANY_TAG) &&
        !ir_contains(lowering->ir, check.condition, IR_DRAWN, ANY_TAG))
        PUSH(lowering->arena, lowering->model->checks, check);
}

static void add_outputs(Lowering *lowering, const Expr *pattern)
{
    if (pattern->kind == EXPR_TUPLE) {
        EACH_ITEM (Expr *, item, pattern->items)
            add_outputs(lowering, *item);
        return;
    }
    const Expr *name = unsubscripted(pattern);
    Output output = {.name = name->symbol->name, .span = name->span};
    lowering->open = 0;
    Value *element = open_array(lowering, lower(lowering, name), &output.shape, name->span);
    for (int axis = 0; axis < output.shape.rank; axis++)
        output.shape.names[axis] = axis_name(name->symbol, axis);
    output.value = require_scalar(lowering, element, name);
    output.is_random = is_random(lowering, output.value);
    if (lowering->model->has_batch && output.shape.size->op != IR_CONSTANT)
        fail(lowering->diagnostics, name->span, "use `let` for it",
             "an output must have one size for all problems, but the size of `%s` varies",
             name->name);
    PUSH(lowering->arena, lowering->model->outputs, output);
}

static void lower_statement(Lowering *lowering, const Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_DATA:
        lower_data(lowering, statement);
        break;
    case STATEMENT_PARAM:
        lower_param(lowering, statement);
        break;
    case STATEMENT_LET:
    case STATEMENT_OUTPUT:
        lower_let(lowering, statement);
        if (statement->kind == STATEMENT_OUTPUT)
            add_outputs(lowering, statement->left);
        break;
    case STATEMENT_SAMPLE:
        lower_sample(lowering, statement);
        break;
    case STATEMENT_WRAP:
        lower_wrap(lowering, statement);
        break;
    case STATEMENT_TARGET:
    case STATEMENT_JACOBIAN:
    case STATEMENT_MINIMIZE:
    case STATEMENT_MAXIMIZE:
        lower_term(lowering, statement);
        break;
    case STATEMENT_REQUIRE:
        lower_require(lowering, statement);
        break;
    case STATEMENT_STARTS:
        lower_starts(lowering, statement);
        break;
    case STATEMENT_PART:
        bind_call(lowering, statement->value, statement->arguments);
        break;
    case STATEMENT_ASSERT:
        lower_assert(lowering, statement);
        break;
    default:
        break;
    }
    lowering->open = 0;
}

static Lowering lower_statements(const Program *program, Model *model, Value *filter)
{
    Lowering lowering = lowering_for(program, model);
    lowering.filter = filter;
    lowering.derivative_order = HIGHEST_DERIVATIVE;
    EACH_ITEM (Statement *, statement, program->statements)
        lower_statement(&lowering, *statement);
    settle_start_number(&lowering);
    EACH_ITEM (Factor, factor, model->factors) {
        if (model->has_batch && model->purpose == PURPOSE_FIT)
            refuse_slopeless_rounds(&lowering, factor);
        if (lowering.random_uses)
            factor_rewrite(
                rewrite_create(model->ir, refusing_rule, &(RandomSearch){&lowering, factor->span}),
                *factor);
    }
    if (model->purpose == PURPOSE_SIMULATE)
        draw_flat_parameters(&lowering);
    return lowering;
}

static void require_filtered_factor(const Program *program, Model *model)
{
    EACH_ITEM (Factor, factor, model->factors)
        if (ir_contains(model->ir, factor->log_density, IR_KEPT_IF, program->filter_rank) ||
            ir_contains(model->ir, factor->condition, IR_KEPT_IF, program->filter_rank))
            return;
    fail(model->diagnostics, program->filter->span,
         "declare it with the same size as the observations",
         "this filter would leave nothing out: what is fitted has no data of the shape of `%s`",
         program->filtered->name);
}

void lower_program(const Program *program, Model *model)
{
    Value *filter = nullptr;
    if (program->filter && model->purpose == PURPOSE_SIMULATE)
        fail(model->diagnostics, program->filter->span, nullptr, "a simulation takes no filter");
    if (program->filter) {
        /* The filter can read data that are declared after those it applies to. */
        Model unfiltered = *model;
        Lowering first = lower_statements(program, &unfiltered, nullptr);
        filter = lower_filter(&first);
    }
    lower_statements(program, model, filter);
    if (filter && model->factors.count)
        require_filtered_factor(program, model);
    int terms = 0;
    EACH_ITEM (Factor, factor, model->factors)
        terms += factor->kind != FACTOR_JACOBIAN;
    EACH_ITEM (Factor, factor, model->factors)
        if (factor->kind == FACTOR_OBJECTIVE && terms > 1)
            fail(model->diagnostics, factor->span,
                 "add the other terms into it, or write them all with `~` and `target +=`",
                 "an objective cannot stand beside a prior, a likelihood or another objective");
}
