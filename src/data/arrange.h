/* The second step of binding: decides which axes of each array are the batch. */
#ifndef DATA_ARRANGE_H
#define DATA_ARRANGE_H

#include "data/bind.h"

/* Makes the groups and the grid, and sets each binding's layout. An array's shape is then the
 * grid's and its variable's (per problem), its variable's (shared), or sorted rows (ragged). */
bool arrange_bindings(bound_data *bound, GError **error);
/* Applies a mask, which must have the grid's shape. */
bool arrange_mask(bound_data *bound, const char *path, GError **error);
/* "X[n, p]". */
char *show_declaration(const modelc_variable *variable);

#endif
