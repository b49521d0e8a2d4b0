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
