/* The rows of draws are read as if they were coordinates. Each observation's densities are summed
 * over all draws before the next observation's, so no memory is needed for them. */
#include "model/waic.h"

#include "base/rounding.h"
#include "runtime/kernels/contract.h"

/* More would take long, and leave the error far below that from the data's own scatter. */
enum { MOST_DRAWS_WEIGHED = 20000 };

typedef struct {
    Model *model;
    const int64_t *rows;
    Node *draw;
    int64_t stride;
    Rewrite *unwrapped;
} Reading;

static Node *read_rule(Rewrite *self, Node *node)
{
    if (node->op != IR_PARAMETER)
        return node->reads & READS_PARAMETERS ? rewrite_operands(self, node) : node;
    Ir *ir = self->ir;
    const Reading *reading = self->context;
    const Parameter *parameter = &reading->model->parameters.items[node->tag];
    if (parameter->wrapped && self != reading->unwrapped)
        return rewrite(reading->unwrapped, parameter->wrapped);
    Node *row = ir_binary(ir, IR_ADD, ir_integer(ir, reading->rows[node->tag]),
                          rewrite(self, node->operands[0]));
    Node *start = ir_binary(ir, IR_MUL, row, ir_integer(ir, reading->stride));
    return ir_unary(ir, IR_COORDINATE, ir_binary(ir, IR_ADD, start, reading->draw));
}

static void add_factor(Ir *ir, Steps *steps, Factor factor, Node *draw_index, bool has_lanes)
{
    Node *index = factor.index ? factor.index : ir_index(ir, 0, ir_integer(ir, 1));
    Node *is_used = factor.condition;
    if (has_lanes)
        is_used = ir_binary(ir, IR_AND, is_used,
                            ir_make(ir, IR_IS_LIVE, TYPE_BOOL, 0, index, nullptr, nullptr));
    Steps *body = add_loop(ir, steps, LOOP_WIDE, index, nullptr);
    add_statement(ir, body, "Densities densities = {0};", nullptr, nullptr, nullptr);
    add_statement(ir, add_loop(ir, body, LOOP_PLAIN, draw_index, nullptr),
                  "add_density(&densities, (reals)($0));",
                  ir_binary(ir, IR_ADD, factor.log_density, factor.offset), nullptr, nullptr);
    add_statement(ir, body, "add_observation(&criterion, &densities, (reals)($0));",
                  ir_select(ir, is_used, ir_real(ir, 1), ir_real(ir, 0)), nullptr, nullptr);
}

void add_waic(Model *model, Interface *interface, Results results, int draws, bool has_lanes)
{
    Ir *ir = model->ir;
    int every = PARTS_OF(draws, MOST_DRAWS_WEIGHED);
    Node *draw_index = ir_index(ir, FIRST_DERIVATIVE_SLOT, ir_integer(ir, draws / every));
    Reading reading = {model, interface->value_rows,
                       ir_binary(ir, IR_MUL, ir_integer(ir, every), draw_index),
                       draws + SUMMARY_COUNT, rewrite_create(ir, read_rule, &reading)};
    Rewrite *rows = rewrite_create(ir, read_rule, &reading);
    Steps steps = {};
    add_statement(ir, &steps, "Criterion criterion = {0};", nullptr, nullptr, nullptr);
    EACH_ITEM (Factor, factor, model->factors)
        if (is_observed(factor))
            add_factor(ir, &steps, factor_rewrite(rows, *factor), draw_index, has_lanes);
    if (steps.count == 1)
        fail(model->diagnostics, (Span){}, "they are the data on the left of `~`, and `target +=`",
             "WAIC needs observations, and this model has none");
    add_statement(ir, &steps, "Waic waic = finish_waic(problem->team, &criterion);", nullptr,
                  nullptr, nullptr);
    EACH_ITEM (Result, result, results)
        if (result->kind == RESULT_WAIC)
            put_result(ir, &steps, result, "$0",
                       arena_printf(model->arena, "waic.%s", result->name), nullptr);
    interface_add(
        model, interface, "Writes the criterion. x holds the rows of draws.",
        "void model_waic(const Problem *problem, global const real *x, const Output *out)", steps,
        false);
    interface_set(model->arena, interface, "WANTS_WAIC", true);
}
