/* `level` data: numbers their labels, and puts the data that have a value a level in that order. */
#ifndef DATA_LEVELS_H
#define DATA_LEVELS_H

#include "data/bind.h"

/* Once all `level` data are bound: pools and sorts the labels of each size, and renumbers. */
bool levels_number(bound_data *bound, GError **error);
/* Gives each of those sizes its input, or checks the one that it has. */
bool levels_give_sizes(bound_data *bound, GError **error);
/* Where a table's rows run along an axis of levels, reduces them to one a label, in order. */
bool levels_gather_rows(bound_data *bound, GError **error);
/* If the binding's array is from a folder with other labels, matches it to this run's. */
bool levels_match_folder(bound_data *bound, input_binding *binding, const char *folder,
                         GError **error);

#endif
