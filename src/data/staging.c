#include "data/staging.h"

#include "data/input_file.h"
#include "data/json_text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#define SCRATCH_PREFIX ".modelc-unfinished-"
/* In a work folder: the scratch folder; a sign that its files are complete; and the record of the
 * results that they replace, while those are being removed. */
#define PARTS_FOLDER ".parts"
#define SEAL_FILE "sealed"
#define REPLACED_FILE "replaced.json"

/* Held while a scratch folder gains or loses files. */
static GMutex lock;
static GSList *open_stagings;

target_kind target_kind_of(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR) || !strchr(name, '.'))
        return TARGET_FOLDER;
    if (g_str_has_suffix(lower, ".csv"))
        return TARGET_CSV;
    return g_str_has_suffix(lower, ".json") ? TARGET_JSON : TARGET_UNKNOWN;
}

/* Where a file named SUBFOLDER/NAME lies in `root`. Null for a plain name. */
static char *subfolder_of(const char *root, const char *name)
{
    g_autofree char *subfolder = g_path_get_dirname(name);
    return strchr(name, '/') ? g_build_filename(root, subfolder, nullptr) : nullptr;
}

static bool make_subfolder(const char *root, const char *name)
{
    g_autofree char *subfolder = subfolder_of(root, name);
    return !subfolder || g_mkdir(subfolder, 0777) == 0 || errno == EEXIST;
}

/* Its subfolder goes too, once it is empty. */
static bool remove_file(const char *root, const char *name)
{
    g_autofree char *path = g_build_filename(root, name, nullptr);
    g_autofree char *subfolder = subfolder_of(root, name);
    if (g_unlink(path) != 0 && errno != ENOENT)
        return false;
    if (subfolder)
        g_rmdir(subfolder);
    return true;
}

/* Whether a name that a record lists leads to a file inside its folder. */
static bool stays_inside(const char *root, const char *name)
{
    g_autofree char *subfolder = subfolder_of(root, name);
    return g_regex_match_simple("^((?!\\.\\.?/)[^/]+/)?[^/]+$", name, 0, 0) &&
           !(subfolder && g_file_test(subfolder, G_FILE_TEST_IS_SYMLINK));
}

static bool holds_files(GDir *folder)
{
    for (const char *name; (name = g_dir_read_name(folder));)
        if (!g_str_has_prefix(name, SCRATCH_PREFIX) && strcmp(name, INNER_WORK_FOLDER) != 0)
            return true;
    return false;
}

static void list_earlier_results(output_staging *staging, const char *folder,
                                 const char *record_name)
{
    g_autofree char *path = g_build_filename(folder, record_name, nullptr);
    json_t *record = json_load_file(path, 0, nullptr), *files = json_object_get(record, "files");
    if (!g_strcmp0(json_string_at(record, "format"), RECORD_FORMAT)) {
        g_ptr_array_add(staging->replaced, g_strdup(RECORD_FILE));
        for (size_t k = 0; k < json_array_size(files); k++) {
            const char *name = json_string_value(json_array_get(files, k));
            if (name && stays_inside(staging->path, name))
                g_ptr_array_add(staging->replaced, g_strdup(name));
        }
    }
    json_decref(record);
}

static bool is_missing(const char *path)
{
    GStatBuf status;
    return g_lstat(path, &status) != 0 && errno == ENOENT;
}

bool staging_check_folder(output_staging *staging, bool may_replace, GError **error)
{
    const char *path = staging->path;
    if (staging->kind != TARGET_FOLDER || staging->is_new_folder)
        return true;
    g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
    if (!folder)
        return FAIL(error, "cannot write %s: it is not a folder that can be opened", path);
    if (!holds_files(folder))
        return true;
    list_earlier_results(staging, path, RECORD_FILE);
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
    return g_access(path, W_OK) == 0 || FAIL_TO_WRITE(error, path);
}

static bool make_parts(const output_staging *staging, GError **error)
{
    return g_mkdir(staging->scratch, 0777) == 0 || errno == EEXIST ||
           FAIL_TO_WRITE(error, staging->path);
}

static bool make_scratch(output_staging *staging, bool can_be_resumed, GError **error)
{
    g_autofree char *bare = g_strdup(staging->path);
    for (size_t end = strlen(bare); end > 1 && bare[end - 1] == '/'; end--)
        bare[end - 1] = 0;
    bool is_inside = staging->kind == TARGET_FOLDER && g_file_test(bare, G_FILE_TEST_IS_DIR);
    g_autofree char *parent = is_inside ? g_strdup(bare) : g_path_get_dirname(bare);
    g_autofree char *scratch = g_build_filename(parent, SCRATCH_PREFIX "XXXXXX", nullptr);
    if (!g_file_test(parent, G_FILE_TEST_IS_DIR))
        return FAIL(error, "cannot write %s: there is no folder %s", staging->path, parent);

    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    staging->work = can_be_resumed ? work_folder_open(bare, is_inside, error) : nullptr;
    if (can_be_resumed && !staging->work)
        return false;
    if (!can_be_resumed && !g_mkdtemp_full(scratch, 0777))
        return FAIL_TO_WRITE(error, staging->path);
    staging->scratch =
        can_be_resumed ? work_folder_file(staging->work, PARTS_FOLDER) : g_steal_pointer(&scratch);
    open_stagings = g_slist_prepend(open_stagings, staging);
    return make_parts(staging, error);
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

output_staging *staging_open(const char *path, bool can_be_resumed, GError **error)
{
    output_staging *staging = g_new0(output_staging, 1);
    staging->kind = target_kind_of(path);
    staging->path = g_strdup(path);
    staging->files = g_ptr_array_new_with_free_func(staged_file_free);
    staging->replaced = g_ptr_array_new_with_free_func(g_free);
    staging->is_new_folder = staging->kind == TARGET_FOLDER && is_missing(path);
    if ((staging->kind == TARGET_FOLDER || check_file(path, error)) &&
        make_scratch(staging, can_be_resumed, error))
        return staging;
    staging_free(staging);
    return nullptr;
}

bool staging_restart(output_staging *staging, GError **error)
{
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!staging->work->is_kept)
        return true;
    staging->work->is_kept = false;
    work_folder_empty(staging->work);
    return make_parts(staging, error);
}

static char *scratch_path(const output_staging *staging, const staged_file *file)
{
    return g_build_filename(staging->scratch, file->name, nullptr);
}

static bool check_vacant(const output_staging *staging, const char *name, const char *target,
                         GError **error)
{
    for (size_t k = 0; k < staging->files->len; k++)
        if (!strcmp(((staged_file *)staging->files->pdata[k])->name, name))
            return FAIL(error, "two things would be written to %s; rename one of them", target);
    GStatBuf status;
    if (g_lstat(target, &status) != 0)
        return errno == ENOENT || FAIL_TO_WRITE(error, target);
    return g_ptr_array_find_with_equal_func(staging->replaced, name, g_str_equal, nullptr) ||
           FAIL(error, "%s is in the way, and is not an earlier result; move it", target);
}

staged_file *staging_add(output_staging *staging, const char *name, GError **error)
{
    g_autofree char *target = g_build_filename(staging->path, name, nullptr);
    if (name && !check_vacant(staging, name, target, error))
        return nullptr;

    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    staged_file *file = g_new0(staged_file, 1);
    file->name = name ? g_strdup(name) : g_path_get_basename(target);
    file->target = g_steal_pointer(&target);
    g_ptr_array_add(staging->files, file);
    g_autofree char *path = scratch_path(staging, file);
    if (make_subfolder(staging->scratch, file->name))
        file->stream = fopen(path, staging->reopens && !is_missing(path) ? "r+be" : "wbxe");
    return file->stream || FAIL_TO_WRITE(error, file->target) ? file : nullptr;
}

bool staging_spare(const output_staging *staging, const char *input, GError **error)
{
    g_autofree char *work = staging->work ? path_resolve(staging->work->path) : nullptr;
    g_autofree char *real = work ? path_resolve(input) : nullptr;
    bool is_lost = paths_are_same_file(staging->path, input) ||
                   (work && g_str_has_prefix(real, work) && real[strlen(work)] == '/');
    for (size_t k = 0; k < staging->replaced->len; k++) {
        g_autofree char *path =
            g_build_filename(staging->path, staging->replaced->pdata[k], nullptr);
        is_lost |= paths_are_same_file(path, input);
    }
    return !is_lost || FAIL(error, "writing %s would replace the input %s; choose another path",
                            staging->path, input);
}

bool staged_file_write(staged_file *file, const void *bytes, size_t size, GError **error)
{
    return fwrite(bytes, 1, size, file->stream) == size || FAIL_TO_WRITE(error, file->target);
}

bool staged_file_seek(staged_file *file, size_t offset, GError **error)
{
    return fseeko(file->stream, (off_t)offset, SEEK_SET) == 0 || FAIL_TO_WRITE(error, file->target);
}

/* Moves a file, or a folder's files, of which the record comes last. */
static bool move_tree(const char *from, const char *to, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(from, 0, nullptr);
    if (!folder)
        return g_rename(from, to) == 0 || FAIL_TO_WRITE(error, to);
    if (g_mkdir(to, 0777) != 0 && errno != EEXIST)
        return FAIL_TO_WRITE(error, to);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_ptr_array_insert(names, strcmp(name, RECORD_FILE) ? 0 : -1, g_strdup(name));
    for (size_t k = 0; k < names->len; k++) {
        g_autofree char *inner = g_build_filename(from, names->pdata[k], nullptr);
        g_autofree char *target = g_build_filename(to, names->pdata[k], nullptr);
        if (!move_tree(inner, target, error))
            return false;
    }
    return true;
}

/* The old record goes first, so a mixture never looks finished. */
static bool remove_replaced(const output_staging *staging, GError **error)
{
    if (!staging->replaced->len)
        return true;
    g_autofree char *record = g_build_filename(staging->path, RECORD_FILE, nullptr);
    g_autofree char *aside =
        staging->work ? work_folder_file(staging->work, REPLACED_FILE) : nullptr;
    if (aside)
        g_rename(record, aside);
    for (size_t k = 0; k < staging->replaced->len; k++) {
        const char *name = staging->replaced->pdata[k];
        if (!remove_file(staging->path, name))
            return FAIL(error, "cannot remove %s from %s: %s", name, staging->path,
                        g_strerror(errno));
    }
    g_autofree char *chains = g_build_filename(staging->path, CHAINS_FOLDER, nullptr);
    remove_tree(chains);
    return !aside || g_unlink(aside) == 0 || errno == ENOENT || FAIL_TO_WRITE(error, aside);
}

static bool move_into_place(const output_staging *staging, GError **error)
{
    if (staging->is_new_folder)
        return g_rename(staging->scratch, staging->path) == 0 ||
               FAIL_TO_WRITE(error, staging->path);
    g_autofree char *parent = g_path_get_dirname(staging->path);
    return remove_replaced(staging, error) &&
           move_tree(staging->scratch, staging->kind == TARGET_FOLDER ? staging->path : parent,
                     error);
}

/* Work that was worth keeping is also worth the wait for the disk. */
static bool close_files(const output_staging *staging, GError **error)
{
    bool syncs = staging->work && staging->work->is_kept;
    for (size_t k = 0; k < staging->files->len; k++) {
        staged_file *file = staging->files->pdata[k];
        if ((syncs && (fflush(file->stream) != 0 || fsync(fileno(file->stream)) != 0)) ||
            fclose(g_steal_pointer(&file->stream)) != 0)
            return FAIL_TO_WRITE(error, file->target);
    }
    return true;
}

static void set_kept(output_staging *const *stagings, size_t count, bool is_kept)
{
    for (size_t k = 0; k < count; k++)
        if (stagings[k] && stagings[k]->work)
            stagings[k]->work->is_kept = is_kept;
}

void staging_keep(output_staging *const *stagings, size_t count)
{
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    set_kept(stagings, count, true);
}

static char *seal_of(const output_staging *staging)
{
    return staging && staging->work ? work_folder_file(staging->work, SEAL_FILE) : nullptr;
}

bool staging_seal(output_staging *const *stagings, size_t count, GError **error)
{
    for (size_t k = 0; k < count; k++)
        if (stagings[k] && !close_files(stagings[k], error))
            return false;
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (size_t k = 0; k < count; k++) {
        g_autofree char *seal = seal_of(stagings[k]);
        if (seal && g_mkdir(seal, 0777) != 0)
            return FAIL_TO_WRITE(error, stagings[k]->path);
    }
    set_kept(stagings, count, true);
    return true;
}

bool staging_commit(output_staging *const *stagings, size_t count, GError **error)
{
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (size_t k = 0; k < count; k++)
        if (stagings[k] && !move_into_place(stagings[k], error))
            return false;
    set_kept(stagings, count, false);
    return true;
}

/* Each step of a commit can be told from what it leaves. */
static bool finish_commit(output_staging *staging, GError **error)
{
    g_autofree char *record = g_build_filename(staging->scratch, RECORD_FILE, nullptr);
    if (staging->kind == TARGET_FOLDER && is_missing(record))
        return true;
    list_earlier_results(staging, staging->path, RECORD_FILE);
    list_earlier_results(staging, staging->work->path, REPLACED_FILE);
    bool is_moved = move_into_place(staging, error);
    g_ptr_array_set_size(staging->replaced, 0);
    staging->is_new_folder = false;
    return is_moved;
}

bool staging_recover(output_staging *const *stagings, size_t count, GError **error)
{
    g_autofree char *last_seal = seal_of(stagings[count - 1]);
    bool is_complete = last_seal && !is_missing(last_seal);
    for (size_t k = 0; k < count; k++) {
        g_autofree char *seal = seal_of(stagings[k]);
        if (!seal || is_missing(seal))
            continue;
        if (!is_complete)
            g_rmdir(seal);
        else if (!finish_commit(stagings[k], error) || !staging_restart(stagings[k], error))
            return false;
    }
    return true;
}

static void remove_scratch(const output_staging *staging)
{
    if (staging->work)
        work_folder_remove(staging->work);
    else
        remove_tree(staging->scratch);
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
    g_clear_pointer(&staging->work, work_folder_free);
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
