/* The inputs of one run. Opens each file once, by the format that its name gives, and owns what it
 * returns. */
#ifndef DATA_CATALOG_H
#define DATA_CATALOG_H

#include "data/table.h"

#include <jansson.h>

typedef enum {
    FORMAT_NONE, /* Not a whole file. */
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_NPY,
    FORMAT_NIFTI,
    FORMAT_BVAL,
    FORMAT_BVEC,
    FORMAT_FOREIGN /* A well-known format that cannot be read. */
} file_format;

file_format format_of(const char *path);

/* A file as far as it has been read. */
typedef struct {
    input_file *file;
    file_format format;
    data_table *table; /* Of text, or JSON records. */
    json_t *json;      /* Other JSON. */
} catalog_entry;

typedef struct {
    char *const *by; /* The label columns of every table, or null. */
    bool wants_checksums;
    GPtrArray *entries;
    GPtrArray *arrays;
} input_catalog;

input_catalog *catalog_new(char *const *by, bool wants_checksums);
/* Reads a table or JSON; only opens the other formats. */
const catalog_entry *catalog_open(input_catalog *catalog, const char *path, GError **error);
/* That of one of its entries. */
input_file *catalog_file(const input_catalog *catalog, size_t index);
/* Reads a table again, with one column as its labels, which can be empty. For data_table_free. */
data_table *catalog_relabel(const input_catalog *catalog, const data_table *table,
                            const char *column, GError **error);
/* A whole file as an array. Of a JSON object, the value of `name`. */
data_array *catalog_array(input_catalog *catalog, const char *path, const char *name,
                          GError **error);
/* Whether a run of modelc wrote this folder. */
bool folder_holds_results(const char *folder);
/* Sets `*path` to FOLDER/NAME.npy or the like, or to null if there is none. */
bool catalog_find_in_folder(const char *folder, const char *name, char **path, GError **error);
/* Takes over an array, and returns it. Passes null through. */
data_array *catalog_keep(input_catalog *catalog, data_array *array);
void catalog_free(input_catalog *catalog);

#endif
