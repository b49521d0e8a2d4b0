/* An image's picked voxels, kept volume after volume as the file has them. They are turned into
 * problems a chunk at a time, in the cache, which costs little more than copying them would. */
#ifndef DATA_VOXELS_H
#define DATA_VOXELS_H

#include "data/grid.h"

/* Reads the image's stream to its end. Returns numbers of the stored type, for g_free. */
void *voxels_load(const data_array *image, const problem_grid *grid, GError **error);
/* Copies problems [first, first + count) of what voxels_load returned, each in row-major order. */
void voxels_copy(const data_array *image, const problem_grid *grid, const void *voxels,
                 size_t first, size_t count, void *into);

#endif
