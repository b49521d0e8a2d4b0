/* Lowers `require`, and what `via`, `simplex` and `ordered` say of a parameter. */
#include "front/lowering.h"

/* A fit that ends on a requirement can miss it in the last digits, and must still be evaluated. */
static Node *allowance(Ir *ir, Node *low, Node *high)
{
    Node *size = ir_binary(ir, IR_MIN, ir_unary(ir, IR_ABS, low), ir_unary(ir, IR_ABS, high));
    return ir_binary(ir, IR_MUL, ir_real(ir, 1e-8), size);
}

static void add_inequalities(Lowering *lowering, Constraint constraint, const Expr *expr)
{
    Ir *ir = lowering->ir;
    if (expr->kind != EXPR_OPERATOR ||
        (expr->op != IR_AND && expr->op != IR_LT && expr->op != IR_LE))
        fail(lowering->diagnostics, expr->span,
             expr->op == IR_EQ ? "for an equality, compute one parameter from the others with `let`"
                               : "write `require A <= B`",
             "a requirement is an inequality");
    if (expr->op == IR_AND) {
        EACH_ITEM (Expr *, item, expr->items)
            add_inequalities(lowering, constraint, *item);
        return;
    }
    Node *low = lower_scalar(lowering, expr->items.items[0]);
    Node *high = lower_scalar(lowering, expr->items.items[1]);
    constraint.slack = ir_binary(ir, IR_SUB, high, ir_convert(ir, low, TYPE_REAL));
    constraint.is_strict = expr->op == IR_LT;
    if (lowering->model->purpose == PURPOSE_EVALUATE && !constraint.is_strict &&
        (low->type == TYPE_REAL || high->type == TYPE_REAL))
        constraint.slack = ir_binary(ir, IR_ADD, constraint.slack, allowance(ir, low, high));
    refuse_random(lowering, constraint.slack, expr->span);
    if (!(constraint.slack->reads & READS_PARAMETERS) && !lowering->model->has_batch)
        fail(lowering->diagnostics, expr->span, "to check data, write `assert`",
             "this requirement reads no parameter");
    if (ir_contains(ir, constraint.slack, IR_DRAWN, ANY_TAG))
        fail(lowering->diagnostics, expr->span, "give the data that it reads",
             "this requirement cannot be simulated");
    PUSH(lowering->arena, lowering->model->constraints, constraint);
}

void lower_require(Lowering *lowering, const Statement *require)
{
    Constraint constraint = {require->span, .index = open_domain(lowering, require->indices).index};
    constraint.condition = lower_guard(lowering, require->condition, "`where`");
    add_inequalities(lowering, constraint, require->value);
}

static Node *lower_rule(Lowering *lowering, const Expr *via, int rule, Node *operand)
{
    Expr *written = (Expr *)via;
    Expr call = {EXPR_CALL, via->span, via->name, .items = {&written, 1},
                 .definition = via->definition->body.items[rule]};
    Value *argument = value_scalar(lowering->ir, operand);
    Node *result = require_scalar(lowering, apply_function(lowering, &call, &argument), via);
    refuse_random(lowering, result, via->span);
    return ir_convert(lowering->ir, result, TYPE_REAL);
}

static void check_fixed_structure(Lowering *lowering, const Parameter *parameter)
{
    Ir *ir = lowering->ir;
    const Shape *shape = &parameter->shape;
    Node *index = shape->index, *length = shape->extents[shape->rank - 1],
         *value = parameter->fixed;
    Node *place = ir_binary(ir, IR_MOD, index, length), *one = ir_integer(ir, 1), *holds;
    if (parameter->structure == STRUCTURE_ORDERED) {
        Node *before = ir_binary(ir, IR_SUB, index, ir_binary(ir, IR_MIN, place, one));
        holds = ir_binary(
            ir, IR_LE,
            ir_substitute(ir, value, index, ir_binary(ir, IR_CHECKED, before, shape->size)), value);
    } else {
        Node *total = row_total(ir, shape, value);
        Node *excess = ir_unary(ir, IR_ABS, ir_binary(ir, IR_SUB, total, one));
        holds = ir_binary(ir, IR_AND, ir_binary(ir, IR_LE, ir_real(ir, 0), value),
                          ir_binary(ir, IR_LE, excess, ir_real(ir, 1e-4)));
    }
    const char *rule = parameter->structure == STRUCTURE_ORDERED
                           ? "be in ascending order"
                           : "add up to 1, with none negative";
    PUSH(
        lowering->arena, lowering->model->checks,
        (Check){parameter->span,
                arena_printf(ir->arena, "the values given for `%s` must %s", parameter->name, rule),
                index, ir_bool(ir, true), holds});
}

void lower_transform(Lowering *lowering, const Statement *param, Parameter *parameter)
{
    Model *model = lowering->model;
    if (param->structure && parameter->fixed)
        check_fixed_structure(lowering, parameter);
    if (param->via) {
        const Statement *transform = param->via->definition;
        for (int id = transform->first_local; id < transform->last_local; id++)
            lowering->values[id] = nullptr;
        bind_call(lowering, param->via, transform->arguments);
        Node *operand = ir_unary(model->ir, IR_ARGUMENT, parameter_node(model, parameter));
        parameter->encoded = lower_rule(lowering, param->via, 0, operand);
        parameter->decoded = lower_rule(lowering, param->via, 1, operand);
    }
    if (param->via || param->structure)
        PUSH(model->arena, model->parameters,
             (Parameter){arena_printf(model->arena, "%s, encoded", param->name),
                         param->via ? param->via->span : param->span,
                         .shape.size = ir_integer(model->ir, 1), .fixed = ir_real(model->ir, 0),
                         .is_hidden = true});
}
