/* Tables of text, with cells separated by commas, semicolons, tabs or spaces. */
#ifndef DATA_CSV_READER_H
#define DATA_CSV_READER_H

#include "data/table.h"

/* The table has at least one row. */
data_table *read_csv_table(input_file *file, const label_request *labels, GError **error);
/* The same for a file of numbers alone, where a tab is one more space and no cell is empty. */
data_table *read_spaced_table(input_file *file, GError **error);

#endif
