#include "data/staging.h"

#include "data/input_file.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#define SCRATCH_PREFIX ".modelc-unfinished-"

/* Held while a scratch folder gains or loses files. */
static GMutex lock;
static GSList *open_stagings;

static bool report_errno(const char *path, GError **error)
{
    return FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
}

static bool choose_kind(output_staging *staging, GError **error)
{
    const char *path = staging->path;
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (!*path)
        return FAIL(error, "-o needs a path");
    if (g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR) || !strchr(name, '.'))
        staging->kind = TARGET_FOLDER;
    else if (g_str_has_suffix(lower, ".csv"))
        staging->kind = TARGET_CSV;
    else if (g_str_has_suffix(lower, ".json"))
        staging->kind = TARGET_JSON;
    else
        return FAIL(error, "cannot write %s: results go to FILE.csv, FILE.json or a folder, DIR/",
                    path);
    return true;
}

static bool holds_files(GDir *folder)
{
    for (const char *name; (name = g_dir_read_name(folder));)
        if (!g_str_has_prefix(name, SCRATCH_PREFIX))
            return true;
    return false;
}

static void list_earlier_results(output_staging *staging)
{
    g_autofree char *path = g_build_filename(staging->path, RECORD_FILE, NULL);
    json_t *record = json_load_file(path, 0, NULL), *files = json_object_get(record, "files");
    if (!g_strcmp0(json_string_value(json_object_get(record, "format")), RECORD_FORMAT)) {
        g_ptr_array_add(staging->replaced, g_strdup(path));
        for (size_t k = 0; k < json_array_size(files); k++) {
            const char *name = json_string_value(json_array_get(files, k));
            if (name && *name && !strchr(name, '/'))
                g_ptr_array_add(staging->replaced, g_build_filename(staging->path, name, NULL));
        }
    }
    json_decref(record);
}

static bool check_folder(output_staging *staging, bool may_replace, GError **error)
{
    const char *path = staging->path;
    GStatBuf status;
    staging->is_new_folder = g_lstat(path, &status) != 0 && errno == ENOENT;
    if (staging->is_new_folder)
        return true;
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return FAIL(error, "cannot write %s: it is not a folder that can be opened", path);
    if (!holds_files(folder))
        return true;
    list_earlier_results(staging);
    if (staging->replaced->len == 0)
        return FAIL(error,
                    "%s holds files that are not earlier results; choose a new or empty folder",
                    path);
    return may_replace ||
           FAIL(error, "%s holds earlier results; add --force to replace them", path);
}

static bool check_file(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FAIL(error, "cannot write %s: it is not an ordinary file", path);
    return g_access(path, W_OK) == 0 || report_errno(path, error);
}

static bool make_scratch(output_staging *staging, GError **error)
{
    g_autofree char *bare = g_strdup(staging->path);
    for (size_t end = strlen(bare); end > 1 && bare[end - 1] == '/'; end--)
        bare[end - 1] = 0;
    bool is_inside = staging->kind == TARGET_FOLDER && !staging->is_new_folder;
    g_autofree char *parent = is_inside ? g_strdup(bare) : g_path_get_dirname(bare);
    g_autofree char *scratch = g_build_filename(parent, SCRATCH_PREFIX "XXXXXX", NULL);
    if (!g_file_test(parent, G_FILE_TEST_IS_DIR))
        return FAIL(error, "cannot write %s: there is no folder %s", staging->path, parent);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!g_mkdtemp_full(scratch, 0777))
        return report_errno(staging->path, error);
    staging->scratch = g_steal_pointer(&scratch);
    open_stagings = g_slist_prepend(open_stagings, staging);
    return true;
}

static void staged_file_free(void *item)
{
    staged_file *file = item;
    if (file->stream)
        fclose(file->stream);
    g_free(file->name);
    g_free(file->target);
    g_free(file);
}

output_staging *staging_open(const char *path, bool may_replace_folder, GError **error)
{
    output_staging *staging = g_new0(output_staging, 1);
    staging->path = g_strdup(path);
    staging->files = g_ptr_array_new_with_free_func(staged_file_free);
    staging->replaced = g_ptr_array_new_with_free_func(g_free);
    if (choose_kind(staging, error) &&
        (staging->kind == TARGET_FOLDER ? check_folder(staging, may_replace_folder, error)
                                        : check_file(path, error)) &&
        make_scratch(staging, error))
        return staging;
    staging_free(staging);
    return NULL;
}

static char *scratch_path(const output_staging *staging, const staged_file *file)
{
    return g_build_filename(staging->scratch, file->name, NULL);
}

staged_file *staging_add(output_staging *staging, const char *name, GError **error)
{
    g_autofree char *target = g_build_filename(staging->path, name, NULL);
    GStatBuf status;
    if (name && g_lstat(target, &status) == 0 &&
        !g_ptr_array_find_with_equal_func(staging->replaced, target, g_str_equal, NULL))
        return FAIL_NULL(error, "%s is in the way, and is not an earlier result; move it", target);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    staged_file *file = g_new0(staged_file, 1);
    file->name = g_path_get_basename(target);
    file->target = g_steal_pointer(&target);
    g_ptr_array_add(staging->files, file);
    g_autofree char *path = scratch_path(staging, file);
    file->stream = fopen(path, "wbxe");
    return file->stream || report_errno(file->target, error) ? file : NULL;
}

bool staging_spare(const output_staging *staging, const char *input, GError **error)
{
    bool is_lost = paths_are_same_file(staging->path, input);
    for (size_t k = 0; k < staging->replaced->len; k++)
        is_lost |= paths_are_same_file(staging->replaced->pdata[k], input);
    return !is_lost || FAIL(error, "writing %s would replace the input %s; choose another -o",
                            staging->path, input);
}

bool staged_file_write(staged_file *file, const void *bytes, size_t size, GError **error)
{
    return fwrite(bytes, 1, size, file->stream) == size || report_errno(file->target, error);
}

static bool move_file(const output_staging *staging, const staged_file *file, GError **error)
{
    g_autofree char *path = scratch_path(staging, file);
    return g_rename(path, file->target) == 0 || report_errno(file->target, error);
}

/* The old record goes first and the new one comes last, so a mixture never looks finished. */
static bool move_files(const output_staging *staging, GError **error)
{
    for (size_t k = 0; k < staging->replaced->len; k++)
        if (g_unlink(staging->replaced->pdata[k]) != 0 && errno != ENOENT)
            return report_errno(staging->replaced->pdata[k], error);
    const staged_file *record = NULL;
    for (size_t k = 0; k < staging->files->len; k++) {
        const staged_file *file = staging->files->pdata[k];
        if (!strcmp(file->name, RECORD_FILE))
            record = file;
        else if (!move_file(staging, file, error))
            return false;
    }
    return !record || move_file(staging, record, error);
}

bool staging_commit(output_staging *staging, GError **error)
{
    for (size_t k = 0; k < staging->files->len; k++) {
        staged_file *file = staging->files->pdata[k];
        if (fclose(g_steal_pointer(&file->stream)) != 0)
            return report_errno(file->target, error);
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!staging->is_new_folder)
        return move_files(staging, error);
    return g_rename(staging->scratch, staging->path) == 0 || report_errno(staging->path, error);
}

static void remove_scratch(const output_staging *staging)
{
    for (size_t k = 0; k < staging->files->len; k++) {
        g_autofree char *path = scratch_path(staging, staging->files->pdata[k]);
        g_unlink(path);
    }
    g_rmdir(staging->scratch);
}

void staging_free(output_staging *staging)
{
    g_mutex_lock(&lock);
    if (staging->scratch)
        remove_scratch(staging);
    open_stagings = g_slist_remove(open_stagings, staging);
    g_mutex_unlock(&lock);
    g_ptr_array_unref(staging->files);
    g_ptr_array_unref(staging->replaced);
    g_free(staging->scratch);
    g_free(staging->path);
    g_free(staging);
}

void staging_abandon_all(void)
{
    g_mutex_lock(&lock);
    for (const GSList *link = open_stagings; link; link = link->next)
        remove_scratch(link->data);
}
