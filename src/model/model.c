#include "model/model.h"

#include <math.h>

Model *model_create(Arena *arena, Diagnostics *diagnostics)
{
    Model *model = NEW(arena, Model);
    model->arena = arena;
    model->diagnostics = diagnostics;
    model->ir = ir_create(arena);
    model->evaluator = evaluator_create(arena);
    return model;
}

int model_add_input(Model *model, Input input, const double *values)
{
    PUSH(model->arena, model->inputs, input);
    PUSH(model->arena, model->evaluator->inputs, values);
    return model->inputs.count - 1;
}

void model_check_size(Model *model, Span span)
{
    if (model->ir->is_too_large)
        fail(model->diagnostics, span, "arrays and reductions keep a model small",
             "the model is too large: written out, with its derivatives, it would have over %d "
             "operations, or a chain of over %d",
             IR_MAX_NODES, IR_MAX_DEPTH);
}

int parameter_tag(const Model *model, const Parameter *parameter)
{
    return (int)(parameter - model->parameters.items);
}

const Parameter *parameter_read_by(const Model *model, const Node *node)
{
    return node->op == IR_PARAMETER ? &model->parameters.items[node->tag] : nullptr;
}

Node *parameter_node(Model *model, const Parameter *parameter)
{
    return ir_make(model->ir, IR_PARAMETER, TYPE_REAL, parameter_tag(model, parameter),
                   shape_offset(model->ir, &parameter->shape), nullptr, nullptr);
}

Node *parameter_element(Model *model, const Parameter *parameter)
{
    if (parameter->fixed || parameter->transformed)
        return parameter->fixed ? parameter->fixed : parameter->transformed;
    return parameter_node(model, parameter);
}

bool is_endless(const Node *bound)
{
    return !bound || (bound->op == IR_CONSTANT && isinf(ir_constant_value(bound)));
}

bool is_bounded(const Parameter *parameter)
{
    return !is_endless(parameter->lower) || !is_endless(parameter->upper);
}

bool is_known_to_host(const Node *node)
{
    return !(node->reads & (READS_PROBLEM | READS_PARAMETERS));
}

Node *shape_offset(Ir *ir, const Shape *shape)
{
    return shape->index ? shape->index : ir_integer(ir, 0);
}

int64_t shape_length(const Shape *shape)
{
    return shape->size->value.integer;
}

static Nodes rewrite_nodes(Rewrite *self, Nodes nodes)
{
    Nodes rewritten = {};
    EACH_ITEM (Node *, node, nodes)
        PUSH(self->ir->arena, rewritten, rewrite(self, *node));
    return rewritten;
}

static Weights rewrite_weights(Rewrite *self, Weights weights)
{
    Weights rewritten = {};
    EACH_ITEM (Weight, weight, weights)
        PUSH(self->ir->arena, rewritten,
             (Weight){weight->first, weight->second, rewrite(self, weight->value)});
    return rewritten;
}

Factor factor_rewrite(Rewrite *self, Factor factor)
{
    factor.condition = rewrite(self, factor.condition);
    factor.log_density = rewrite(self, factor.log_density);
    factor.offset = rewrite(self, factor.offset);
    factor.whitened = rewrite(self, factor.whitened);
    factor.requirements = rewrite_nodes(self, factor.requirements);
    factor.arguments = rewrite_nodes(self, factor.arguments);
    factor.information = rewrite_weights(self, factor.information);
    factor.curvature = rewrite_weights(self, factor.curvature);
    return factor;
}

static Node *fixing_rule(Rewrite *self, Node *node)
{
    const Parameter *parameter = parameter_read_by(self->context, node);
    if (!parameter || !parameter->fixed)
        return node->reads & READS_PARAMETERS ? rewrite_operands(self, node) : node;
    return ir_substitute(self->ir, parameter->fixed, parameter->shape.index,
                         rewrite(self, node->operands[0]));
}

Rewrite *fixing_create(Model *model)
{
    return rewrite_create(model->ir, fixing_rule, model);
}

Node *constraint_holds(Ir *ir, const Constraint *constraint)
{
    return ir_binary(ir, constraint->is_strict ? IR_LT : IR_LE, ir_real(ir, 0), constraint->slack);
}

bool is_observed(const Factor *factor)
{
    return factor->kind == FACTOR_LIKELIHOOD || factor->kind == FACTOR_TARGET;
}

bool has_distribution(const Factor *factor, const char *name)
{
    return g_strcmp0(factor->distribution, name) == 0;
}

Node *factor_argument(const Factor *factor, int k)
{
    Node *node = factor->arguments.items[k];
    return node->op == IR_ARGUMENT ? node->operands[0] : node;
}

void add_parameter_factor(Model *model, const Parameter *parameter, FactorKind kind,
                          Node *log_density, Node *holds)
{
    Ir *ir = model->ir;
    Factor factor = {kind,
                     parameter->span,
                     parameter->shape.index,
                     ir_bool(ir, true),
                     log_density ? log_density : ir_real(ir, 0),
                     .offset = ir_real(ir, 0)};
    if (holds)
        PUSH(model->arena, factor.requirements, holds);
    PUSH(model->arena, model->factors, factor);
}
