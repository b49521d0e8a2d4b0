/* Inlines calls of functions, and lowers those of built-in ones. */
#include "front/lowering.h"

#include <inttypes.h>
#include <string.h>

static size_t local_bytes(const Statement *definition)
{
    return sizeof(Value *) * (size_t)(definition->last_local - definition->first_local);
}

Frame enter_call(Lowering *lowering, const Expr *call)
{
    const Statement *definition = call->definition;
    Value **locals = lowering->values + definition->first_local;
    Frame frame = {definition, arena_alloc(lowering->arena, local_bytes(definition)),
                   lowering->diagnostics->caller};
    memcpy(frame.saved, locals, local_bytes(definition));
    memset(locals, 0, local_bytes(definition));
    if (!call->span.source->is_standard)
        lowering->diagnostics->caller = call->span;
    return frame;
}

void leave_call(Lowering *lowering, Frame frame)
{
    memcpy(lowering->values + frame.definition->first_local, frame.saved,
           local_bytes(frame.definition));
    lowering->diagnostics->caller = frame.caller;
}

void bind_argument(Lowering *lowering, const Statement *argument, Value *value, Span span)
{
    lowering->values[argument->symbol->id] = value;
    if (argument->items.count && value_rank(value) != argument->items.count)
        fail(lowering->diagnostics, span, nullptr, "`%s` must be an array with %d %s",
             argument->name, argument->items.count, argument->items.count == 1 ? "axis" : "axes");
    EACH_ITEM (Expr *, item, argument->items) {
        const Expr *axis = *item;
        if (axis->kind == EXPR_NAME && !lowering->values[axis->symbol->id])
            bind_scalar(lowering, axis->symbol, value_extent(value));
        Node *wanted = lower_extent(lowering, axis);
        if (extents_differ(wanted, value_extent(value)))
            fail(lowering->diagnostics, span, nullptr,
                 "`%s` must have %" PRId64 " elements, but this has %" PRId64, argument->name,
                 wanted->value.integer, value_extent(value)->value.integer);
        value = value->element;
    }
}

void bind_call(Lowering *lowering, const Expr *call, Statements arguments)
{
    Value **values = lower_items(lowering, call);
    for (int k = 0; k < arguments.count; k++)
        bind_argument(lowering, arguments.items[k], values[k], call->items.items[k]->span);
}

void lower_lets(Lowering *lowering, const Statement *definition)
{
    EACH_ITEM (Statement *, statement, definition->body)
        if ((*statement)->kind == STATEMENT_LET)
            lower_let(lowering, *statement);
}

static void bind_arguments(Lowering *lowering, const Expr *call, Value **values)
{
    for (int k = 0; k < call->items.count; k++)
        bind_argument(lowering, call->definition->arguments.items[k], values[k],
                      call->items.items[k]->span);
    lower_lets(lowering, call->definition);
}

/* With x frozen, the body's derivative by another argument y would not change with x. So a second
 * pass adds (x - frozen x) * slope(frozen x, y), which is zero but has that mixed derivative. */
static Node *add_slopes(Lowering *lowering, const Expr *call, Value **values, Value **frozen,
                        Node *node)
{
    Ir *ir = lowering->ir;
    lowering->derivative_order--;
    bind_arguments(lowering, call, frozen ? frozen : values);
    EACH_ITEM (Statement *, item, call->definition->body) {
        const Statement *field = *item;
        if (field->kind != STATEMENT_FIELD)
            continue;
        Node *operand = values[field->field_arguments[0]]->node;
        if (!(operand->reads & READS_PARAMETERS))
            continue;
        Node *slope = ir_convert(ir, lower_scalar(lowering, field->value), TYPE_REAL);
        Node *shift = ir_ternary(ir, IR_SLOPE, ir_real(ir, 0), operand, ir_real(ir, 1));
        node = ir_ternary(ir, IR_SLOPE, ir_convert(ir, node, TYPE_REAL), frozen ? slope : operand,
                          frozen ? shift : slope);
    }
    lowering->derivative_order++;
    return node;
}

/* The body sees an argument with a declared derivative as a constant, and the declared slope is
 * added afterwards. Other arguments are differentiated as usual. */
Value *apply_function(Lowering *lowering, const Expr *call, Value **values)
{
    int count = call->items.count;
    Value **frozen = NEW_ARRAY(lowering->arena, Value *, count);
    for (int k = 0; k < count; k++) {
        frozen[k] = values[k];
        /* A complaint from inside the standard library would use names that the user never saw. */
        if (call->definition->span.source->is_standard && !call->span.source->is_standard &&
            values[k]->kind != VALUE_FUNCTION && !call->definition->arguments.items[k]->items.count)
            require_scalar(lowering, values[k], call->items.items[k]);
    }
    const Expr *returned = nullptr;
    bool has_slopes = false;
    EACH_ITEM (Statement *, item, call->definition->body) {
        int k = (*item)->field_arguments[0];
        if ((*item)->kind == STATEMENT_RETURN)
            returned = (*item)->value;
        if ((*item)->kind != STATEMENT_FIELD)
            continue;
        Node *operand = require_scalar(lowering, values[k], call->items.items[k]);
        frozen[k] = value_scalar(lowering->ir, ir_unary(lowering->ir, IR_OPAQUE, operand));
        has_slopes |= (operand->reads & READS_PARAMETERS) != 0;
    }
    Frame frame = enter_call(lowering, call);
    bind_arguments(lowering, call, frozen);
    Value *result = lower(lowering, returned);
    if (has_slopes && lowering->derivative_order) {
        Node *node =
            add_slopes(lowering, call, values, nullptr, require_scalar(lowering, result, call));
        /* A standard function declares all its derivatives or none. */
        if (lowering->derivative_order > 1 && !call->definition->span.source->is_standard)
            node = add_slopes(lowering, call, values, frozen, node);
        result = value_scalar(lowering->ir, node);
    }
    leave_call(lowering, frame);
    return result;
}

static Value *call_function(Lowering *lowering, const Expr *call)
{
    Expr named = *call;
    if (call->definition->kind == STATEMENT_CALLBACK)
        named.definition = lowering->values[call->definition->symbol->id]->function;
    return apply_function(lowering, &named, lower_items(lowering, call));
}

static Node *lower_polynomial(Lowering *lowering, const Expr *call)
{
    Ir *ir = lowering->ir;
    Node *x = lower_scalar(lowering, call->items.items[0]);
    Value *coefficients = lower(lowering, call->items.items[1]);
    Node *extent = value_rank(coefficients) == 1 ? value_extent(coefficients) : nullptr;
    if (!extent || coefficients->element->kind != VALUE_SCALAR ||
        (extent->op != IR_CONSTANT && lowering->model->has_batch))
        fail(lowering->diagnostics, call->items.items[1]->span,
             "write `polynomial(x, [c0, c1, c2])`",
             "expected an array of coefficients, of one size for all problems");
    int64_t count = extent->op == IR_CONSTANT ? extent->value.integer : 2;
    Node *total = ir_real(ir, 0);
    for (int64_t k = count; k-- > 0 && !ir->is_too_large;) {
        Node *higher = k == count - 1 ? total : ir_binary(ir, IR_MUL, total, x);
        total = ir_binary(ir, IR_ADD, higher, value_at(ir, coefficients, ir_integer(ir, k))->node);
    }
    return total;
}

static Node *lower_operand(Lowering *lowering, const Expr *call, int k)
{
    Ir *ir = lowering->ir;
    if (!(op_table[call->op].traits & BITWISE))
        return lower_scalar(lowering, call->items.items[k]);
    Node *operand = lower_whole(lowering, call->items.items[k], "an operand of a bitwise function");
    bool is_distance = k && (call->op == IR_SHIFT_LEFT || call->op == IR_SHIFT_RIGHT);
    return is_distance ? ir_binary(ir, IR_CHECKED, operand, ir_integer(ir, 64)) : operand;
}

static Node *lower_operation(Lowering *lowering, const Expr *call)
{
    Ir *ir = lowering->ir;
    Node *result = lower_operand(lowering, call, 0);
    if (call->items.count == 1)
        result = ir_unary(ir, call->op, result);
    for (int k = 1; k < call->items.count; k++)
        result = ir_binary(ir, call->op, result, lower_operand(lowering, call, k));
    return op_table[call->op].traits & WHOLE ? ir_unary(ir, IR_TO_INTEGER, result) : result;
}

Value *lower_call(Lowering *lowering, const Expr *call)
{
    switch (call->builtin) {
    case BUILTIN_NONE:
        return call_function(lowering, call);
    case BUILTIN_OPERATION:
        return value_scalar(lowering->ir, lower_operation(lowering, call));
    case BUILTIN_POLYNOMIAL:
        return value_scalar(lowering->ir, lower_polynomial(lowering, call));
    case BUILTIN_CIRCULANT_SQRT:
        return lower_circulant_sqrt(lowering, call);
    case BUILTIN_DRAW:
        return lower_draw(lowering, call->items.items[0]);
    case BUILTIN_RANDOM:
        return value_scalar(lowering->ir, lower_random(lowering));
    case BUILTIN_LOG_DENSITY:
        return value_scalar(lowering->ir, lower_log_density(lowering, call));
    default:
        return lower_reduction(lowering, call);
    }
}
