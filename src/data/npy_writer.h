/* A folder with NAME.npy for each result, and the labels if there are groups. */
#ifndef DATA_NPY_WRITER_H
#define DATA_NPY_WRITER_H

#include "data/sink.h"
#include "data/staging.h"

result_sink *npy_sink_new(const result_set *set, output_staging *staging, GError **error);

#endif
