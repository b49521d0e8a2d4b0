/* Starts from the results of an earlier run. */
#ifndef DATA_EARLIER_H
#define DATA_EARLIER_H

#include "data/bind.h"

/* In a table of results, the column or columns that say where in the grid a row belongs. */
#define POSITION_COLUMN "problem"
/* In a folder of results, the table of group labels. */
#define GROUPS_FILE "groups.csv"

/* Gives each parameter that has no input yet its estimate, if `path` holds one. The grid is final.
 */
bool start_from_earlier(bound_data *bound, const char *path, GError **error);

#endif
