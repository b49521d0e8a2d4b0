/* The compiler's passes for an evaluation, in order. */
#include "api/compile_flows.h"

#include "model/evaluation.h"

#include <math.h>

/* A whole number that came as a real may have been rounded, when it was read or on its way to the
 * kernel. */
static void require_exact_inputs(Model *model, const Request *request)
{
    Ir *ir = model->ir;
    for (int tag = 0; tag < request->batch->inputs.count; tag++) {
        const BoundInput *bound = &request->batch->inputs.items[tag];
        const Input *input = &bound->input;
        const modelc_variable *variable = find_variable(request->model, input->name);
        if (!variable->is_integer || variable->kind == MODELC_SIZE || bound->type < MODELC_FLOAT32)
            continue;
        int bits = model->is_double || input->is_shared ? 53 : 24;
        Node *extent = ir_integer(ir, input->length);
        if (input->is_ragged)
            extent =
                ir_binary(ir, IR_MUL,
                          ir_make(ir, IR_SIZE, TYPE_INTEGER, 0, nullptr, nullptr, nullptr), extent);
        Node *index = ir_index(ir, 0, extent);
        Node *value = ir_make(ir, input->is_shared ? IR_SHARED_INPUT : IR_PROBLEM_INPUT, TYPE_REAL,
                              tag, index, nullptr, nullptr);
        const char *message = arena_printf(
            model->arena,
            "`%s` is too large to be exact as text or as a real; give it as integers, in NPY",
            input->name);
        PUSH(model->arena, model->checks,
             (Check){
                 {0},
                 message,
                 index,
                 ir_bool(ir, true),
                 ir_binary(ir, IR_LT, ir_unary(ir, IR_ABS, value), ir_real(ir, ldexp(1, bits)))});
    }
}

static const char *helpers_of(const Evaluation *evaluation)
{
    return evaluation->is_random ? "philox.cl random.cl" : "";
}

static KernelPlan plan_for_teams(Model *model, const Request *request, Evaluation *evaluation)
{
    add_evaluation_routines(model, evaluation);
    return plan_as_one_kernel(
        model, request, &evaluation->interface, evaluation->results,
        (TeamProgram){"evaluate", helpers_of(evaluation), "evaluate.cl", evaluation->longest_loop});
}

static KernelPlan plan_for_the_device(Model *model, const Request *request, Target target,
                                      Evaluation *evaluation)
{
    FlowSource sources[] = {
        {.name = "clear"},
        {"evaluate", .steps = spread_results(model, evaluation->products, evaluation->draws,
                                             evaluation->is_usable, evaluation->is_usable)}};
    if (evaluation->draws > 1)
        add_statement(model->ir, &sources[0].steps, "set_status(out, STATUS_OK);", nullptr, nullptr,
                      nullptr);
    return plan_as_flows(model, request, target, &evaluation->interface, evaluation->results,
                         (FlowProgram){sources, G_N_ELEMENTS(sources), (int)evaluation->draws,
                                       helpers_of(evaluation), "evaluate_flow.cl", nullptr});
}

Evaluation evaluation_of(Model *model, const Request *request)
{
    const BoundBatch *batch = request->batch;
    return build_evaluation(
        model,
        (EvaluationChoice){{request->only, request->only_count, request->result_bytes,
                            .chains = (int)batch->draw_axes[0], .draws = (int)batch->draw_axes[1]},
                           (int64_t)longest_problem(&batch->columns)});
}

Compiled compile_evaluation(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    Model *model = lower_model(arena, diagnostics, request);
    require_exact_inputs(model, request);
    Evaluation evaluation = evaluation_of(model, request);
    Target target;
    KernelPlan plan =
        prefers_flow(model, request, evaluation.products, evaluation.is_usable, &target)
            ? plan_for_the_device(model, request, target, &evaluation)
            : plan_for_teams(model, request, &evaluation);
    set_seed(&plan.options, request->evaluate.seed);
    return (Compiled){plan, evaluation.results, .method = MODELC_METHOD_AUTO};
}
