/* Lowers sizes, indices, subscripts and reductions. */
#include "front/lowering.h"

#include "ir/derive.h"

#include <inttypes.h>
#include <math.h>

Node *lower_whole(Lowering *lowering, const Expr *expr, const char *what)
{
    Node *node = ir_convert(lowering->ir, lower_scalar(lowering, expr), TYPE_INTEGER);
    if (node->type != TYPE_INTEGER)
        fail(lowering->diagnostics, expr->span,
             "declare data as `: int`, or round with `floor(...)`", "%s must be a whole number",
             what);
    return node;
}

Node *lower_extent(Lowering *lowering, const Expr *expr)
{
    Node *extent = lower_whole(lowering, expr, "a size");
    refuse_random(lowering, extent, expr->span);
    if (extent->reads & READS_PARAMETERS)
        fail(lowering->diagnostics, expr->span, "use a fixed range, and `where`",
             "a size cannot depend on parameters");
    if (!extent->free)
        keep_on_host(lowering, extent);
    if (!extent->free && is_known_to_host(extent))
        extent =
            ir_integer(lowering->ir, MAX(evaluate(lowering->model->evaluator, extent).integer, 0));
    return extent;
}

static Node *extent_of_use(Lowering *lowering, const IndexUse *use)
{
    Value *array = lower(lowering, use->array);
    if (use->axis >= value_rank(array))
        return nullptr;
    for (int axis = 0; axis < use->axis; axis++)
        array = array->element;
    return value_extent(array);
}

[[noreturn]] static void report_extra_subscript(Lowering *lowering, const Expr *array, Span span)
{
    Value *value = lower(lowering, array);
    const char *text = span_text(lowering->arena, array->span);
    int rank = value_rank(value);
    if (rank)
        fail(lowering->diagnostics, span, nullptr, "too many subscripts: `%s` has %d %s", text,
             rank, rank == 1 ? "axis" : "axes");
    bool is_declared = array->kind == EXPR_NAME &&
                       (array->symbol->kind == SYMBOL_DATA || array->symbol->kind == SYMBOL_PARAM);
    fail(lowering->diagnostics, span,
         is_declared ? arena_printf(lowering->arena, "for an array, declare it as `%s[n]`", text)
                     : nullptr,
         "`%s` is %s, so it takes no subscript", text, value_description(value));
}

Node *index_extent(Lowering *lowering, const Symbol *index)
{
    if (index->range)
        return lower_extent(lowering, index->range);
    Node *first = nullptr;
    EACH_ITEM (IndexUse, use, index->uses) {
        Node *extent = extent_of_use(lowering, use);
        if (!extent)
            report_extra_subscript(lowering, use->array, use->span);
        first = first ? first : extent;
        bool is_unsure = first != extent && lowering->model->has_batch;
        if (!extents_differ(first, extent) && !is_unsure)
            continue;
        const char *other = span_text(lowering->arena, index->uses.items[0].span);
        const char *fix = "give the arrays one size, or use two indices";
        if (extents_differ(first, extent))
            fail(lowering->diagnostics, use->span, fix,
                 "`%s` runs over %" PRId64 " elements here, but over %" PRId64 " in `%s`",
                 index->name, extent->value.integer, first->value.integer, other);
        fail(lowering->diagnostics, use->span, fix,
             "`%s` runs over a size here that can differ from the one in `%s`", index->name, other);
    }
    return first;
}

Node *open_index(Lowering *lowering, Node *extent, Span span)
{
    int slot = ir_lowest_slot_outside(lowering->open);
    if (slot >= FIRST_DERIVATIVE_SLOT - MAX_RANK)
        fail(lowering->diagnostics, span, nullptr, "at most %d indices can be nested", slot);
    if (extent->low > MAX_EXTENT)
        fail(lowering->diagnostics, span, nullptr, "this has over %d elements", MAX_EXTENT);
    lowering->open |= SLOT(slot);
    return lowering->indices[slot] = ir_index(lowering->ir, slot, extent);
}

void open_shape(Lowering *lowering, Shape *shape, Span span)
{
    shape->size = ir_integer(lowering->ir, 1);
    double fewest = 1;
    for (int axis = shape->rank; axis-- > 0;) {
        shape->size = ir_binary(lowering->ir, IR_MUL, shape->extents[axis], shape->size);
        if (shape->extents[axis]->op == IR_CONSTANT)
            fewest *= ir_constant_value(shape->extents[axis]);
    }
    if (fewest > MAX_EXTENT)
        fail(lowering->diagnostics, span, nullptr, "this has over %d elements", MAX_EXTENT);
    shape->index = shape->rank ? open_index(lowering, shape->size, span) : nullptr;
}

Node *shape_subscript(Ir *ir, const Shape *shape, int axis)
{
    Node *subscript = shape->index;
    for (int later = shape->rank - 1; later > axis; later--)
        subscript = ir_binary(ir, IR_QUOTIENT, subscript, shape->extents[later]);
    return axis ? ir_binary(ir, IR_MOD, subscript, shape->extents[axis]) : subscript;
}

Node *row_total(Ir *ir, const Shape *shape, Node *element)
{
    Node *length = shape->extents[shape->rank - 1], *other = ir_index(ir, 1, length);
    Node *first = ir_binary(ir, IR_MUL, ir_binary(ir, IR_QUOTIENT, shape->index, length), length);
    Node *each = ir_substitute(ir, element, shape->index, ir_binary(ir, IR_ADD, first, other));
    return ir_sum(ir, other, each, ir_bool(ir, true));
}

Shape open_domain(Lowering *lowering, Symbols indices)
{
    if (indices.count > MAX_RANK)
        fail(lowering->diagnostics, indices.items[MAX_RANK]->span, nullptr,
             "at most %d indices can run together", MAX_RANK);
    Shape shape = {.rank = indices.count};
    EACH_ITEM (Symbol *, index, indices)
        lowering->values[(*index)->id] = nullptr;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extents[axis] = index_extent(lowering, indices.items[axis]);
    open_shape(lowering, &shape, shape.rank ? indices.items[0]->span : (Span){});
    for (int axis = 0; axis < shape.rank; axis++)
        bind_scalar(lowering, indices.items[axis], shape_subscript(lowering->ir, &shape, axis));
    return shape;
}

static Value *checked_at(Ir *ir, Value *array, Node *position)
{
    return value_at(ir, array, ir_binary(ir, IR_CHECKED, position, value_extent(array)));
}

Value *open_array(Lowering *lowering, Value *array, Shape *shape, Span span)
{
    *shape = (Shape){};
    for (const Value *part = array; part->kind == VALUE_ARRAY; part = part->element) {
        if (shape->rank == MAX_RANK || (value_extent(part)->free & ~array->free))
            fail(lowering->diagnostics, span, nullptr,
                 "this array's rows differ in length, or it has over %d axes", MAX_RANK);
        shape->extents[shape->rank++] = value_extent(part);
    }
    open_shape(lowering, shape, span);
    for (int axis = 0; axis < shape->rank; axis++)
        array = checked_at(lowering->ir, array, shape_subscript(lowering->ir, shape, axis));
    return array;
}

Node *element_of(Lowering *lowering, Value *value, const Shape *shape, const Expr *expr)
{
    for (int axis = 0; axis < shape->rank && value_rank(value) == shape->rank - axis; axis++) {
        if (extents_differ(value_extent(value), shape->extents[axis]))
            fail(lowering->diagnostics, expr->span, nullptr,
                 "this has %" PRId64 " elements where %" PRId64 " are needed",
                 value_extent(value)->value.integer, shape->extents[axis]->value.integer);
        value = checked_at(lowering->ir, value, shape_subscript(lowering->ir, shape, axis));
    }
    return require_scalar(lowering, value, expr);
}

Value *lower_subscript(Lowering *lowering, const Expr *expr)
{
    Value *value = lower(lowering, expr->body);
    EACH_ITEM (Expr *, item, expr->items) {
        if (value->kind != VALUE_ARRAY)
            report_extra_subscript(lowering, expr->body, expr->span);
        Node *position = lower_whole(lowering, *item, "a subscript"), *extent = value_extent(value);
        bool is_literal = (*item)->kind == EXPR_NUMBER && !lowering->model->has_batch;
        if (position == extent || (is_literal && position->low >= extent->high))
            fail(lowering->diagnostics, (*item)->span,
                 "indices count from 0; for every element, use a new name such as `i`",
                 "this is past the end of `%s`", span_text(lowering->arena, expr->body->span));
        if ((*item)->op == IR_NEG && (*item)->items.items[0]->kind == EXPR_NUMBER &&
            position->high < 0)
            fail(lowering->diagnostics, (*item)->span, "the last of `n` elements is at `n - 1`",
                 "a subscript cannot be negative");
        value = checked_at(lowering->ir, value, position);
    }
    return value;
}

static Node *log_sum_exp(Ir *ir, Node *index, Node *body, Node *condition)
{
    Node *largest = ir_unary(ir, IR_OPAQUE, ir_ternary(ir, IR_MAXIMUM, index, body, condition));
    Node *shift = ir_select(ir, ir_is_finite(ir, largest), largest, ir_real(ir, 0));
    Node *term = ir_unary(ir, IR_EXP, ir_binary(ir, IR_SUB, body, shift));
    return ir_binary(ir, IR_ADD, shift, ir_unary(ir, IR_LOG, ir_sum(ir, index, term, condition)));
}

static Node *reduced(Ir *ir, const Expr *expr, Node *index, Node *body, Node *condition)
{
    /* A product of whole numbers would soon overflow. */
    if (expr->builtin != BUILTIN_REDUCTION || expr->op == IR_PRODUCT)
        body = ir_convert(ir, body, TYPE_REAL);
    if (expr->builtin == BUILTIN_REDUCTION)
        return ir_ternary(ir, expr->op, index, body, condition);
    if (expr->builtin == BUILTIN_LOGSUMEXP)
        return log_sum_exp(ir, index, body, condition);
    Node *count = ir_sum(ir, index, ir_binary(ir, IR_NEEDING, ir_real(ir, 1), body), condition);
    return ir_binary(ir, IR_DIV, ir_sum(ir, index, body, condition), count);
}

/* Takes `sum(i: ...)` and `sum(ARRAY)`. */
Value *lower_reduction(Lowering *lowering, const Expr *expr)
{
    Slots outer = lowering->open;
    Shape shape;
    Node *body;
    if (expr->kind == EXPR_REDUCTION) {
        shape = open_domain(lowering, expr->indices);
        body = lower_scalar(lowering, expr->body);
    } else {
        const Expr *argument = expr->items.items[0];
        Value *array = lower(lowering, argument);
        if (array->kind != VALUE_ARRAY)
            fail(lowering->diagnostics, expr->span,
                 arena_printf(lowering->arena, "name the index to run over: `%s(i: ...)`",
                              expr->name),
                 "`%s` needs an array, but this is %s", expr->name, value_description(array));
        body = require_scalar(lowering, open_array(lowering, array, &shape, expr->span), argument);
    }
    Node *condition = lower_condition(lowering, expr->condition);
    lowering->open = outer;
    note_binning(lowering, shape.index, body, condition);
    return value_scalar(lowering->ir, reduced(lowering->ir, expr, shape.index, body, condition));
}
