/* Numbers and labels typed on the command line. */
#ifndef DATA_LITERALS_H
#define DATA_LITERALS_H

#include "data/array.h"

/* "2.5", "1,0,1", "1 0 1" or, as JSON, "[[1, 0], [0, 1]]"; null for anything else. A lone number
 * has no axis unless `is_array`. */
data_array *literal_array(const char *text, const char *origin, bool is_array);
/* The same forms, as places among the array's `labels`. */
data_array *literal_labels(const char *text, const char *origin, bool is_array, GError **error);

#endif
