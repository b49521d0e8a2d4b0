/* For table.c: gives each row of a table its label. Rows wait to be looked up a batch at a time. */
#ifndef DATA_ROW_LABELS_H
#define DATA_ROW_LABELS_H

#include "data/table.h"

/* If the table has all the columns, sets its `labeller` and `labels` and those columns' `label`. */
bool row_labels_begin(data_table *table, const label_request *request, GError **error);
/* Labels the newest row, from the cells that its label columns hold. */
bool row_labels_add(data_table *table, GError **error);
/* Labels the rows that are waiting. */
bool row_labels_flush(data_table *table, GError **error);
void row_labels_free(row_labeller *labeller);

#endif
