/* What differs between families of samplers. */
#ifndef API_SAMPLER_PLAN_H
#define API_SAMPLER_PLAN_H

#include "api/compile.h"
#include "model/spread_sampling.h"

#define SAMPLER_HELPERS "algebra.cl quadratic.cl factor.cl philox.cl random.cl record.cl"
#define HAMILTONIAN_FILES "phase_space.cl trajectory.cl metric.cl warm_up.cl hamiltonian.cl"

typedef struct {
    Interface interface;
    Layout layout;
    const char *helpers, *drivers;
    bool begins_apart;  /* In a kernel of its own. */
    const char *blocks; /* That are drawn in turn. */
    const SpreadSampler *spread;
    int64_t chain_bytes; /* Of a spread chain's scratch memory, which its team shares. */
} SamplerPlan;

SamplerPlan plan_hamiltonian(Model *model, const Request *request, Results results, int chains);
SamplerPlan plan_gibbs(Model *model, const Request *request, Results results, int chains);
SamplerPlan plan_spread(Model *model, const Request *request, Results results, int chains);

/* Returns how many vectors a chain keeps. */
int64_t add_hamiltonian_settings(Model *model, Interface *interface, const Request *request);
/* The program of a spread sampler's flows, which `stages` gets. */
const char *write_spread_flows(Model *model, const Request *request, const SamplerPlan *plan,
                               Stages *stages, int chains);

#endif
