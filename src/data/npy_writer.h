/* A folder with NAME.npy for each result, and the labels if there are groups. A result on the
 * grid of an image that was bound whole is NAME.nii.gz. */
#ifndef DATA_NPY_WRITER_H
#define DATA_NPY_WRITER_H

#include "data/sink.h"
#include "data/staging.h"

result_sink *npy_sink_new(const result_set *set, output_staging *staging, GError **error);

/* `subfolder` is "" for the staged folder itself. */

/* Adds NAME.npy, as far as its header. */
staged_file *npy_begin(output_staging *staging, const char *subfolder, const char *name,
                       modelc_type type, const extents *shape, GError **error);
/* Adds the table of labels, if the set has groups. */
bool npy_add_labels(const result_set *set, output_staging *staging, const char *subfolder,
                    GError **error);

#endif
