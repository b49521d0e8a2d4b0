#include "model/flaws.h"

#include "ir/iterate.h"

#include <math.h>

enum { LONGEST_COUNTED_IN_REALS = 1 << 20, DEEPEST_SPLIT = 10 };

struct Tracer {
    Model *model;
    Slots observation;
    Tracer *unobserved; /* For what does not depend on the observation's index. */
    GHashTable *done;
    int64_t filter_rank; /* Known once a filtered value has been met. */
};

Tracer *tracer_create(Model *model, const Node *observation)
{
    Tracer *tracer = NEW(model->arena, Tracer);
    *tracer = (Tracer){model, observation ? SLOT(observation->tag) : 0,
                       observation ? tracer_create(model, nullptr) : nullptr,
                       .done = arena_map(model->arena)};
    return tracer;
}

static Traced sound(Ir *ir, Node *value)
{
    Node *never = ir_bool(ir, false);
    return (Traced){value, {never, never, never, never, never}};
}

static void add_flaw(Ir *ir, Traced *traced, Flaw flaw, Node *condition)
{
    /* Which observations are used must not change with the parameters. A NaN that they reach
     * spoils the cost instead. */
    if (flaw == FLAW_OUT_OF_RANGE || !(condition->reads & READS_PARAMETERS))
        traced->flaws[flaw] = ir_binary(ir, IR_OR, traced->flaws[flaw], condition);
}

/* Whether the node reads the state of a counted loop around it. */
static bool follows_rounds(Node *node)
{
    EACH_SLOT (slot, node->free)
        if (reads_state(node, slot) && ir_free_index(node, slot)->operands[0]->op != IR_ROUNDS)
            return true;
    return false;
}

/* `part` counts only where `guard` holds, or wherever it might. What a reduction skips, or a
 * recurrence loses, must be known before its loop runs. */
static Node *guarded_flaw(Ir *ir, const Traced *part, Flaw flaw, Node *guard)
{
    if (ir_is_constant(part->flaws[flaw], false))
        return part->flaws[flaw];
    bool is_decided =
        flaw == FLAW_OUT_OF_RANGE || !((guard->reads & READS_PARAMETERS) || follows_rounds(guard));
    return is_decided ? ir_binary(ir, IR_AND, guard, part->flaws[flaw]) : part->flaws[flaw];
}

static void inherit(Ir *ir, Traced *traced, const Traced *part, Node *guard)
{
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
        add_flaw(ir, traced, flaw, guarded_flaw(ir, part, flaw, guard));
}

/* Takes from `part`, and returns, the exclusions that a reduction can skip as it would deleted
 * rows. The rest spoil it: those of an outer row, and of a lag such as y[t - k]. */
static Node *take_deleted(Tracer *tracer, Traced *part, const Node *reduction)
{
    Ir *ir = tracer->model->ir;
    const Node *index = reduction->operands[0];
    bool can_nest = tracer->filter_rank > 1 && !(reduction->free & tracer->observation);
    Nodes clauses = ir_clauses(ir, part->flaws[FLAW_EXCLUDED], IR_OR);
    Node *deleted = part->flaws[FLAW_EXCLUDED] = ir_bool(ir, false);
    EACH_ITEM (Node *, clause, clauses) {
        Slots free = (*clause)->free;
        bool is_deleted = (free & SLOT(index->tag)) && (can_nest || !(free & ~index->free));
        Node **into = is_deleted ? &deleted : &part->flaws[FLAW_EXCLUDED];
        *into = ir_binary(ir, IR_OR, *into, *clause);
    }
    return deleted;
}

/* The same for missing values, which a summary of data skips. A reduction that reads parameters, or
 * runs along one row of something larger, needs every element. */
static Node *take_missing(Tracer *tracer, Traced *element, const Traced *body, Node *reduction)
{
    Node *never = ir_bool(tracer->model->ir, false), *is_missing = element->flaws[FLAW_MISSING];
    Slots rows = tracer->observation | body->flaws[FLAW_MISSING]->free;
    /* What reads the start's number counts as reading parameters, but serves only a start. */
    bool is_of_density = (reduction->reads & READS_PARAMETERS) &&
                         !ir_contains(tracer->model->ir, reduction, IR_START_NUMBER, ANY_TAG);
    if (is_of_density || (reduction->free & rows))
        return never;
    element->flaws[FLAW_MISSING] = never;
    return is_missing;
}

/* ir_any of `guard and flaw`, taken apart so that the host need not try every element again
 * for each value of an outer index. */
static Node *any_in_parts(Ir *ir, Node *index, Node *guard, Node *flaw, int depth)
{
    Slots own = SLOT(index->tag);
    if (!(flaw->free & own))
        return ir_binary(ir, IR_AND, flaw, ir_any(ir, index, guard));
    Node *a = flaw->operands[0], *b = flaw->operands[1];
    if (flaw->free != own && depth && flaw->op == IR_OR)
        return ir_binary(ir, IR_OR, any_in_parts(ir, index, guard, a, depth - 1),
                         any_in_parts(ir, index, guard, b, depth - 1));
    if (depth && flaw->op == IR_AND && !(a->free & own))
        return ir_binary(ir, IR_AND, a, any_in_parts(ir, index, guard, b, depth - 1));
    if (flaw->free != own && depth && flaw->op == IR_AND)
        return any_in_parts(ir, index, ir_binary(ir, IR_AND, guard, a), b, depth - 1);
    return ir_any(ir, index, ir_binary(ir, IR_AND, guard, flaw));
}

static Traced trace_reduction(Tracer *tracer, Node *node)
{
    Ir *ir = tracer->model->ir;
    Node *index = node->operands[0];
    Traced extent = trace(tracer, index->operands[0]);
    Traced condition = trace(tracer, node->operands[2]), body = trace(tracer, node->operands[1]);
    Node *is_skipped = take_deleted(tracer, &condition, node);
    is_skipped = ir_binary(ir, IR_OR, is_skipped, take_deleted(tracer, &body, node));
    Traced element = sound(ir, body.value);
    inherit(ir, &element, &condition, ir_bool(ir, true));
    inherit(ir, &element, &body, condition.value);

    is_skipped = ir_binary(ir, IR_OR, is_skipped, take_missing(tracer, &element, &body, node));
    index = trace(tracer, index).value;
    Node *is_kept = ir_unary(ir, IR_NOT, is_skipped);
    Traced traced = sound(ir, ir_ternary(ir, node->op, index, body.value,
                                         ir_binary(ir, IR_AND, condition.value, is_kept)));
    inherit(ir, &traced, &extent, ir_bool(ir, true));
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++) {
        Node *whole = ir_binary(ir, IR_AND, is_kept, element.flaws[flaw]);
        add_flaw(ir, &traced, flaw,
                 is_known_to_host(whole) && whole->free && !(index->free & ~SLOT(index->tag))
                     ? any_in_parts(ir, index, is_kept, element.flaws[flaw], DEEPEST_SPLIT)
                     : ir_any(ir, index, whole));
    }
    return traced;
}

static Node *operand_guard(Ir *ir, Op op, int operand, Node *first)
{
    /* Part 0 of its loop needs it. The operator's choices then have no flaws of the element's. */
    if (op == IR_OPERAND && operand == 0 && first->reads)
        return ir_bool(ir, false);
    if (operand > 0 && (op == IR_SELECT || op == IR_AND || op == IR_OR))
        return operand == 1 && op != IR_OR ? first : ir_unary(ir, IR_NOT, first);
    return ir_bool(ir, op != IR_SLOPE || operand == 0);
}

/* A product can, and so can a sum of a loop's states, which can double in each round. */
static bool can_overflow(const Node *node, Node *const *operands)
{
    if (node->op != IR_ADD && node->op != IR_SUB)
        return node->op == IR_MUL;
    return reads_any_state(operands[0]) && reads_any_state(operands[1]);
}

/* Leaves room below 2^63 for other sums, which are not checked. True of a NaN too. */
static Node *overflows(Ir *ir, Node *real)
{
    Node *fits = ir_binary(ir, IR_LT, ir_unary(ir, IR_ABS, real), ir_real(ir, 0x1p61));
    return ir_unary(ir, IR_NOT, fits);
}

static void add_own_flaws(Tracer *tracer, Traced *traced, const Node *node, Node *const *operands)
{
    Ir *ir = tracer->model->ir;
    Node *zero = ir_integer(ir, 0);
    if (node->op == IR_SHARED_INPUT || node->op == IR_PROBLEM_INPUT) {
        if (tracer->model->inputs.items[node->tag].may_miss)
            add_flaw(ir, traced, FLAW_MISSING, ir_is_nan(ir, traced->value));
    } else if (node->op == IR_DRAWN) {
        add_flaw(ir, traced, FLAW_MISSING, ir_is_nan(ir, traced->value));
    } else if (node->op == IR_EARLIER) {
        add_flaw(ir, traced, FLAW_OUT_OF_RANGE, ir_binary(ir, IR_EQ, operands[0], zero));
    } else if (node->op == IR_CHECKED) {
        add_flaw(ir, traced, FLAW_OUT_OF_RANGE, ir_binary(ir, IR_NE, traced->value, operands[0]));
    } else if (node->op == IR_TO_INTEGER) {
        add_flaw(ir, traced, FLAW_OUT_OF_RANGE, overflows(ir, operands[0]));
    } else if (node->type == TYPE_INTEGER && can_overflow(node, operands) &&
               isinf(traced->value->high)) {
        Node *real = ir_binary(ir, node->op, ir_convert(ir, operands[0], TYPE_REAL), operands[1]);
        add_flaw(ir, traced, FLAW_OUT_OF_RANGE, overflows(ir, real));
    } else if (node->op == IR_MOD && node->type == TYPE_INTEGER &&
               node->operands[0]->op != IR_INDEX) {
        add_flaw(ir, traced, FLAW_OUT_OF_RANGE, ir_binary(ir, IR_EQ, operands[1], zero));
    }
}

/* Passes on the flaws that every round has. Returns the condition that this round has another. */
static Node *split_flaws(Ir *ir, Traced *whole, const Traced *part, Slots round)
{
    Node *is_flawed = ir_bool(ir, false);
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++) {
        Nodes clauses = ir_clauses(ir, part->flaws[flaw], IR_OR);
        EACH_ITEM (Node *, clause, clauses) {
            if ((*clause)->free & round)
                is_flawed = ir_binary(ir, IR_OR, is_flawed, *clause);
            else
                add_flaw(ir, whole, flaw, *clause);
        }
    }
    return is_flawed;
}

/* A flaw in some round fails the loop. */
static Traced trace_iterate(Tracer *tracer, Node *node)
{
    Ir *ir = tracer->model->ir;
    Node *round = node->operands[0];
    Traced traced = sound(ir, nullptr), done = trace(tracer, node->operands[2]);
    Node *is_undecided = split_flaws(ir, &traced, &done, round->free), *is_flawed = is_undecided;
    Parts parts = loop_parts(ir->arena, node);
    EACH_ITEM (Part, part, parts) {
        Traced start = trace(tracer, part->start), next = trace(tracer, part->next);
        split_flaws(ir, &traced, &start, round->free);
        is_flawed = ir_binary(ir, IR_OR, is_flawed, split_flaws(ir, &traced, &next, round->free));
        *part = (Part){start.value, next.value};
    }
    Node *failure = parts.items[0].next, *is_done = done.value;
    parts.items[0].next = ir_select(ir, is_flawed, ir_real(ir, NAN), failure);
    if (!ir_is_constant(is_flawed, false))
        is_done = ir_binary(ir, IR_OR, ir_is_nan(ir, failure),
                            ir_binary(ir, IR_AND, is_done, ir_unary(ir, IR_NOT, is_undecided)));
    traced.value = ir_loop(ir, IR_ITERATE, round, parts, is_done, (int)node->tag);
    return traced;
}

/* Takes from `each`, and returns, the flaws that only the loop itself can find. */
static Node *take_failures(Ir *ir, Traced *each, const Node *round)
{
    Node *fails = ir_bool(ir, false);
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++) {
        Nodes clauses = ir_clauses(ir, each->flaws[flaw], IR_OR);
        each->flaws[flaw] = ir_bool(ir, false);
        EACH_ITEM (Node *, clause, clauses) {
            Node **into = reads_state(*clause, round->tag) ? &fails : &each->flaws[flaw];
            *into = ir_binary(ir, IR_OR, *into, *clause);
        }
    }
    return fails;
}

/* A `reduce` has flaws as other reductions do. Those of a tape are left open in its round. */
static Traced trace_counted(Tracer *tracer, Node *node)
{
    Ir *ir = tracer->model->ir;
    Traced traced = trace(tracer, node->operands[0]), each = sound(ir, nullptr);
    Node *round = traced.value, *always = ir_bool(ir, true), *is_skipped = ir_bool(ir, false);
    Parts parts = loop_parts(ir->arena, node);
    EACH_ITEM (Part, part, parts) {
        Traced start = trace(tracer, part->start), next = trace(tracer, part->next);
        inherit(ir, &traced, &start, always);
        inherit(ir, &each, &next, always);
        *part = (Part){start.value, next.value};
    }
    Node *fails = take_failures(ir, &each, round);
    if (node->op == IR_ITERATE) {
        is_skipped = take_deleted(tracer, &each, node);
        is_skipped = ir_binary(ir, IR_OR, is_skipped, take_missing(tracer, &each, &each, node));
    }
    parts.items[0].next = ir_select(ir, fails, ir_real(ir, NAN), parts.items[0].next);
    for (int k = 0; k < parts.count; k++) {
        Part *part = &parts.items[k];
        bool varies = k && (node->operands[1]->reads & READS_PARAMETERS);
        part->next = ir_select(ir, is_skipped, ir_state(ir, round, k, part->start->type, varies),
                               part->next);
    }
    traced.value = ir_loop(ir, node->op, round, parts, node->operands[2], (int)node->tag);
    if (!ir_is_constant(fails, false))
        add_flaw(ir, &traced, FLAW_OUT_OF_RANGE,
                 ir_is_nan(ir, loop_sibling(ir, traced.value, IR_ITERATE, 0)));
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++) {
        Node *has_it = ir_binary(ir, IR_AND, ir_unary(ir, IR_NOT, is_skipped), each.flaws[flaw]);
        add_flaw(ir, &traced, flaw, node->op == IR_TAPE ? has_it : ir_any(ir, round, has_it));
    }
    return traced;
}

/* An element has the flaws of all rounds up to its own. */
static Traced trace_element(Tracer *tracer, Node *node)
{
    Ir *ir = tracer->model->ir;
    Traced tape = trace(tracer, node->operands[0]), traced = trace(tracer, node->operands[1]);
    Node *round = trace(tracer, node->operands[0]->operands[0]).value, *position = traced.value;
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++) {
        Node *has_it = tape.flaws[flaw];
        /* Vectors and teams take only reals, but a float cannot count to the end of a long scan. */
        Node *number =
            round->high < LONGEST_COUNTED_IN_REALS || round->operands[0]->op != IR_CONSTANT
                ? ir_convert(ir, round, TYPE_REAL)
                : round;
        if (has_it->free & SLOT(round->tag))
            has_it =
                ir_binary(ir, IR_LE, ir_ternary(ir, IR_MINIMUM, round, number, has_it), position);
        add_flaw(ir, &traced, flaw <= FLAW_EXCLUDED ? flaw + FLAW_MISSING_EARLIER : flaw, has_it);
    }
    traced.value = ir_rebuild(ir, node, (Node *[]){tape.value, position, nullptr});
    return traced;
}

/* Each element of a transform has the flaws of all. */
static Traced trace_transform(Tracer *tracer, Node *node)
{
    Ir *ir = tracer->model->ir;
    Node *index = node->operands[0];
    Traced traced = trace(tracer, node->operands[1]);
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
        traced.flaws[flaw] = ir_any(ir, index, traced.flaws[flaw]);
    traced.value = ir_rebuild(ir, node, (Node *[]){index, traced.value, node->operands[2]});
    return traced;
}

static Traced trace_is_missing(Tracer *tracer, Node *operand)
{
    Ir *ir = tracer->model->ir;
    Traced part = trace(tracer, operand);
    Node *is_missing = part.flaws[FLAW_MISSING];
    Traced traced = sound(ir, ir_binary(ir, IR_OR, is_missing, ir_is_nan(ir, part.value)));
    part.flaws[FLAW_MISSING] = ir_bool(ir, false);
    inherit(ir, &traced, &part, ir_unary(ir, IR_NOT, is_missing));
    return traced;
}

static Traced trace_new(Tracer *tracer, Node *node)
{
    Ir *ir = tracer->model->ir;
    if (ir_is_reduction(node))
        return trace_reduction(tracer, node);
    if (ir_is_loop(node))
        return (is_counted(node) ? trace_counted : trace_iterate)(tracer, node);
    if (node->op == IR_ELEMENT)
        return trace_element(tracer, node);
    if (node->op == IR_HARTLEY)
        return trace_transform(tracer, node);
    if (node->op == IR_IS_MISSING)
        return trace_is_missing(tracer, node->operands[0]);
    if (node->op == IR_KEPT_IF) {
        tracer->filter_rank = node->tag;
        Traced traced = trace(tracer, node->operands[0]);
        Node *is_kept = trace_guard(tracer, node->operands[1]).value;
        add_flaw(ir, &traced, FLAW_EXCLUDED, ir_unary(ir, IR_NOT, is_kept));
        return traced;
    }
    const Parameter *parameter = parameter_read_by(tracer->model, node);
    if (parameter && (parameter->fixed || parameter->transformed))
        return trace(tracer, ir_substitute(ir, parameter_element(tracer->model, parameter),
                                           parameter->shape.index, node->operands[0]));
    Traced traced = sound(ir, nullptr);
    Node *operands[3] = {nullptr, nullptr, nullptr};
    for (int k = 0; k < op_table[node->op].operands; k++) {
        Traced part = trace(tracer, node->operands[k]);
        operands[k] = part.value;
        inherit(ir, &traced, &part, operand_guard(ir, node->op, k, operands[0]));
    }
    traced.value = node->op == IR_NEEDING ? operands[0] : ir_rebuild(ir, node, operands);
    if (node->op != IR_NEEDING)
        add_own_flaws(tracer, &traced, node, operands);
    return traced;
}

Traced trace(Tracer *tracer, Node *node)
{
    if (tracer->unobserved && !(node->free & tracer->observation))
        return trace(tracer->unobserved, node);
    Traced *traced = g_hash_table_lookup(tracer->done, node);
    if (!traced) {
        traced = NEW(tracer->model->arena, Traced);
        *traced = trace_new(tracer, node);
        g_hash_table_insert(tracer->done, node, traced);
    }
    return *traced;
}

Traced trace_guard(Tracer *tracer, Node *condition)
{
    Ir *ir = tracer->model->ir;
    Traced traced = trace(tracer, condition);
    for (Flaw flaw = FLAW_MISSING; flaw < FLAW_OUT_OF_RANGE; flaw++)
        traced.value =
            ir_binary(ir, IR_AND, traced.value, ir_unary(ir, IR_NOT, traced.flaws[flaw]));
    return traced;
}
