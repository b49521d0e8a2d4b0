/* libnifti2 only converts headers here. Its loader turns NaN into 0, its writer cannot report a
 * failure, and it prints its complaints, so headers are checked before it sees them. */
#include "data/nifti.h"

#include <math.h>
#include <nifti2_io.h>

static constexpr int EXTENSION_FLAG_SIZE = 4;
/* In voxels. A quaternion in single precision can be out by a hundredth across an image. */
static constexpr double GEOMETRY_TOLERANCE = 0.05;

struct image_header {
    nifti_image *fields;
    int version;
};

typedef union {
    nifti_1_header one;
    nifti_2_header two;
} stored_header;

/* The fields that say where the voxels are, from either version. */
typedef struct {
    int64_t dim[IMAGE_MAX_RANK + 1];
    int datatype;
    double voxel_offset;
    bool is_one_file;
} voxel_layout;

static const int datatypes[] = {[MODELC_INT8] = DT_INT8,       [MODELC_UINT8] = DT_UINT8,
                                [MODELC_INT16] = DT_INT16,     [MODELC_UINT16] = DT_UINT16,
                                [MODELC_INT32] = DT_INT32,     [MODELC_UINT32] = DT_UINT32,
                                [MODELC_INT64] = DT_INT64,     [MODELC_UINT64] = DT_UINT64,
                                [MODELC_FLOAT32] = DT_FLOAT32, [MODELC_FLOAT64] = DT_FLOAT64};

static size_t header_size(int version)
{
    return version == 1 ? sizeof(nifti_1_header) : sizeof(nifti_2_header);
}

/* Returns the version, or 0 on failure. The header is left in the machine's byte order. */
static int read_header(data_array *array, stored_header *header, GError **error)
{
    char *bytes;
    size_t size;
    if (!stream_next(array->stream, header_size(1), &bytes, &size, error))
        return 0;
    memcpy(header, bytes, size);
    nifti_set_debug_level(0);
    int version = nifti_header_version((const char *)header, size);
    if (version < 1)
        return FAIL(error, "%s is not a NIfTI-1 or NIfTI-2 image", array->origin);
    if (!stream_read(array->stream, (char *)header + size, header_size(version) - size, error))
        return 0;
    array->is_swapped = NIFTI2_NEEDS_SWAP(header->two);
    if (array->is_swapped)
        swap_nifti_header(header, version);
    return version;
}

static voxel_layout layout_of(const stored_header *header, int version)
{
#define FIELD(name) (version == 1 ? header->one.name : header->two.name)
    voxel_layout layout = {.datatype = FIELD(datatype),
                           .voxel_offset = version == 1 ? header->one.vox_offset
                                                        : (double)header->two.vox_offset,
                           .is_one_file = FIELD(magic[1]) == '+'};
    for (size_t k = 0; k <= IMAGE_MAX_RANK; k++)
        layout.dim[k] = FIELD(dim[k]);
    return layout;
}

static bool take_shape(data_array *array, const voxel_layout *layout, GError **error)
{
    int64_t rank = layout->dim[0];
    if (rank < 1 || rank > IMAGE_MAX_RANK)
        return FAIL(error, "%s is damaged: its header gives %" PRId64 " axes", array->origin, rank);
    array->shape.rank = (size_t)MAX(rank, IMAGE_SPATIAL_RANK);
    for (int64_t axis = 0; axis < (int64_t)array->shape.rank; axis++) {
        int64_t length = axis < rank ? layout->dim[axis + 1] : 1;
        if (length < 1)
            return FAIL(error, "%s is damaged: its header gives an axis of length %" PRId64,
                        array->origin, length);
        array->shape.axes[axis] = (size_t)length;
    }
    return true;
}

static bool take_type(data_array *array, int datatype, GError **error)
{
    for (size_t type = 0; type < G_N_ELEMENTS(datatypes); type++) {
        if (datatypes[type] == datatype) {
            array->type = (modelc_type)type;
            return true;
        }
    }
    return FAIL(error, "%s has the NIfTI type %s; save it as integers, float32 or float64",
                array->origin, nifti_datatype_string(datatype));
}

static bool skip_to_voxels(data_array *array, const voxel_layout *layout, int version,
                           GError **error)
{
    if (!layout->is_one_file)
        return FAIL(error, "%s is a header without voxels; convert the pair of files to one .nii",
                    array->origin);
    if (!(layout->voxel_offset >= 0 && layout->voxel_offset <= (double)(SIZE_MAX / 2)))
        return FAIL(error, "%s is damaged: its header puts the voxels at byte %g", array->origin,
                    layout->voxel_offset);
    /* By the standard, a smaller offset means the first possible one. */
    size_t start = MAX((size_t)layout->voxel_offset, header_size(version) + EXTENSION_FLAG_SIZE);
    size_t size = extents_bytes(&array->shape, modelc_type_size(array->type));
    if (size > SIZE_MAX - start || !stream_can_hold(array->stream, start + size))
        return FAIL(error, "%s ends early: it cannot hold the %s numbers that its header claims",
                    array->origin, SHOW_EXTENTS(&array->shape));
    array->file_offset = start;
    return stream_read(array->stream, nullptr, start - header_size(version), error);
}

data_array *image_open(input_file *file, GError **error)
{
    g_autoptr(data_array) array = data_array_new(file->path, MODELC_UINT8, &(extents){});
    array->is_column_major = true;
    array->stream = stream_open(file, error);
    array->file = array->stream && !stream_is_gzip(array->stream) ? file : nullptr;
    stored_header header = {};
    int version = array->stream ? read_header(array, &header, error) : 0;
    if (!version)
        return nullptr;
    voxel_layout layout = layout_of(&header, version);
    if (!take_shape(array, &layout, error) || !take_type(array, layout.datatype, error) ||
        !skip_to_voxels(array, &layout, version, error))
        return nullptr;

    nifti_image *fields = version == 1 ? nifti_convert_n1hdr2nim(header.one, nullptr)
                                       : nifti_convert_n2hdr2nim(header.two, nullptr);
    if (!fields)
        return FAIL_NULL(error, "%s is damaged: its header cannot be read", file->path);
    array->image = g_memdup2(&(image_header){fields, version}, sizeof(image_header));
    /* The library has turned a slope that is not finite into 0, which means no scaling. */
    if (fields->scl_slope != 0 && (fields->scl_slope != 1 || fields->scl_inter != 0)) {
        array->scale = fields->scl_slope;
        array->offset = fields->scl_inter;
    }
    return g_steal_pointer(&array);
}

static const nifti_dmat44 *voxel_to_world(const data_array *image)
{
    const nifti_image *fields = image->image->fields;
    return fields->sform_code > 0 ? &fields->sto_xyz : &fields->qto_xyz;
}

bool image_affine(const data_array *image, double *matrix)
{
    memcpy(matrix, voxel_to_world(image)->m, sizeof(nifti_dmat44));
    return image->image->fields->sform_code > 0 || image->image->fields->qform_code > 0;
}

static void append_matrix(GString *text, const data_array *image)
{
    const nifti_dmat44 *matrix = voxel_to_world(image);
    g_string_append_printf(text, "\n  %s:", image->origin);
    for (size_t row = 0; row < IMAGE_SPATIAL_RANK; row++)
        g_string_append_printf(text, " [%g %g %g %g]", matrix->m[row][0], matrix->m[row][1],
                               matrix->m[row][2], matrix->m[row][3]);
}

bool image_check_geometry(const data_array *image, const data_array *other, GError **error)
{
    const nifti_dmat44 *a = voxel_to_world(image), *b = voxel_to_world(other);
    double edge = INFINITY, drift = 0;
    for (size_t axis = 0; axis <= IMAGE_SPATIAL_RANK; axis++) {
        bool is_origin = axis == IMAGE_SPATIAL_RANK;
        double length = 0, difference = 0;
        for (size_t row = 0; row < IMAGE_SPATIAL_RANK; row++) {
            length = hypot(length, a->m[row][axis]);
            difference = hypot(difference, a->m[row][axis] - b->m[row][axis]);
        }
        drift += difference * (is_origin ? 1 : (double)(image->shape.axes[axis] - 1));
        if (!is_origin && length > 0)
            edge = fmin(edge, length);
    }
    if (drift == 0 || (isfinite(edge) && drift <= GEOMETRY_TOLERANCE * edge))
        return true;
    g_autoptr(GString) matrices = g_string_new(nullptr);
    append_matrix(matrices, image);
    append_matrix(matrices, other);
    return FAIL(error, "%s and %s differ in geometry. Their voxel-to-world matrices are%s",
                image->origin, other->origin, matrices->str);
}

/* Copies what places the voxels, and nothing that describes their values. */
static nifti_image geometry_of(const nifti_image *from)
{
    return (nifti_image){.dx = from->dx,
                         .dy = from->dy,
                         .dz = from->dz,
                         .dt = 1,
                         .du = 1,
                         .dv = 1,
                         .dw = 1,
                         .xyz_units = from->xyz_units,
                         .qform_code = from->qform_code,
                         .quatern_b = from->quatern_b,
                         .quatern_c = from->quatern_c,
                         .quatern_d = from->quatern_d,
                         .qoffset_x = from->qoffset_x,
                         .qoffset_y = from->qoffset_y,
                         .qoffset_z = from->qoffset_z,
                         .qfac = from->qfac,
                         .sform_code = from->sform_code,
                         .sto_xyz = from->sto_xyz};
}

GString *image_header_bytes(const image_header *like, modelc_type type, const extents *shape,
                            const char *description)
{
    nifti_image fields = geometry_of(like->fields);
    int version = like->version;
    int64_t *axes[] = {&fields.nx, &fields.ny, &fields.nz, &fields.nt,
                       &fields.nu, &fields.nv, &fields.nw};
    for (size_t axis = 0; axis < IMAGE_MAX_RANK; axis++) {
        *axes[axis] = axis < shape->rank ? (int64_t)shape->axes[axis] : 1;
        if (*axes[axis] > INT16_MAX)
            version = 2;
    }
    size_t size = header_size(version);
    fields.ndim = (int64_t)shape->rank;
    fields.datatype = datatypes[type];
    fields.nbyper = (int)modelc_type_size(type);
    fields.scl_slope = 1;
    fields.nifti_type = NIFTI_FTYPE_NIFTI1_1;
    fields.iname_offset = (int64_t)(size + EXTENSION_FLAG_SIZE);
    g_strlcpy(fields.descrip, description, sizeof fields.descrip);

    stored_header header;
    if (version == 1) {
        nifti_convert_nim2n1hdr(&fields, &header.one);
        header.one.pixdim[0] = fields.qfac < 0 ? -1 : 1;
    } else {
        nifti_convert_nim2n2hdr(&fields, &header.two);
        header.two.pixdim[0] = fields.qfac < 0 ? -1 : 1;
        /* The library leaves out the last four bytes of the signature. */
        memcpy(header.two.magic, "n+2\0\r\n\032\n", sizeof header.two.magic);
    }
    GString *bytes = g_string_new_len((const char *)&header, (gssize)size);
    return g_string_append_len(bytes, "\0\0\0\0", EXTENSION_FLAG_SIZE);
}

double image_voxel_edge(const image_header *header, size_t axis)
{
    double edges[] = {header->fields->dx, header->fields->dy, header->fields->dz};
    return isnormal(edges[axis]) ? fabs(edges[axis]) : 1;
}

void image_header_free(image_header *header)
{
    nifti_image_free(header->fields);
    g_free(header);
}
