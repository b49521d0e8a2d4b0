/* One problem for each label of the main table, in order of first appearance. Other tables are
 * matched to these groups by label. Arrays here are doubles in memory, with a table's rows on their
 * first axis. */
#ifndef DATA_GROUPS_H
#define DATA_GROUPS_H

#include "data/grid.h"
#include "data/table.h"

typedef struct {
    const data_table *table;
    char *const *by;
    size_t count;
    size_t *row_starts; /* Group k has row_starts[k + 1] - row_starts[k] rows. */
    size_t shortest, longest;
    bool is_sorted; /* Each group's rows are together in the table. */
} row_groups;

row_groups *groups_new(const data_table *table, char *const *by, GError **error);
/* The rows, group after group. The table must have as many in each group as the main one. */
data_array *groups_sort_rows(const row_groups *groups, const data_table *table,
                             const data_array *rows, GError **error);
/* The value that each group's rows share, with the groups on the first axis. If `groups` is null,
 * the value that all rows share. A group with no rows is NaN if `is_optional`, else an error. */
data_array *groups_constants(const row_groups *groups, const data_table *table,
                             const data_array *rows, bool is_optional, GError **error);
/* Fills in what `kept` lacks from a row. Returns the first place where the two differ, or `width`.
 */
size_t merge_constants(double *kept, const double *row, size_t width);
/* The row starts of the picked groups alone, for g_free. */
size_t *groups_picked_starts(const row_groups *groups, const problem_grid *grid, GError **error);
/* The picked groups' part of sorted rows. */
data_array *groups_picked_rows(const row_groups *groups, const problem_grid *grid,
                               const data_array *sorted, GError **error);
void groups_free(row_groups *groups);

#endif
