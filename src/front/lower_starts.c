/* Lowers `starts`, and keeps `start_number` to the starts. */
#include "front/lowering.h"

#include "model/starts.h"

#include <math.h>

void lower_starts(Lowering *lowering, const Statement *starts)
{
    Model *model = lowering->model;
    Node *count = lower_whole(lowering, starts->value, "the number of starts");
    if (!model->has_batch && count->op != IR_CONSTANT && !(count->reads & READS_PARAMETERS))
        return;
    int64_t value = is_known_to_host(count) ? evaluate(model->evaluator, count).integer : 0;
    if (value < 1 || value > MAX_STARTS)
        fail(lowering->diagnostics, starts->value->span, nullptr,
             "the number of starts must be from 1 to %d, and the same for all problems",
             MAX_STARTS);
    /* Each part can ask for its own. */
    model->starts = MAX(model->starts, (int)value);
}

Node *lower_start_number(Lowering *lowering)
{
    lowering->reads_start_number = true;
    return ir_make(lowering->ir, IR_START_NUMBER, TYPE_INTEGER, 0, nullptr, nullptr, nullptr);
}

typedef struct {
    Diagnostics *diagnostics;
    Span span;
} Search;

static Node *refusing_rule(Rewrite *self, Node *node)
{
    const Search *search = self->context;
    if (node->op == IR_START_NUMBER)
        fail(search->diagnostics, search->span, nullptr,
             "only a parameter's `start` can depend on `start_number`");
    return node->reads & READS_PARAMETERS ? rewrite_operands(self, node) : node;
}

static void refuse_in(Rewrite *refusing, Span span, Node *node)
{
    ((Search *)refusing->context)->span = span;
    rewrite(refusing, node);
}

void settle_start_number(Lowering *lowering)
{
    if (!lowering->reads_start_number)
        return;
    Ir *ir = lowering->ir;
    Model *model = lowering->model;
    Search search = {.diagnostics = lowering->diagnostics};
    Rewrite *refusing = rewrite_create(ir, refusing_rule, &search);
    EACH_ITEM (Parameter, parameter, model->parameters) {
        Node *others[] = {parameter->lower,   parameter->upper,   parameter->step,
                          parameter->wrapped, parameter->encoded, parameter->decoded};
        for (size_t k = 0; k < G_N_ELEMENTS(others); k++)
            refuse_in(refusing, parameter->span, others[k]);
        /* A start that the caller gives replaces only the first of those that the model names. */
        if (parameter->given_start && parameter->start &&
            ir_contains(ir, parameter->start, IR_START_NUMBER, ANY_TAG))
            parameter->given_start =
                ir_select(ir, ir_binary(ir, IR_EQ, lower_start_number(lowering), ir_integer(ir, 0)),
                          parameter->given_start, ir_real(ir, NAN));
    }
    EACH_ITEM (Factor, factor, model->factors) {
        search.span = factor->span;
        factor_rewrite(refusing, *factor);
    }
    EACH_ITEM (Constraint, constraint, model->constraints)
        refuse_in(refusing, constraint->span, constraint->slack);
    EACH_ITEM (Check, check, model->checks)
        refuse_in(refusing, check->span, check->holds);
    EACH_ITEM (Output, output, model->outputs)
        refuse_in(refusing, output->span, output->value);
    EACH_ITEM (Datum, datum, model->data)
        refuse_in(refusing, datum->span, datum->value);
}
