#ifndef API_COMPILE_GIBBS_H
#define API_COMPILE_GIBBS_H

#include "api/compile.h"

#define GIBBS_HELPERS "conditional.cl"
#define GIBBS_DRIVERS "optimum.cl chain.cl seam.cl exact_draws.cl gibbs.cl"

typedef struct {
    Interface interface;
    Layout layout;
    const char *blocks; /* Described, one a line. */
} GibbsPlan;

GibbsPlan plan_gibbs(Model *model, const Request *request, Results results, int chains);

#endif
