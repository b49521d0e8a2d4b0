/* Spares the evaluator the elements of a reduction that cannot count. `sum(p: cell[p] == c)` is
 * evaluated for each c; with the points sorted by cell once, that costs points plus cells in all.
 */
#ifndef IR_CANDIDATES_H
#define IR_CANDIDATES_H

#include "ir/evaluate.h"

typedef struct Candidates Candidates;

/* Whether a sum picks the elements of one among many cells, so that sorting beats any device. */
bool picks_one_of_many(const Node *index, const Node *body, const Node *condition);

/* For a long reduction of constant extent. Null if every element would be a candidate. It changes
 * the reduction's index, and holds until evaluator_forget. */
Candidates *candidates_create(Evaluator *evaluator, const Node *reduction);
/* At the present outer indices: rising positions, among them all that count. */
const int32_t *candidates_find(Evaluator *evaluator, const Candidates *candidates, int64_t *count);

#endif
