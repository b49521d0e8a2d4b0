/* A table's columns as arrays of doubles, with a row of the table on each step of the first axis.
 * An array may borrow the table's numbers. */
#ifndef DATA_COLUMNS_H
#define DATA_COLUMNS_H

#include "data/table.h"

/* One column by name, or as a matrix the columns "a,b,c". */
data_array *columns_named(const data_table *table, const char *names, GError **error);
/* The whole table as a matrix. */
data_array *columns_all(const data_table *table, GError **error);
/* Whether there is a column NAME, or columns NAME[0], NAME[1] or NAME[0,0], ... as results have,
 * with `suffix` at the end of each. */
bool columns_hold(const data_table *table, const char *name, const char *suffix);
/* Those columns, with an axis for each subscript. */
data_array *columns_of_quantity(const data_table *table, const char *name, const char *suffix,
                                GError **error);
/* "beta[0,1]" for the element of that row-major index, then `suffix`. */
char *columns_element_name(const char *name, const extents *shape, size_t index,
                           const char *suffix);
/* Reports that a column is missing, and which ones there are. Returns false. */
bool columns_report_missing(const data_table *table, const char *name, GError **error);
/* Says what columns a table has, for a message. */
char *columns_describe(const data_table *table);

#endif
