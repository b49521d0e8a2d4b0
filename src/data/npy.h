/* NumPy's NPY format, versions 1 to 3. */
#ifndef DATA_NPY_H
#define DATA_NPY_H

#include "data/array.h"

#define NPY_MAGIC "\x93NUMPY"

/* Reads the header. The numbers stay in the file. */
data_array *npy_open(input_file *file, GError **error);
/* The same, but an array of strings is read, as places among its `labels`. */
data_array *npy_open_labels(input_file *file, GError **error);
/* What precedes the numbers of a row-major array in the machine's byte order. */
GString *npy_header(modelc_type type, const extents *shape);

#endif
