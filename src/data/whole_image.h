/* An image as one array of one problem, where it is not a batch of voxels. Its three spatial axes
 * are the array's first or last; in the file they always come first. */
#ifndef DATA_WHOLE_IMAGE_H
#define DATA_WHOLE_IMAGE_H

#include "data/array.h"

/* A row-major copy in memory, whose `geometry` borrows `image`. */
data_array *whole_image_load(data_array *image, bool is_space_last, GError **error);

/* Whether an array of this shape lies on the image's grid, in just one way, and which. */
bool whole_image_fits(const data_array *image, const extents *shape, bool *is_space_last);
/* A row-major array's numbers in a file's order, for g_free. Makes `shape` the file's. */
void *whole_image_store(const void *values, size_t size, extents *shape, bool is_space_last,
                        const char *name, GError **error);

#endif
