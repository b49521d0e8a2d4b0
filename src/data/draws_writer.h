/* A sampler's draws: results whose first two axes are the chain and the draw. */
#ifndef DATA_DRAWS_WRITER_H
#define DATA_DRAWS_WRITER_H

#include "data/sink.h"
#include "data/staging.h"

/* NAME.npy for each result, with the grid's axes first. Under a mask, one axis of the picked
 * problems in row-major order replaces those, and problem.npy holds their subscripts. `subfolder`
 * is as for npy_begin. */
result_sink *draws_folder_sink_new(const result_set *set, output_staging *staging,
                                   const char *subfolder, GError **error);
/* CSV with a row for each draw, of a set that has one problem. */
result_sink *draws_table_sink_new(const result_set *set, staged_file *file, GError **error);

#endif
