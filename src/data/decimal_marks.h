/* Decimal points and commas. "1,234" could hold either a decimal comma or a thousands separator, so
 * only the other cells can tell. */
#ifndef DATA_DECIMAL_MARKS_H
#define DATA_DECIMAL_MARKS_H

#include "data/table.h"

/* Notes the mark in a cell of the current row that is a number. */
void decimal_marks_note(const data_table *table, table_column *column, const char *text);
/* After the last row: a column whose marks are still in doubt no longer holds numbers. */
void decimal_marks_settle(data_table *table);

#endif
