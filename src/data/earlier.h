/* Starts or, for a simulation, fixes parameters from the results of an earlier run. */
#ifndef DATA_EARLIER_H
#define DATA_EARLIER_H

#include "data/bind.h"

/* Gives each parameter that has no input yet its estimate or posterior mean, if `path` holds one.
 * The results must fit the grid, except that they can give one to a simulation that has none. */
bool take_earlier_estimates(bound_data *bound, const char *path, GError **error);
/* Follows the mask. False if it picks a problem that saved draws leave out. */
bool check_earlier_mask(const bound_data *bound, GError **error);

#endif
