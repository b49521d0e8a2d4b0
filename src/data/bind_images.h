/* Images that are bound whole, as to `data brain[nx, ny, nz]`, and their matrices. */
#ifndef DATA_BIND_IMAGES_H
#define DATA_BIND_IMAGES_H

#include "data/bind.h"

/* If the binding has an image with no more axes than its variable, which has at least three, puts
 * an array in its place. */
bool bind_whole_image(bound_data *bound, input_binding *binding, GError **error);
/* If the variable is NAME_affine, and NAME has an image, binds its voxel-to-world matrix. */
bool bind_affine(bound_data *bound, input_binding *binding, GError **error);

#endif
