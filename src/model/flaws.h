/* Follows missing values, filtered observations and bad subscripts through the IR. */
#ifndef MODEL_FLAWS_H
#define MODEL_FLAWS_H

#include "model/model.h"

typedef enum {
    FLAW_MISSING,
    FLAW_EXCLUDED,
    FLAW_MISSING_EARLIER, /* The same two, in what a recurrence needs. */
    FLAW_EXCLUDED_EARLIER,
    FLAW_OUT_OF_RANGE,
    FLAW_COUNT
} Flaw;

/* A value whose reductions skip what they should and whose fixed parameters are data, and the
 * conditions under which it cannot be used. */
typedef struct {
    Node *value;
    Node *flaws[FLAW_COUNT];
} Traced;

typedef struct Tracer Tracer;

/* `observation` is the index of the statement being traced, or null. */
Tracer *tracer_create(Model *model, const Node *observation);
Traced trace(Tracer *tracer, Node *node);
/* Traces a condition, to be true only where it has no missing or excluded part. */
Traced trace_guard(Tracer *tracer, Node *condition);

/* Gives `bad_data` if `fault` holds for any value of `index`, which may be null. */
void refuse_problem_if(Model *model, Node *index, Node *fault);

#endif
