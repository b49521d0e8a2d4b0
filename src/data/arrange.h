/* The second step of binding: decides which axes of each array are the batch. */
#ifndef DATA_ARRANGE_H
#define DATA_ARRANGE_H

#include "data/bind.h"

/* The origin of a grid that no input gave. */
#define PROBLEMS_OPTION "--problems"

/* Makes the groups and the grid, and sets each binding's layout. An array's shape is then the
 * grid's and its variable's (per problem), its variable's (shared), or sorted rows (ragged). */
bool arrange_bindings(bound_data *bound, GError **error);
/* Makes a batch of so many problems, or checks that the inputs' batch has as many. */
bool arrange_problem_count(bound_data *bound, size_t count, GError **error);
/* Applies a mask, which must have the grid's shape unless it gives a simulation its batch. */
bool arrange_mask(bound_data *bound, const char *path, GError **error);
/* "X[n, p]". */
char *show_declaration(const modelc_variable *variable);

#endif
