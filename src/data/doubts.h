/* What is valid in a table, but more often a slip than meant. */
#ifndef DATA_DOUBTS_H
#define DATA_DOUBTS_H

#include "data/labels.h"
#include "data/table.h"

/* These add messages, for g_free. */
void add_table_doubts(const data_table *table, GPtrArray *doubts);
void add_level_doubts(const label_list *levels, GPtrArray *doubts);

#endif
