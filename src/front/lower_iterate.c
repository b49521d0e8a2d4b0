/* Lowers `iterate` and random numbers. */
#include "front/lowering.h"

#include "ir/iterate.h"

enum { UNIFORMS_A_BLOCK = 4 };

Node *lower_random(Lowering *lowering)
{
    Ir *ir = lowering->ir;
    Node *element = NULL, *turn = ir_integer(ir, 0);
    for (Slots left = lowering->open; left; left &= left - 1) {
        Node *index = lowering->indices[__builtin_ctzll(left)];
        if (element)
            turn = ir_binary(ir, IR_ADD,
                             ir_binary(ir, IR_MUL, turn,
                                       ir_integer(ir, (int64_t)MIN(index->high + 1, MAX_EXTENT))),
                             index);
        else
            element = index;
    }
    return ir_make(ir, IR_RANDOM, TYPE_REAL, lowering->random_uses++,
                   element ? element : ir_integer(ir, 0), turn, NULL);
}

static void flatten(Lowering *lowering, const Value *value, Span span, Nodes *parts)
{
    if (value->kind == VALUE_ARRAY)
        fail(lowering->diagnostics, span, NULL,
             "the state of `iterate` is a number or a tuple of numbers");
    if (value->kind == VALUE_SCALAR)
        PUSH(lowering->arena, *parts, value->node);
    EACH_ITEM (Value *, item, value->items)
        flatten(lowering, *item, span, parts);
}

/* A value of the same form as `like`, whose numbers are taken from `parts`. */
static Value *unflatten(Ir *ir, const Value *like, Node ***parts)
{
    if (like->kind == VALUE_SCALAR)
        return value_scalar(ir, *(*parts)++);
    Value **items = NEW_ARRAY(ir->arena, Value *, like->items.count);
    for (int k = 0; k < like->items.count; k++)
        items[k] = unflatten(ir, like->items.items[k], parts);
    return value_tuple(ir, items, like->items.count);
}

/* Only a real can be NaN, so other types pass through one. */
static Node *final_value(Ir *ir, Node *round, Parts parts, Node *done, int part)
{
    Node *value = ir_iterate(ir, round, parts, done, part);
    Node *real = ir_binary(ir, IR_ADD, value, ir_iterate(ir, round, parts, done, 0));
    if (value->type == TYPE_BOOL)
        return ir_binary(ir, IR_NE, ir_unary(ir, IR_TO_INTEGER, real), ir_integer(ir, 0));
    return value->type == TYPE_REAL ? real : ir_unary(ir, IR_TO_INTEGER, real);
}

Value *lower_rounds(Lowering *lowering, Value *start, Span span, RoundRule *rule,
                    const void *context)
{
    Ir *ir = lowering->ir;
    Nodes starts = {0};
    flatten(lowering, start, span, &starts);
    Slots outer = lowering->open;
    Node *round = open_index(lowering, ir_rounds(ir), span), *done = NULL;
    Node **states = NEW_ARRAY(ir->arena, Node *, starts.count);
    int first_use =
        (lowering->random_uses + UNIFORMS_A_BLOCK - 1) / UNIFORMS_A_BLOCK * UNIFORMS_A_BLOCK;
    Parts parts = {0};
    /* A round can widen the state's types or make it read parameters. Then it is lowered again. */
    for (bool varies = false, is_settled = false; !is_settled;) {
        for (int k = 0; k < starts.count; k++)
            states[k] = ir_state(ir, round, k + 1, starts.items[k]->type, varies);
        lowering->random_uses = first_use;
        Value *next = rule(lowering, unflatten(ir, start, &(Node **){states}), &done, context);
        Nodes nexts = {0};
        flatten(lowering, next, span, &nexts);
        if (!value_select(ir, done, start, next))
            fail(lowering->diagnostics, span, NULL,
                 "the next state must have the form of the first");
        parts = (Parts){0};
        PUSH(ir->arena, parts, (Part){ir_real(ir, 0), ir_state(ir, round, 0, TYPE_REAL, false)});
        is_settled = true;
        for (int k = 0; k < starts.count; k++) {
            Node **first = &starts.items[k];
            bool reads = (((*first)->reads | nexts.items[k]->reads) & READS_PARAMETERS) != 0;
            is_settled &= nexts.items[k]->type <= (*first)->type && (varies || !reads);
            varies |= reads;
            *first = ir_convert(ir, *first, nexts.items[k]->type);
            PUSH(ir->arena, parts, (Part){*first, ir_convert(ir, nexts.items[k], (*first)->type)});
        }
    }
    lowering->open = outer;
    /* Both branches of an `if` are computed, so a loop in the other one must end at once. */
    done = ir_binary(ir, IR_OR, ir_unary(ir, IR_NOT, lowering->is_reached), done);
    for (int k = 0; k < starts.count; k++)
        states[k] = final_value(ir, round, parts, done, k + 1);
    return unflatten(ir, start, &states);
}

static void refuse_moving_subscripts(Lowering *lowering, const Value *next, Span span)
{
    Nodes parts = {0};
    flatten(lowering, next, span, &parts);
    Slots round = SLOT(63 - __builtin_clzll(lowering->open));
    EACH_ITEM (Node *, part, parts) {
        Nodes nodes = ir_collect(lowering->ir, *part);
        EACH_ITEM (Node *, node, nodes)
            if ((*node)->op == IR_PARAMETER && ((*node)->free & round) &&
                ir_free_index(*node, __builtin_ctzll(round))->operands[0]->op == IR_ROUNDS)
                fail(lowering->diagnostics, span,
                     "let the loop find the subscript, and use it afterwards",
                     "the state of `iterate` cannot pick a parameter's element for the next state");
    }
}

static Value *written_round(Lowering *lowering, Value *state, Node **done, const void *context)
{
    const Expr *expr = context;
    bind_pattern(lowering, expr->items.items[0], state);
    Value *next = lower(lowering, expr->body);
    refuse_moving_subscripts(lowering, next, expr->body->span);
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
    if (!node || !(node->reads & READS_PARAMETERS) || node->op == IR_OPAQUE)
        return PATH_NONE;
    int known = GPOINTER_TO_INT(g_hash_table_lookup(search->paths, node));
    if (known)
        return known - 1;
    Path path = node->op == IR_PARAMETER ? PATH_SMOOTH : PATH_NONE;
    for (int k = 0; k < (node->op == IR_SLOPE || node->op == IR_ITERATE ? 2 : 3); k++) {
        Path part = find_path(search, node->operands[k]);
        path = MAX(path, part);
    }
    if (node->type != TYPE_REAL && node->op != IR_PAIR)
        path = MIN(path, PATH_STEPPED);
    if (node->op == IR_ITERATE && node->type == TYPE_REAL && node->tag && path == PATH_STEPPED)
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
