#include "model/waves.h"

#include "ir/hartley.h"
#include "ir/iterate.h"
#include "model/coordinates.h"

#include <math.h>

Node *rotated(Ir *ir, const Parameter *parameter, Node *coordinate, Node *offset)
{
    Grid grid = hartley_grid(parameter->waves);
    Node *transform = ir_hartley(ir, parameter->shape.index, coordinate, grid);
    return ir_binary(ir, IR_MUL, ir_real(ir, 1 / sqrt((double)grid_size(grid))),
                     ir_element(ir, transform, offset));
}

const Parameter *waves_read_by(const Model *model, const Node *node)
{
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (node->op == IR_ELEMENT && node->operands[0] == parameter->waves)
            return parameter;
    return nullptr;
}

/* Whether it gives every element one normal distribution around 0. */
static bool is_white_noise(Model *model, const Factor *factor, const Parameter *parameter)
{
    Node *const *arguments = factor->arguments.items;
    return factor->kind == FACTOR_PRIOR && has_distribution(factor, "normal") &&
           factor->index == parameter->shape.index && ir_is_constant(factor->condition, true) &&
           factor_argument(factor, 0) == parameter_element(model, parameter) &&
           ir_is_constant(arguments[1], 0) && !arguments[2]->free &&
           !ir_contains(model->ir, arguments[2], IR_PARAMETER, parameter_tag(model, parameter));
}

typedef struct {
    int64_t tag;
    Node *transform; /* Of the whole parameter, as it lies. */
    bool is_read_otherwise;
} Search;

static Node *search_rule(Rewrite *self, Node *node)
{
    Search *search = self->context;
    const Node *value = node->op == IR_HARTLEY ? node->operands[1] : nullptr;
    if (value && value->op == IR_PARAMETER && value->tag == search->tag &&
        value->operands[0] == node->operands[0] && !hartley_grid(node).is_even &&
        (!search->transform || search->transform == node)) {
        search->transform = node;
        return node;
    }
    search->is_read_otherwise |= node->op == IR_PARAMETER && node->tag == search->tag;
    return node->reads & READS_PARAMETERS ? rewrite_operands(self, node) : node;
}

static void consider(Model *model, Parameter *parameter)
{
    Ir *ir = model->ir;
    Search search = {.tag = parameter_tag(model, parameter)};
    Rewrite *searching = rewrite_create(ir, search_rule, &search);
    Factor *prior = nullptr;
    EACH_ITEM (Factor, factor, model->factors) {
        if (!prior && is_white_noise(model, factor, parameter))
            prior = factor;
        else
            factor_rewrite(searching, *factor);
    }
    if (!prior || !search.transform || search.is_read_otherwise ||
        search.transform->operands[2] != parameter->shape.size)
        return;
    parameter->waves = search.transform;
    Node *element = parameter_element(model, parameter);
    *prior = factor_rewrite(swapping_create(ir, element, coordinate_of(ir, parameter)), *prior);
}

/* The coordinates start where the parameter would, which suits 0 and a start from the prior. */
static bool starts_anywhere(const Parameter *parameter)
{
    return !parameter->given_start &&
           (!parameter->has_own_start || ir_is_constant(parameter->start, 0));
}

void choose_waves(Model *model)
{
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && parameter->shape.index && !parameter->is_hidden &&
            !parameter->step && starts_anywhere(parameter) && !is_stretched(model, parameter))
            consider(model, parameter);
}
