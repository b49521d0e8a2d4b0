/* JSON: nested arrays of numbers as Stan writes them, and tables as lists of records. */
#ifndef DATA_JSON_READER_H
#define DATA_JSON_READER_H

#include "data/table.h"

#include <jansson.h>

json_t *read_json(input_file *file, GError **error);
/* A number, or nested arrays of equal lengths. With `as_labels`, text can stand for a number. */
data_array *array_from_json(const json_t *value, const char *origin, bool as_labels,
                            GError **error);
/* The same of a whole file or, if that is an object, of its key `name`. */
data_array *json_entry_array(const json_t *root, const char *path, const char *name, bool as_labels,
                             GError **error);
bool holds_json_records(const json_t *root);
data_table *table_from_json(const json_t *records, const char *path, const label_request *labels,
                            GError **error);

#endif
