#include "model/cost.h"

#include "ir/expand.h"

#include <math.h>

/* Moves the terms that read no parameter from `sign * term` into the factor's offset. They would
 * only cost time, and drown small changes in rounding. */
static Node *without_constants(Ir *ir, Factor *factor, Node *term, bool is_negated, int depth)
{
    if (!(term->reads & READS_PARAMETERS)) {
        factor->offset = ir_binary(ir, is_negated ? IR_SUB : IR_ADD, factor->offset, term);
        return ir_real(ir, 0);
    }
    bool is_additive = term->op == IR_ADD || term->op == IR_SUB || term->op == IR_NEG;
    if (!is_additive || depth == 0)
        return term;
    Node *operands[3] = {nullptr, nullptr, nullptr};
    for (int k = 0; k < op_table[term->op].operands; k++) {
        bool flips = term->op == IR_NEG || (term->op == IR_SUB && k == 1);
        operands[k] =
            without_constants(ir, factor, term->operands[k], is_negated != flips, depth - 1);
    }
    return ir_rebuild(ir, term, operands);
}

typedef struct {
    const Node *index;
    Node *value;
} Element;

static Node *element_rule(Rewrite *self, Node *node)
{
    const Element *element = self->context;
    return ir_substitute(self->ir, node, element->index, element->value);
}

static bool is_worth_writing_out(Ir *ir, const Factor *factor)
{
    const Node *extent = factor->index ? factor->index->operands[0] : nullptr;
    return extent && extent->op == IR_CONSTANT && extent->value.integer <= LONGEST_UNROLLED &&
           picks_coordinate(ir, factor->log_density, factor->index);
}

Factors decode_factors(Model *model, ScaleUse scale_use)
{
    enum { DEEPEST_CONSTANT = 8 };
    Ir *ir = model->ir;
    Rewrite *decoding = decoding_create(model, scale_use), *unrolling = unrolling_create(ir);
    Factors factors = {};
    EACH_ITEM (Factor, written, model->factors) {
        Factor factor = factor_rewrite(decoding, *written);
        factor.log_density =
            without_constants(ir, &factor, factor.log_density, false, DEEPEST_CONSTANT);
        if (!is_worth_writing_out(ir, &factor)) {
            PUSH(ir->arena, factors, factor_rewrite(unrolling, factor));
            continue;
        }
        for (int64_t k = 0; k < factor.index->operands[0]->value.integer; k++) {
            Element element = {factor.index, ir_integer(ir, k)};
            Factor single = factor_rewrite(rewrite_create(ir, element_rule, &element), factor);
            single.index = nullptr;
            PUSH(ir->arena, factors, factor_rewrite(unrolling, single));
        }
    }
    return factors;
}

static Node *factor_cost(Ir *ir, const Factor *factor)
{
    Node *term = ir_unary(ir, IR_NEG, factor->log_density), *is_allowed = ir_bool(ir, true);
    Node *infinite = ir_real(ir, INFINITY);
    EACH_ITEM (Node *, item, factor->requirements) {
        Node *holds = *item;
        if (holds->free && (holds->reads & READS_PARAMETERS)) {
            term = ir_select(ir, holds, term, infinite);
            continue;
        }
        /* The others need no loop at each evaluation. */
        Node *fails = ir_unary(ir, IR_NOT, holds);
        fails = holds->free
                    ? ir_any(ir, factor->index, ir_binary(ir, IR_AND, factor->condition, fails))
                    : ir_binary(ir, IR_AND, ir_any(ir, factor->index, factor->condition), fails);
        is_allowed = ir_binary(ir, IR_AND, is_allowed, ir_unary(ir, IR_NOT, fails));
    }
    return ir_select(ir, is_allowed, ir_sum(ir, factor->index, term, factor->condition), infinite);
}

Node *total_cost(Ir *ir, Factors factors, unsigned kinds)
{
    Node *total = ir_real(ir, 0);
    EACH_ITEM (Factor, factor, factors)
        if (KIND(factor->kind) & kinds)
            total = ir_binary(ir, IR_ADD, total, factor_cost(ir, factor));
    return total;
}

Node *total_offset(Ir *ir, Factors factors, unsigned kinds)
{
    Node *total = ir_real(ir, 0);
    EACH_ITEM (Factor, factor, factors)
        if (KIND(factor->kind) & kinds)
            total = ir_binary(ir, IR_ADD, total,
                              ir_sum(ir, factor->index, factor->offset, factor->condition));
    return total;
}

Node *total_log_density(Ir *ir, Factors factors, unsigned kinds)
{
    return ir_binary(ir, IR_SUB, total_offset(ir, factors, kinds), total_cost(ir, factors, kinds));
}

Node *known_cost(Ir *ir)
{
    return ir_make(ir, IR_KNOWN_COST, TYPE_REAL, 0, nullptr, nullptr, nullptr);
}
