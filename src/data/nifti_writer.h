/* A folder with NAME.nii.gz for each result, in the geometry of the grid's image. */
#ifndef DATA_NIFTI_WRITER_H
#define DATA_NIFTI_WRITER_H

#include "data/sink.h"
#include "data/staging.h"

result_sink *image_sink_new(const result_set *set, output_staging *staging, GError **error);

/* The image bound whole on whose grid the result of a lone problem lies, or null. */
const data_array *image_under(const result_set *set, const modelc_result *result);
/* Writes such a result as a whole .nii.gz. */
bool image_write_whole(staged_file *file, const data_array *like, const modelc_result *result,
                       const void *values, GError **error);

#endif
