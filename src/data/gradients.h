/* The b-values and directions of diffusion MRI, in FSL's bval and bvec files. */
#ifndef DATA_GRADIENTS_H
#define DATA_GRADIENTS_H

#include "data/array.h"

/* One row or one column, as an array of n. */
data_array *read_b_values(input_file *file, GError **error);
/* Three rows or three columns, as an array of n×3. */
data_array *read_directions(input_file *file, GError **error);
/* Makes each missing direction 0 0 0 where b is 0. One that is missing elsewhere is an error. */
bool clear_unweighted_directions(data_array *directions, const double *b_values,
                                 const char *b_origin, GError **error);

#endif
