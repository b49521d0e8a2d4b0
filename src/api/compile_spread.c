/* The compiler's passes that are particular to a sampler that is spread over the device. Its own
 * kernels are one program, and the flows that compute the model another. */
#include "api/compile_flows.h"
#include "api/sampler_plan.h"
#include "base/rounding.h"
#include "front/lower_standard.h"

#define COMMON_FILES "philox.cl random.cl record.cl spread_chain.cl"

enum {
    PARTICLE_VECTORS = 4,
    ALIGNMENT = 64,
    /* A model's own random numbers count from 0. */
    FIRST_EXACT_USE = 1 << 24,
    USES_A_BLOCK = 1 << 8
};

static Node *draw_gamma(const void *program, Model *model, Node *shape, Node *index, int block)
{
    return lower_standard_call(program, model, "random_gamma", &shape, index,
                               FIRST_EXACT_USE + USES_A_BLOCK * block);
}

SamplerPlan plan_spread(Model *model, const Request *request, Results results, int chains)
{
    Arena *arena = model->arena;
    SpreadSampler *sampler = NEW(arena, SpreadSampler);
    *sampler = build_spread_sampler(
        model, results,
        (SpreadTools){hoisting_create(model->ir), draw_gamma, request->model->program});
    SamplerPlan plan = {sampler->interface, .helpers = COMMON_FILES " running.cl",
                        .drivers = "team_vectors.cl " HAMILTONIAN_FILES " spread_walk.cl",
                        .spread = sampler};
    int64_t vectors = PARTICLE_VECTORS + add_hamiltonian_settings(model, &plan.interface, request);
    int64_t length = ROUND_UP((int64_t)model->free_count, ALIGNMENT),
            running = ROUND_UP(plan.interface.running_length, ALIGNMENT);
    plan.chain_bytes = (vectors * length + 2 * running) * (model->is_double ? 8 : 4);
    interface_set(arena, &plan.interface, "VECTOR_LENGTH", length);
    interface_set(arena, &plan.interface, "CHAIN_VECTORS", vectors);
    interface_set(arena, &plan.interface, "RUNNING_LENGTH", running);
    interface_set(arena, &plan.interface, "CHAIN_BYTES", plan.chain_bytes);
    plan.layout = plan_layout(model, &plan.interface, request,
                              (Workload){chains, .elements = model->free_count});
    plan.layout.width = MAX(plan.layout.width, UNIFORMS_A_CALL); /* For the momenta. */
    plan.layout.scratch_bytes = plan.layout.state_bytes = 0;
    if (sampler->exact.count)
        plan.blocks = list_blocks(arena, sampler->exact);
    return plan;
}

const char *write_spread_flows(Model *model, const Request *request, const SamplerPlan *plan,
                               Stages *stages, int chains)
{
    /* In the order of contract.h's orders. */
    const FlowSource sources[] = {{"start", plan->spread->start, false},
                                  {"gradient", plan->spread->gradient, true},
                                  {"record", plan->spread->record, true}};
    Target target = flow_target(request->device);
    Layout layout = flow_layout(model, target);
    plan_flows(model, stages, &layout, target, chains, sources, G_N_ELEMENTS(sources));
    Interface settings = {.settings = plan->interface.settings};
    return write_program(model, &settings, stages, &layout, request, COMMON_FILES,
                         "spread_flows.cl");
}
