#include "data/catalog.h"

#include "data/columns.h"
#include "data/csv_reader.h"
#include "data/gradients.h"
#include "data/json_reader.h"
#include "data/nifti.h"
#include "data/npy.h"
#include "data/result_names.h"

#include <string.h>

static const struct {
    const char *ending;
    file_format format;
} endings[] = {{".npy", FORMAT_NPY},        {".nii.gz", FORMAT_NIFTI}, {".nii", FORMAT_NIFTI},
               {".csv", FORMAT_TEXT},       {".csv.gz", FORMAT_TEXT},  {".tsv", FORMAT_TEXT},
               {".txt", FORMAT_TEXT},       {".json", FORMAT_JSON},    {".json.gz", FORMAT_JSON},
               {".bval", FORMAT_BVAL},      {"bvals", FORMAT_BVAL},    {".bvec", FORMAT_BVEC},
               {"bvecs", FORMAT_BVEC},      {".xlsx", FORMAT_FOREIGN}, {".xls", FORMAT_FOREIGN},
               {".ods", FORMAT_FOREIGN},    {".npz", FORMAT_FOREIGN},  {".mat", FORMAT_FOREIGN},
               {".h5", FORMAT_FOREIGN},     {".hdr", FORMAT_FOREIGN},  {".img", FORMAT_FOREIGN},
               {".parquet", FORMAT_FOREIGN}};

file_format format_of(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t k = 0; k < G_N_ELEMENTS(endings); k++)
        if (g_str_has_suffix(lower, endings[k].ending))
            return endings[k].format;
    return FORMAT_TEXT;
}

bool folder_holds_results(const char *folder)
{
    g_autofree char *record = g_build_filename(folder, RECORD_FILE, nullptr);
    return g_file_test(record, G_FILE_TEST_EXISTS);
}

static bool describes_results(const char *folder, const char *file_name)
{
    return (!strcmp(file_name, RECORD_FILE) || !strcmp(file_name, GROUPS_FILE)) &&
           folder_holds_results(folder);
}

bool catalog_find_in_folder(const char *folder, const char *name, char **path, GError **error)
{
    *path = nullptr;
    for (size_t k = 0; k < G_N_ELEMENTS(endings); k++) {
        g_autofree char *file_name = g_strconcat(name, endings[k].ending, nullptr);
        g_autofree char *found = g_build_filename(folder, file_name, nullptr);
        if (endings[k].format == FORMAT_FOREIGN || !g_file_test(found, G_FILE_TEST_EXISTS) ||
            describes_results(folder, file_name))
            continue;
        if (*path)
            return FAIL(error, "both %s and %s could give `%s`; choose one, as in %s=%s", *path,
                        found, name, name, found);
        *path = g_steal_pointer(&found);
    }
    return true;
}

static void entry_free(void *item)
{
    catalog_entry *entry = item;
    g_clear_pointer(&entry->table, data_table_free);
    json_decref(entry->json);
    input_file_free(entry->file);
    g_free(entry);
}

input_catalog *catalog_new(char *const *by, bool wants_checksums)
{
    input_catalog *catalog = g_new0(input_catalog, 1);
    catalog->by = by;
    catalog->wants_checksums = wants_checksums;
    catalog->entries = g_ptr_array_new_with_free_func(entry_free);
    catalog->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)data_array_free);
    return catalog;
}

static file_format format_of_file(input_file *file)
{
    char start[8] = {};
    if (!file->is_unnamed || format_of(file->path) != FORMAT_TEXT ||
        !input_file_read(file, 0, MIN(file->size, sizeof start - 1), start, nullptr))
        return format_of(file->path);
    if (g_str_has_prefix(start, NPY_MAGIC))
        return FORMAT_NPY;
    return *start == '{' || *start == '[' ? FORMAT_JSON : FORMAT_TEXT;
}

static bool read_entry(const label_request *labels, catalog_entry *entry, GError **error)
{
    const char *path = entry->file->path;
    switch (entry->format) {
    case FORMAT_TEXT:
        entry->table = read_csv_table(entry->file, labels, error);
        return entry->table != nullptr;
    case FORMAT_JSON:
        entry->json = read_json(entry->file, error);
        if (!holds_json_records(entry->json))
            return entry->json != nullptr;
        entry->table = table_from_json(entry->json, path, labels, error);
        g_clear_pointer(&entry->json, json_decref);
        return entry->table != nullptr;
    case FORMAT_FOREIGN:
        return FAIL(error,
                    "%s is in a format that cannot be read; save it as CSV, JSON, NPY or .nii",
                    path);
    default:
        return true;
    }
}

const catalog_entry *catalog_open(input_catalog *catalog, const char *path, GError **error)
{
    for (size_t k = 0; k < catalog->entries->len; k++) {
        const catalog_entry *entry = catalog->entries->pdata[k];
        if (paths_are_same_file(entry->file->path, path))
            return entry;
    }
    input_file *file = input_file_open(path, catalog->wants_checksums, error);
    if (!file)
        return nullptr;
    catalog_entry *entry = g_new0(catalog_entry, 1);
    entry->file = file;
    entry->format = format_of_file(file);
    g_ptr_array_add(catalog->entries, entry);
    return read_entry(&(label_request){.columns = catalog->by}, entry, error) ? entry : nullptr;
}

input_file *catalog_file(const input_catalog *catalog, size_t index)
{
    return ((catalog_entry *)catalog->entries->pdata[index])->file;
}

data_table *catalog_relabel(const input_catalog *catalog, const data_table *table,
                            const char *column, GError **error)
{
    catalog_entry *const *entry = (catalog_entry **)catalog->entries->pdata;
    while ((*entry)->table != table)
        entry++;
    catalog_entry again = {.file = (*entry)->file, .format = (*entry)->format};
    char *columns[] = {(char *)column, nullptr};
    read_entry(&(label_request){columns, .allows_empty = true}, &again, error);
    json_decref(again.json);
    return again.table;
}

static data_array *read_array(const catalog_entry *entry, const char *name, GError **error)
{
    if (entry->table)
        return columns_all(entry->table, error);
    switch (entry->format) {
    case FORMAT_NPY:
        return npy_open(entry->file, error);
    case FORMAT_NIFTI:
        return image_open(entry->file, error);
    case FORMAT_BVAL:
        return read_b_values(entry->file, error);
    case FORMAT_BVEC:
        return read_directions(entry->file, error);
    default:
        return json_entry_array(entry->json, entry->file->path, name, false, error);
    }
}

data_array *catalog_array(input_catalog *catalog, const char *path, const char *name,
                          GError **error)
{
    const catalog_entry *entry = catalog_open(catalog, path, error);
    return entry ? catalog_keep(catalog, read_array(entry, name, error)) : nullptr;
}

data_array *catalog_keep(input_catalog *catalog, data_array *array)
{
    if (array)
        g_ptr_array_add(catalog->arrays, array);
    return array;
}

void catalog_free(input_catalog *catalog)
{
    g_ptr_array_unref(catalog->arrays);
    g_ptr_array_unref(catalog->entries);
    g_free(catalog);
}
