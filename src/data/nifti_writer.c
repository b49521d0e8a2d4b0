/* An image stores one element of every voxel before the next element, so results are kept until the
 * run ends. Then all cores compress, a map each. */
#include "data/nifti_writer.h"

#include "data/nifti.h"
#include "data/whole_image.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <string.h>

static constexpr size_t BUFFER_SIZE = 1 << 18;

typedef struct {
    const modelc_result *result;
    staged_file *file;
    char *values; /* Of the picked voxels. */
    GError *error;
} image_map;

typedef struct {
    result_sink sink;
    image_map *maps;
} image_sink;

typedef struct {
    struct isal_zstream deflater;
    unsigned char workspace[ISAL_DEF_LVL1_DEFAULT];
    unsigned char plain[BUFFER_SIZE], packed[BUFFER_SIZE];
} map_compressor;

static bool compress_plain(map_compressor *compressor, image_map *map, size_t size)
{
    struct isal_zstream *deflater = &compressor->deflater;
    deflater->next_in = compressor->plain;
    deflater->avail_in = (uint32_t)size;
    do {
        deflater->next_out = compressor->packed;
        deflater->avail_out = BUFFER_SIZE;
        if (isal_deflate(deflater) != COMP_OK)
            return FAIL(&map->error, "cannot compress %s", map->file->target);
        if (!staged_file_write(map->file, compressor->packed, BUFFER_SIZE - deflater->avail_out,
                               &map->error))
            return false;
    } while (deflater->avail_in ||
             (deflater->end_of_stream && deflater->internal_state.state != ZSTATE_END));
    return true;
}

static void copy_element(unsigned char *into, const image_map *map, size_t element, size_t first,
                         size_t count)
{
    size_t size = modelc_type_size(map->result->type), stride = result_size(map->result);
    const char *from = map->values + first * stride + element * size;
    if (stride == size)
        memcpy(into, from, count * size);
    for (size_t k = 0; stride > size && k < count; k++)
        memcpy(into + k * size, from + k * stride, size);
}

static bool compress_volume(map_compressor *compressor, image_map *map, const problem_grid *grid,
                            size_t element)
{
    size_t size = modelc_type_size(map->result->type), problem = 0;
    for (size_t first = 0; first < grid->size; first += BUFFER_SIZE / size) {
        size_t end = MIN(first + BUFFER_SIZE / size, grid->size);
        result_fill_blank(map->result, compressor->plain, end - first);
        for (grid_run run = {.end = first}; grid_next_run(grid, &run) && run.start < end;) {
            size_t count = MIN(run.end, end) - run.start;
            copy_element(compressor->plain + (run.start - first) * size, map, element, problem,
                         count);
            problem += count;
        }
        if (!compress_plain(compressor, map, (end - first) * size))
            return false;
    }
    return true;
}

static bool compress_header(map_compressor *compressor, image_map *map, const data_array *like,
                            const extents *shape)
{
    g_autoptr(GString) header =
        image_header_bytes(like->image, map->result->type, shape, map->result->name);
    memcpy(compressor->plain, header->str, header->len);
    return compress_plain(compressor, map, header->len);
}

static bool end_map(map_compressor *compressor, image_map *map)
{
    compressor->deflater.end_of_stream = true;
    return compress_plain(compressor, map, 0);
}

static bool compress_map(map_compressor *compressor, image_map *map, const result_set *set)
{
    const modelc_result *result = map->result;
    extents shape = result_extents(set, result), item = result_shape(result);
    if (!compress_header(compressor, map, set->grid->image, &shape))
        return false;
    for (size_t volume = 0; volume < result->length; volume++)
        if (!compress_volume(compressor, map, set->grid, extents_reorder(&item, true, volume)))
            return false;
    return end_map(compressor, map);
}

static map_compressor *compressor_new(void)
{
    map_compressor *compressor = g_new(map_compressor, 1);
    struct isal_zstream *deflater = &compressor->deflater;
    isal_deflate_init(deflater);
    deflater->gzip_flag = IGZIP_GZIP;
    deflater->level = 1;
    deflater->level_buf = compressor->workspace;
    deflater->level_buf_size = sizeof compressor->workspace;
    return compressor;
}

static void write_map(void *map, void *set)
{
    g_autofree map_compressor *compressor = compressor_new();
    compress_map(compressor, map, set);
}

const data_array *image_under(const result_set *set, const modelc_result *result)
{
    extents shape = result_extents(set, result);
    bool is_space_last;
    for (size_t k = 0; set->whole_images && !set->grid->shape.rank && k < set->whole_images->len;
         k++)
        if (whole_image_fits(set->whole_images->pdata[k], &shape, &is_space_last))
            return set->whole_images->pdata[k];
    return nullptr;
}

bool image_write_whole(staged_file *file, const data_array *like, const modelc_result *result,
                       const void *values, GError **error)
{
    extents shape = result_shape(result);
    bool is_space_last;
    whole_image_fits(like, &shape, &is_space_last);
    char *stored = whole_image_store(values, modelc_type_size(result->type), &shape, is_space_last,
                                     result->name, error);
    if (!stored)
        return false;
    image_map map = {result, file, stored, nullptr};
    g_autofree map_compressor *compressor = compressor_new();
    bool is_written = compress_header(compressor, &map, like, &shape);
    for (size_t done = 0, size = result_size(result); is_written && done < size;
         done += BUFFER_SIZE) {
        memcpy(compressor->plain, stored + done, MIN(BUFFER_SIZE, size - done));
        is_written = compress_plain(compressor, &map, MIN(BUFFER_SIZE, size - done));
    }
    if (!is_written || !end_map(compressor, &map))
        g_propagate_error(error, map.error);
    g_free(stored);
    return !map.error;
}

static int compare_larger_first(const void *left, const void *right)
{
    size_t a = result_size(((const image_map *)left)->result);
    size_t b = result_size(((const image_map *)right)->result);
    return (a < b) - (a > b);
}

static bool finish_images(result_sink *sink, GError **error)
{
    image_sink *self = (image_sink *)sink;
    qsort(self->maps, sink->set.count, sizeof(image_map), compare_larger_first);
    GThreadPool *pool =
        g_thread_pool_new(write_map, &sink->set, (int)g_get_num_processors(), true, error);
    if (!pool)
        return false;
    for (size_t k = 0; k < sink->set.count; k++)
        g_thread_pool_push(pool, &self->maps[k], nullptr);
    g_thread_pool_free(pool, false, true);
    for (size_t k = 0; k < sink->set.count; k++)
        if (self->maps[k].error)
            return FAIL(error, "%s", self->maps[k].error->message);
    return true;
}

static bool take_voxels(result_sink *sink, size_t, size_t count, const void *const *arrays,
                        GError **)
{
    for (size_t k = 0; arrays && k < sink->set.count; k++) {
        size_t size = result_size(&sink->set.results[k]);
        memcpy(sink->held[k] + sink->received * size, arrays[k], count * size);
    }
    return true;
}

static void free_images(result_sink *sink)
{
    image_sink *self = (image_sink *)sink;
    for (size_t k = 0; k < sink->set.count; k++) {
        g_free(self->maps[k].values);
        g_clear_error(&self->maps[k].error);
    }
    g_free(sink->held);
    g_free(self->maps);
    g_free(self);
}

static bool begin_map(image_map *map, size_t count, output_staging *staging, GError **error)
{
    const modelc_result *result = map->result;
    if (IMAGE_SPATIAL_RANK + result->rank > IMAGE_MAX_RANK)
        return FAIL(error, "`%s` has more axes than NIfTI can hold; leave it out with --only",
                    result->name);
    g_autofree char *name = g_strconcat(result->name, ".nii.gz", nullptr);
    map->file = staging_add(staging, name, error);
    map->values = map->file ? checked_alloc(count, result_size(result), name, error) : nullptr;
    return map->values != nullptr;
}

result_sink *image_sink_new(const result_set *set, output_staging *staging, GError **error)
{
    image_sink *self = g_new(image_sink, 1);
    *self = (image_sink){.sink = {take_voxels, finish_images, free_images, .set = *set,
                                  .held = g_new(char *, set->count)},
                         .maps = g_new0(image_map, set->count)};
    for (size_t k = 0; k < set->count; k++) {
        self->maps[k].result = &set->results[k];
        if (!begin_map(&self->maps[k], set->grid->count, staging, error)) {
            free_images(&self->sink);
            return nullptr;
        }
        self->sink.held[k] = self->maps[k].values;
    }
    return &self->sink;
}
