/* JSON: nested arrays of numbers as Stan writes them, and tables as lists of records. */
#ifndef DATA_JSON_READER_H
#define DATA_JSON_READER_H

#include "data/table.h"

#include <jansson.h>

json_t *read_json(input_file *file, GError **error);
/* A number, or nested arrays of equal lengths. */
data_array *array_from_json(const json_t *value, const char *origin, GError **error);
bool holds_json_records(const json_t *root);
/* `by` is as in data_table_new. */
data_table *table_from_json(const json_t *records, const char *path, char *const *by,
                            GError **error);

#endif
