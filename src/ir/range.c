/* Interval analysis of integers: it proves subscripts in range, and lets kernels count in 32 bits.
 * An end that a double cannot hold exactly is infinite. */
#include "ir/simplify.h"

#include "ir/iterate.h"

#include <math.h>

typedef struct {
    double low, high;
} Range;

static const Range ANY = {-INFINITY, INFINITY};

static Range product_range(const Node *a, const Node *b)
{
    double corners[] = {a->low * b->low, a->low * b->high, a->high * b->low, a->high * b->high};
    Range range = {INFINITY, -INFINITY};
    for (int k = 0; k < 4; k++) {
        if (isnan(corners[k]))
            return ANY;
        range = (Range){fmin(range.low, corners[k]), fmax(range.high, corners[k])};
    }
    return range;
}

static Range range_of(const Node *node)
{
    const Node *a = node->operands[0], *b = node->operands[1], *c = node->operands[2];
    switch (node->op) {
    case IR_CONSTANT:
        return (Range){ir_constant_value(node), ir_constant_value(node)};
    case IR_ROUNDS:
        return (Range){1, MAX_ROUNDS + 1};
    case IR_SIZE:
        return (Range){0, INT32_MAX};
    case IR_INDEX:
        return (Range){0, fmax(fmin(a->high, INT32_MAX) - 1, 0)};
    case IR_CHECKED:
        return (Range){0, fmax(b->high - 1, 0)};
    case IR_ARGMIN:
    case IR_ARGMAX:
        return (Range){-1, a->high};
    case IR_ADD:
        return (Range){a->low + b->low, a->high + b->high};
    case IR_SUB:
        return (Range){a->low - b->high, a->high - b->low};
    case IR_NEG:
        return (Range){-a->high, -a->low};
    case IR_MUL:
        return product_range(a, b);
    case IR_QUOTIENT:
        return a->low >= 0 && b->low >= 1 ? (Range){0, floor(a->high / b->low)} : ANY;
    case IR_MOD:
        return b->low >= 1 ? (Range){0, b->high - 1} : ANY;
    case IR_MIN:
        return (Range){fmin(a->low, b->low), fmin(a->high, b->high)};
    case IR_MAX:
        return (Range){fmax(a->low, b->low), fmax(a->high, b->high)};
    case IR_SELECT:
        return (Range){fmin(b->low, c->low), fmax(b->high, c->high)};
    default:
        return ANY;
    }
}

void bound_range(Node *node)
{
    Range range = node->type == TYPE_INTEGER ? range_of(node) : ANY;
    /* Past this, 64-bit arithmetic may have wrapped around, so neither end can be trusted. */
    bool is_exact = fabs(range.low) < 0x1p53 && fabs(range.high) < 0x1p53;
    node->low = is_exact ? range.low : ANY.low;
    node->high = is_exact ? range.high : ANY.high;
}
