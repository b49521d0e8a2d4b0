/* Wide tables, `NAME=:*`: each column that nothing else takes is a problem. Their headers become
 * the labels of groups, so that results and other tables treat them as they do those of --by. */
#ifndef DATA_WIDE_H
#define DATA_WIDE_H

#include "data/bind.h"

#define WIDE_MARK "*"

/* Stands in for the columns of --by. */
extern char *const wide_label_columns[];

/* After all other bindings: gives each wide one its array, and makes the groups' table. */
bool wide_bind(bound_data *bound, GError **error);

#endif
