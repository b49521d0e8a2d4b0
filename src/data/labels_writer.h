/* The labels of `level` data in a folder of results. */
#ifndef DATA_LABELS_WRITER_H
#define DATA_LABELS_WRITER_H

#include "data/staging.h"

/* Writes a table of one column for each label_list of `levels`. */
bool write_level_labels(const GPtrArray *levels, output_staging *staging, const char *subfolder,
                        GError **error);

#endif
