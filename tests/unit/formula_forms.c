/* A formula as a number, as IR and as text. The number owes nothing to the compiler. */
#include "tests/unit/formula.h"

#include <math.h>

static bool is_reduction(Op op)
{
    return ir_is_reduction(&(Node){.op = op});
}

Reckoning reckoning_at(const Point *point)
{
    return (Reckoning){.point = point, .margin = INFINITY, .largest = 1};
}

/* Returns the gap. */
static double mind(Reckoning *reckoning, double gap)
{
    if (gap != 0)
        reckoning->margin = fmin(reckoning->margin, fabs(gap));
    return gap;
}

static double reduce(const Formula *formula, Reckoning *reckoning)
{
    double extent = formula_value(formula->parts[0], reckoning), sum = 0, product = 1;
    double sign = formula->op == IR_MINIMUM || formula->op == IR_ARGMIN ? -1 : 1;
    double best = -INFINITY, position = -1;
    for (int k = 0; k < extent; k++) {
        reckoning->indices[(int)formula->number] = k;
        if (formula->parts[2] && formula_value(formula->parts[2], reckoning) == 0)
            continue;
        double value = formula_value(formula->parts[1], reckoning);
        sum += value;
        product *= value;
        if (formula->op != IR_SUM && formula->op != IR_PRODUCT &&
            mind(reckoning, sign * value - best) > 0) {
            best = sign * value;
            position = k;
        }
    }
    if (formula->op == IR_SUM || formula->op == IR_PRODUCT)
        return formula->op == IR_SUM ? sum : product;
    return formula->op == IR_MINIMUM || formula->op == IR_MAXIMUM ? sign * best : position;
}

static double compute(const Formula *formula, Reckoning *reckoning)
{
    static double (*const SMOOTH[IR_OP_COUNT])(double) = {[IR_SIN] = sin,   [IR_COS] = cos,
                                                          [IR_TANH] = tanh, [IR_LOG] = log,
                                                          [IR_EXP] = exp,   [IR_SQRT] = sqrt};
    double a = formula->parts[0] ? formula_value(formula->parts[0], reckoning) : 0;
    if (formula->op == IR_SELECT)
        return formula_value(formula->parts[a != 0 ? 1 : 2], reckoning);
    double b = formula->parts[1] ? formula_value(formula->parts[1], reckoning) : 0;
    // clang-format off
    switch (formula->op) {
    case IR_CONSTANT:     return formula->number;
    case IR_INDEX:        return reckoning->indices[(int)formula->number];
    case IR_SHARED_INPUT: return reckoning->point->arrays[(int)formula->number][(int)a];
    case IR_TO_REAL:      return a;
    case IR_ADD: case IR_OR:  return formula->op == IR_OR ? a + b > 0 : a + b;
    case IR_MUL: case IR_AND: return a * b;
    case IR_SUB:   return a - b;
    case IR_DIV:   return a / b;
    case IR_NEG:   return -a;
    case IR_NOT:   return 1 - a;
    case IR_POW:   return pow(a, b);
    case IR_MOD:   return fmod(fmod(a, b) + b, b);
    case IR_ABS:   return fabs(mind(reckoning, a));
    case IR_MIN:   return mind(reckoning, a - b) < 0 ? a : b;
    case IR_MAX:   return mind(reckoning, a - b) > 0 ? a : b;
    case IR_FLOOR: return round(a) - (mind(reckoning, a - round(a)) < 0);
    case IR_CEIL:  return round(a) + (mind(reckoning, a - round(a)) > 0);
    case IR_LT:    return mind(reckoning, a - b) < 0;
    case IR_LE:    return mind(reckoning, a - b) <= 0;
    case IR_EQ:    return a == b;
    case IR_NE:    return a != b;
    default:       return SMOOTH[formula->op](a);
    }
    // clang-format on
}

double formula_value(const Formula *formula, Reckoning *reckoning)
{
    double value = (is_reduction(formula->op) ? reduce : compute)(formula, reckoning);
    if (formula->type == TYPE_REAL)
        reckoning->largest = fmax(reckoning->largest, fabs(value));
    return value;
}

Node *formula_build(Workbench *bench, const Formula *formula, Node **indices)
{
    Ir *ir = bench->ir;
    int number = (int)formula->number;
    Node *parts[3] = {nullptr, nullptr, nullptr};
    for (int k = 0; k < 3 && formula->parts[k]; k++) {
        parts[k] = formula_build(bench, formula->parts[k], indices);
        if (k == 0 && is_reduction(formula->op))
            parts[0] = indices[number] = ir_index(ir, number, parts[0]);
    }
    if (is_reduction(formula->op) && !parts[2])
        parts[2] = ir_bool(ir, true);
    switch (formula->op) {
    case IR_CONSTANT:
        return formula->type == TYPE_REAL ? ir_real(ir, formula->number) : ir_integer(ir, number);
    case IR_INDEX:
        return indices[number];
    case IR_SHARED_INPUT:
        return workbench_element(bench, (Array)number, parts[0]);
    case IR_TO_REAL:
        return ir_convert(ir, parts[0], TYPE_REAL);
    case IR_FLOOR:
    case IR_CEIL:
        return ir_unary(ir, IR_TO_INTEGER, ir_unary(ir, formula->op, parts[0]));
    default:
        return ir_ternary(ir, formula->op, parts[0], parts[1], parts[2]);
    }
}

const char *formula_text(Workbench *bench, const Formula *formula)
{
    static const char *const ARRAYS[] = {"shared", "own", "positions", "t"};
    static const char *const WORDS[IR_OP_COUNT] = {
        [IR_ADD] = "+",         [IR_SUB] = "-",        [IR_MUL] = "*",
        [IR_DIV] = "/",         [IR_POW] = "^",        [IR_LT] = "<",
        [IR_LE] = "<=",         [IR_EQ] = "==",        [IR_NE] = "!=",
        [IR_AND] = "and",       [IR_OR] = "or",        [IR_NOT] = "not",
        [IR_NEG] = "-",         [IR_SUM] = "sum",      [IR_PRODUCT] = "prod",
        [IR_MINIMUM] = "min",   [IR_MAXIMUM] = "max",  [IR_ARGMIN] = "argmin",
        [IR_ARGMAX] = "argmax", [IR_TO_REAL] = "1.0 *"};
    Arena *arena = bench->arena;
    Op op = formula->op;
    const char *parts[3] = {"", "", ""};
    for (int k = 0; k < 3 && formula->parts[k]; k++)
        parts[k] = formula_text(bench, formula->parts[k]);
    int number = (int)formula->number;
    if (op == IR_CONSTANT)
        return arena_printf(arena, "(%.*f)", formula->type == TYPE_REAL ? 2 : 0, formula->number);
    if (op == IR_INDEX)
        return arena_printf(arena, "i%d", number);
    if (op == IR_SHARED_INPUT)
        return arena_printf(arena, "%s[%s]", ARRAYS[number], parts[0]);
    if (op == IR_SELECT)
        return arena_printf(arena, "(if %s then %s else %s)", parts[0], parts[1], parts[2]);
    if (is_reduction(op))
        return arena_printf(arena, "%s(i%d in %s: %s%s%s)", WORDS[op], number, parts[0], parts[1],
                            *parts[2] ? " where " : "", parts[2]);
    if (!WORDS[op])
        return arena_printf(arena, "%s(%s%s%s)", op_table[op].name, parts[0], *parts[1] ? ", " : "",
                            parts[1]);
    return *parts[1] ? arena_printf(arena, "(%s %s %s)", parts[0], WORDS[op], parts[1])
                     : arena_printf(arena, "(%s %s)", WORDS[op], parts[0]);
}
