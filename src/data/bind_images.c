#include "data/bind_images.h"

#include "data/nifti.h"
#include "data/whole_image.h"

#include <string.h>

#define AFFINE_SUFFIX "_affine"

/* Whether the variable ends in the sizes that an earlier image gave, as field[k, nx, ny, nz]. */
static bool ends_in_space(const bound_data *bound, const modelc_variable *variable)
{
    const char *const *last = variable->axes + variable->rank - IMAGE_SPATIAL_RANK;
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *other = &bound->bindings[k];
        bool is_same = other->array && other->array->geometry;
        for (size_t axis = 0; is_same && axis < IMAGE_SPATIAL_RANK; axis++)
            is_same = !strcmp(other->variable->axes[axis], last[axis]);
        if (is_same)
            return last != variable->axes;
    }
    return false;
}

static bool add_geometry(bound_data *bound, data_array *image, GError **error)
{
    for (size_t k = 0; k < bound->whole_images->len; k++) {
        const data_array *other = bound->whole_images->pdata[k];
        if (!memcmp(other->shape.axes, image->shape.axes, IMAGE_SPATIAL_RANK * sizeof(size_t)))
            return image_check_geometry(other, image, error);
    }
    g_ptr_array_add(bound->whole_images, image);
    return true;
}

bool bind_whole_image(bound_data *bound, input_binding *binding, GError **error)
{
    data_array *image = binding->array;
    size_t rank = binding->variable->rank, needed = image->shape.rank;
    /* An image with three more axes is a batch, whatever their lengths. */
    if (!image->image || rank < IMAGE_SPATIAL_RANK || needed >= IMAGE_SPATIAL_RANK + rank)
        return true;
    while (needed > rank && image->shape.axes[needed - 1] == 1)
        needed--;
    if (needed > rank || rank > IMAGE_MAX_RANK)
        return true;
    for (size_t axis = needed; axis < rank; axis++)
        image->shape.axes[axis] = 1;
    image->shape.rank = rank;
    data_array *whole = whole_image_load(image, ends_in_space(bound, binding->variable), error);
    binding->array = catalog_keep(bound->catalog, whole);
    return whole && add_geometry(bound, image, error);
}

bool bind_affine(bound_data *bound, input_binding *binding, GError **error)
{
    const char *name = binding->variable->name;
    if (!g_str_has_suffix(name, AFFINE_SUFFIX) || binding->variable->rank != 2)
        return true;
    g_autofree char *owner = g_strndup(name, strlen(name) - strlen(AFFINE_SUFFIX));
    for (size_t k = 0; k < bound->binding_count; k++) {
        const data_array *image = bound->bindings[k].array;
        if (!image || !image->image || strcmp(bound->bindings[k].variable->name, owner) != 0)
            continue;
        g_autofree char *origin = g_strconcat("the header of ", image->origin, nullptr);
        binding->array = catalog_keep(bound->catalog,
                                      data_array_of_doubles(origin, &(extents){2, {4, 4}}, error));
        return binding->array &&
               (image_affine(image, binding->array->values) ||
                FAIL(error,
                     "%s does not say where its voxels are, since it has neither an sform nor a "
                     "qform; mend its header, or add %s=FILE",
                     image->origin, name));
    }
    return true;
}
