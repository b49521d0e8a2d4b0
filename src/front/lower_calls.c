/* Inlines functions and distributions. */
#include "front/lowering.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A derivative may call its own function, so each call saves the definition's local values. */
typedef struct {
    const Statement *definition;
    Value **saved;
    Span caller;
} Frame;

static size_t local_bytes(const Statement *definition)
{
    return sizeof(Value *) * (size_t)(definition->last_local - definition->first_local);
}

static Frame enter(Lowering *lowering, const Expr *call)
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

static void leave(Lowering *lowering, Frame frame)
{
    memcpy(lowering->values + frame.definition->first_local, frame.saved,
           local_bytes(frame.definition));
    lowering->diagnostics->caller = frame.caller;
}

static void bind_argument(Lowering *lowering, const Statement *argument, Value *value, Span span)
{
    lowering->values[argument->symbol->id] = value;
    if (argument->items.count && value_rank(value) != argument->items.count)
        fail(lowering->diagnostics, span, NULL, "`%s` must be an array with %d %s", argument->name,
             argument->items.count, argument->items.count == 1 ? "axis" : "axes");
    EACH_ITEM (Expr *, item, argument->items) {
        const Expr *axis = *item;
        if (axis->kind == EXPR_NAME && !lowering->values[axis->symbol->id])
            bind_scalar(lowering, axis->symbol, value_extent(value));
        Node *wanted = lower_extent(lowering, axis);
        if (extents_differ(wanted, value_extent(value)))
            fail(lowering->diagnostics, span, NULL,
                 "`%s` must have %" PRId64 " elements, but this has %" PRId64, argument->name,
                 wanted->value.integer, value_extent(value)->value.integer);
        value = value->element;
    }
}

static Value **lower_arguments(Lowering *lowering, const Expr *call)
{
    Value **values = NEW_ARRAY(lowering->arena, Value *, call->items.count);
    for (int k = 0; k < call->items.count; k++)
        values[k] = lower(lowering, call->items.items[k]);
    return values;
}

void bind_call(Lowering *lowering, const Expr *call, Statements arguments)
{
    Value **values = lower_arguments(lowering, call);
    for (int k = 0; k < arguments.count; k++)
        bind_argument(lowering, arguments.items[k], values[k], call->items.items[k]->span);
}

static void lower_lets(Lowering *lowering, const Statement *definition)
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
    const Expr *returned = NULL;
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
    Frame frame = enter(lowering, call);
    bind_arguments(lowering, call, frozen);
    Value *result = lower(lowering, returned);
    if (has_slopes && lowering->derivative_order) {
        Node *node =
            add_slopes(lowering, call, values, NULL, require_scalar(lowering, result, call));
        /* A standard function declares all its derivatives or none. */
        if (lowering->derivative_order > 1 && !call->definition->span.source->is_standard)
            node = add_slopes(lowering, call, values, frozen, node);
        result = value_scalar(lowering->ir, node);
    }
    leave(lowering, frame);
    return result;
}

static Value *call_function(Lowering *lowering, const Expr *call)
{
    Expr named = *call;
    if (call->definition->kind == STATEMENT_CALLBACK)
        named.definition = lowering->values[call->definition->symbol->id]->function;
    return apply_function(lowering, &named, lower_arguments(lowering, call));
}

static Node *add_bound(Lowering *lowering, Nodes *conditions, Node *value, Bound bound,
                       bool is_lower)
{
    if (!bound.limit)
        return NULL;
    Node *limit = ir_convert(lowering->ir, lower_scalar(lowering, bound.limit), TYPE_REAL);
    PUSH(lowering->arena, *conditions,
         ir_binary(lowering->ir, bound.is_strict ? IR_LT : IR_LE, is_lower ? limit : value,
                   is_lower ? value : limit));
    return limit;
}

static void lower_supports(Lowering *lowering, const Statement *definition, Density *density)
{
    Ir *ir = lowering->ir;
    for (int k = 0; k < definition->arguments.count; k++) {
        const Statement *argument = definition->arguments.items[k];
        Node *value = density->factor.arguments.items[k];
        Nodes *conditions = k ? &density->factor.requirements : &density->support;
        if (!value)
            continue;
        if (argument->is_integer)
            PUSH(lowering->arena, *conditions,
                 ir_binary(ir, IR_EQ, ir_unary(ir, IR_FLOOR, value), value));
        Node *lower = add_bound(lowering, conditions, value, argument->lower, true);
        Node *upper = add_bound(lowering, conditions, value, argument->upper, false);
        if (k == 0) {
            density->lower = lower;
            density->upper = upper;
        }
    }
}

static void lower_field(Lowering *lowering, const Statement *field, Density *density)
{
    /* A user's is lowered once anyway, for its errors. */
    if (field->field == FIELD_DRAW || field->field == FIELD_MEAN) {
        if (!lowering->model->has_batch && !field->span.source->is_standard)
            lower(lowering, field->value);
        return;
    }
    Node *node = ir_convert(lowering->ir, lower_scalar(lowering, field->value), TYPE_REAL);
    Factor *factor = &density->factor;
    Weight weight = {field->field_arguments[0], field->field_arguments[1], node};
    if (field->field == FIELD_LOG_DENSITY)
        factor->log_density = node;
    else if (field->field == FIELD_OFFSET)
        factor->offset = node;
    else if (field->field == FIELD_INFORMATION)
        PUSH(lowering->arena, factor->information, weight);
    else if (field->field == FIELD_CURVATURE)
        PUSH(lowering->arena, factor->curvature, weight);
    else if (field->field == FIELD_START)
        density->start = node;
}

/* Binds the arguments, and finds what they must satisfy. */
static Frame enter_distribution(Lowering *lowering, const Expr *call, Value *variate,
                                const Expr *written, bool marks_arguments, Density *density)
{
    Ir *ir = lowering->ir;
    Statements arguments = call->definition->arguments;
    Value **values = NEW_ARRAY(lowering->arena, Value *, arguments.count);
    *density =
        (Density){.factor = {.offset = ir_real(ir, 0),
                             .is_normal = call->definition == lowering->program->standard_normal}};
    if (call->definition->span.source->is_standard)
        density->factor.distribution = call->definition->name;
    for (int k = 0; k < arguments.count; k++) {
        const Expr *expr = k ? call->items.items[k - 1] : written;
        values[k] = k ? lower(lowering, expr) : variate;
        Node *node = NULL;
        if (values[k] && !arguments.items[k]->items.count) {
            node = ir_convert(ir, require_scalar(lowering, values[k], expr), TYPE_INTEGER);
            if (marks_arguments)
                node = ir_make(ir, IR_ARGUMENT, node->type, k, node, NULL, NULL);
            values[k] = value_scalar(ir, node);
        }
        PUSH(lowering->arena, density->factor.arguments, node);
    }
    Frame frame = enter(lowering, call);
    /* A variate that is still to be drawn takes its sizes from the arguments. */
    for (int k = 0; k < arguments.count; k++)
        if (values[k])
            bind_argument(lowering, arguments.items[k], values[k],
                          (k ? call->items.items[k - 1] : written)->span);
    lower_supports(lowering, call->definition, density);
    return frame;
}

/* A standard distribution's `let whitened`, if the host can tabulate its matrix quickly. */
static Node *whitened_vector(Lowering *lowering, const Statement *definition)
{
    enum { LONGEST = 64 };
    const Value *vector = NULL;
    EACH_ITEM (Statement *, let, definition->body)
        if ((*let)->kind == STATEMENT_LET && g_strcmp0((*let)->left->name, "whitened") == 0 &&
            definition->span.source->is_standard)
            vector = lowering->values[(*let)->left->symbol->id];
    if (!vector || lowering->model->purpose != PURPOSE_SAMPLE || vector->node->high >= LONGEST)
        return NULL;
    Nodes nodes = ir_collect(lowering->ir, vector->element->node);
    EACH_ITEM (Node *, node, nodes)
        if (ir_is_loop(*node) && !is_known_to_host(*node))
            return NULL;
    return ir_sum(lowering->ir, vector->node, vector->element->node, ir_bool(lowering->ir, true));
}

Density lower_density(Lowering *lowering, const Expr *call, Value *variate, const Expr *written,
                      bool marks_arguments)
{
    Density density;
    const Expr *base = call->definition->value;
    Frame frame =
        enter_distribution(lowering, call, variate, written, marks_arguments && !base, &density);
    if (base) {
        density = lower_density(lowering, base, variate, written, marks_arguments);
        leave(lowering, frame);
        return density;
    }
    lower_lets(lowering, call->definition);
    EACH_ITEM (Statement *, field, call->definition->body)
        if ((*field)->kind == STATEMENT_FIELD)
            lower_field(lowering, *field, &density);
    density.factor.whitened = whitened_vector(lowering, call->definition);
    leave(lowering, frame);
    /* Solvers leave the offset out, which is wrong where a count in it is a parameter. */
    Factor *factor = &density.factor;
    if (factor->offset->reads & READS_PARAMETERS) {
        factor->log_density = ir_binary(lowering->ir, IR_ADD, factor->log_density, factor->offset);
        factor->offset = ir_real(lowering->ir, 0);
    }
    return density;
}

static Value *guarded_draw(Ir *ir, Value *drawn, Node *is_allowed, bool is_whole)
{
    if (drawn->kind == VALUE_ARRAY)
        return value_array(ir, drawn->node, guarded_draw(ir, drawn->element, is_allowed, is_whole));
    Node *node = ir_select(ir, is_allowed, drawn->node, ir_real(ir, NAN));
    is_whole |= drawn->node->type != TYPE_REAL;
    return value_scalar(ir, is_whole ? ir_unary(ir, IR_TO_INTEGER, node) : node);
}

static const Expr *find_field(const Statement *definition, Field wanted)
{
    EACH_ITEM (Statement *, field, definition->body)
        if ((*field)->kind == STATEMENT_FIELD && (*field)->field == wanted)
            return (*field)->value;
    return NULL;
}

Value *lower_mean(Lowering *lowering, const Expr *call, Value *variate, const Expr *written)
{
    const Expr *base = call->definition->value, *formula = find_field(call->definition, FIELD_MEAN);
    if (!base && !formula)
        return NULL;
    Density density;
    Frame frame = enter_distribution(lowering, call, variate, written, false, &density);
    lower_lets(lowering, call->definition);
    Value *mean = base ? lower_mean(lowering, base, variate, written) : lower(lowering, formula);
    if (formula && value_rank(mean) != value_rank(variate))
        fail(lowering->diagnostics, formula->span, NULL, "a mean must have the shape of `%s`",
             call->definition->arguments.items[0]->name);
    leave(lowering, frame);
    return mean;
}

static const Expr *draw_recipe(Lowering *lowering, const Expr *call)
{
    const Expr *recipe = find_field(call->definition, FIELD_DRAW);
    if (recipe)
        return recipe;
    fail(lowering->diagnostics, call->span, "a distribution can declare `draw = ...`",
         "nothing can be drawn from `%s`", call->name);
}

/* The distribution's `let` lines may read the variate, though its recipe cannot. */
static void bind_blank_variate(Lowering *lowering, const Statement *variate)
{
    Ir *ir = lowering->ir;
    Value *blank = value_scalar(ir, ir_real(ir, NAN));
    Slots outer = lowering->open;
    for (int axis = variate->items.count; axis-- > 0;) {
        const Expr *size = variate->items.items[axis];
        if (size->kind == EXPR_NAME && !lowering->values[size->symbol->id])
            fail(lowering->diagnostics, size->span, NULL,
                 "no argument gives the size `%s`, so nothing can be drawn", size->name);
        blank =
            value_array(ir, open_index(lowering, lower_extent(lowering, size), size->span), blank);
    }
    lowering->open = outer;
    lowering->values[variate->symbol->id] = blank;
}

Value *lower_draw(Lowering *lowering, const Expr *call)
{
    Ir *ir = lowering->ir;
    const Statement *variate = call->definition->arguments.items[0];
    const Expr *base = call->definition->value, *recipe = base ? NULL : draw_recipe(lowering, call);
    Density density;
    Frame frame = enter_distribution(lowering, call, NULL, call, false, &density);
    Node *is_allowed = ir_bool(ir, true), *is_reached = lowering->is_reached;
    EACH_ITEM (Node *, condition, density.factor.requirements)
        is_allowed = ir_binary(ir, IR_AND, is_allowed, *condition);
    EACH_ITEM (Node *, argument, density.factor.arguments)
        if (*argument)
            is_allowed = ir_binary(ir, IR_AND, is_allowed, ir_is_finite(ir, *argument));
    lowering->is_reached = ir_binary(ir, IR_AND, is_reached, is_allowed);
    bind_blank_variate(lowering, variate);
    lower_lets(lowering, call->definition);
    Value *drawn = base ? lower_draw(lowering, base) : lower(lowering, recipe);
    const Value *element = drawn;
    while (element->kind == VALUE_ARRAY)
        element = element->element;
    if (element->kind != VALUE_SCALAR || value_rank(drawn) != variate->items.count)
        fail(lowering->diagnostics, (base ? base : recipe)->span, NULL,
             "a draw must have the shape of `%s`", variate->name);
    lowering->is_reached = is_reached;
    leave(lowering, frame);
    return base ? drawn : guarded_draw(ir, drawn, is_allowed, variate->is_integer);
}

static Node *lower_log_density(Lowering *lowering, const Expr *call)
{
    Ir *ir = lowering->ir;
    const Expr *variate = call->items.items[1];
    Value *x = lower(lowering, variate);
    Density density = lower_density(lowering, call->items.items[0], x, variate, false);
    Node *is_allowed = ir_bool(ir, true);
    EACH_ITEM (Node *, condition, density.factor.requirements)
        is_allowed = ir_binary(ir, IR_AND, is_allowed, *condition);
    EACH_ITEM (Node *, condition, density.support)
        is_allowed = ir_binary(ir, IR_AND, is_allowed, *condition);
    if (x->kind == VALUE_SCALAR && x->node->type == TYPE_REAL)
        is_allowed =
            ir_binary(ir, IR_AND, is_allowed,
                      ir_binary(ir, IR_NE, ir_unary(ir, IR_ABS, x->node), ir_real(ir, INFINITY)));
    /* The edge of the support is no kink, so it should not keep a fit from using derivatives. */
    is_allowed = ir_unary(ir, IR_OPAQUE, is_allowed);
    Node *total = ir_binary(ir, IR_ADD, density.factor.log_density, density.factor.offset);
    return ir_select(ir, is_allowed, total, ir_real(ir, -INFINITY));
}

static Node *lower_polynomial(Lowering *lowering, const Expr *call)
{
    Ir *ir = lowering->ir;
    Node *x = lower_scalar(lowering, call->items.items[0]);
    Value *coefficients = lower(lowering, call->items.items[1]);
    Node *extent = value_rank(coefficients) == 1 ? value_extent(coefficients) : NULL;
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
