/* What is valid in a table, but more often a slip than meant. */
#ifndef DATA_DOUBTS_H
#define DATA_DOUBTS_H

#include "data/table.h"

/* Adds messages, for g_free. */
void add_table_doubts(const data_table *table, GPtrArray *doubts);

#endif
