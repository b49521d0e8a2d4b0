/* Draws formulas. Constants and shapes are those that the builder's rules look for. */
#include "tests/unit/formula.h"

typedef struct {
    Workbench *bench;
    int depth, loops;
} Scope;

static int below(Scope scope, int count)
{
    return g_rand_int_range(scope.bench->random, 0, count);
}

#define ONE_OF(Type, ...)                                                                          \
    ((Type[]){__VA_ARGS__})[below(scope, sizeof(Type[]){__VA_ARGS__} / sizeof(Type))]

static Formula *make(Scope scope, Formula fields)
{
    Formula *formula = NEW(scope.bench->arena, Formula);
    *formula = fields;
    return formula;
}

static Formula *leaf(Scope scope, Op op, Type type, double number)
{
    return make(scope, (Formula){op, type, number, {nullptr}});
}

static Formula *constant(Scope scope, Type type, double number)
{
    return leaf(scope, IR_CONSTANT, type, number);
}

static Formula *apply(Scope scope, Op op, Type type, Formula *a, Formula *b)
{
    return make(scope, (Formula){op, type, 0, {a, b}});
}

static Formula *draw(Scope scope, Type type);

/* Draws in a fixed order, which a call's arguments lack. */
static Formula *combine(Scope scope, Op op, Type type, Type of_parts)
{
    Formula *formula = leaf(scope, op, type, 0);
    for (int k = 0; k < op_table[op].operands; k++)
        formula->parts[k] = draw(scope, op == IR_SELECT && k == 0 ? TYPE_BOOL : of_parts);
    return formula;
}

static Formula *index_or(Scope scope, int otherwise)
{
    return scope.loops ? leaf(scope, IR_INDEX, TYPE_INTEGER, below(scope, scope.loops))
                       : constant(scope, TYPE_INTEGER, otherwise);
}

static Formula *element(Scope scope, Array array)
{
    int length = array == ARRAY_PARAMETERS ? PARAMETERS : LENGTH;
    Formula *position = constant(scope, TYPE_INTEGER, below(scope, length));
    if (scope.depth >= 0 && below(scope, 3) == 0)
        position = apply(scope, IR_MOD, TYPE_INTEGER, draw(scope, TYPE_INTEGER),
                         constant(scope, TYPE_INTEGER, length));
    else if (length == LENGTH)
        position = index_or(scope, (int)position->number);
    Type type = array == ARRAY_POSITIONS ? TYPE_INTEGER : TYPE_REAL;
    return make(scope, (Formula){IR_SHARED_INPUT, type, array, {position}});
}

static Formula *reduction(Scope scope, Op op, Type type)
{
    Formula *one = constant(scope, TYPE_INTEGER, 1), *formula = leaf(scope, op, type, scope.loops);
    formula->parts[0] = scope.loops && below(scope, 3) == 0
                            ? apply(scope, IR_ADD, TYPE_INTEGER, index_or(scope, 0), one)
                            : constant(scope, TYPE_INTEGER, ONE_OF(int, 1, 3, 7, LENGTH, LENGTH));
    Formula *index = leaf(scope, IR_INDEX, TYPE_INTEGER, scope.loops++);
    bool is_position = op == IR_ARGMIN || op == IR_ARGMAX;
    Formula *body = draw(scope, is_position ? TYPE_REAL : type);
    formula->parts[1] = op == IR_PRODUCT ? apply(scope, IR_COS, type, body, nullptr) : body;
    scope.depth = MIN(scope.depth, 2);
    Formula *condition = below(scope, 2) ? draw(scope, TYPE_BOOL) : nullptr;
    if (condition && op != IR_SUM && op != IR_PRODUCT) /* These must not be empty. */
        condition =
            apply(scope, IR_OR, TYPE_BOOL, condition, apply(scope, IR_LT, TYPE_BOOL, index, one));
    formula->parts[2] = condition;
    return formula;
}

static Formula *draw_truth(Scope scope)
{
    if (scope.depth > 0 && below(scope, 3) == 0)
        return combine(scope, ONE_OF(Op, IR_AND, IR_OR, IR_NOT, IR_SELECT), TYPE_BOOL, TYPE_BOOL);
    if (below(scope, 2))
        return combine(scope, ONE_OF(Op, IR_LT, IR_LE), TYPE_BOOL, TYPE_REAL);
    return combine(scope, ONE_OF(Op, IR_LT, IR_LE, IR_EQ, IR_NE), TYPE_BOOL, TYPE_INTEGER);
}

static Formula *draw_integer(Scope scope)
{
    Op op = scope.depth < 0 ? ONE_OF(Op, IR_CONSTANT, IR_INDEX, IR_INDEX, IR_SHARED_INPUT)
                            : ONE_OF(Op, IR_INDEX, IR_SHARED_INPUT, IR_ADD, IR_SUB, IR_MUL, IR_NEG,
                                     IR_ABS, IR_MIN, IR_MAX, IR_MOD, IR_FLOOR, IR_SELECT, IR_SUM);
    switch (op) {
    case IR_CONSTANT:
        return constant(scope, TYPE_INTEGER, below(scope, 7) - 2);
    case IR_INDEX:
        return index_or(scope, 2);
    case IR_SHARED_INPUT:
        return element(scope, ARRAY_POSITIONS);
    case IR_MOD: {
        Formula *divisor = constant(scope, TYPE_INTEGER, ONE_OF(int, 1, 2, 5, -3, LENGTH));
        return apply(scope, op, TYPE_INTEGER, draw(scope, TYPE_INTEGER), divisor);
    }
    case IR_FLOOR:
        return combine(scope, ONE_OF(Op, IR_FLOOR, IR_CEIL), TYPE_INTEGER, TYPE_REAL);
    case IR_SUM:
        return scope.loops == MOST_LOOPS
                   ? index_or(scope, 0)
                   : reduction(scope, ONE_OF(Op, IR_SUM, IR_MAXIMUM, IR_ARGMIN, IR_ARGMAX),
                               TYPE_INTEGER);
    default:
        return combine(scope, op, TYPE_INTEGER, TYPE_INTEGER);
    }
}

static Formula *real_reduction(Scope scope)
{
    return reduction(scope, ONE_OF(Op, IR_SUM, IR_SUM, IR_SUM, IR_PRODUCT, IR_MINIMUM, IR_MAXIMUM),
                     TYPE_REAL);
}

/* Between 1 and 3. */
static Formula *positive(Scope scope)
{
    return apply(scope, IR_ADD, TYPE_REAL, constant(scope, TYPE_REAL, 2),
                 combine(scope, IR_SIN, TYPE_REAL, TYPE_REAL));
}

static Formula *draw_real(Scope scope)
{
    Op op = scope.depth < 0 ? ONE_OF(Op, IR_CONSTANT, IR_SHARED_INPUT, IR_SHARED_INPUT)
                            : ONE_OF(Op, IR_SHARED_INPUT, IR_ADD, IR_ADD, IR_SUB, IR_MUL, IR_MUL,
                                     IR_NEG, IR_DIV, IR_POW, IR_LOG, IR_ABS, IR_MIN, IR_MAX,
                                     IR_TANH, IR_TO_REAL, IR_SELECT, IR_SUM, IR_SUM, IR_SUM);
    switch (op) {
    case IR_CONSTANT:
        return constant(scope, TYPE_REAL, ONE_OF(double, 0, 1, -1, 2, 0.5, -1.25));
    case IR_SHARED_INPUT:
        return element(scope, ONE_OF(Array, ARRAY_SHARED, ARRAY_OWN, ARRAY_PARAMETERS));
    case IR_DIV: {
        Formula *divisor = positive(scope);
        return apply(scope, op, TYPE_REAL, draw(scope, TYPE_REAL), divisor);
    }
    case IR_POW: {
        Formula *exponent =
            below(scope, 2) ? combine(scope, IR_COS, TYPE_REAL, TYPE_REAL)
                            : constant(scope, TYPE_REAL, ONE_OF(double, 0, 1, 2, -3, -0.5, 1.5));
        return apply(scope, op, TYPE_REAL, positive(scope), exponent);
    }
    case IR_LOG:
        op = ONE_OF(Op, IR_LOG, IR_SQRT, IR_EXP);
        return apply(scope, op, TYPE_REAL, positive(scope), nullptr);
    case IR_TO_REAL:
        return apply(scope, op, TYPE_REAL, draw(scope, ONE_OF(Type, TYPE_INTEGER, TYPE_BOOL)),
                     nullptr);
    case IR_SUM:
        return scope.loops == MOST_LOOPS ? element(scope, ARRAY_OWN) : real_reduction(scope);
    default:
        return combine(scope, op, TYPE_REAL, TYPE_REAL);
    }
}

static Formula *draw(Scope scope, Type type)
{
    scope.depth--;
    return type == TYPE_BOOL      ? draw_truth(scope)
           : type == TYPE_INTEGER ? draw_integer(scope)
                                  : draw_real(scope);
}

Formula *formula_random(Workbench *bench, int depth, int loops)
{
    return draw((Scope){bench, depth, loops}, TYPE_REAL);
}

Formula *formula_random_reduction(Workbench *bench, int depth)
{
    return real_reduction((Scope){bench, depth - 1, 0});
}
