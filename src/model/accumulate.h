/* The adjoint of a gather, as a gather. Each element pulls in the terms that belong to it, in a
 * fixed order, so a whole device can compute them all at once without atomics. */
#ifndef MODEL_ACCUMULATE_H
#define MODEL_ACCUMULATE_H

#include "ir/derive.h"
#include "model/model.h"

/* `term` for each value of `index`, which may be null, where `condition` holds. */
Term term_over(Ir *ir, Term term, Node *index, Node *condition);
/* `term` times `weight`. What has no weight may well be NaN, and counts as 0. */
Term term_weighed(Ir *ir, Term term, Node *weight);

/* The sum of the terms whose position is `index`, or of all if that is null. Their loops must bind
 * every index in them. */
Node *accumulated(Model *model, Terms terms, Node *index);

#endif
