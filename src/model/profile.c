/* Finds the scales of normal noise, which have closed forms, and numbers the other parameters. */
#include "model/coordinates.h"
#include "model/flaws.h"

enum { VARIATE, MEAN, SCALE };

static bool reads(Model *model, Node *node, const Parameter *parameter)
{
    return node && ir_contains(model->ir, node, IR_PARAMETER, parameter_tag(model, parameter));
}

/* `node` divided by `scale`, if that is free of parameters. Else null. */
static Node *multiplier(Ir *ir, Node *node, const Node *scale)
{
    if (node == scale)
        return ir_real(ir, 1);
    if (node->op == IR_ARGUMENT)
        return multiplier(ir, node->operands[0], scale);
    for (int k = 0; k < 2 && node->op == IR_MUL; k++) {
        if (node->operands[k]->reads & READS_PARAMETERS)
            continue;
        Node *rest = multiplier(ir, node->operands[1 - k], scale);
        return rest ? ir_binary(ir, IR_MUL, node->operands[k], rest) : nullptr;
    }
    return nullptr;
}

static Node *factor_multiplier(Model *model, const Factor *factor, const Parameter *scale)
{
    if (factor->kind != FACTOR_LIKELIHOOD || !factor->is_normal ||
        reads(model, factor->arguments.items[MEAN], scale))
        return nullptr;
    return multiplier(model->ir, factor->arguments.items[SCALE], parameter_element(model, scale));
}

static bool factor_reads(Model *model, const Factor *factor, const Parameter *parameter)
{
    bool found = reads(model, factor->log_density, parameter);
    EACH_ITEM (Node *, requirement, factor->requirements)
        found = found || reads(model, *requirement, parameter);
    return found;
}

bool is_noise_scale(Model *model, const Parameter *parameter)
{
    if (parameter->role != ROLE_FREE || parameter->shape.rank || parameter->has_prior ||
        parameter->wrapped || parameter->upper || !parameter->lower ||
        !ir_is_constant(parameter->lower, 0))
        return false;
    EACH_ITEM (Parameter, other, model->parameters)
        if (reads(model, other->lower, parameter) || reads(model, other->upper, parameter))
            return false;
    EACH_ITEM (Constraint, constraint, model->constraints)
        if (reads(model, constraint->slack, parameter))
            return false;
    bool is_used = false;
    EACH_ITEM (Factor, factor, model->factors) {
        if (factor_multiplier(model, factor, parameter))
            is_used = true;
        else if (factor_reads(model, factor, parameter))
            return false;
    }
    return is_used;
}

Residuals scale_residuals(Model *model, const Parameter *scale)
{
    Ir *ir = model->ir;
    Residuals residuals = {ir_real(ir, 0), ir_real(ir, 0), nullptr};
    EACH_ITEM (Factor, factor, model->factors) {
        Node *unit = factor_multiplier(model, factor, scale);
        if (!unit)
            continue;
        Node *residual =
            ir_binary(ir, IR_SUB, factor->arguments.items[VARIATE], factor_argument(factor, MEAN));
        residual = ir_binary(ir, IR_DIV, residual, unit);
        Node *square = ir_binary(ir, IR_MUL, residual, residual);
        residuals.squares = ir_binary(ir, IR_ADD, residuals.squares,
                                      ir_sum(ir, factor->index, square, factor->condition));
        residuals.count = ir_binary(ir, IR_ADD, residuals.count,
                                    ir_sum(ir, factor->index, ir_real(ir, 1), factor->condition));
    }
    int64_t fitted = 0;
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && reads(model, residuals.squares, parameter))
            fitted += shape_length(&parameter->shape);
    residuals.freedom = ir_binary(ir, IR_SUB, residuals.count, ir_integer(ir, fitted));
    return residuals;
}

static void require_at_least(Model *model, Node *count, int64_t fewest)
{
    Ir *ir = model->ir;
    model->is_usable = ir_binary(ir, IR_AND, model->is_usable,
                                 ir_binary(ir, IR_LE, ir_integer(ir, fewest), count));
}

/* An observation of weight 0 would add to the count but not to the squares. */
static void require_weights(Model *model, const Parameter *scale)
{
    Ir *ir = model->ir;
    EACH_ITEM (Factor, factor, model->factors) {
        Node *unit = factor_multiplier(model, factor, scale);
        if (!unit)
            continue;
        Node *is_sound = ir_binary(ir, IR_AND, ir_binary(ir, IR_LT, ir_real(ir, 0), unit),
                                   ir_is_finite(ir, unit));
        refuse_problem_if(model, factor->index,
                          ir_binary(ir, IR_AND, factor->condition, ir_unary(ir, IR_NOT, is_sound)));
    }
}

/* Each parameter without a prior needs an observation, where observations can be counted. */
static void require_observations(Model *model)
{
    bool has_observations = false, are_countable = true;
    EACH_ITEM (Factor, factor, model->factors) {
        has_observations |= is_observed(factor);
        if (is_observed(factor))
            are_countable &= factor->kind == FACTOR_LIKELIHOOD && factor->arguments.items[VARIATE];
    }
    int64_t unknowns = 0;
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_FIXED && !parameter->transformed && !parameter->has_prior)
            unknowns += shape_length(&parameter->shape);
        if (parameter->role == ROLE_PROFILED)
            require_at_least(model, scale_residuals(model, parameter).freedom, 1);
    }
    if (has_observations)
        require_at_least(model, model->observations, are_countable ? MAX(unknowns, 1) : 1);
}

/* The solver's cost leaves out squares that no parameter moves, so it would not give the scale. */
static bool is_cost_its_squares(Model *model, const Parameter *scale)
{
    EACH_ITEM (Factor, factor, model->factors)
        if (factor_multiplier(model, factor, scale)
                ? !(factor->arguments.items[MEAN]->reads & READS_PARAMETERS)
                : factor->log_density->reads || is_observed(factor))
            return false;
    return true;
}

void assign_coordinates(Model *model)
{
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (model->purpose == PURPOSE_FIT && is_noise_scale(model, parameter))
            parameter->role = ROLE_PROFILED;
        if (parameter->role != ROLE_FREE)
            continue;
        int64_t count = model->free_count + shape_length(&parameter->shape);
        if (count > (model->purpose == PURPOSE_SAMPLE ? MAX_SPREAD_PARAMETERS : MAX_PARAMETERS))
            fail(model->diagnostics, parameter->span, nullptr,
                 "a problem can have at most %d free parameters to fit, and %d to sample",
                 MAX_PARAMETERS, MAX_SPREAD_PARAMETERS);
        model->is_spread |= count > MAX_PARAMETERS;
        parameter->position = model->free_count;
        model->free_count += (int)shape_length(&parameter->shape);
        add_coordinate_factors(model, parameter);
    }
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_PROFILED)
            continue;
        parameter->position = model->free_count + model->profiled_count++;
        require_weights(model, parameter);
        model->is_plain_least_squares = is_cost_its_squares(model, parameter);
    }
    require_observations(model);
}
