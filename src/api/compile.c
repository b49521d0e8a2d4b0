/* The steps that compiling a fit, a sampler, a simulation and an evaluation share. */
#include "api/compile.h"

#include "api/compile_flows.h"
#include "emit/emit.h"
#include "emit/standalone.h"
#include "front/lower.h"
#include "plan/abreast.h"

Model *lower_model(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    Model *model = model_for_batch(arena, diagnostics, request->batch, request->purpose);
    model->ir->is_patient = request->only_checks;
    model->is_double = request->tier != TIER_SINGLE;
    lower_program(request->model->program, model);
    return model;
}

void settle_model(Model *model, const Request *request)
{
    bool simulates = model->purpose == PURPOSE_SIMULATE;
    if (!simulates && (!model->factors.count || !model->parameters.count))
        fail(model->diagnostics, (Span){},
             "a model needs `param`, and `~`, `target +=` or `minimize`", "%s has nothing to %s",
             request->model->sources.items[0].path,
             model->purpose == PURPOSE_FIT ? "fit" : "sample");
    apply_transforms(model);
    settle_data(model);
    if (!simulates) {
        find_squares(model);
        assign_coordinates(model);
    }
    model_check_size(model, (Span){});
    if (model->is_spread && request->standalone)
        fail(model->diagnostics, (Span){}, "run it with `modelc sample`, or through the library",
             "a model with a field or over %d parameters is spread over the whole device as many "
             "kernels, so it cannot be written as a standalone file",
             MAX_PARAMETERS);
    if (model->is_spread && model->purpose == PURPOSE_FIT)
        fail(model->diagnostics, (Span){}, "use `modelc sample`",
             "a model with `circulant_sqrt` can be sampled, simulated and evaluated, but not "
             "fitted");
    /* The job then tries again with the inputs as they were given. */
    if (model->is_spread && request->batch->has_large_inputs)
        fail(model->diagnostics, (Span){}, nullptr,
             "a field's shared data must stay with the host");
}

Model *build_model(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    Model *model = lower_model(arena, diagnostics, request);
    settle_model(model, request);
    return model;
}

/* The longest outermost loop, for a problem of typical size. */
static double typical_observations(Model *model, const Columns *columns)
{
    double longest = 1;
    EACH_ITEM (Factor, factor, model->factors) {
        Nodes nodes = ir_collect(
            model->ir, ir_sum(model->ir, factor->index, factor->log_density, factor->condition));
        EACH_ITEM (Node *, node, nodes) {
            const Node *extent =
                is_wide_reduction(*node) ? (*node)->operands[0]->operands[0] : nullptr;
            if (extent && extent->op == IR_CONSTANT)
                longest = MAX(longest, ir_constant_value(extent));
            else if (extent && columns->row_starts && columns->problem_count)
                longest = MAX(longest, (double)columns->row_starts[columns->problem_count] /
                                           (double)columns->problem_count);
        }
    }
    return longest;
}

Target target_of(const Device *device)
{
    return (Target){device->info.is_gpu,
                    device->has_shuffle,
                    device->vector_bytes,
                    (int)device->info.compute_units,
                    (int)MIN(device->largest_group, INT32_MAX),
                    (int)MIN(device->local_bytes, INT32_MAX),
                    (double)device->info.memory_bytes};
}

Summing summing_for(const Request *request)
{
    if (request->tier == TIER_EXTENDED)
        return SUMMING_EXTENDED;
    return request->device->info.is_gpu || request->team > 1 ? SUMMING_PLAIN : SUMMING_IN_LANES;
}

static int chosen_groups(void)
{
    enum { MOST_GROUPS = 1024 };
    const char *text = g_getenv("MODELC_TEAM_GROUPS");
    guint64 groups = 0;
    if (text)
        g_ascii_string_to_unsigned(text, 10, 1, MOST_GROUPS, &groups, nullptr);
    return (int)groups;
}

Layout plan_layout(Model *model, const Interface *interface, const Request *request,
                   Workload workload)
{
    bool is_extended = request->tier == TIER_EXTENDED;
    workload.team = is_extended ? 0 : (int)request->team;
    if (!request->keeps_to_groups && !request->standalone) {
        workload.teams_a_problem = (int)workload.problems;
        workload.groups = chosen_groups();
    }
    workload.problems *= (double)request->batch->count_before_masking;
    workload.observations = typical_observations(model, &request->batch->columns);
    Target target = target_of(request->device);
    if (!target.is_gpu) /* PoCL counts the cores that this process may not use. */
        target.compute_units = MIN(target.compute_units, (int)g_get_num_processors());
    return choose_layout(model, interface, target, workload, is_extended);
}

double problems_abreast(const Request *request)
{
    return request->standalone || request->team ? 0 : (double)request->batch->count_before_masking;
}

static const char *const *input_types(Model *model, const Columns *columns)
{
    const char **types = NEW_ARRAY(model->arena, const char *, model->inputs.count);
    const Column *column = columns->columns;
    for (int tag = 0; tag < model->inputs.count; tag++)
        if (!model->inputs.items[tag].is_shared)
            types[tag] = device_type_name(sent_type(column++, model->is_double));
    return types;
}

const char *write_program(Model *model, const Interface *interface, const Stages *stages,
                          Layout *layout, const Request *request, const char *helpers,
                          const char *drivers)
{
    GHashTable *lines =
        request->standalone ? quote_model(request->standalone, model, interface) : nullptr;
    Interface whole = *interface;
    interface_set(model->arena, &whole, "HAS_LARGE_RESULTS", model->has_large_results);
    return emit_program(&(Emission){model, &whole, stages, layout,
                                    input_types(model, &request->batch->columns),
                                    request->result_bytes, helpers, drivers, lines});
}

KernelPlan plan_with(const Model *model, const Stages *stages, Results results)
{
    return (KernelPlan){.is_double = model->is_double,
                        .result_bytes = (size_t)result_bytes(results),
                        .reals = (const double *)stages->reals->data,
                        .integers = (const int64_t *)stages->integers->data,
                        .real_count = stages->reals->len,
                        .integer_count = stages->integers->len,
                        .flows = stages->flows ? describe_flows(model->arena, stages->flows)
                                               : (FlowPlan){}};
}

Launch launch_of(const char *source, const char *name, const Layout *layout, int items)
{
    size_t problems = (size_t)layout->problems_at_once;
    size_t teams = problems * (size_t)MAX(items / layout->team, 1);
    return (Launch){source,
                    name,
                    (size_t)items,
                    (size_t)layout->group,
                    .board_bytes =
                        teams ? BOARD_BYTES(teams, (size_t)(layout->team / layout->group)) : 0,
                    .most_problems = problems,
                    .abreast = (size_t)layout->abreast,
                    .work_bytes = {[WORK_SCRATCH] = (size_t)layout->scratch_bytes,
                                   [WORK_SORTING] = (size_t)layout->tape_bytes,
                                   [WORK_STATES] = (size_t)layout->state_bytes}};
}

KernelPlan plan_as_one_kernel(Model *model, const Request *request, Interface *interface,
                              Results results, TeamProgram program)
{
    Layout layout =
        simulation_layout(model, target_of(request->device),
                          (Workload){(double)request->batch->count_before_masking,
                                     (double)program.longest_loop, .team = (int)request->team});
    const char *routines[] = {arena_printf(model->arena, "model_%s(", program.kernel), nullptr};
    plan_abreast(model, interface, &layout, target_of(request->device), problems_abreast(request),
                 routines);
    Stages stages = stage_routines(model, interface, &layout);
    const char *source = write_program(
        model, interface, &stages, &layout, request,
        arena_printf(model->arena, "abreast.cl%s%s", *program.helpers ? " " : "", program.helpers),
        program.drivers);
    KernelPlan plan = plan_with(model, &stages, results);
    plan.launches[plan.launch_count++] = launch_of(source, program.kernel, &layout, layout.team);
    return plan;
}

void set_seed(Options *options, unsigned long long seed)
{
    options->seed_low = (unsigned)seed;
    options->seed_high = (unsigned)(seed >> 32);
}
