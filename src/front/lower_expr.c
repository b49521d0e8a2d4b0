/* Lowers names, operators, tuples, array literals and `let`. */
#include "front/lowering.h"

#include <float.h>
#include <math.h>

enum { MAX_DEPTH = 3000, MAX_STEPS = 5000000, MAX_VALUE_SIZE = 1000 };

/* Far enough above the smallest normal number for its reciprocal to be scaled without overflow. */
static constexpr double TINY_SINGLE = 1e-30;
static constexpr double TINY_DOUBLE = 1e-290;

static Node *constant(Lowering *lowering, Constant which)
{
    if (which == CONSTANT_START_NUMBER)
        return lower_start_number(lowering);
    bool is_double = lowering->model->is_double;
    const double values[] = {[CONSTANT_PI] = G_PI,
                             [CONSTANT_INF] = INFINITY,
                             [CONSTANT_EPSILON] = is_double ? DBL_EPSILON : FLT_EPSILON,
                             [CONSTANT_TINY] = is_double ? TINY_DOUBLE : TINY_SINGLE};
    return ir_real(lowering->ir, values[which]);
}

static Value *lower_name(Lowering *lowering, const Expr *expr)
{
    if (expr->symbol->kind == SYMBOL_CONSTANT)
        return value_scalar(lowering->ir, constant(lowering, expr->symbol->id));
    if (!lowering->values[expr->symbol->id])
        fail(lowering->diagnostics, expr->span,
             "nest two reductions: `sum(i in n: sum(j in i: ...))`",
             "the range of one index cannot depend on another, `%s`, beside it", expr->name);
    return lowering->values[expr->symbol->id];
}

Node *require_scalar(Lowering *lowering, const Value *value, const Expr *expr)
{
    if (value->kind == VALUE_SCALAR)
        return value->node;
    const char *text = span_text(lowering->arena, expr->span);
    const char *fix = "take it apart with `let (a, b) = ...`";
    if (value->kind == VALUE_ARRAY && expr->kind == EXPR_NAME)
        fix = arena_printf(lowering->arena, "write `%s[%s]`, with one subscript for each axis",
                           text, value_rank(value) == 1 ? "i" : "i, j");
    else if (value->kind == VALUE_ARRAY)
        fix = "give it one subscript for each axis";
    fail(lowering->diagnostics, expr->span, fix, "expected a number, but `%s` is %s", text,
         value_description(value));
}

Node *lower_scalar(Lowering *lowering, const Expr *expr)
{
    return require_scalar(lowering, lower(lowering, expr), expr);
}

Node *lower_condition(Lowering *lowering, const Expr *expr)
{
    if (!expr)
        return ir_bool(lowering->ir, true);
    Node *condition = lower_scalar(lowering, expr);
    if (condition->type != TYPE_BOOL)
        fail(lowering->diagnostics, expr->span,
             arena_printf(lowering->arena, "compare it, as in `%s != 0`",
                          span_text(lowering->arena, expr->span)),
             "expected a condition, but this is a number");
    return condition;
}

static Value *lower_if(Lowering *lowering, const Expr *expr)
{
    Expr **items = expr->items.items;
    for (int k = 1; k < 3 && lowering->probed; k++)
        if (mentions(items[k], lowering->probed) && !mentions(items[3 - k], lowering->probed))
            return lower(lowering, items[3 - k]);
    Node *condition = lower_condition(lowering, items[0]);
    if (condition->op == IR_CONSTANT && lowering->model->has_batch)
        return lower(lowering, items[condition->value.integer ? 1 : 2]);
    Ir *ir = lowering->ir;
    Node *is_reached = lowering->is_reached;
    lowering->is_reached = ir_binary(ir, IR_AND, is_reached, condition);
    Value *if_true = lower(lowering, items[1]);
    lowering->is_reached = ir_binary(ir, IR_AND, is_reached, ir_unary(ir, IR_NOT, condition));
    Value *if_false = lower(lowering, items[2]);
    lowering->is_reached = is_reached;
    Value *chosen = value_select(lowering->ir, condition, if_true, if_false);
    if (!chosen)
        fail(lowering->diagnostics, expr->span, nullptr,
             "the two branches differ in shape: one is %s, the other %s",
             value_description(if_true), value_description(if_false));
    return chosen;
}

static Value *lower_operator(Lowering *lowering, const Expr *expr)
{
    if (expr->op == IR_SELECT)
        return lower_if(lowering, expr);
    bool is_logical = op_table[expr->op].signature == SIGNATURE_LOGICAL;
    Node *operands[2] = {nullptr, nullptr};
    for (int k = 0; k < expr->items.count; k++)
        operands[k] = (is_logical ? lower_condition : lower_scalar)(lowering, expr->items.items[k]);
    Ir *ir = lowering->ir;
    Node *result = ir_binary(ir, expr->op, operands[0], operands[1]);
    if (result->op == IR_CONSTANT && result->type == TYPE_INTEGER) {
        Node *real = ir_binary(ir, expr->op, ir_convert(ir, operands[0], TYPE_REAL), operands[1]);
        if (real->op == IR_CONSTANT && fabs(real->value.real) > LARGEST_WHOLE_CONSTANT)
            result = real;
    }
    return value_scalar(ir, result);
}

Value **lower_items(Lowering *lowering, const Expr *expr)
{
    Value **items = NEW_ARRAY(lowering->arena, Value *, expr->items.count);
    for (int k = 0; k < expr->items.count; k++)
        items[k] = lower(lowering, expr->items.items[k]);
    return items;
}

/* Item `index` of items[first, last), found by halving. */
static Value *pick(Lowering *lowering, Value **items, int first, int last, Node *index)
{
    if (last - first == 1)
        return items[first];
    Ir *ir = lowering->ir;
    int middle = (first + last) / 2;
    Value *low = pick(lowering, items, first, middle, index);
    Value *high = pick(lowering, items, middle, last, index);
    Node *is_low = ir_binary(ir, IR_LT, index, ir_integer(ir, middle));
    return low && high ? value_select(ir, is_low, low, high) : nullptr;
}

Value *list_values(Lowering *lowering, Value **items, int count, Node *extent, Span span)
{
    Slots outer = lowering->open;
    Node *index = open_index(lowering, extent, span);
    Value *element = pick(lowering, items, 0, count, index);
    lowering->open = outer;
    return element ? value_array(lowering->ir, index, element) : nullptr;
}

static Value *lower_literal(Lowering *lowering, const Expr *expr)
{
    int count = expr->items.count;
    Value *array = list_values(lowering, lower_items(lowering, expr), count,
                               ir_integer(lowering->ir, count), expr->span);
    if (!array)
        fail(lowering->diagnostics, expr->span, nullptr,
             "the items of an array must have one shape");
    return array;
}

static Value *lower_function(Lowering *lowering, const Expr *expr)
{
    Value *value = NEW(lowering->arena, Value);
    *value = (Value){VALUE_FUNCTION, .function = expr->definition};
    return value;
}

static Value *lower_by_kind(Lowering *lowering, const Expr *expr)
{
    Ir *ir = lowering->ir;
    switch (expr->kind) {
    case EXPR_NUMBER:
        return value_scalar(ir, expr->is_integer ? ir_integer(ir, (int64_t)expr->number)
                                                 : ir_real(ir, expr->number));
    case EXPR_NAME:
        return lower_name(lowering, expr);
    case EXPR_OPERATOR:
        return lower_operator(lowering, expr);
    case EXPR_CALL:
        return lower_call(lowering, expr);
    case EXPR_REDUCTION:
        return (expr->builtin >= BUILTIN_REDUCE ? lower_scan : lower_reduction)(lowering, expr);
    case EXPR_FUNCTION:
        return lower_function(lowering, expr);
    case EXPR_EXTERN:
        return lower_extern(lowering, expr);
    case EXPR_ITERATE:
        return lower_iterate(lowering, expr);
    case EXPR_SUBSCRIPT:
        return lower_subscript(lowering, expr);
    case EXPR_TUPLE:
        return value_tuple(ir, lower_items(lowering, expr), expr->items.count);
    default:
        return lower_literal(lowering, expr);
    }
}

Value *lower(Lowering *lowering, const Expr *expr)
{
    lowering->ir->is_too_large |= ++lowering->steps > MAX_STEPS || ++lowering->depth > MAX_DEPTH;
    model_check_size(lowering->model, expr->span);
    Value *value = lower_by_kind(lowering, expr);
    lowering->depth--;
    model_check_size(lowering->model, expr->span);
    if (value->size > MAX_VALUE_SIZE || value_rank(value) > MAX_RANK)
        fail(lowering->diagnostics, expr->span, nullptr,
             "a value can have at most %d axes, and a tuple %d parts", MAX_RANK, MAX_VALUE_SIZE);
    if (lowering->model->meanings)
        g_hash_table_insert(lowering->model->meanings, (Expr *)expr, value);
    return value;
}

void bind_scalar(Lowering *lowering, const Symbol *symbol, Node *node)
{
    lowering->values[symbol->id] = value_scalar(lowering->ir, node);
    if (!node->hint)
        node->hint = symbol->name;
}

void bind_pattern(Lowering *lowering, const Expr *pattern, Value *value)
{
    if (pattern->kind == EXPR_NAME) {
        lowering->values[pattern->symbol->id] = value;
        const Value *element = value_innermost(value);
        if (element->kind == VALUE_SCALAR && !element->node->hint)
            element->node->hint = pattern->symbol->name;
        return;
    }
    if (value->kind != VALUE_TUPLE || value->items.count != pattern->items.count)
        fail(lowering->diagnostics, pattern->span, nullptr,
             "these are %d names, but the value is %s", pattern->items.count,
             value->kind == VALUE_TUPLE
                 ? arena_printf(lowering->arena, "a tuple of %d", value->items.count)
                 : value_description(value));
    for (int k = 0; k < pattern->items.count; k++)
        bind_pattern(lowering, pattern->items.items[k], value->items.items[k]);
}

void lower_let(Lowering *lowering, const Statement *let)
{
    if (let->is_recurrence) {
        bind_pattern(lowering, let->left->body, lower_recurrence(lowering, let));
        return;
    }
    Slots outer = lowering->open;
    Shape shape = open_domain(lowering, let->indices);
    lowering->open = outer;
    Node *indices[MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) {
        const Symbol *index = let->indices.items[axis];
        indices[axis] = open_index(lowering, shape.extents[axis], index->span);
        bind_scalar(lowering, index, indices[axis]);
    }
    Value *value = value_nested(lowering->ir, indices, shape.rank, lower(lowering, let->value));
    lowering->open = outer;
    bind_pattern(lowering, unsubscripted(let->left), value);
}
