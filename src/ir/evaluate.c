#include "ir/evaluate.h"

#include "ir/iterate.h"

#include <math.h>
#include <string.h>

struct Remembered {
    Number value;
    uint64_t at;
};

static double real_value(Op op, double a, double b)
{
    switch (op) {
#define OPERATION(NAME, name, operands, signature, traits, spelling, value, ...)                   \
    case IR_##NAME:                                                                                \
        return value;
#define FORM(NAME, operands)
#include "ir/operations.def"
    default:
        g_assert_not_reached();
    }
}

/* Arithmetic wraps around, as it does on a device. */
static int64_t whole_value(Op op, int64_t a, int64_t b)
{
    switch (op) {
    case IR_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case IR_SUB:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case IR_MUL:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case IR_NEG:
        return whole_value(IR_SUB, 0, a);
    case IR_ABS:
        return a < 0 ? whole_value(IR_NEG, a, 0) : a;
    case IR_QUOTIENT:
        return b > 0 ? a / b : 0;
    case IR_MOD:
        return b == 0 || b == -1 ? 0 : a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
    case IR_MIN:
        return MIN(a, b);
    case IR_MAX:
        return MAX(a, b);
    case IR_CHECKED:
        return MAX(MIN(a, b - 1), 0);
    case IR_AND:
    case IR_OR:
    case IR_NOT:
        return real_value(op, (double)a, (double)b) != 0;
    default:
        return real_value(op, (a > b) - (a < b), 0) != 0;
    }
}

static int64_t saturated(double value)
{
    if (isnan(value))
        return 0;
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

static Number apply(Op op, Type operand_type, Number a, Number b)
{
    if (op == IR_TO_REAL)
        return (Number){.real = (double)a.integer};
    if (op == IR_TO_INTEGER)
        return (Number){.integer = saturated(a.real)};
    if (operand_type != TYPE_REAL)
        return (Number){.integer = whole_value(op, a.integer, b.integer)};
    double value = real_value(op, a.real, b.real);
    return op_table[op].signature == SIGNATURE_COMPARISON ? (Number){.integer = value != 0}
                                                          : (Number){.real = value};
}

Number apply_operation(const Node *node, Number first, Number second)
{
    return apply(node->op, node->operands[0]->type, first, second);
}

Evaluator *evaluator_create(Arena *arena)
{
    Evaluator *evaluator = NEW(arena, Evaluator);
    evaluator->arena = arena;
    evaluator_forget(evaluator);
    return evaluator;
}

void evaluator_forget(Evaluator *evaluator)
{
    evaluator->forgotten_at = ++evaluator->clock;
}

void evaluator_set_index(Evaluator *evaluator, const Node *index, int64_t value)
{
    evaluator->indices[index->tag] = value;
    evaluator->changed_at[index->tag] = ++evaluator->clock;
}

static Number value_of(Evaluator *evaluator, const Node *node);

static Number reduce(Evaluator *evaluator, const Node *node)
{
    const Node *index = node->operands[0], *body = node->operands[1];
    int64_t extent = value_of(evaluator, index->operands[0]).integer;
    int64_t shadowed = evaluator->indices[index->tag], position = -1;
    Op combiner = ir_combiner(node->op);
    double neutral = combiner == IR_MIN   ? INFINITY
                     : combiner == IR_MAX ? -INFINITY
                                          : (double)(combiner == IR_MUL);
    Number total = {.real = neutral};
    if (body->type != TYPE_REAL)
        total.integer = MAX(saturated(neutral), -INT64_MAX);
    for (int64_t k = 0; k < extent; k++) {
        evaluator_set_index(evaluator, index, k);
        if (!value_of(evaluator, node->operands[2]).integer)
            continue;
        Number joined = apply(combiner, body->type, total, value_of(evaluator, body));
        if (position < 0 || joined.integer != total.integer)
            position = k;
        total = joined;
    }
    evaluator_set_index(evaluator, index, shadowed);
    return node->op == IR_ARGMIN || node->op == IR_ARGMAX ? (Number){.integer = position} : total;
}

static Number iterate(Evaluator *evaluator, const Node *node)
{
    const Node *round = node->operands[0], *list;
    int count = 0;
    for (list = node->operands[1]; list->op == IR_PAIR; list = list->operands[1])
        count++;
    Number *state = g_new0(Number, 2 * (size_t)count + 1), *next = state + count;
    const Number *shadowed_state = evaluator->states[round->tag];
    int64_t shadowed = evaluator->indices[round->tag];
    for (int rounds = 0;; rounds++) {
        list = node->operands[1];
        for (int k = 0; k < count; k++, list = list->operands[1])
            next[k] = value_of(evaluator, list->operands[0]->operands[rounds > 0]);
        memcpy(state, next, sizeof *state * (size_t)count);
        evaluator->states[round->tag] = state;
        evaluator_set_index(evaluator, round, rounds);
        if (value_of(evaluator, node->operands[2]).integer)
            break;
        if (rounds == MAX_ROUNDS) {
            state[0].real = NAN;
            break;
        }
    }
    Number result = state[node->tag];
    g_free(state);
    evaluator->states[round->tag] = shadowed_state;
    evaluator_set_index(evaluator, round, shadowed);
    return result;
}

static Number compute(Evaluator *evaluator, const Node *node)
{
    if (ir_is_reduction(node))
        return reduce(evaluator, node);
    if (node->op == IR_ITERATE)
        return iterate(evaluator, node);
    if (node->op == IR_STATE)
        return evaluator->states[node->operands[0]->tag][state_part(node)];
    Number first = value_of(evaluator, node->operands[0]), second = {0};
    if (ir_is_annotation(node))
        return first;
    switch (node->op) {
    case IR_SELECT:
        return value_of(evaluator, node->operands[first.integer ? 1 : 2]);
    case IR_COORDINATE:
        return (Number){.real = evaluator->coordinates[first.integer]};
    case IR_SHARED_INPUT:
    case IR_PROBLEM_INPUT: {
        double value = evaluator->inputs.items[node->tag][first.integer];
        return node->type == TYPE_REAL ? (Number){.real = value}
                                       : (Number){.integer = saturated(value)};
    }
    default:
        if (node->operands[1])
            second = value_of(evaluator, node->operands[1]);
        return apply_operation(node, first, second);
    }
}

static Number value_of(Evaluator *evaluator, const Node *node)
{
    if (node->op == IR_CONSTANT)
        return node->value;
    if (node->op == IR_INDEX)
        return (Number){.integer = evaluator->indices[node->tag]};
    Remembered *remembered = &evaluator->remembered[node->id];
    bool is_current = remembered->at >= evaluator->forgotten_at;
    for (Slots left = node->free; left && is_current; left &= left - 1)
        is_current = remembered->at >= evaluator->changed_at[__builtin_ctzll(left)];
    if (!is_current) {
        remembered->value = compute(evaluator, node);
        remembered->at = evaluator->clock;
    }
    return remembered->value;
}

Number evaluate(Evaluator *evaluator, const Node *node)
{
    if (node->id >= evaluator->capacity) {
        Remembered *larger = NEW_ARRAY(evaluator->arena, Remembered, 2 * node->id + 1);
        if (evaluator->capacity)
            memcpy(larger, evaluator->remembered, sizeof *larger * (size_t)evaluator->capacity);
        evaluator->remembered = larger;
        evaluator->capacity = 2 * node->id + 1;
    }
    return value_of(evaluator, node);
}

double evaluate_real(Evaluator *evaluator, const Node *node)
{
    Number value = evaluate(evaluator, node);
    return node->type == TYPE_REAL ? value.real : (double)value.integer;
}
