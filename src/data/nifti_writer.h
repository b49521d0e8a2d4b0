/* A folder with NAME.nii.gz for each result, in the geometry of the grid's image. */
#ifndef DATA_NIFTI_WRITER_H
#define DATA_NIFTI_WRITER_H

#include "data/sink.h"
#include "data/staging.h"

result_sink *image_sink_new(const result_set *set, output_staging *staging, GError **error);

#endif
