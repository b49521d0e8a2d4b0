/* Lowers what each `~` predicts of its left, which is its distribution's mean. */
#include "front/lowering.h"

#include <math.h>
#include <string.h>

/* Whether `expr` is `y`, `y[i]` or `y[r, c]`, with the statement's indices in order. */
static const Symbol *whole_symbol(const Expr *expr, Symbols indices)
{
    const Expr *base = unsubscripted(expr);
    int count = expr->kind == EXPR_SUBSCRIPT ? expr->items.count : 0;
    if (base->kind != EXPR_NAME || count != indices.count)
        return nullptr;
    for (int k = 0; k < count; k++)
        if (expr->items.items[k]->symbol != indices.items[k])
            return nullptr;
    return base->symbol;
}

/* Results show the labels of an axis that is a level's. */
static void name_axes(Lowering *lowering, const Symbol *symbol, Shape *shape)
{
    const Value *array = lowering->values[symbol->id];
    for (int axis = 0; axis < shape->rank && array->kind == VALUE_ARRAY;
         axis++, array = array->element)
        if (value_extent(array) == shape->extents[axis])
            shape->names[axis] = axis_name(symbol, axis);
}

/* A prediction is on the scale of the left, which its name must not hide. */
static const char *name_of(Lowering *lowering, const Statement *sample, Shape *shape)
{
    const Expr *left = sample->left;
    bool is_call = left->kind == EXPR_CALL && left->items.count;
    const Symbol *symbol = whole_symbol(is_call ? left->items.items[0] : left, sample->indices);
    if (!symbol)
        return nullptr;
    name_axes(lowering, symbol, shape);
    bool is_clipped = is_call && (!strcmp(left->name, "max") || !strcmp(left->name, "min"));
    return is_call && !is_clipped ? arena_printf(lowering->arena, "%s_%s", left->name, symbol->name)
                                  : symbol->name;
}

static Node *element_within(Lowering *lowering, Value *value, const Shape *shape, int axis,
                            const Statement *sample)
{
    for (; axis < shape->rank && value->kind == VALUE_ARRAY; axis++)
        value = value_at(lowering->ir, value, shape_subscript(lowering->ir, shape, axis));
    return ir_convert(lowering->ir, require_scalar(lowering, value, sample->value), TYPE_REAL);
}

/* The statement's indices, then the axes of a variate that is an array. */
static Shape open_elements(Lowering *lowering, const Statement *sample, const Value *variate)
{
    Shape shape = {.rank = sample->indices.count + value_rank(variate)};
    for (int axis = 0; axis < shape.rank; axis++) {
        bool is_own = axis >= sample->indices.count;
        shape.extents[axis] =
            is_own ? value_extent(variate) : index_extent(lowering, sample->indices.items[axis]);
        variate = is_own ? variate->element : variate;
    }
    lowering->open = 0;
    open_shape(lowering, &shape, sample->span);
    for (int axis = 0; axis < sample->indices.count; axis++)
        bind_scalar(lowering, sample->indices.items[axis],
                    shape_subscript(lowering->ir, &shape, axis));
    return shape;
}

static Prediction *find_prediction(const Model *model, const char *name)
{
    EACH_ITEM (Prediction, prediction, model->predictions)
        if (strcmp(prediction->name, name) == 0)
            return prediction;
    return nullptr;
}

void lower_prediction(Lowering *lowering, const Statement *sample, const Value *variate)
{
    Ir *ir = lowering->ir;
    Model *model = lowering->model;
    if (sample->left->kind == EXPR_NUMBER || sample->indices.count + value_rank(variate) > MAX_RANK)
        return;
    Shape shape = open_elements(lowering, sample, variate);
    Value *left = lower(lowering, sample->left);
    Value *mean = lower_mean(lowering, sample->value, left, sample->left);
    if (!mean)
        return;
    const char *name = name_of(lowering, sample, &shape);
    Prediction *earlier = name ? find_prediction(model, name) : nullptr;
    if (!name || (earlier && earlier->shape.index != shape.index)) {
        name = arena_printf(lowering->arena, "line%d", span_line(sample->span));
        earlier = nullptr;
    }
    if (!earlier)
        PUSH(lowering->arena, model->predictions,
             (Prediction){name, sample->span, shape, ir_real(ir, NAN), ir_real(ir, NAN)});
    /* Statements with `where` can each describe a part of one array. */
    Prediction *prediction =
        earlier ? earlier : &model->predictions.items[model->predictions.count - 1];
    Node *holds = lower_condition(lowering, sample->condition);
    int axis = sample->indices.count;
    prediction->left = ir_select(ir, holds, element_within(lowering, left, &shape, axis, sample),
                                 prediction->left);
    prediction->mean = ir_select(ir, holds, element_within(lowering, mean, &shape, axis, sample),
                                 prediction->mean);
}
