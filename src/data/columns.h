/* A table's columns as arrays of doubles, with a row of the table on each step of the first axis.
 * An array may borrow the table's numbers. */
#ifndef DATA_COLUMNS_H
#define DATA_COLUMNS_H

#include "data/table.h"

/* One column by name, or as a matrix the columns "a,b,c". */
data_array *columns_named(const data_table *table, const char *names, GError **error);
/* The whole table as a matrix. */
data_array *columns_all(const data_table *table, GError **error);

/* A variable in the columns that results have: NAME, or NAME[0], NAME[1], NAME[LABEL,0], ... with
 * `suffix` at the end of each. */
typedef struct {
    const char *name, *suffix;
    axis_labels labels;
    bool may_lack_labels; /* Their elements are then missing. */
} table_quantity;

bool columns_hold(const data_table *table, const table_quantity *quantity);
/* Those columns, with an axis for each subscript. */
data_array *columns_of_quantity(const data_table *table, const table_quantity *quantity,
                                GError **error);
/* The column's name for the element of that row-major index. */
char *columns_element_name(const table_quantity *quantity, const extents *shape, size_t index);

/* The names in "a,b,c", or that one if a column has it. */
char **columns_split_names(const data_table *table, const char *names, GError **error);
/* The one column of that name, which is then marked as taken. */
const table_column *columns_take(const data_table *table, const char *name, GError **error);
/* Fails, and says why, unless the column's cells can be used as numbers. */
bool columns_check_numbers(const data_table *table, const table_column *column, GError **error);
/* Reports that a column is missing, and which ones there are. Returns false. */
bool columns_report_missing(const data_table *table, const char *name, GError **error);
/* Says what columns a table has, for a message. */
char *columns_describe(const data_table *table);

#endif
