#include "data/npy_writer.h"

#include "data/earlier.h"
#include "data/npy.h"
#include "data/table_writer.h"

#define BLANK_COUNT 512

typedef struct {
    result_sink sink;
    staged_file **files;
    result_sink *labels; /* A table of no results, or NULL. */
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

static bool take_arrays(result_sink *sink, size_t position, size_t count, const void *const *arrays,
                        GError **error)
{
    npy_sink *self = (npy_sink *)sink;
    (void)position;
    for (size_t k = 0; k < sink->set.count; k++) {
        const modelc_result *result = &sink->set.results[k];
        if (arrays
                ? !staged_file_write(self->files[k], arrays[k], count * result_size(result), error)
                : !write_blanks(self->files[k], result, count * result->length, error))
            return false;
    }
    return true;
}

static bool finish_arrays(result_sink *sink, GError **error)
{
    npy_sink *self = (npy_sink *)sink;
    return !self->labels || sink_finish(self->labels, error);
}

static void free_arrays(result_sink *sink)
{
    npy_sink *self = (npy_sink *)sink;
    g_clear_pointer(&self->labels, sink_free);
    g_free(self->files);
    g_free(self);
}

static bool begin_labels(npy_sink *self, output_staging *staging, GError **error)
{
    const result_set *set = &self->sink.set;
    row_layout whole;
    bool has_distinct_names = row_layout_init(&whole, set, error);
    row_layout_clear(&whole);
    staged_file *file = has_distinct_names ? staging_add(staging, GROUPS_FILE, error) : NULL;
    if (file)
        self->labels = table_sink_new(&(result_set){.grid = set->grid, .groups = set->groups},
                                      &csv_dialect, file, error);
    return self->labels != NULL;
}

static bool begin_files(npy_sink *self, output_staging *staging, GError **error)
{
    const result_set *set = &self->sink.set;
    for (size_t k = 0; k < set->count; k++) {
        extents shape = result_extents(set, &set->results[k]);
        g_autofree char *name = g_strconcat(set->results[k].name, ".npy", NULL);
        g_autoptr(GString) header = npy_header(set->results[k].type, &shape);
        self->files[k] = staging_add(staging, name, error);
        if (!self->files[k] || !staged_file_write(self->files[k], header->str, header->len, error))
            return false;
    }
    return !set->groups || begin_labels(self, staging, error);
}

result_sink *npy_sink_new(const result_set *set, output_staging *staging, GError **error)
{
    npy_sink *self = g_new(npy_sink, 1);
    *self = (npy_sink){.sink = {take_arrays, finish_arrays, free_arrays, .set = *set},
                       .files = g_new(staged_file *, set->count)};
    if (begin_files(self, staging, error))
        return &self->sink;
    free_arrays(&self->sink);
    return NULL;
}
