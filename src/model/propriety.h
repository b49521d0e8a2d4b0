/* Posteriors whose form alone shows that they have no finite integral. Most improper ones do not
 * show it, so finding none proves nothing. */
#ifndef MODEL_PROPRIETY_H
#define MODEL_PROPRIETY_H

#include "model/model.h"

typedef enum {
    IMPROPER_UNREAD,  /* Nothing in the density reads it. */
    IMPROPER_SHIFTED, /* Moving one and the other by the same amount changes nothing. */
    IMPROPER_SCALED,  /* The same for multiplying. */
    IMPROPER_SCALE    /* A scale of normal noise has under two degrees of freedom. */
} Impropriety;

typedef struct {
    Impropriety kind;
    const Parameter *parameter, *other; /* They have no priors. `other` may be null. */
} Improper;

typedef LIST(Improper) Impropers;

/* Of a model that is settled for a sampler. `fitted` is the same for a fit, or null to leave out
 * IMPROPER_SCALE. */
Impropers find_improper(Model *model, Model *fitted);
/* Whether it is free, has no prior, and lacks a bound. */
bool is_flat_and_endless(const Parameter *parameter);

#endif
