#include "data/npy_writer.h"

#include "data/nifti_writer.h"
#include "data/npy.h"
#include "data/table_writer.h"

static constexpr size_t BLANK_COUNT = 512;

typedef struct {
    result_sink sink;
    staged_file **files;
} npy_sink;

static bool write_blanks(staged_file *file, const modelc_result *result, size_t count,
                         GError **error)
{
    double blanks[BLANK_COUNT];
    result_fill_blank(result, blanks, MIN(count, BLANK_COUNT));
    for (size_t done = 0; done < count; done += BLANK_COUNT) {
        size_t size = MIN(count - done, BLANK_COUNT) * modelc_type_size(result->type);
        if (!staged_file_write(file, blanks, size, error))
            return false;
    }
    return true;
}

static bool take_arrays(result_sink *sink, size_t, size_t count, const void *const *arrays,
                        GError **error)
{
    npy_sink *self = (npy_sink *)sink;
    for (size_t k = 0; k < sink->set.count; k++) {
        const modelc_result *result = &sink->set.results[k];
        const data_array *like = image_under(&sink->set, result);
        staged_file *file = self->files[k];
        if (!arrays ? !write_blanks(file, result, count * result->length, error)
            : like  ? !image_write_whole(file, like, result, arrays[k], error)
                    : !staged_file_write(file, arrays[k], count * result_size(result), error))
            return false;
    }
    return true;
}

static void free_arrays(result_sink *sink)
{
    npy_sink *self = (npy_sink *)sink;
    g_free(self->files);
    g_free(self);
}

bool npy_add_labels(const result_set *set, output_staging *staging, const char *subfolder,
                    GError **error)
{
    if (!set->groups)
        return true;
    g_autofree char *name = g_build_filename(subfolder, GROUPS_FILE, nullptr);
    staged_file *file = staging_add(staging, name, error);
    result_set no_results = {.grid = set->grid, .groups = set->groups};
    result_sink *table = file ? table_sink_new(&no_results, &csv_dialect, file, error) : nullptr;
    bool is_written = table && sink_finish(table, error);
    g_clear_pointer(&table, sink_free);
    return is_written;
}

staged_file *npy_begin(output_staging *staging, const char *subfolder, const char *name,
                       modelc_type type, const extents *shape, GError **error)
{
    g_autofree char *file_name = g_strconcat(name, ".npy", nullptr);
    g_autofree char *path = g_build_filename(subfolder, file_name, nullptr);
    g_autoptr(GString) header = npy_header(type, shape);
    staged_file *file = staging_add(staging, path, error);
    return file && staged_file_write(file, header->str, header->len, error) ? file : nullptr;
}

static bool check_label_names(const result_set *set, GError **error)
{
    row_layout whole;
    bool are_distinct = row_layout_init(&whole, set, error);
    row_layout_clear(&whole);
    return are_distinct;
}

static bool begin_files(npy_sink *self, output_staging *staging, GError **error)
{
    const result_set *set = &self->sink.set;
    for (size_t k = 0; k < set->count; k++) {
        const modelc_result *result = &set->results[k];
        extents shape = result_extents(set, result);
        g_autofree char *image = g_strconcat(result->name, ".nii.gz", nullptr);
        self->files[k] = image_under(set, result)
                             ? staging_add(staging, image, error)
                             : npy_begin(staging, "", result->name, result->type, &shape, error);
        if (!self->files[k])
            return false;
    }
    return (!set->groups || check_label_names(set, error)) &&
           npy_add_labels(set, staging, "", error);
}

result_sink *npy_sink_new(const result_set *set, output_staging *staging, GError **error)
{
    npy_sink *self = g_new(npy_sink, 1);
    *self = (npy_sink){.sink = {.take = take_arrays, .free = free_arrays, .set = *set},
                       .files = g_new(staged_file *, set->count)};
    if (begin_files(self, staging, error))
        return &self->sink;
    free_arrays(&self->sink);
    return nullptr;
}
