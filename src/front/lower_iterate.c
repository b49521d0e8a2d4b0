/* Lowers `iterate` and random numbers. */
#include "front/lowering.h"

#include "base/rounding.h"

enum { MOST_PARTS = 256 };

Node *lower_random(Lowering *lowering)
{
    Ir *ir = lowering->ir;
    Node *element = nullptr, *turn = ir_integer(ir, 0);
    EACH_SLOT (slot, lowering->open) {
        Node *index = lowering->indices[slot];
        if (element)
            turn = ir_binary(ir, IR_ADD,
                             ir_binary(ir, IR_MUL, turn,
                                       ir_integer(ir, (int64_t)MIN(index->high + 1, MAX_EXTENT))),
                             index);
        else
            element = index;
    }
    return ir_make(ir, IR_RANDOM, TYPE_REAL, lowering->random_uses++,
                   element ? element : ir_integer(ir, 0), turn, nullptr);
}

/* Without a batch, one element stands for an array of unknown size. */
static int element_count(Lowering *lowering, const Value *array, Span span)
{
    const Node *extent = value_extent(array);
    if (extent->op != IR_CONSTANT && !lowering->model->has_batch)
        return 1;
    if (extent->op != IR_CONSTANT || extent->value.integer < 1 ||
        extent->value.integer > MOST_PARTS)
        fail(lowering->diagnostics, span,
             "a recurrence can have more indices, as in `let a[t, k] = ...`",
             "an array in a loop's state needs one size for all problems, from 1 to %d",
             MOST_PARTS);
    return (int)extent->value.integer;
}

static void add_numbers(Lowering *lowering, const Value *like, Value *value, Span span,
                        Nodes *numbers)
{
    if (numbers->count > MOST_PARTS)
        fail(lowering->diagnostics, span, nullptr, "a loop's state can hold at most %d numbers",
             MOST_PARTS);
    if (like->kind == VALUE_SCALAR)
        PUSH(lowering->arena, *numbers, value->node);
    for (int k = 0; k < like->items.count; k++)
        add_numbers(lowering, like->items.items[k], value->items.items[k], span, numbers);
    for (int k = 0; like->kind == VALUE_ARRAY && k < element_count(lowering, like, span); k++)
        add_numbers(lowering, like->element,
                    value_at(lowering->ir, value, ir_integer(lowering->ir, k)), span, numbers);
}

Nodes flatten(Lowering *lowering, const Value *like, Value *value, Span span)
{
    Nodes numbers = {};
    add_numbers(lowering, like, value, span, &numbers);
    return numbers;
}

static Value *take_numbers(Lowering *lowering, const Value *like, Node ***numbers, Span span)
{
    Ir *ir = lowering->ir;
    if (like->kind == VALUE_SCALAR)
        return value_scalar(ir, *(*numbers)++);
    bool is_array = like->kind == VALUE_ARRAY;
    int count = is_array ? element_count(lowering, like, span) : like->items.count;
    Value **items = NEW_ARRAY(ir->arena, Value *, count);
    for (int k = 0; k < count; k++)
        items[k] =
            take_numbers(lowering, is_array ? like->element : like->items.items[k], numbers, span);
    return is_array ? list_values(lowering, items, count, value_extent(like), span)
                    : value_tuple(ir, items, count);
}

Value *unflatten(Lowering *lowering, const Value *like, Node **numbers, Span span)
{
    return take_numbers(lowering, like, &numbers, span);
}

Parts lower_parts(Lowering *lowering, Value *start, Node *round, Span span, RoundRule *rule,
                  const void *context, Node **done)
{
    Ir *ir = lowering->ir;
    Nodes starts = flatten(lowering, start, start, span);
    Node **states = NEW_ARRAY(ir->arena, Node *, starts.count);
    int first_use = ROUND_UP(lowering->random_uses, UNIFORMS_A_CALL);
    Parts parts = {};
    /* A round can widen the state's types or make it read parameters. Then it is lowered again. */
    for (bool varies = false, is_settled = false; !is_settled;) {
        for (int k = 0; k < starts.count; k++)
            varies |= (starts.items[k]->reads & READS_PARAMETERS) != 0;
        for (int k = 0; k < starts.count; k++)
            states[k] = ir_state(ir, round, k + 1, starts.items[k]->type, varies);
        lowering->random_uses = first_use;
        Value *next = rule(lowering, unflatten(lowering, start, states, span), done, context);
        if (!value_select(ir, ir_bool(ir, true), start, next))
            fail(lowering->diagnostics, span, nullptr,
                 "the next state must have the form of the first");
        Nodes nexts = flatten(lowering, start, next, span);
        parts = (Parts){};
        PUSH(ir->arena, parts, (Part){ir_real(ir, 0), ir_state(ir, round, 0, TYPE_REAL, false)});
        is_settled = true;
        for (int k = 0; k < starts.count; k++) {
            Node **first = &starts.items[k];
            bool reads = (nexts.items[k]->reads & READS_PARAMETERS) != 0;
            is_settled &= nexts.items[k]->type <= (*first)->type && (varies || !reads);
            varies |= reads;
            *first = ir_convert(ir, *first, nexts.items[k]->type);
            PUSH(ir->arena, parts, (Part){*first, ir_convert(ir, nexts.items[k], (*first)->type)});
        }
    }
    return parts;
}

/* Only a real can be NaN, so other types pass through one. */
static Node *final_value(Ir *ir, Node *failure, int part)
{
    Node *value = loop_sibling(ir, failure, IR_ITERATE, part);
    Node *real = ir_binary(ir, IR_ADD, value, failure);
    if (value->type == TYPE_BOOL)
        return ir_binary(ir, IR_NE, ir_unary(ir, IR_TO_INTEGER, real), ir_integer(ir, 0));
    return value->type == TYPE_REAL ? real : ir_unary(ir, IR_TO_INTEGER, real);
}

Value *lower_rounds(Lowering *lowering, Value *start, Span span, RoundRule *rule,
                    const void *context)
{
    Ir *ir = lowering->ir;
    Slots outer = lowering->open;
    Node *round = open_index(lowering, ir_rounds(ir), span), *done = nullptr;
    Parts parts = lower_parts(lowering, start, round, span, rule, context, &done);
    lowering->open = outer;
    /* Both branches of an `if` are computed, so a loop in the other one must end at once. */
    done = ir_binary(ir, IR_OR, ir_unary(ir, IR_NOT, lowering->is_reached), done);
    Node *failure = ir_loop(ir, IR_ITERATE, round, parts, done, 0);
    Node **finals = NEW_ARRAY(ir->arena, Node *, parts.count);
    for (int k = 1; k < parts.count; k++)
        finals[k - 1] = final_value(ir, failure, k);
    return unflatten(lowering, start, finals, span);
}

static Value *written_round(Lowering *lowering, Value *state, Node **done, const void *context)
{
    const Expr *expr = context;
    bind_pattern(lowering, expr->items.items[0], state);
    Value *next = lower(lowering, expr->body);
    *done = lower_condition(lowering, expr->condition);
    return next;
}

Value *lower_iterate(Lowering *lowering, const Expr *expr)
{
    return lower_rounds(lowering, lower(lowering, expr->items.items[1]), expr->span, written_round,
                        expr);
}

typedef enum { PATH_NONE, PATH_STEPPED, PATH_SMOOTH } Path;

typedef struct {
    Lowering *lowering;
    Span span;
    GHashTable *paths; /* One more than each node's. */
} PathSearch;

/* The best way in which a parameter reaches the node. A declared derivative hides its body. */
static Path find_path(PathSearch *search, Node *node)
{
    if (!ir_reads_parameters(node) || node->op == IR_OPAQUE)
        return PATH_NONE;
    int known = GPOINTER_TO_INT(g_hash_table_lookup(search->paths, node));
    if (known)
        return known - 1;
    Path path = node->op == IR_PARAMETER ? PATH_SMOOTH : PATH_NONE;
    for (int k = 0; k < (node->op == IR_SLOPE || ir_is_loop(node) ? 2 : 3); k++) {
        Path part = find_path(search, node->operands[k]);
        path = MAX(path, part);
    }
    if (node->type != TYPE_REAL && node->op != IR_PAIR)
        path = MIN(path, PATH_STEPPED);
    if (node->op == IR_ITERATE && !is_counted(node) && node->type == TYPE_REAL && node->tag &&
        path == PATH_STEPPED)
        fail(search->lowering->diagnostics, search->span,
             "put it in a function that declares its `derivative`, or use Newton's method",
             "this cannot be fitted: its `iterate` only compares parameters, as bisection does, so "
             "it has no slope");
    g_hash_table_insert(search->paths, node, GINT_TO_POINTER(path + 1));
    return path;
}

void refuse_slopeless_rounds(Lowering *lowering, const Factor *factor)
{
    PathSearch search = {lowering, factor->span, arena_map(lowering->arena)};
    find_path(&search, factor->log_density);
}
