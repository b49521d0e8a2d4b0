/* The builder's algebra. No rule turns a NaN or an infinity into a number. Rules that change
 * rounding apply only to values that read parameters, so arithmetic on data stays as written. */
#include "ir/simplify.h"

#include "ir/evaluate.h"

#include <math.h>

enum { LARGEST_POWER_BY_PRODUCTS = 64 };

static Node *fold_constants(Ir *ir, const Node *node)
{
    Number operands[2] = {{0}, {0}};
    for (int k = 0; k < op_table[node->op].operands; k++) {
        if (node->operands[k]->op != IR_CONSTANT)
            return nullptr;
        operands[k] = node->operands[k]->value;
    }
    Number value = apply_operation(node, operands[0], operands[1]);
    return ir_make(ir, IR_CONSTANT, node->type, value.integer, nullptr, nullptr, nullptr);
}

static Node *negated(Ir *ir, Node *node)
{
    return ir_unary(ir, IR_NEG, node);
}

/* (t / n) * n + mod(t, n) is t: an array read through the indices of its flattened loop. */
static Node *rejoined(const Node *product, const Node *remainder)
{
    if (product->op != IR_MUL || remainder->op != IR_MOD)
        return nullptr;
    for (int k = 0; k < 2; k++) {
        const Node *quotient = product->operands[k];
        if (quotient->op == IR_QUOTIENT && quotient->operands[0] == remainder->operands[0] &&
            quotient->operands[1] == remainder->operands[1] &&
            quotient->operands[1] == product->operands[1 - k])
            return quotient->operands[0];
    }
    return nullptr;
}

/* (c ? x : 0) + (c ? 0 : y), which is how the derivative of a choice comes. */
static bool are_two_branches(const Node *a, const Node *b)
{
    return a->op == IR_SELECT && b->op == IR_SELECT && a->operands[0] == b->operands[0] &&
           ir_is_constant(a->operands[2], 0) && ir_is_constant(b->operands[1], 0);
}

static Node *simplify_sum(Ir *ir, Node *a, Node *b)
{
    if (are_two_branches(a, b))
        return ir_select(ir, a->operands[0], a->operands[1], b->operands[2]);
    if (ir_is_constant(a, 0))
        return b;
    if (b->op == IR_NEG)
        return ir_binary(ir, IR_SUB, a, b->operands[0]);
    if (a->op == IR_NEG)
        return ir_binary(ir, IR_SUB, b, a->operands[0]);
    if (a == b)
        return ir_binary(ir, IR_MUL, ir_integer(ir, 2), a);
    Node *whole = rejoined(a, b);
    return whole ? whole : rejoined(b, a);
}

static Node *simplify_difference(Ir *ir, Node *a, Node *b)
{
    if (ir_is_constant(b, 0))
        return a;
    if (ir_is_constant(a, 0))
        return negated(ir, b);
    return b->op == IR_NEG ? ir_binary(ir, IR_ADD, a, b->operands[0]) : nullptr;
}

static bool is_scaled(const Node *node)
{
    return node->op == IR_MUL && node->operands[0]->op == IR_CONSTANT;
}

/* Signs and constant factors move outwards, where they meet and cancel. */
static Node *simplify_product(Ir *ir, const Node *node, Node *a, Node *b)
{
    if (ir_is_constant(a, 1))
        return b;
    if (a->op == IR_CONSTANT && ir_constant_value(a) < 0 && a->value.integer != INT64_MIN)
        return negated(ir, ir_binary(ir, IR_MUL, negated(ir, a), b));
    if (a->op == IR_NEG)
        return negated(ir, ir_binary(ir, IR_MUL, a->operands[0], b));
    if (b->op == IR_NEG)
        return negated(ir, ir_binary(ir, IR_MUL, a, b->operands[0]));
    if ((node->reads & READS_PARAMETERS) && a->op == IR_CONSTANT && is_scaled(b))
        return ir_binary(ir, IR_MUL, ir_binary(ir, IR_MUL, a, b->operands[0]), b->operands[1]);
    return nullptr;
}

static Node *simplify_division(Ir *ir, const Node *node, Node *a, Node *b)
{
    if (ir_is_constant(b, 1))
        return a;
    if (!(node->reads & READS_PARAMETERS) || a->op == IR_CONSTANT)
        return nullptr;
    /* The derivatives need the reciprocal anyway, and it can often leave the loop. */
    return ir_binary(ir, IR_MUL, a, ir_binary(ir, IR_DIV, ir_real(ir, 1), b));
}

static Node *whole_power(Ir *ir, Node *base, int exponent)
{
    if (exponent < 0)
        return ir_binary(ir, IR_DIV, ir_real(ir, 1), whole_power(ir, base, -exponent));
    if (exponent == 0)
        return ir_binary(ir, IR_NEEDING, ir_real(ir, 1), base);
    if (exponent == 1)
        return base;
    Node *half = whole_power(ir, base, exponent / 2);
    Node *square = ir_binary(ir, IR_MUL, half, half);
    return exponent % 2 ? ir_binary(ir, IR_MUL, square, base) : square;
}

static Node *simplify_power(Ir *ir, Node *base, const Node *exponent)
{
    if (exponent->op != IR_CONSTANT)
        return nullptr;
    double power = exponent->value.real;
    if (fabs(power) == 0.5)
        return whole_power(ir, ir_unary(ir, IR_SQRT, base), (int)(2 * power));
    bool is_small_whole = power == floor(power) && fabs(power) <= LARGEST_POWER_BY_PRODUCTS;
    return is_small_whole ? whole_power(ir, base, (int)power) : nullptr;
}

static bool is_proven_below(const Node *value, const Node *extent)
{
    if (value->high < extent->low)
        return true;
    switch (value->op) {
    case IR_INDEX:
        return value->operands[0] == extent;
    case IR_CHECKED:
    case IR_MOD:
        return value->operands[1] == extent;
    case IR_QUOTIENT: {
        const Node *flat = value->operands[0], *divisor = value->operands[1];
        const Node *whole = flat->op == IR_INDEX ? flat->operands[0] : nullptr;
        return whole && whole->op == IR_MUL &&
               ((whole->operands[0] == extent && whole->operands[1] == divisor) ||
                (whole->operands[1] == extent && whole->operands[0] == divisor));
    }
    default:
        return false;
    }
}

static Node *simplify_comparison(Ir *ir, Op op, const Node *a, const Node *b)
{
    if (a->type != TYPE_INTEGER)
        return a == b && a->op == IR_TO_REAL ? ir_bool(ir, op == IR_LE || op == IR_EQ) : nullptr;
    if (a == b)
        return ir_bool(ir, op == IR_LE || op == IR_EQ);
    if (a->high < b->low || (op == IR_LE && a->high == b->low))
        return ir_bool(ir, op != IR_EQ);
    if (a->low > b->high || (op == IR_LT && a->low == b->high))
        return ir_bool(ir, op == IR_NE);
    return nullptr;
}

/* Looks only a short way, which finds the repeats that tracing missing values makes. */
static bool has_clause(const Node *whole, Op joiner, const Node *clause, int depth)
{
    return whole == clause || (whole->op == joiner && depth > 0 &&
                               (has_clause(whole->operands[0], joiner, clause, depth - 1) ||
                                has_clause(whole->operands[1], joiner, clause, depth - 1)));
}

static Node *simplify_logic(Ir *ir, Op op, Node *a, Node *b)
{
    enum { DEEPEST = 6 };
    bool deciding = op == IR_OR;
    if (b->op == op &&
        (has_clause(a, op, b->operands[0], DEEPEST) || has_clause(a, op, b->operands[1], DEEPEST)))
        return ir_binary(ir, op, ir_binary(ir, op, a, b->operands[0]), b->operands[1]);
    if (has_clause(a, op, b, DEEPEST) || ir_is_constant(a, deciding) ||
        ir_is_constant(b, !deciding))
        return a;
    return ir_is_constant(b, deciding) || ir_is_constant(a, !deciding) ? b : nullptr;
}

static Node *simplify_select(Ir *ir, Node *condition, Node *if_true, Node *if_false)
{
    if (condition->op == IR_CONSTANT)
        return condition->value.integer ? if_true : if_false;
    if (condition->op == IR_NOT)
        return ir_select(ir, condition->operands[0], if_false, if_true);
    if (if_true->type != TYPE_BOOL)
        return nullptr;
    return ir_binary(ir, IR_OR, ir_binary(ir, IR_AND, condition, if_true),
                     ir_binary(ir, IR_AND, ir_unary(ir, IR_NOT, condition), if_false));
}

static Node *simplify_reduction(Ir *ir, const Node *node)
{
    Node *index = node->operands[0], *body = node->operands[1], *condition = node->operands[2];
    Node *extent = index->operands[0];
    if (extent->high <= 0 || ir_is_constant(condition, false)) {
        bool is_position = node->op == IR_ARGMIN || node->op == IR_ARGMAX;
        return is_position ? ir_integer(ir, -1) : ir_neutral(ir, node->op, node->type);
    }
    if (node->op != IR_SUM)
        return nullptr;
    if (ir_is_constant(body, 0))
        return body;
    if (body->op == IR_NEG)
        return negated(ir, ir_sum(ir, index, body->operands[0], condition));
    if ((body->reads & READS_PARAMETERS) && is_scaled(body) &&
        isfinite(ir_constant_value(body->operands[0])))
        return ir_binary(ir, IR_MUL, body->operands[0],
                         ir_sum(ir, index, body->operands[1], condition));
    if (body->op == IR_CONSTANT && isfinite(ir_constant_value(body)) &&
        ir_is_constant(condition, true))
        return ir_binary(ir, IR_MUL, body, ir_binary(ir, IR_MAX, extent, ir_integer(ir, 0)));
    return nullptr;
}

static Node *simplify_integers(Ir *ir, const Node *node, Node *a, Node *b)
{
    /* The subscript along an axis of length 1. */
    if ((node->op == IR_QUOTIENT || node->op == IR_MOD) && !node->reads && node->high == 0 &&
        node->low == 0)
        return ir_integer(ir, 0);
    switch (node->op) {
    case IR_ABS:
        return ir_binary(ir, IR_MAX, a, negated(ir, a));
    case IR_MIN:
        return a->high <= b->low ? a : b->high <= a->low ? b : nullptr;
    case IR_MAX:
        return a->high <= b->low ? b : b->high <= a->low ? a : nullptr;
    case IR_QUOTIENT:
        return ir_is_constant(b, 1) ? a : nullptr;
    case IR_MOD:
    case IR_CHECKED:
        return a->low >= 0 && is_proven_below(a, b) ? a : nullptr;
    default:
        return nullptr;
    }
}

static Node *simplify_conversion(Ir *ir, const Node *node, Node *a)
{
    if (node->op == IR_TO_REAL && a->op == IR_TO_INTEGER)
        return a->operands[0];
    if (node->op == IR_TO_INTEGER && a->op == IR_TO_REAL)
        return a->operands[0];
    /* A NaN has no integer, and must stay in sight for the check of subscripts. */
    return a->op == IR_CONSTANT && isfinite(ir_constant_value(a)) ? fold_constants(ir, node)
                                                                  : nullptr;
}

Node *simplify(Ir *ir, const Node *node)
{
    Node *a = node->operands[0], *b = node->operands[1], *c = node->operands[2];
    Signature signature = op_table[node->op].signature;
    bool divides_by_zero = node->op == IR_MOD && node->type == TYPE_INTEGER && ir_is_constant(b, 0);
    Node *folded =
        signature == SIGNATURE_FORM || divides_by_zero ? nullptr : fold_constants(ir, node);
    if (folded)
        return folded;
    if (signature == SIGNATURE_COMPARISON && node->op != IR_IS_MISSING)
        return simplify_comparison(ir, node->op, a, b);
    if (ir_is_reduction(node))
        return simplify_reduction(ir, node);
    if (op_table[node->op].traits & WHOLE)
        return a->op == IR_TO_REAL ? a : nullptr;

    switch (node->op) {
    case IR_ADD:
        return simplify_sum(ir, a, b);
    case IR_SUB:
        return simplify_difference(ir, a, b);
    case IR_MUL:
        return simplify_product(ir, node, a, b);
    case IR_DIV:
        return simplify_division(ir, node, a, b);
    case IR_POW:
        return simplify_power(ir, a, b);
    case IR_NEG:
    case IR_NOT:
        return a->op == node->op ? a->operands[0] : nullptr;
    case IR_AND:
    case IR_OR:
        return simplify_logic(ir, node->op, a, b);
    case IR_SELECT:
        return simplify_select(ir, a, b, c);
    case IR_TO_REAL:
    case IR_TO_INTEGER:
        return simplify_conversion(ir, node, a);
    case IR_ARGUMENT:
    case IR_OPAQUE:
        return a->reads & READS_PARAMETERS ? nullptr : a;
    case IR_SLOPE:
        return (b->reads & READS_PARAMETERS) && !ir_is_constant(c, 0) ? nullptr : a;
    case IR_NEEDING:
        return b->reads ? nullptr : a;
    default:
        return node->type == TYPE_INTEGER ? simplify_integers(ir, node, a, b) : nullptr;
    }
}
