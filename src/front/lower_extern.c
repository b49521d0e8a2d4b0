/* Lowers a call of a linked function. What it declares no derivative by is differenced. */
#include "front/lowering.h"

#include "front/linked.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    Ir *ir;
    int tag;
    Nodes arguments;
    double epsilon; /* Of the function's own arithmetic. */
} Call;

static Node *with_slopes(Call *call, int order);

static Node *moved(Call *call, int k, Node *step, int order)
{
    Node *argument = call->arguments.items[k];
    call->arguments.items[k] = ir_binary(call->ir, IR_ADD, argument, step);
    Node *value = with_slopes(call, order);
    call->arguments.items[k] = argument;
    return value;
}

/* A central difference, or a one-sided one at the edge of the function's domain. `is_lost` is set
 * to whether rounding has swallowed it. */
static Node *difference(Call *call, int k, Node *size, int order, Node **is_lost)
{
    Ir *ir = call->ir;
    Node *step =
        ir_unary(ir, IR_OPAQUE, ir_binary(ir, IR_MUL, ir_real(ir, cbrt(call->epsilon)), size));
    Node *here = with_slopes(call, order), *span = ir_real(ir, 0);
    Node *ends[] = {moved(call, k, step, order), moved(call, k, ir_unary(ir, IR_NEG, step), order)};
    for (int end = 0; end < 2; end++) {
        Node *exists = ir_is_finite(ir, ends[end]);
        ends[end] = ir_select(ir, exists, ends[end], here);
        span = ir_binary(ir, IR_ADD, span, ir_select(ir, exists, step, ir_real(ir, 0)));
    }
    Node *rise = ir_binary(ir, IR_SUB, ends[0], ends[1]);
    Node *rounding =
        ir_binary(ir, IR_MUL, ir_real(ir, sqrt(call->epsilon)), ir_unary(ir, IR_ABS, here));
    *is_lost = ir_binary(ir, IR_LE, ir_unary(ir, IR_ABS, rise), rounding);
    return ir_binary(ir, IR_DIV, rise, span);
}

/* The step follows the argument's size, unless that is so near 0 that nothing changes. */
static Node *slope_by(Call *call, int k, int order)
{
    Ir *ir = call->ir;
    Node *size = ir_unary(ir, IR_ABS, call->arguments.items[k]), *is_lost, *unused;
    Node *near = difference(call, k, size, order, &is_lost);
    Node *far = difference(call, k, ir_binary(ir, IR_MAX, size, ir_real(ir, 1)), order, &unused);
    return ir_select(ir, is_lost, far, near);
}

static bool needs_slope(const Node *argument)
{
    return (argument->reads & READS_PARAMETERS) && argument->op != IR_OPAQUE &&
           argument->op != IR_TO_REAL;
}

static Node *with_slopes(Call *call, int order)
{
    Ir *ir = call->ir;
    Node *list = ir_bool(ir, false);
    for (int k = call->arguments.count; k-- > 0;)
        list = ir_pair(ir, call->arguments.items[k], list);
    Node *node = ir_unary(ir, IR_OPAQUE,
                          ir_make(ir, IR_EXTERN, TYPE_REAL, call->tag, list, nullptr, nullptr));
    for (int k = 0; k < call->arguments.count && order > 0; k++)
        if (needs_slope(call->arguments.items[k]))
            node = ir_ternary(ir, IR_SLOPE, node, call->arguments.items[k],
                              slope_by(call, k, order - 1));
    return node;
}

static int tag_of(Lowering *lowering, const Expr *expr)
{
    Model *model = lowering->model;
    const char *name = arena_printf(model->arena, LINKED_PREFIX "%s", expr->name);
    for (int tag = 0; tag < model->externs.count; tag++)
        if (strcmp(model->externs.items[tag], name) == 0)
            return tag;
    const Linked *linked = lowering->program->linked;
    if (!linked && model->has_batch)
        fail(lowering->diagnostics, expr->name_span, "name its file with `--link FILE.cl`",
             "`%s` is an `extern fn`, but no OpenCL C is linked", expr->name);
    if (linked)
        require_linked(lowering->arena, lowering->diagnostics, linked, expr->name_span,
                       expr->items.count);
    model->linked = linked ? linked->text : nullptr;
    PUSH(model->arena, model->externs, name);
    return model->externs.count - 1;
}

Value *lower_extern(Lowering *lowering, const Expr *expr)
{
    const Linked *linked = lowering->program->linked;
    bool is_double = lowering->model->is_double && !(linked && linked->has_floats);
    Call call = {lowering->ir, tag_of(lowering, expr),
                 .epsilon = is_double ? DBL_EPSILON : FLT_EPSILON};
    EACH_ITEM (Expr *, item, expr->items) {
        Node *argument = ir_convert(call.ir, lower_scalar(lowering, *item), TYPE_REAL);
        lowering->model->has_numerical_slopes |= needs_slope(argument);
        PUSH(lowering->arena, call.arguments, argument);
    }
    return value_scalar(call.ir, with_slopes(&call, lowering->derivative_order));
}
