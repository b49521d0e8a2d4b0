#include "data/voxels.h"

#include <string.h>

/* Bytes of problems that are filled together, and stay in the cache meanwhile. */
static constexpr size_t TILE_SIZE = 1 << 18;
static constexpr size_t BLOCK_VOLUMES = 8;
static constexpr size_t BLOCK_VOXELS = 32;

static bool read_volume(const data_array *image, const problem_grid *grid, char *into,
                        GError **error)
{
    size_t size = modelc_type_size(image->type), passed = 0;
    for (grid_run run = {}; grid_next_run(grid, &run); passed = run.end) {
        size_t bytes = (run.end - run.start) * size;
        if (!stream_read(image->stream, nullptr, (run.start - passed) * size, error) ||
            !stream_read(image->stream, into, bytes, error))
            return false;
        into += bytes;
    }
    return stream_read(image->stream, nullptr, (grid->size - passed) * size, error);
}

void *voxels_load(const data_array *image, const problem_grid *grid, GError **error)
{
    size_t volumes = extents_count(&image->shape) / grid->size;
    size_t volume_size = grid->count * modelc_type_size(image->type);
    char *voxels = checked_alloc(volumes, volume_size, image->origin, error);
    bool is_read = voxels != nullptr;
    for (size_t k = 0; is_read && k < volumes; k++)
        is_read = read_volume(image, grid, voxels + k * volume_size, error);
    if (is_read && stream_finish(image->stream, error)) {
        data_array_unswap(image, voxels, volumes * grid->count);
        return voxels;
    }
    g_free(voxels);
    return nullptr;
}

/* Blocks of a fixed size and type, which the compiler turns into vector shuffles. */
#define DEFINE_INTERLEAVE(bits)                                                                    \
    static void interleave_##bits(char *into, size_t stride, const char *const *volumes,           \
                                  size_t first)                                                    \
    {                                                                                              \
        uint##bits##_t block[BLOCK_VOXELS][BLOCK_VOLUMES];                                         \
        for (size_t voxel = 0; voxel < BLOCK_VOXELS; voxel++) {                                    \
            _Pragma("GCC unroll 8") for (size_t k = 0; k < BLOCK_VOLUMES; k++) block[voxel][k] =   \
                ((const uint##bits##_t *)volumes[k] + first)[voxel];                               \
        }                                                                                          \
        for (size_t voxel = 0; voxel < BLOCK_VOXELS; voxel++)                                      \
            memcpy(into + (first + voxel) * stride, block[voxel], sizeof block[voxel]);            \
    }
DEFINE_INTERLEAVE(8)
DEFINE_INTERLEAVE(16)
DEFINE_INTERLEAVE(32)
DEFINE_INTERLEAVE(64)

static void interleave(char *into, size_t stride, const char *const *volumes, size_t width,
                       size_t count, size_t size)
{
    static void (*const blocks[])(char *, size_t, const char *const *, size_t) = {
        [1] = interleave_8, [2] = interleave_16, [4] = interleave_32, [8] = interleave_64};
    size_t voxel = 0;
    for (; width == BLOCK_VOLUMES && voxel + BLOCK_VOXELS <= count; voxel += BLOCK_VOXELS) {
        /* The next tile's part: the processor does not foresee so many streams. */
        for (size_t k = 0; k < BLOCK_VOLUMES; k++)
            __builtin_prefetch((void *)((uintptr_t)volumes[k] + (count + voxel) * size));
        blocks[size](into, stride, volumes, voxel);
    }
    for (; voxel < count; voxel++)
        for (size_t k = 0; k < width; k++)
            memcpy(into + voxel * stride + k * size, volumes[k] + voxel * size, size);
}

void voxels_copy(const data_array *image, const problem_grid *grid, const void *voxels,
                 size_t first, size_t count, void *into)
{
    extents item = extents_after(&image->shape, grid->shape.rank);
    size_t size = modelc_type_size(image->type), length = extents_count(&item);
    size_t stride = length * size, tile = (TILE_SIZE / stride / BLOCK_VOXELS + 1) * BLOCK_VOXELS;
    size_t width = MIN(BLOCK_VOLUMES, length);
    for (size_t done = 0; done < count; done += tile) {
        /* Brings the tile into the cache, twice as fast as scattered stores would. */
        memset((char *)into + done * stride, 0, MIN(tile, count - done) * stride);
        for (size_t next = 0; next < length; next += width) {
            /* The last pass overlaps the one before, to be of full width too. */
            size_t element = MIN(next, length - width);
            const char *volumes[BLOCK_VOLUMES];
            for (size_t k = 0; k < width; k++) {
                size_t volume =
                    item.rank > 1 ? extents_reorder(&item, false, element + k) : element + k;
                volumes[k] = (const char *)voxels + (volume * grid->count + first + done) * size;
            }
            interleave((char *)into + done * stride + element * size, stride, volumes, width,
                       MIN(tile, count - done), size);
        }
    }
}
