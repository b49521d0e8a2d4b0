/* Recognises an objective that is a sum of squares, so that it can be solved as one. */
#include "model/model.h"

enum { MOST_KINDS_OF_SQUARE = 10000 };

typedef struct {
    Ir *ir;
    LIST(Factor) found;
} Search;

/* `weight * term`, summed over `index` where `condition` holds. */
typedef struct {
    Node *weight, *index, *condition;
} Context;

static bool add_square(Search *search, Node *term, Context context)
{
    Ir *ir = search->ir;
    Factor factor = {.kind = FACTOR_OBJECTIVE,
                     .index = context.index,
                     .condition = context.condition,
                     .offset = ir_real(ir, 0),
                     .is_square = true};
    if (ir_reads_parameters(term)) {
        bool is_negative = context.weight->op == IR_NEG || (context.weight->op == IR_CONSTANT &&
                                                            ir_constant_value(context.weight) < 0);
        if (term->op != IR_MUL || term->operands[0] != term->operands[1] || is_negative)
            return false;
        Node *root = ir_unary(ir, IR_ARGUMENT, term->operands[0]);
        term = ir_binary(ir, IR_MUL, root, root);
        PUSH(ir->arena, factor.arguments, root);
        PUSH(ir->arena, factor.information,
             (Weight){0, 0, ir_binary(ir, IR_MUL, ir_real(ir, 2), context.weight)});
    }
    factor.log_density = ir_unary(ir, IR_NEG, ir_binary(ir, IR_MUL, context.weight, term));
    PUSH(ir->arena, search->found, factor);
    return search->found.count <= MOST_KINDS_OF_SQUARE;
}

static bool split(Search *search, Node *term, Context context);

/* A sum inside another joins its loop. */
static bool split_sum(Search *search, Node *sum, Context context)
{
    Ir *ir = search->ir;
    Node *inner = sum->operands[0], *extent = inner->operands[0];
    if (extent->free || ir_reads_parameters(sum->operands[2]))
        return false;
    Bindings outside = {}, inside = {};
    Node *index = inner;
    if (context.index) {
        index = ir_index(ir, 0, ir_binary(ir, IR_MUL, context.index->operands[0], extent));
        bindings_set(&outside, context.index, ir_binary(ir, IR_QUOTIENT, index, extent));
        inside = outside;
        bindings_set(&inside, inner, ir_binary(ir, IR_MOD, index, extent));
    }
    Context joined = {ir_substitute_all(ir, context.weight, &outside), index,
                      ir_binary(ir, IR_AND, ir_substitute_all(ir, context.condition, &outside),
                                ir_substitute_all(ir, sum->operands[2], &inside))};
    return split(search, ir_substitute_all(ir, sum->operands[1], &inside), joined);
}

static bool split(Search *search, Node *term, Context context)
{
    Node *a = term->operands[0], *b = term->operands[1];
    Context negated = context;
    negated.weight = ir_unary(search->ir, IR_NEG, context.weight);
    if (!ir_reads_parameters(term))
        return add_square(search, term, context);
    if (term->op == IR_ADD || term->op == IR_SUB)
        return split(search, a, context) &&
               split(search, b, term->op == IR_ADD ? context : negated);
    if (term->op == IR_NEG)
        return split(search, a, negated);
    if (term->op == IR_MUL && !(ir_reads_parameters(a) && ir_reads_parameters(b))) {
        bool is_first_weight = !ir_reads_parameters(a);
        context.weight = ir_binary(search->ir, IR_MUL, context.weight, is_first_weight ? a : b);
        return split(search, is_first_weight ? b : a, context);
    }
    return term->op == IR_SUM ? split_sum(search, term, context)
                              : add_square(search, term, context);
}

void find_squares(Model *model)
{
    if (!model->objective_sign)
        return;
    Ir *ir = model->ir;
    Search search = {.ir = ir};
    Factor *objective = model->factors.items;
    while (objective->kind != FACTOR_OBJECTIVE)
        objective++;
    if (!split(&search, objective->log_density,
               (Context){ir_real(ir, -1), nullptr, ir_bool(ir, true)}))
        return;
    objective->log_density = ir_real(ir, 0); /* It keeps its requirements. */
    EACH_ITEM (Factor, square, search.found)
        PUSH(model->arena, model->factors, *square);
}
