/* Matches data and parameters with the batch's inputs, whose shapes settle the sizes. */
#include "front/lowering.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Parameters are searched one by one. */
enum { MOST_DECLARED = 10000 };

static const Input *find_input(const Lowering *lowering, const char *name, bool is_start)
{
    EACH_ITEM (Input, input, lowering->model->inputs)
        if (input->is_start == is_start && strcmp(input->name, name) == 0)
            return input;
    return nullptr;
}

static int tag_of(const Lowering *lowering, const Input *input)
{
    return (int)(input - lowering->model->inputs.items);
}

static const char *describe(Lowering *lowering, const Input *input)
{
    return input->origin ? arena_printf(lowering->arena, "`%s` (%s)", input->name, input->origin)
                         : arena_printf(lowering->arena, "`%s`", input->name);
}

static const char *describe_extent(Lowering *lowering, const Node *extent)
{
    return extent->op == IR_CONSTANT
               ? arena_printf(lowering->arena, "%" PRId64, extent->value.integer)
               : "a varying number of";
}

static Node *run_time_size(Lowering *lowering, int tag, Type type)
{
    return ir_make(lowering->ir, IR_SIZE, type, tag, nullptr, nullptr, nullptr);
}

static Node *input_extent(Lowering *lowering, const Input *input, int axis)
{
    return axis == 0 && input->is_ragged ? run_time_size(lowering, 0, TYPE_INTEGER)
                                         : ir_integer(lowering->ir, input->shape[axis]);
}

/* For a size whose first array is left out, as observations are in a simulation. */
static Node *extent_of_later_data(Lowering *lowering, const Symbol *size, const char **origin)
{
    EACH_ITEM (Statement *, item, lowering->program->statements) {
        const Statement *data = *item;
        const Input *input = data->kind == STATEMENT_DATA
                                 ? find_input(lowering, data->symbol->name, false)
                                 : nullptr;
        for (int axis = 0; input && axis < MIN(input->rank, data->items.count); axis++) {
            const Expr *written = written_axis(data, axis);
            if (written->kind == EXPR_NAME && written->symbol == size) {
                *origin = describe(lowering, input);
                return input_extent(lowering, input, axis);
            }
        }
    }
    return nullptr;
}

/* A new size comes from the caller, from the array that is given, from its default, or from another
 * array. */
static void settle_size(Lowering *lowering, const Symbol *size, Node *offered, const char *origin)
{
    const Input *given = find_input(lowering, size->name, false);
    if (given) {
        double value = given->is_shared
                           ? lowering->model->evaluator->inputs.items[tag_of(lowering, given)][0]
                           : NAN;
        if (!(value >= 1 && value <= MAX_EXTENT) || value != floor(value))
            fail(lowering->diagnostics, size->span, nullptr,
                 "the size %s must be one whole number, from 1 to %d, for all problems",
                 describe(lowering, given), MAX_EXTENT);
        offered = ir_integer(lowering->ir, (int64_t)value);
        origin = describe(lowering, given);
    }
    if (!offered)
        offered = extent_of_later_data(lowering, size, &origin);
    if (!offered && lowering->model->has_batch)
        fail(lowering->diagnostics, size->span,
             arena_printf(lowering->arena, "give it, as in `%s=3`", size->name),
             "no data settle the size `%s`", size->name);
    lowering->values[size->id] = value_scalar(
        lowering->ir, offered ? offered : run_time_size(lowering, size->id, TYPE_INTEGER));
    lowering->size_origins[size->id] = origin;
}

static void require_extent(Lowering *lowering, const Input *input, int axis, const Expr *written,
                           const Node *wanted)
{
    Node *actual = input_extent(lowering, input, axis);
    if (actual == wanted)
        return;
    const char *origin =
        written->kind == EXPR_NAME ? lowering->size_origins[written->symbol->id] : nullptr;
    fail(lowering->diagnostics, written->span, nullptr,
         "%s has %s values along `%s`, but %s has %s%s", describe(lowering, input),
         describe_extent(lowering, actual), span_text(lowering->arena, written->span),
         origin ? origin : "the model", describe_extent(lowering, wanted),
         wanted->op == IR_CONSTANT ? "" : " them");
}

static Shape lower_axes(Lowering *lowering, const Statement *declaration, const Input *input,
                        const Value *fallback)
{
    Shape shape = {.rank = declaration->items.count};
    for (int axis = 0; axis < shape.rank; axis++) {
        const Expr *written = written_axis(declaration, axis);
        bool has_axis = fallback && fallback->kind == VALUE_ARRAY;
        if (written->kind == EXPR_NAME && !lowering->values[written->symbol->id]) {
            if (input && input->rank)
                settle_size(lowering, written->symbol, input_extent(lowering, input, axis),
                            describe(lowering, input));
            else
                settle_size(lowering, written->symbol, has_axis ? value_extent(fallback) : nullptr,
                            nullptr);
        }
        fallback = has_axis ? fallback->element : nullptr;
        shape.extents[axis] = lower_extent(lowering, written);
        shape.names[axis] = axis_name(declaration->symbol, axis);
    }
    open_shape(lowering, &shape, declaration->span);
    return shape;
}

static Node *read_input(Lowering *lowering, const Statement *declaration, const Input *input,
                        const Shape *shape, Type type)
{
    for (int axis = 0; axis < input->rank; axis++)
        require_extent(lowering, input, axis, written_axis(declaration, axis),
                       shape->extents[axis]);
    Node *offset = input->rank ? shape->index : ir_integer(lowering->ir, 0);
    return ir_make(lowering->ir, input->is_shared ? IR_SHARED_INPUT : IR_PROBLEM_INPUT, type,
                   tag_of(lowering, input), offset, nullptr, nullptr);
}

/* The array whose elements are `element`, a function of the shape's index. If there is a filter, it
 * covers the first axes. */
static Value *array_of(Lowering *lowering, const Shape *shape, Node *element, Value *filter,
                       bool is_transposed)
{
    Ir *ir = lowering->ir;
    Node *indices[MAX_RANK], *offset = ir_integer(ir, 0);
    for (int axis = 0; axis < shape->rank; axis++) {
        indices[axis] = ir_index(ir, axis, shape->extents[axis]);
        offset = axis ? ir_binary(ir, IR_MUL, offset, shape->extents[axis]) : offset;
        offset = ir_binary(ir, IR_ADD, offset, indices[axis]);
        if (filter && filter->kind == VALUE_ARRAY)
            filter = value_at(ir, filter, indices[axis]);
    }
    if (is_transposed)
        offset =
            ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, indices[1], shape->extents[0]), indices[0]);
    element = ir_substitute(ir, element, shape->index, offset);
    if (filter)
        element = ir_make(ir, IR_KEPT_IF, element->type, lowering->program->filter_rank, element,
                          filter->node, nullptr);
    return value_nested(ir, indices, shape->rank, value_scalar(ir, element));
}

static Node *read_whole_numbers(Lowering *lowering, const Statement *data, const Input *input,
                                const Shape *shape)
{
    Ir *ir = lowering->ir;
    Node *value =
        read_input(lowering, data, input, shape, input->is_integral ? TYPE_INTEGER : TYPE_REAL);
    if (input->is_integral)
        return value;
    Check check = {.span = data->span,
                   .message = arena_printf(lowering->arena, "%s must hold whole numbers",
                                           describe(lowering, input)),
                   .index = shape->index,
                   .condition = ir_bool(ir, true),
                   .holds = ir_binary(ir, IR_EQ, ir_unary(ir, IR_FLOOR, value), value)};
    PUSH(lowering->arena, lowering->model->checks, check);
    return ir_unary(ir, IR_TO_INTEGER, value);
}

static Node *default_element(Lowering *lowering, const Statement *data, Value *fallback,
                             const Shape *shape)
{
    Node *element = element_of(lowering, fallback, shape, data->value);
    refuse_random(lowering, element, data->value->span);
    if (element->reads & READS_PARAMETERS)
        fail(lowering->diagnostics, data->value->span, "use `let`",
             "data cannot depend on parameters");
    if (data->is_integer && element->type == TYPE_REAL)
        fail(lowering->diagnostics, data->value->span, nullptr, "`%s` must be a whole number",
             data->name);
    return ir_convert(lowering->ir, element, data->is_integer ? TYPE_INTEGER : TYPE_REAL);
}

/* Returns the element, which without a given one is still to be drawn. */
static Node *add_datum(Lowering *lowering, const Statement *data, const Shape *shape, Node *given)
{
    Ir *ir = lowering->ir;
    Model *model = lowering->model;
    if (shape->size->op != IR_CONSTANT)
        fail(lowering->diagnostics, data->span, nullptr,
             "a simulation needs `%s` to have one size for all problems", data->name);
    Node *drawn = ir_make(ir, IR_DRAWN, TYPE_REAL, model->data.count, shape_offset(ir, shape),
                          nullptr, nullptr);
    PUSH(lowering->arena, model->data,
         (Datum){data->name, data->span, *shape, given ? given : ir_real(ir, NAN), nullptr,
                 data->is_integer});
    return given ? given : data->is_integer ? ir_unary(ir, IR_TO_INTEGER, drawn) : drawn;
}

static Node *add_absent(Lowering *lowering, const Statement *data, const Shape *shape)
{
    Ir *ir = lowering->ir;
    Model *model = lowering->model;
    Node *element = ir_make(ir, IR_DRAWN, TYPE_REAL, model->absent.count, shape_offset(ir, shape),
                            nullptr, nullptr);
    PUSH(lowering->arena, model->absent,
         (Datum){data->name, data->span, *shape, .is_integer = data->is_integer});
    return data->is_integer ? ir_unary(ir, IR_TO_INTEGER, element) : element;
}

/* Labels are numbered from 0. Unless their count is given, the highest one settles it. */
static void settle_levels(Lowering *lowering, const Statement *data, const Input *input,
                          const Shape *shape, Node *element)
{
    Ir *ir = lowering->ir;
    const Symbol *size = data->levels->symbol;
    if (!lowering->values[size->id]) {
        double highest = input ? input->labels - 1 : -1;
        if (!input && shape->index && is_known_to_host(element) && is_known_to_host(shape->size))
            highest =
                evaluate_real(lowering->model->evaluator,
                              ir_ternary(ir, IR_MAXIMUM, shape->index, element, ir_bool(ir, true)));
        for (int64_t k = 0; input && input->is_shared && k < input->length; k++)
            highest =
                fmax(highest, lowering->model->evaluator->inputs.items[tag_of(lowering, input)][k]);
        bool is_known = highest >= 0 && highest < MAX_EXTENT;
        settle_size(lowering, size, is_known ? ir_integer(ir, (int64_t)highest + 1) : nullptr,
                    is_known && input ? describe(lowering, input) : nullptr);
    }
    Node *count = lower_extent(lowering, data->levels);
    Check check = {data->span,
                   arena_printf(lowering->arena, "`%s` must number its labels from 0 to %s - 1",
                                data->name, size->name),
                   shape->index, ir_bool(ir, true),
                   ir_binary(ir, IR_EQ, ir_binary(ir, IR_MOD, element, count), element)};
    if (input)
        PUSH(lowering->arena, lowering->model->checks, check);
}

/* A problem with a label out of range is refused, so the rest need no check of their subscripts. */
static Node *proven_label(Lowering *lowering, const Statement *data, const Input *input,
                          const Shape *shape, Type type)
{
    Ir *ir = lowering->ir;
    Node *last = ir_binary(ir, IR_SUB, lower_extent(lowering, data->levels), ir_integer(ir, 1));
    Node *label = read_input(lowering, data, input, shape, TYPE_INTEGER);
    return ir_convert(
        ir, ir_binary(ir, IR_MIN, ir_binary(ir, IR_MAX, label, ir_integer(ir, 0)), last), type);
}

void lower_data(Lowering *lowering, const Statement *data)
{
    const Input *input = find_input(lowering, data->name, false);
    bool has_batch = lowering->model->has_batch, uses_default = data->value && !input;
    Value *fallback = uses_default ? lower(lowering, data->value) : nullptr;
    bool simulates = lowering->model->purpose == PURPOSE_SIMULATE;
    bool is_drawn = simulates && !input && !uses_default && data->symbol->is_observed;
    bool may_be_absent =
        lowering->model->needs_no_data ||
        (lowering->model->purpose == PURPOSE_EVALUATE && data->symbol->is_observed);
    if (!input && !uses_default && !is_drawn && !may_be_absent && has_batch)
        fail(lowering->diagnostics, data->span,
             arena_printf(lowering->arena, "give a table with that column, or `%s=FILE`",
                          data->name),
             "no data were given for `%s`", data->name);
    Shape shape = lower_axes(lowering, data, input, fallback);
    Node *element = uses_default ? default_element(lowering, data, fallback, &shape) : nullptr;
    if (element && data->is_integer) /* It may well be a size. */
        keep_on_host(lowering, element);
    if (!has_batch)
        element =
            ir_make(lowering->ir, IR_PROBLEM_INPUT, data->is_integer ? TYPE_INTEGER : TYPE_REAL,
                    data->symbol->id, shape_offset(lowering->ir, &shape), nullptr, nullptr);
    else if (input)
        element = data->is_integer ? read_whole_numbers(lowering, data, input, &shape)
                                   : read_input(lowering, data, input, &shape, TYPE_REAL);
    else if (!uses_default && may_be_absent)
        element = add_absent(lowering, data, &shape);
    if (is_drawn || (simulates && input && !input->is_shared))
        element = add_datum(lowering, data, &shape, element);
    if (data->levels)
        settle_levels(lowering, data, input, &shape, element);
    if (data->levels && input && !input->is_shared && input->is_integral)
        element = proven_label(lowering, data, input, &shape, element->type);
    element->hint = data->name;
    bool is_filtered = lowering->filter && has_filtered_axes(lowering, data);
    lowering->values[data->symbol->id] =
        array_of(lowering, &shape, element, is_filtered ? lowering->filter : nullptr,
                 input && input->is_transposed);
}

Parameter *declare_parameter(Lowering *lowering, const Statement *param)
{
    Model *model = lowering->model;
    const Input *fixed = find_input(lowering, param->name, false);
    const Input *start = find_input(lowering, param->name, true);
    Parameter parameter = {.name = param->name,
                           .span = param->span,
                           .shape = lower_axes(lowering, param, fixed ? fixed : start, nullptr)};
    const Shape *shape = &parameter.shape;
    if (model->parameters.count >= MOST_DECLARED)
        fail(lowering->diagnostics, param->span, "use an array",
             "a model can declare at most %d parameters", MOST_DECLARED);
    if (model->has_batch && shape->size->op != IR_CONSTANT)
        fail(lowering->diagnostics, param->span, nullptr,
             "`%s` must have one size for all problems", param->name);
    if (fixed)
        parameter.fixed = read_input(lowering, param, fixed, shape, TYPE_REAL);
    if (start)
        parameter.given_start = read_input(lowering, param, start, shape, TYPE_REAL);
    Node *element = ir_make(lowering->ir, IR_PARAMETER, TYPE_REAL, model->parameters.count,
                            shape_offset(lowering->ir, shape), nullptr, nullptr);
    element->hint = param->name;
    parameter.is_integer = param->is_integer;
    if (param->is_integer && !fixed && model->has_batch && model->purpose == PURPOSE_FIT)
        fail(lowering->diagnostics, param->span, "use `modelc sample`, or `--fix`, or drop `: int`",
             "`%s` is a whole number, which an optimiser cannot fit", param->name);
    if (param->is_integer && fixed)
        read_whole_numbers(lowering, param, fixed, shape);
    if (param->is_integer)
        element = ir_unary(lowering->ir, IR_TO_INTEGER, element);
    lowering->values[param->symbol->id] = array_of(lowering, shape, element, nullptr, false);
    PUSH(lowering->arena, model->parameters, parameter);
    return &model->parameters.items[model->parameters.count - 1];
}
