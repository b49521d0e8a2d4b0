/* The compiler's passes for a simulation, in order. */
#include "api/compile_flows.h"

#include "model/simulation.h"

#define HELPERS "philox.cl random.cl"

static KernelPlan plan_for_teams(Model *model, const Request *request, Results results,
                                 Simulation *simulation)
{
    add_simulation_routines(model, simulation);
    int64_t longest = 1;
    EACH_ITEM (Result, result, results)
        longest = MAX(longest, result->length);
    return plan_as_one_kernel(
        model, request, &simulation->interface, results,
        (TeamProgram){"simulate", HELPERS, "attempts.cl simulate.cl", longest});
}

static KernelPlan plan_for_the_device(Model *model, const Request *request, Target target,
                                      Results results, Simulation *simulation)
{
    Ir *ir = model->ir;
    Node *has_values = simulation->is_usable;
    if (simulation->has_bounds)
        has_values = ir_binary(ir, IR_AND, has_values,
                               ir_variable(ir, "is_drawn", TYPE_BOOL, ir_integer(ir, 0)));
    interface_set(model->arena, &simulation->interface, "HAS_BOUNDS", simulation->has_bounds);
    FlowSource source = {"simulate", .steps = spread_results(model, simulation->products, 1,
                                                             simulation->is_usable, has_values)};
    return plan_as_flows(model, request, target, &simulation->interface, results,
                         (FlowProgram){&source, 1, .instances = 1, HELPERS,
                                       "attempts.cl simulate_flow.cl",
                                       simulation->has_bounds ? "attempt" : nullptr});
}

Compiled compile_simulation(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    Model *model = build_model(arena, diagnostics, request);
    Results results = list_results(model, (ResultChoice){request->only, request->only_count,
                                                         .real_bytes = request->result_bytes});
    Simulation simulation = build_simulation(model, results);
    Target target;
    KernelPlan plan =
        prefers_flow(model, request, simulation.products, simulation.is_usable, &target)
            ? plan_for_the_device(model, request, target, results, &simulation)
            : plan_for_teams(model, request, results, &simulation);
    set_seed(&plan.options, request->simulate.seed);
    return (Compiled){plan, results, .method = MODELC_METHOD_AUTO};
}
