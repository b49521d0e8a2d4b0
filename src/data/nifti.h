/* Single-file NIfTI-1 and NIfTI-2 images, plain or gzipped. */
#ifndef DATA_NIFTI_H
#define DATA_NIFTI_H

#include "data/array.h"

static constexpr int IMAGE_SPATIAL_RANK = 3;
static constexpr int IMAGE_MAX_RANK = 7;

/* Reads the header. The array has at least the spatial axes, and its stream is at the voxels. */
data_array *image_open(input_file *file, GError **error);
/* Checks that two images of one spatial shape put their voxels in the same places. */
bool image_check_geometry(const data_array *image, const data_array *other, GError **error);
/* The 4×4 voxel-to-world matrix, by rows: the sform, else the qform. False if it has neither. */
bool image_affine(const data_array *image, double *matrix);
/* What precedes the voxels of an unscaled image with the geometry of `like`. */
GString *image_header_bytes(const image_header *like, modelc_type type, const extents *shape,
                            const char *description);
/* A voxel's length along a spatial axis, or 1 if the header gives none. */
double image_voxel_edge(const image_header *header, size_t axis);
void image_header_free(image_header *header);

#endif
