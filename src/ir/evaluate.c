#include "ir/evaluate.h"

#include "ir/candidates.h"
#include "ir/hartley.h"
#include "ir/iterate.h"

#include <math.h>
#include <string.h>

enum { FEWEST_WORTH_SORTING = 32 };

struct Remembered {
    Number value;
    uint64_t at;
    Number *tape;
    Candidates *candidates;
    uint64_t sorted_at;
};

struct RunningLoop {
    int count;
    Number *state, *history; /* The second has `count` parts for each round. */
};

static double real_value(Op op, double a, double b)
{
    switch (op) {
#define OPERATION(NAME, name, operands, signature, traits, spelling, value, ...)                   \
    case IR_##NAME: /* NOLINT(bugprone-branch-clone) */                                            \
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
    case IR_BIT_AND:
        return a & b;
    case IR_BIT_OR:
        return a | b;
    case IR_BIT_XOR:
        return a ^ b;
    case IR_BIT_NOT:
        return ~a;
    case IR_POPCOUNT:
        return __builtin_popcountll((uint64_t)a);
    case IR_SHIFT_LEFT:
        return (int64_t)((uint64_t)a << (b & 63));
    case IR_SHIFT_RIGHT:
        return a >> (b & 63);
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

/* Null for all. It sorts when the reduction comes a second time, for other outer indices. */
static const int32_t *positions_to_try(Evaluator *evaluator, const Node *node, int64_t *count)
{
    Remembered *remembered = &evaluator->remembered[node->id];
    if (*count < FEWEST_WORTH_SORTING || node->operands[0]->operands[0]->op != IR_CONSTANT ||
        !node->free || (node->reads & READS_PARAMETERS) || remembered->at < evaluator->forgotten_at)
        return nullptr;
    if (remembered->sorted_at < evaluator->forgotten_at) {
        remembered->candidates = candidates_create(evaluator, node);
        remembered->sorted_at = evaluator->clock;
    }
    return remembered->candidates ? candidates_find(evaluator, remembered->candidates, count)
                                  : nullptr;
}

static Number reduce(Evaluator *evaluator, const Node *node)
{
    const Node *index = node->operands[0], *body = node->operands[1];
    int64_t extent = value_of(evaluator, index->operands[0]).integer;
    int64_t shadowed = evaluator->indices[index->tag], position = -1;
    Op combiner = ir_combiner(node->op);
    Number total = neutral_value(node->op, body->type);
    const int32_t *positions = positions_to_try(evaluator, node, &extent);
    for (int64_t turn = 0; turn < extent; turn++) {
        int64_t k = positions ? positions[turn] : turn;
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

/* Sets every part to its start (0) or its next value (1). */
static void set_parts(Evaluator *evaluator, const Node *list, int which, RunningLoop *loop)
{
    Number *next = loop->state + loop->count;
    for (int k = 0; k < loop->count; k++, list = list->operands[1])
        next[k] = value_of(evaluator, list->operands[0]->operands[which]);
    memcpy(loop->state, next, sizeof *next * (size_t)loop->count);
}

static void run_rounds(Evaluator *evaluator, const Node *node, RunningLoop *loop)
{
    const Node *round = node->operands[0];
    int64_t extent = is_counted(node) ? value_of(evaluator, round->operands[0]).integer : INT64_MAX;
    for (int64_t rounds = 0; rounds < extent; rounds++) {
        evaluator_set_index(evaluator, round, rounds);
        if (!is_counted(node) && value_of(evaluator, node->operands[2]).integer)
            break;
        if (!is_counted(node) && rounds == MAX_ROUNDS) {
            loop->state[0].real = NAN;
            break;
        }
        set_parts(evaluator, node->operands[1], 1, loop);
        if (loop->history)
            memcpy(loop->history + rounds * loop->count, loop->state,
                   sizeof *loop->state * (size_t)loop->count);
    }
}

static Number iterate(Evaluator *evaluator, const Node *node)
{
    const Node *round = node->operands[0];
    RunningLoop loop = {};
    for (const Node *list = node->operands[1]; list->op == IR_PAIR; list = list->operands[1])
        loop.count++;
    size_t room = is_counted(node) ? (size_t)node->operands[2]->value.integer : 0;
    loop.state = g_new0(Number, 2 * (size_t)loop.count + 1);
    loop.history = g_new0(Number, room * (size_t)loop.count);
    const RunningLoop *shadowed_loop = evaluator->loops[round->tag];
    int64_t shadowed = evaluator->indices[round->tag];
    set_parts(evaluator, node->operands[1], 0, &loop);
    evaluator->loops[round->tag] = &loop;
    run_rounds(evaluator, node, &loop);
    Number result = loop.state[node->tag], **tape = &evaluator->remembered[node->id].tape;
    if (node->op == IR_TAPE && !*tape)
        *tape = NEW_ARRAY(evaluator->arena, Number, room);
    for (size_t k = 0; k < room && node->op == IR_TAPE; k++)
        (*tape)[k] = loop.history[k * (size_t)loop.count + (size_t)node->tag];
    g_free(loop.state);
    g_free(loop.history);
    evaluator->loops[round->tag] = shadowed_loop;
    evaluator_set_index(evaluator, round, shadowed);
    return result;
}

static Number read_state(Evaluator *evaluator, const Node *node)
{
    const RunningLoop *loop = evaluator->loops[node->operands[0]->tag];
    if (node->op == IR_STATE)
        return loop->state[state_part(node)];
    int64_t position = value_of(evaluator, node->operands[1]).integer;
    return loop->history[position * loop->count + state_part(node)];
}

static Number transform(Evaluator *evaluator, const Node *node)
{
    const Node *index = node->operands[0];
    int64_t length = node->operands[2]->value.integer, shadowed = evaluator->indices[index->tag];
    Number **values = &evaluator->remembered[node->id].tape;
    if (!*values)
        *values = NEW_ARRAY(evaluator->arena, Number, length);
    for (int64_t k = 0; k <= (int64_t)index->high; k++) {
        evaluator_set_index(evaluator, index, k);
        (*values)[k] = value_of(evaluator, node->operands[1]);
    }
    evaluator_set_index(evaluator, index, shadowed);
    Grid grid = hartley_grid(node);
    for (int64_t k = length; grid.is_even && k-- > 0;)
        (*values)[k] = (*values)[input_position(grid, k)];
    for (int64_t first = 0; first < length; first += grid_size(grid))
        hartley_transform(grid, *values + first);
    return (Number){};
}

static Number read_element(Evaluator *evaluator, const Node *node)
{
    const Node *source = node->operands[0];
    const Number *values = evaluator->remembered[source->id].tape;
    int64_t position = value_of(evaluator, node->operands[1]).integer;
    if (node->tag != ODD_PART)
        return values[position];
    int64_t mirror = mirror_position(hartley_grid(source), position);
    return (Number){.real = (values[position].real - values[mirror].real) / 2};
}

static Number compute(Evaluator *evaluator, const Node *node)
{
    if (ir_is_reduction(node))
        return reduce(evaluator, node);
    if (ir_is_loop(node))
        return iterate(evaluator, node);
    if (ir_is_state(node))
        return read_state(evaluator, node);
    if (node->op == IR_HARTLEY)
        return transform(evaluator, node);
    Number first = value_of(evaluator, node->operands[0]), second = {};
    if (ir_is_annotation(node))
        return first;
    switch (node->op) {
    case IR_SELECT:
        return value_of(evaluator, node->operands[first.integer ? 1 : 2]);
    case IR_AND:
    case IR_OR:
        return !first.integer == (node->op == IR_AND) ? first
                                                      : value_of(evaluator, node->operands[1]);
    case IR_ELEMENT:
        return read_element(evaluator, node);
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
