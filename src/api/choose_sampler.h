/* Which sampler a model gets, and why. */
#ifndef API_CHOOSE_SAMPLER_H
#define API_CHOOSE_SAMPLER_H

#include "model/model.h"
#include "public/modelc.h"

typedef struct {
    modelc_method method;
    const char *reason; /* A clause that follows "because". Null if the caller named the method. */
} SamplerChoice;

/* Also refuses options that the sampler has no use for. */
SamplerChoice choose_sampler(Model *model, const modelc_sample_options *options);
bool has_wraps(const Model *model);
bool is_hamiltonian(modelc_method method);
/* Never MODELC_MASS_AUTO. */
modelc_mass choose_mass(Model *model, const modelc_sample_options *options);

#endif
