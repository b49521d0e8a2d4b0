/* What a host must know of an emitted file, as JSON. */
#ifndef CLI_FACTS_H
#define CLI_FACTS_H

#include "public/modelc.h"

/* For g_free. */
char *facts_as_json(const modelc_emission *emission);

#endif
