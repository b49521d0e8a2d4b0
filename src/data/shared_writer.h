/* What a simulation's folder needs, beside its results, to be the data of a later run. */
#ifndef DATA_SHARED_WRITER_H
#define DATA_SHARED_WRITER_H

#include "data/bind.h"
#include "data/staging.h"

/* Adds NAME.npy for the data that all problems share, and for each given size that is not the
 * length of an axis of data. */
bool write_shared_inputs(const bound_data *bound, output_staging *staging, GError **error);

#endif
