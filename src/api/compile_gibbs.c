/* The compiler's passes that are particular to the Gibbs sampler, in order. */
#include "api/sampler_plan.h"

#include "base/rounding.h"
#include "front/lower_standard.h"
#include "model/sampling.h"
#include "model/sweep.h"

enum {
    TRIANGLES_TO_CONCLUDE = 2,
    MOST_GENERATOR_ARGUMENTS = 4,
    /* So many chains fill a GPU, and teams would only repeat their sweeps. */
    CHAINS_WITHOUT_TEAMS = 4096
};

static void add_generators(Model *model, Interface *interface, const Program *program)
{
    static const char *const NAMES[] = {"random_normal_between", "random_gamma", "random_beta"};
    Node *arguments[MOST_GENERATOR_ARGUMENTS];
    for (int k = 0; k < MOST_GENERATOR_ARGUMENTS; k++)
        arguments[k] = ir_unary(model->ir, IR_COORDINATE, ir_integer(model->ir, k));
    for (size_t k = 0; k < G_N_ELEMENTS(NAMES); k++)
        interface_add(
            model, interface, "The standard library's generator, with its arguments in x.",
            arena_printf(model->arena, "real model_%s(const Problem *problem, const real *x)",
                         NAMES[k]),
            returning(model->ir,
                      lower_standard_call(program, model, NAMES[k], arguments, nullptr, 0)),
            false);
}

static Layout lay_out(Model *model, Interface *interface, Request request, SweepNeeds needs,
                      int chains)
{
    int64_t triangle = (int64_t)model->free_count * (model->free_count + 1) / 2;
    interface->triangles = (int)MAX(PARTS_OF(needs.matrices, triangle), TRIANGLES_TO_CONCLUDE);
    if (!request.team && !needs.reads_observations &&
        request.batch->count_before_masking * (size_t)chains >= CHAINS_WITHOUT_TEAMS)
        request.team = 1;
    Layout layout = plan_layout(model, interface, &request, (Workload){.problems = chains});
    int64_t kept = needs.state + (layout.scratch_bytes ? 0 : needs.products);
    layout.state_bytes = (kept * (model->is_double ? 8 : 4) + 15) / 16 * 16;
    return layout;
}

static Interface chain_interface(Model *model, Results results)
{
    Interface interface = {};
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    add_problem_routines(model, &interface);
    /* Only the start and the saved densities need it. */
    interface_add(model, &interface, "Minus the log density, without its constant terms.",
                  "real model_cost(const Problem *problem, const real *x)",
                  returning(model->ir, total_cost(model->ir, factors, ALL_KINDS)), false);
    add_sampler_routines(model, &interface, factors, results);
    interface_set(model->arena, &interface, "HAS_HESSIANS", false);
    interface_set(model->arena, &interface, "EXTENDED", false);
    return interface;
}

SamplerPlan plan_gibbs(Model *model, const Request *request, Results results, int chains)
{
    if (model->free_count > MAX_IN_MATRIX)
        fail(model->diagnostics, (Span){}, "nuts and hmc take more",
             "gibbs takes at most %d free parameters", MAX_IN_MATRIX);
    Blocks blocks = find_blocks(model);
    unstretch_blocks(model, blocks);
    SamplerPlan plan = {chain_interface(model, results),
                        .helpers = SAMPLER_HELPERS " conditional.cl",
                        .drivers = "seam.cl exact_draws.cl gibbs.cl"};
    SweepNeeds needs = add_sweep_routines(model, &plan.interface, blocks, results);
    add_generators(model, &plan.interface, request->model->program);
    plan.layout = lay_out(model, &plan.interface, *request, needs, chains);
    plan.blocks = list_blocks(model->arena, blocks);
    return plan;
}
