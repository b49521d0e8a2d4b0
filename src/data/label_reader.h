/* Reads `level` data. Each call returns an array of doubles that are places among its `labels`, or
 * NaN, and that the catalog owns. */
#ifndef DATA_LABEL_READER_H
#define DATA_LABEL_READER_H

#include "data/catalog.h"

/* One column, or as a matrix the columns "a,b". */
data_array *labels_from_columns(input_catalog *catalog, const data_table *table, const char *names,
                                GError **error);
/* A whole file, or the value of `name` in a JSON object. `size` counts the variable's labels. */
data_array *labels_from_file(input_catalog *catalog, const char *path, const char *name,
                             const char *size, GError **error);

/* "counties.labels.csv". */
char *labels_file_name(const char *size);
/* Sets `*labels`, for label_list_free, to a folder of results' labels for a size, or null. */
bool labels_from_folder(input_catalog *catalog, const char *folder, const char *size,
                        label_list **labels, GError **error);

#endif
