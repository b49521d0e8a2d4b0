/* What differs between families of samplers. */
#ifndef API_SAMPLER_PLAN_H
#define API_SAMPLER_PLAN_H

#include "api/compile.h"

typedef struct {
    Interface interface;
    Layout layout;
    const char *helpers; /* Beyond those of every sampler, each after a space. */
    const char *drivers;
    bool begins_apart;  /* In a kernel of its own. */
    const char *blocks; /* Of a Gibbs sampler. */
} SamplerPlan;

SamplerPlan plan_hamiltonian(Model *model, const Request *request, Results results, int chains);
SamplerPlan plan_gibbs(Model *model, const Request *request, Results results, int chains);

#endif
