/* The compiler's passes that are particular to NUTS and HMC. */
#include "api/sampler_plan.h"

#include "api/choose_sampler.h"
#include "api/slicing.h"
#include "base/rounding.h"
#include "model/hamiltonian.h"
#include "plan/slices.h"

enum { DEFAULT_DEPTH = 10 };

/* phase_space.cl and conclude.cl check these. */
enum { KEPT_VECTORS = 19, VECTORS_A_LEVEL = 3, DENSE_MATRICES = 4, CHAIN_REALS = 32 };

int64_t add_hamiltonian_settings(Model *model, Interface *interface, const Request *request)
{
    const modelc_sample_options *options = &request->sample;
    modelc_mass mass = choose_mass(model, options);
    int64_t depth = options->max_depth ? options->max_depth : DEFAULT_DEPTH;
    interface_set(model->arena, interface, "MAX_DEPTH", depth);
    interface_set(model->arena, interface, "DENSE", mass == MODELC_MASS_DENSE);
    interface_set(model->arena, interface, "MASS_IS_GIVEN", mass == MODELC_MASS_GIVEN);
    return KEPT_VECTORS + VECTORS_A_LEVEL * (depth + 1) +
           (mass == MODELC_MASS_DENSE ? DENSE_MATRICES * (int64_t)model->free_count : 0);
}

SamplerPlan plan_hamiltonian(Model *model, const Request *request, Results results, int chains)
{
    const modelc_sample_options *options = &request->sample;
    bool is_sliced = !has_wraps(model) && !has_whole_parameter(model) &&
                     takes_slices(model, request, chains, false);
    Summing summing = is_sliced ? SUMMING_IN_SLICES : summing_for(request);
    SamplerPlan plan = {.interface = build_hamiltonian_interface(model, results, summing)};
    plan.helpers = arena_printf(model->arena, "%s" SAMPLER_HELPERS " gradient.cl",
                                set_slices(model, &plan.interface, is_sliced));
    plan.drivers =
        arena_printf(model->arena, "seam.cl %s " HAMILTONIAN_FILES " meeting.cl walk.cl",
                     is_sliced ? "sliced_gradient.cl sliced_vectors.cl" : "own_vectors.cl");
    int64_t vectors = add_hamiltonian_settings(model, &plan.interface, request);
    int64_t count = model->free_count, real_bytes = model->is_double ? 8 : 4;
    plan.layout = plan_layout(model, &plan.interface, request,
                              (Workload){chains, .repeated = is_sliced ? 0 : (double)count / 2});
    int64_t numbers =
        vectors * ROUND_UP(slice_length(&plan.layout, &plan.interface, count), plan.layout.width);
    /* Afterwards, the same room holds the two triangles of the draws' covariance. */
    if (options->covariance || options->multivariate_ess)
        numbers = MAX(numbers, (count + 1) * ROUND_UP(count, plan.layout.width));
    plan.layout.scratch_bytes = numbers * real_bytes;
    plan.layout.state_bytes = CHAIN_REALS * real_bytes;
    return plan;
}
