/* The compiler's passes for an evaluation, in order, and how it takes its inputs. */
#include "api/compile_flows.h"

#include "api/large_inputs.h"
#include "model/evaluation.h"

#include <math.h>
#include <string.h>

/* The host holds shared data as doubles. */
static bool outgrows_double(const modelc_input *input)
{
    if (input->type != MODELC_INT64 && input->type != MODELC_UINT64)
        return false;
    for (size_t k = number_count(input); k-- > 0;) {
        double value;
        modelc_convert(&value, MODELC_FLOAT64, (const int64_t *)input->values + k, input->type, 1);
        if (fabs(value) >= LARGEST_WHOLE_CONSTANT)
            return true;
    }
    return false;
}

static bool has_draw_axes(const modelc_model *model, const modelc_input *input)
{
    const modelc_variable *variable = find_variable(model, input->name);
    return variable && variable->kind == MODELC_PARAMETER && input->role == MODELC_VALUE &&
           input->rank == variable->rank + 2 && input->rank <= MODELC_MAX_RANK;
}

static bool goes_to_the_kernel(const modelc_model *model, const modelc_batch *batch,
                               const modelc_input *input)
{
    if (input->layout != MODELC_SHARED || !input->values || input->rank > MODELC_MAX_RANK)
        return false;
    return has_draw_axes(model, input) ||
           is_too_large_for_host(model, batch, input, PURPOSE_EVALUATE) || outgrows_double(input);
}

static void take_draw_axes(Diagnostics *diagnostics, modelc_input *input, size_t *axes)
{
    if (axes[0] && memcmp(axes, input->shape, 2 * sizeof *axes) != 0)
        fail(diagnostics, (Span){0}, NULL,
             "`%s` has %zu chains of %zu draws, but another parameter has %zu of %zu", input->name,
             input->shape[0], input->shape[1], axes[0], axes[1]);
    if (!number_count(input) || number_count(input) > MAX_EXTENT)
        fail(diagnostics, (Span){0}, NULL, "`%s` must have from 1 to %d values for each problem",
             input->name, MAX_EXTENT);
    memcpy(axes, input->shape, 2 * sizeof *axes);
    input->rank -= 2;
    memmove(input->shape, input->shape + 2, input->rank * sizeof *input->shape);
}

BoundBatch bind_evaluation(Arena *arena, Diagnostics *diagnostics, const modelc_model *model,
                           const modelc_batch *given)
{
    modelc_batch batch = *given;
    modelc_input *inputs = NEW_ARRAY(arena, modelc_input, given->input_count);
    size_t draw_axes[2] = {0};
    batch.inputs = inputs;
    for (size_t k = 0; k < given->input_count; k++) {
        inputs[k] = given->inputs[k];
        if (goes_to_the_kernel(model, given, &inputs[k]))
            give_to_each_problem(arena, &inputs[k]);
        if (has_draw_axes(model, &inputs[k]))
            take_draw_axes(diagnostics, &inputs[k], draw_axes);
    }
    BoundBatch bound = bind_batch(arena, diagnostics, model, &batch);
    note_common_columns(&bound);
    memcpy(bound.draw_axes, draw_axes, sizeof draw_axes);
    Column *column = (Column *)bound.columns.columns;
    for (int k = 0; k < bound.inputs.count; k++) {
        Input *input = &bound.inputs.items[k].input;
        if (has_draw_axes(model, &given->inputs[k])) {
            input->draws = (int64_t)(draw_axes[0] * draw_axes[1]);
            column->length *= (size_t)input->draws;
        }
        column += !input->is_shared;
    }
    return bound;
}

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
            extent = ir_binary(ir, IR_MUL, ir_make(ir, IR_SIZE, TYPE_INTEGER, 0, NULL, NULL, NULL),
                               extent);
        Node *index = ir_index(ir, 0, extent);
        Node *value = ir_make(ir, input->is_shared ? IR_SHARED_INPUT : IR_PROBLEM_INPUT, TYPE_REAL,
                              tag, index, NULL, NULL);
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
    Layout layout =
        simulation_layout(model, target_of(request->device),
                          (Workload){(double)request->batch->count_before_masking,
                                     (double)evaluation->longest_loop, .team = (int)request->team});
    Stages stages = stage_routines(model, &evaluation->interface, &layout);
    const char *source = write_program(model, &evaluation->interface, &stages, &layout, request,
                                       helpers_of(evaluation), "evaluate.cl");
    KernelPlan plan = plan_with(model, &stages, evaluation->results);
    plan.launches[plan.launch_count++] = launch_of(source, "evaluate", &layout, layout.team);
    return plan;
}

static KernelPlan plan_for_the_device(Model *model, const Request *request, Target target,
                                      Evaluation *evaluation)
{
    FlowSource sources[] = {
        {.name = "clear"},
        {"evaluate", .steps = spread_results(model, evaluation->products, evaluation->draws,
                                             evaluation->is_usable, evaluation->is_usable)}};
    if (evaluation->draws > 1)
        add_statement(model->ir, &sources[0].steps, "set_status(out, STATUS_OK);", NULL, NULL,
                      NULL);
    return plan_as_flows(model, request, target, &evaluation->interface, evaluation->results,
                         (FlowProgram){sources, G_N_ELEMENTS(sources), (int)evaluation->draws,
                                       helpers_of(evaluation), "evaluate_flow.cl", NULL});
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
    plan.options.seed_low = (unsigned)request->evaluate.seed;
    plan.options.seed_high = (unsigned)(request->evaluate.seed >> 32);
    return (Compiled){plan, evaluation.results, .method = MODELC_METHOD_AUTO};
}
