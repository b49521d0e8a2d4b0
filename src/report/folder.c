#include "report/folder.h"

#include "data/feed.h"
#include "data/json_text.h"
#include "data/label_reader.h"
#include "data/result_names.h"
#include "data/whole_image.h"
#include "data/wide.h"

#include <string.h>

static constexpr size_t CHUNK_BYTES = 8 << 20;

/* In the order of modelc_result_kind. */
static const char *const kind_names[] = {"estimate",  "error",   "covariance", "status",
                                         "statistic", "summary", "draws",      "data"};

json_t *describe_results(const result_set *set)
{
    json_t *list = json_array();
    for (const modelc_result *result = set->results; result < set->results + set->count; result++) {
        json_t *axes = json_array();
        for (size_t axis = 0; axis < result->rank; axis++)
            json_array_append_new(
                axes, json_pack("[s? I]", result->axes[axis], (json_int_t)result->shape[axis]));
        json_array_append_new(list, json_pack("{ss ss ss so}", "name", result->name, "subject",
                                              result->subject, "kind", kind_names[result->kind],
                                              "axes", axes));
    }
    return list;
}

static bool parse_result(json_t *entry, modelc_result *result)
{
    const char *kind;
    json_t *axes;
    if (json_unpack(entry, "{ss ss ss so}", "name", &result->name, "subject", &result->subject,
                    "kind", &kind, "axes", &axes) != 0 ||
        json_array_size(axes) > MODELC_MAX_RANK ||
        !g_str_has_prefix(result->name, result->subject) || strchr(result->name, '/'))
        return false;
    result->rank = json_array_size(axes);
    for (size_t axis = 0; axis < result->rank; axis++) {
        json_t *name;
        json_int_t size;
        if (json_unpack(json_array_get(axes, axis), "[oI]", &name, &size) != 0 || size < 0)
            return false;
        result->axes[axis] = json_string_value(name);
        result->shape[axis] = (size_t)size;
    }
    extents shape = result_shape(result);
    result->length = extents_bytes(&shape, 1);
    while (result->kind < MODELC_RESULT_DATA && strcmp(kind, kind_names[result->kind]) != 0)
        result->kind++;
    return !strcmp(kind, kind_names[result->kind]);
}

static void open_catalog(results_folder *self)
{
    self->by = json_strings(json_object_get(json_object_get(self->record, "options"), "by"));
    self->catalog = catalog_new(*self->by ? self->by : wide_label_columns, false);
}

static bool read_record(results_folder *self, GError **error)
{
    g_autofree char *path = g_build_filename(self->path, RECORD_FILE, nullptr);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FAIL(error,
                    "%s is not a folder of finished results, which has a " RECORD_FILE
                    "; run with -o DIR/, or with --report FILE.html",
                    self->path);
    json_error_t fault;
    self->record = json_load_file(path, 0, &fault);
    if (!self->record)
        return FAIL(error, "%s:%d: %s", path, fault.line, fault.text);
    open_catalog(self);
    json_t *list = json_object_get(self->record, "results");
    self->result_count = json_array_size(list);
    self->results = g_new0(modelc_result, self->result_count);
    bool is_sound = self->result_count > 0;
    for (size_t k = 0; is_sound && k < self->result_count; k++)
        is_sound = parse_result(json_array_get(list, k), &self->results[k]);
    if (is_sound && self->results[0].kind == MODELC_RESULT_DRAWS)
        return FAIL(error, "%s holds only draws; give the folder of the run's -o", self->path);
    return is_sound || FAIL(error, "%s does not describe the results of a run", path);
}

static data_array *open_result(const results_folder *self, const char *name, GError **error)
{
    g_autofree char *path = nullptr;
    if (!catalog_find_in_folder(self->path, name, &path, error))
        return nullptr;
    if (!path)
        return FAIL_NULL(error, "%s has lost the file of `%s`", self->path, name);
    return catalog_array(self->catalog, path, name, error);
}

/* A status of not_run is 0, so the statuses are the run's mask. */
static bool read_grid(results_folder *self, GError **error)
{
    json_t *batch = json_object_get(self->record, "batch");
    size_t rank = json_array_size(json_object_get(batch, "shape"));
    data_array *statuses = open_result(self, "status", error);
    if (!statuses)
        return false;
    if (statuses->shape.rank != rank)
        return FAIL(error, "%s is not as the run wrote it", statuses->origin);
    if (rank && !grid_include(&self->grid, statuses, rank, error))
        return false;
    return json_integer_value(json_object_get(batch, "fitted")) == (json_int_t)self->grid.size ||
           grid_apply_mask(&self->grid, statuses, error);
}

static bool read_groups(results_folder *self, GError **error)
{
    g_autofree char *path = g_build_filename(self->path, GROUPS_FILE, nullptr);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    const catalog_entry *entry = catalog_open(self->catalog, path, error);
    if (!entry)
        return false;
    if (!entry->table->labels || entry->table->labels->len != self->grid.size)
        return FAIL(error, "%s is not as the run wrote it", path);
    self->groups = groups_new(entry->table, self->catalog->by, error);
    return self->groups != nullptr;
}

static bool read_levels(results_folder *self, const modelc_result *result, GError **error)
{
    for (size_t axis = 0; axis < result->rank; axis++) {
        const char *size = result->axes[axis];
        label_list *labels = nullptr;
        if (!size || strchr(size, '/'))
            continue;
        if (!labels_of_size(self->levels, size)) {
            if (!labels_from_folder(self->catalog, self->path, size, &labels, error))
                return false;
            if (labels) {
                labels->size = size;
                g_ptr_array_add(self->levels, labels);
            }
        }
        const label_list *known = labels_of_size(self->levels, size);
        if (known && known->texts->len != result->shape[axis])
            return FAIL(error, "%s has other labels for `%s` than the run wrote", self->path, size);
    }
    return true;
}

static bool open_arrays(results_folder *self, GPtrArray *arrays, GError **error)
{
    bool has_status = false;
    for (size_t k = 0; k < self->result_count; k++) {
        modelc_result *result = &self->results[k];
        data_array *array = open_result(self, result->name, error);
        extents item = result_shape(result);
        bool is_space_last;
        if (array && array->image && !self->grid.image && array->shape.rank == item.rank &&
            whole_image_fits(array, &item, &is_space_last))
            array = catalog_keep(self->catalog, whole_image_load(array, is_space_last, error));
        if (!array || !read_levels(self, result, error))
            return false;
        size_t rank = self->grid.shape.rank;
        extents batch = extents_of(array->shape.axes, MIN(rank, array->shape.rank));
        if (!extents_equal(&batch, &self->grid.shape) || !array->image != !self->grid.image ||
            result->length > extents_count(&array->shape) ||
            extents_count(&array->shape) != self->grid.size * result->length)
            return FAIL(error, "%s is not as the run wrote it", array->origin);
        result->type = array->type;
        has_status |= result->kind == MODELC_RESULT_STATUS && result->length == 1 &&
                      !strcmp(result->name, "status");
        g_ptr_array_add(arrays, array);
    }
    return has_status || FAIL(error, "the record of %s lists no status", self->path);
}

static bool survey_arrays(results_folder *self, const GPtrArray *arrays, GError **error)
{
    self->survey = survey_new(&(result_set){&self->grid, self->groups, self->results,
                                            self->result_count, .levels = self->levels});
    size_t chunk = MAX(CHUNK_BYTES / sizeof(double) / self->survey->row_length, 1);
    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
    data_feed **feeds = g_new0(data_feed *, arrays->len);
    for (size_t k = 0; k < arrays->len; k++) {
        if (survey_reads(self->survey, k) && self->results[k].length)
            feeds[k] = feed_open(arrays->pdata[k], &self->grid);
        g_ptr_array_add(buffers, feeds[k] ? g_malloc_n(chunk, feeds[k]->item_size) : g_malloc(1));
    }
    bool is_read = true;
    for (size_t first = 0; is_read && first < self->grid.count; first += chunk) {
        size_t count = MIN(chunk, self->grid.count - first);
        for (size_t k = 0; is_read && k < arrays->len; k++)
            is_read = !feeds[k] || feed_read(feeds[k], first, count, buffers->pdata[k]) ||
                      feed_check(feeds[k], error);
        if (is_read)
            survey_take(self->survey, first, count, (const void *const *)buffers->pdata);
    }
    for (size_t k = 0; k < arrays->len; k++)
        g_clear_pointer(&feeds[k], feed_free);
    g_free((void *)feeds);
    return is_read;
}

results_folder *folder_read(const char *path, GError **error)
{
    results_folder *self = g_new(results_folder, 1);
    *self =
        (results_folder){.path = g_strdup(path),
                         .grid = GRID_OF_ONE,
                         .levels = g_ptr_array_new_with_free_func((GDestroyNotify)label_list_free)};
    g_autoptr(GPtrArray) arrays = g_ptr_array_new();
    if (read_record(self, error) && read_grid(self, error) && read_groups(self, error) &&
        open_arrays(self, arrays, error) && survey_arrays(self, arrays, error))
        return self;
    folder_free(self);
    return nullptr;
}

void folder_free(results_folder *folder)
{
    g_clear_pointer(&folder->survey, survey_free);
    g_clear_pointer(&folder->groups, groups_free);
    g_clear_pointer(&folder->catalog, catalog_free);
    grid_clear(&folder->grid);
    g_ptr_array_unref(folder->levels);
    g_strfreev(folder->by);
    json_decref(folder->record);
    g_free(folder->results);
    g_free(folder->path);
    g_free(folder);
}
