#include "ir/digits.h"

#include <stdckdint.h>

static int64_t divisor_of(const Node *node)
{
    bool divides = (node->op == IR_QUOTIENT || node->op == IR_MOD) && node->type == TYPE_INTEGER;
    return divides && node->operands[1]->op == IR_CONSTANT
               ? MAX(node->operands[1]->value.integer, 0)
               : 0;
}

int64_t digit_stride(const Node *digit)
{
    int64_t stride = 1;
    if (digit->op == IR_MOD && divisor_of(digit))
        digit = digit->operands[0];
    for (; digit->op == IR_QUOTIENT; digit = digit->operands[0])
        if (ckd_mul(&stride, stride, divisor_of(digit)))
            return 0;
    return digit->op == IR_INDEX ? stride : 0;
}

/* Adds `term` to `quotient * divisor + rest`. */
static void divide_terms(Ir *ir, Node *term, int64_t divisor, Node **quotient, Node **rest)
{
    const Node *factor = term->op == IR_MUL ? term->operands[0] : nullptr;
    if (term->op == IR_ADD) {
        divide_terms(ir, term->operands[0], divisor, quotient, rest);
        divide_terms(ir, term->operands[1], divisor, quotient, rest);
    } else if (factor && factor->op == IR_CONSTANT && factor->value.integer % divisor == 0) {
        Node *times = ir_integer(ir, factor->value.integer / divisor);
        *quotient =
            ir_binary(ir, IR_ADD, *quotient, ir_binary(ir, IR_MUL, times, term->operands[1]));
    } else {
        *rest = ir_binary(ir, IR_ADD, *rest, term);
    }
}

static Node *unflatten_rule(Rewrite *self, Node *original)
{
    Ir *ir = self->ir;
    Node *node = rewrite_operands(self, original);
    /* Arithmetic on data could wrap around, and need not be a short sum. */
    if (!divisor_of(node) || node->reads)
        return node;
    Node *quotient = ir_integer(ir, 0), *rest = quotient;
    divide_terms(ir, node->operands[0], divisor_of(node), &quotient, &rest);
    if (quotient->low < 0 || rest->low < 0 || rest->high >= (double)divisor_of(node))
        return node;
    return node->op == IR_MOD ? rest : quotient;
}

Rewrite *unflattening_create(Ir *ir)
{
    return rewrite_create(ir, unflatten_rule, nullptr);
}

int64_t offset_stride(const Node *offset, int64_t slot)
{
    enum { DEEPEST = 24, FAR = 1 << 30 };
    if (!(offset->free & SLOT(slot)))
        return 0;
    if (offset->op == IR_INDEX || offset->depth > DEEPEST)
        return offset->op == IR_INDEX ? 1 : -1;
    const Node *a = offset->operands[0], *b = offset->operands[1];
    if (offset->op == IR_MUL && a->op == IR_CONSTANT && a->value.integer < FAR)
        return CLAMP(a->value.integer * offset_stride(b, slot), -1, FAR);
    if (offset->op == IR_MOD || offset->op == IR_CHECKED || offset->op == IR_NEG)
        return offset_stride(a, slot);
    if (offset->op == IR_QUOTIENT)
        return MIN(offset_stride(a, slot), 0);
    if (offset->op != IR_ADD && offset->op != IR_SUB && offset->op != IR_MIN &&
        offset->op != IR_MAX)
        return -1;
    int64_t first = offset_stride(a, slot), second = offset_stride(b, slot);
    return first < 0 || second < 0 ? -1 : MIN(first + second, FAR);
}
