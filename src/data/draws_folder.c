#include "data/draws_writer.h"

#include "data/labels_writer.h"
#include "data/npy_writer.h"

#include <stdlib.h>

typedef struct {
    staged_file *file;
    size_t header_size;
} draws_file;

typedef struct {
    result_sink sink;
    draws_file *files;
    size_t *indices; /* Under a mask or in an image: the problems' row-major indices, sorted. */
} draws_folder;

/* Voxels arrive with the first axis fastest, so each is put in its place. */
static bool write_voxels(const draws_folder *self, const draws_file *into, size_t position,
                         size_t count, const char *draws, size_t size, GError **error)
{
    const problem_grid *grid = self->sink.set.grid;
    for (size_t k = 0; k < count; k++) {
        size_t index = grid_row_major_index(grid, position + k);
        const size_t *slot =
            bsearch(&index, self->indices, grid->count, sizeof index, compare_indices);
        size_t offset = into->header_size + (size_t)(slot - self->indices) * size;
        if (!staged_file_seek(into->file, offset, error) ||
            !staged_file_write(into->file, draws + k * size, size, error))
            return false;
    }
    return true;
}

static bool take_draws(result_sink *sink, size_t position, size_t count, const void *const *arrays,
                       GError **error)
{
    const draws_folder *self = (draws_folder *)sink;
    for (size_t k = 0; arrays && k < sink->set.count; k++) {
        size_t size = result_size(&sink->set.results[k]);
        if (sink->set.grid->image
                ? !write_voxels(self, &self->files[k], position, count, arrays[k], size, error)
                : !staged_file_write(self->files[k].file, arrays[k], count * size, error))
            return false;
    }
    return true;
}

static void free_folder(result_sink *sink)
{
    draws_folder *self = (draws_folder *)sink;
    g_free(self->indices);
    g_free(self->files);
    g_free(self);
}

static bool add_subscripts(const draws_folder *self, output_staging *staging, const char *subfolder,
                           GError **error)
{
    const problem_grid *grid = self->sink.set.grid;
    size_t rank = grid->shape.rank;
    modelc_type type = sizeof(size_t) == sizeof(int64_t) ? MODELC_INT64 : MODELC_INT32;
    staged_file *file = npy_begin(staging, subfolder, POSITION_COLUMN, type,
                                  &(extents){2, {grid->count, rank}}, error);
    for (size_t k = 0; file && k < grid->count; k++) {
        size_t subscripts[EXTENTS_MAX_RANK];
        extents_subscripts(&grid->shape, false, self->indices[k], subscripts);
        if (!staged_file_write(file, subscripts, rank * sizeof *subscripts, error))
            return false;
    }
    return file != nullptr;
}

static bool arrange_problems(draws_folder *self, output_staging *staging, const char *subfolder,
                             GError **error)
{
    const problem_grid *grid = self->sink.set.grid;
    if (!grid->picked && !grid->image)
        return true;
    self->indices = grid_row_major_indices(grid, error);
    if (!self->indices)
        return false;
    qsort(self->indices, grid->count, sizeof(size_t), compare_indices);
    return !grid->picked || add_subscripts(self, staging, subfolder, error);
}

static bool begin_files(draws_folder *self, output_staging *staging, const char *subfolder,
                        GError **error)
{
    const result_set *set = &self->sink.set;
    extents batch = set->grid->picked ? (extents){1, {set->grid->count}} : set->grid->shape;
    for (size_t k = 0; k < set->count; k++) {
        const modelc_result *result = &set->results[k];
        extents item = result_shape(result), shape = extents_join(&batch, &item);
        staged_file *file =
            npy_begin(staging, subfolder, result->subject, result->type, &shape, error);
        if (!file)
            return false;
        self->files[k] = (draws_file){file, (size_t)ftello(file->stream)};
    }
    return true;
}

result_sink *draws_folder_sink_new(const result_set *set, output_staging *staging,
                                   const char *subfolder, GError **error)
{
    draws_folder *self = g_new(draws_folder, 1);
    *self = (draws_folder){.sink = {.take = take_draws, .free = free_folder, .set = *set},
                           .files = g_new(draws_file, set->count)};
    if (arrange_problems(self, staging, subfolder, error) &&
        begin_files(self, staging, subfolder, error) &&
        npy_add_labels(set, staging, subfolder, error) &&
        write_level_labels(set->levels, staging, subfolder, error))
        return &self->sink;
    free_folder(&self->sink);
    return nullptr;
}
