/* Lowers `wrap`, which gives some parameters their canonical values. */
#include "front/lowering.h"

static void require_own_parameters(Lowering *lowering, const Statement *wrap, Node *value,
                                   int group)
{
    Nodes nodes = ir_collect(lowering->ir, value);
    EACH_ITEM (Node *, node, nodes) {
        const Parameter *read = parameter_read_by(lowering->model, *node);
        if (read && read->wrap_group != group)
            fail(lowering->diagnostics, wrap->value->span,
                 "wrap them together, as in `wrap (a, b) = ...`",
                 "a wrap can read only data and its own parameters, and `%s` is not one",
                 read->name);
    }
}

void lower_wrap(Lowering *lowering, const Statement *wrap)
{
    bool is_tuple = wrap->left->kind == EXPR_TUPLE;
    int count = is_tuple ? wrap->left->items.count : 1, group = ++lowering->wrap_groups, fixed = 0;
    Parameter **parameters = NEW_ARRAY(lowering->arena, Parameter *, count);
    for (int k = 0; k < count; k++) {
        const Expr *name = is_tuple ? wrap->left->items.items[k] : wrap->left;
        Parameter *parameter = name->kind == EXPR_NAME ? parameter_named(lowering, name) : nullptr;
        if (!parameter || parameter->shape.rank || parameter->is_integer || parameter->decoded ||
            count > MOST_WRAPPED_TOGETHER)
            fail(lowering->diagnostics, name->span, "write `wrap psi = mod(psi, pi)`",
                 "a wrap takes up to %d parameters, each a single real number without a transform",
                 MOST_WRAPPED_TOGETHER);
        if (parameter->wrap_group)
            fail(lowering->diagnostics, name->span, nullptr, "`%s` is already wrapped",
                 parameter->name);
        parameter->wrap_group = group;
        fixed += parameter->fixed != nullptr;
        parameters[k] = parameter;
    }
    if (fixed && fixed < count)
        fail(lowering->diagnostics, wrap->left->span, "fix all of them or none",
             "this wrap would change a parameter that is fixed");
    Value *value = lower(lowering, wrap->value);
    if (is_tuple && (value->kind != VALUE_TUPLE || value->items.count != count))
        fail(lowering->diagnostics, wrap->value->span, nullptr, "expected a tuple of %d numbers",
             count);
    for (int k = 0; k < count; k++) {
        Node *wrapped =
            require_scalar(lowering, is_tuple ? value->items.items[k] : value, wrap->value);
        require_own_parameters(lowering, wrap, wrapped, group);
        refuse_random(lowering, wrapped, wrap->value->span);
        parameters[k]->wrapped = ir_convert(lowering->ir, wrapped, TYPE_REAL);
    }
    /* Fixed values are wrapped once, here, and all from the values as given. */
    Rewrite *fixing = fixing_create(lowering->model);
    for (int k = 0; k < fixed; k++)
        parameters[k]->wrapped = rewrite(fixing, parameters[k]->wrapped);
    for (int k = 0; k < fixed; k++) {
        parameters[k]->fixed = parameters[k]->wrapped;
        parameters[k]->wrapped = nullptr;
    }
}
