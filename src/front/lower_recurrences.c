/* Lowers arrays that read their own earlier elements, and `reduce`, `scan` and `exclusive_scan`.
 * Each is a counted loop. */
#include "front/lowering.h"

#include "ir/expand.h"

/* Whether the model is computed once, and so can be spread over a device. */
static bool is_computed_once(const Lowering *lowering)
{
    Purpose purpose = lowering->model->purpose;
    return purpose == PURPOSE_EVALUATE || purpose == PURPOSE_SIMULATE;
}

/* The most elements that the shape has in any problem. */
static Node *room_for(Lowering *lowering, const Shape *shape, Span span)
{
    Ir *ir = lowering->ir;
    int64_t most_rows = 0;
    EACH_ITEM (Input, input, lowering->model->inputs)
        most_rows = input->is_ragged ? input->shape[0] : most_rows;
    /* An index has just the range that a ragged size has. */
    Rewrite *bounding =
        replacing_create(ir, IR_SIZE, ir_index(ir, SLOT_COUNT - 1, ir_integer(ir, most_rows + 1)));
    double room = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (lowering->model->has_batch || shape->extents[axis]->op == IR_CONSTANT)
            room *= MAX(rewrite(bounding, shape->extents[axis])->high, 1);
    int most = is_computed_once(lowering) || !lowering->model->has_batch ? MAX_EXTENT
                                                                         : IR_LONGEST_HOST_TAPE;
    if (room > most)
        fail(lowering->diagnostics, span, "run it over an array's size, or over `min(LENGTH, n)`",
             "a recurrence or a scan needs a size that is known to be at most %d", most);
    return ir_integer(ir, (int64_t)room);
}

/* `sources` are tapes, or the states of the loop that is being lowered. */
static Value *read_round(Lowering *lowering, const Value *form, Nodes sources, Node *position,
                         Span span)
{
    Ir *ir = lowering->ir;
    Node **numbers = NEW_ARRAY(ir->arena, Node *, sources.count);
    for (int k = 0; k < sources.count; k++) {
        Node *source = sources.items[k];
        numbers[k] =
            source->op == IR_STATE
                ? ir_earlier(ir, source, ir_binary(ir, IR_CHECKED, position, source->operands[0]))
                : ir_element(ir, source, position);
    }
    return unflatten(lowering, form, numbers, span);
}

static Value *array_of_rounds(Lowering *lowering, const Shape *shape, const Value *form,
                              Nodes sources, Span span)
{
    Ir *ir = lowering->ir;
    Slots outer = lowering->open;
    Node *indices[MAX_RANK], *position = ir_integer(ir, 0);
    for (int axis = 0; axis < shape->rank; axis++) {
        indices[axis] = open_index(lowering, shape->extents[axis], span);
        position = axis ? ir_binary(ir, IR_MUL, position, shape->extents[axis]) : position;
        position = ir_binary(ir, IR_ADD, position, indices[axis]);
    }
    Value *value = read_round(lowering, form, sources, position, span);
    lowering->open = outer;
    return value_nested(ir, indices, shape->rank, value);
}

/* Each part's final value or tape. */
static Nodes loop_results(Lowering *lowering, Op op, const Shape *shape, Parts parts, Span span)
{
    Ir *ir = lowering->ir;
    Node *room = op == IR_TAPE ? room_for(lowering, shape, span) : ir_integer(ir, 0);
    Node *loop = ir_loop(ir, op, shape->index, parts, room, 0);
    Nodes results = {};
    for (int k = 1; k < parts.count; k++)
        PUSH(ir->arena, results, loop_sibling(ir, loop, op, k));
    return results;
}

typedef struct {
    const Statement *let;
    Shape shape;
} Recurrence;

static Value *next_element(Lowering *lowering, Value *state, Node **, const void *context)
{
    const Recurrence *recurrence = context;
    const Statement *let = recurrence->let;
    lowering->values[let->symbol->id] = array_of_rounds(
        lowering, &recurrence->shape, state, flatten(lowering, state, state, let->span), let->span);
    return lower(lowering, let->value);
}

/* Zeros in the form of an element, which the branches that do not read the array show. */
static Value *blank_element(Lowering *lowering, const Recurrence *recurrence)
{
    Ir *ir = lowering->ir;
    Span span = recurrence->let->span;
    const Symbol *outer = lowering->probed;
    int random_uses = lowering->random_uses;
    lowering->probed = recurrence->let->symbol;
    Node *number = ir_state(ir, recurrence->shape.index, 1, TYPE_INTEGER, false);
    Value *first = next_element(lowering, value_scalar(ir, number), nullptr, recurrence);
    lowering->probed = outer;
    lowering->random_uses = random_uses;
    Nodes numbers = flatten(lowering, first, first, span);
    EACH_ITEM (Node *, item, numbers)
        *item = ir_convert(ir, ir_bool(ir, false), (*item)->type);
    return unflatten(lowering, first, numbers.items, span);
}

Value *lower_recurrence(Lowering *lowering, const Statement *let)
{
    Slots outer = lowering->open;
    Recurrence recurrence = {let, open_domain(lowering, let->indices)};
    Value *blank = blank_element(lowering, &recurrence);
    Parts parts = lower_parts(lowering, blank, recurrence.shape.index, let->span, next_element,
                              &recurrence, nullptr);
    lowering->open = outer;
    Nodes tapes = loop_results(lowering, IR_TAPE, &recurrence.shape, parts, let->span);
    EACH_ITEM (Node *, tape, tapes)
        (*tape)->hint = let->symbol->name;
    return array_of_rounds(lowering, &recurrence.shape, blank, tapes, let->span);
}

typedef struct {
    const Expr *expr;
    Node *round;
    /* These are set if the element has been marked, for a flow to find the operator. */
    Node *condition;
    Nodes numbers;
} Combining;

static bool have_one_form(const Value *a, const Value *b)
{
    if (a->kind != b->kind || a->items.count != b->items.count)
        return false;
    for (int k = 0; k < a->items.count; k++)
        if (!have_one_form(a->items.items[k], b->items.items[k]))
            return false;
    return a->kind != VALUE_ARRAY ||
           (value_extent(a) == value_extent(b) && have_one_form(a->element, b->element));
}

static Node *marked(Ir *ir, Node *value, Node *round, int part)
{
    return ir_make(ir, IR_OPERAND, value->type, part, value, round, nullptr);
}

static Value *marked_element(Lowering *lowering, Combining *combining, const Value *state,
                             Node *condition)
{
    Value *element = lower(lowering, combining->expr->body);
    const Node *extent = combining->round->operands[0];
    if (!is_computed_once(lowering) || extent->op != IR_CONSTANT ||
        extent->value.integer <= LONGEST_UNROLLED || !have_one_form(state, element))
        return element;
    combining->condition = condition;
    combining->numbers = flatten(lowering, state, element, combining->expr->span);
    Nodes numbers = {};
    for (int k = 0; k < combining->numbers.count; k++)
        PUSH(lowering->arena, numbers,
             marked(lowering->ir, combining->numbers.items[k], combining->round, k + 1));
    return unflatten(lowering, state, numbers.items, combining->expr->span);
}

static Value *combined(Lowering *lowering, Value *state, Node **, const void *context)
{
    Combining *combining = (Combining *)context;
    const Expr *expr = combining->expr;
    Node *condition = lower_condition(lowering, expr->condition);
    Value *next =
        apply_function(lowering, expr->items.items[0],
                       (Value *[]){state, marked_element(lowering, combining, state, condition)});
    Value *chosen = value_select(lowering->ir, condition, next, state);
    if (!chosen)
        fail(lowering->diagnostics, expr->items.items[1]->span, nullptr,
             "this neutral value is %s, but `%s` gives %s", value_description(state),
             expr->items.items[0]->name,
             next->kind == state->kind ? "one of another form" : value_description(next));
    return chosen;
}

/* Part 0 then shows which elements are taken, and has their flaws. */
static Node *marked_failure(Ir *ir, const Combining *combining, Node *failure)
{
    Node *needing = failure;
    EACH_ITEM (Node *, number, combining->numbers)
        needing = ir_binary(ir, IR_NEEDING, needing, *number);
    return ir_select(ir, combining->condition, marked(ir, needing, combining->round, 0), failure);
}

Value *lower_scan(Lowering *lowering, const Expr *expr)
{
    Ir *ir = lowering->ir;
    Value *neutral = lower(lowering, expr->items.items[1]);
    Slots outer = lowering->open;
    Shape shape = open_domain(lowering, expr->indices);
    Combining combining = {expr, .round = shape.index};
    Parts parts =
        lower_parts(lowering, neutral, shape.index, expr->span, combined, &combining, nullptr);
    if (combining.condition)
        parts.items[0].next = marked_failure(ir, &combining, parts.items[0].next);
    bool is_reduce = expr->builtin == BUILTIN_REDUCE;
    Nodes results =
        loop_results(lowering, is_reduce ? IR_ITERATE : IR_TAPE, &shape, parts, expr->span);
    Value *value = is_reduce ? unflatten(lowering, neutral, results.items, expr->span) : nullptr;
    if (!is_reduce) {
        Node *zero = ir_integer(ir, 0),
             *shift = ir_integer(ir, expr->builtin == BUILTIN_EXCLUSIVE_SCAN);
        Node *position = ir_binary(ir, IR_MAX, ir_binary(ir, IR_SUB, shape.index, shift), zero);
        value = value_select(ir, ir_binary(ir, IR_LT, shape.index, shift), neutral,
                             read_round(lowering, neutral, results, position, expr->span));
        value = value_array(ir, shape.index, value);
    }
    lowering->open = outer;
    return value;
}
