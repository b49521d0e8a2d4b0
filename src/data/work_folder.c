#include "data/work_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* It also marks the folder as modelc's own. */
#define LOCK_FILE ".modelc-lock"

static void remove_entries(const char *path, const char *spared)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, nullptr);
        if (g_strcmp0(name, spared) != 0)
            remove_tree(inner);
    }
}

void remove_tree(const char *path)
{
    if (g_unlink(path) == 0 || errno == ENOENT || g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return;
    remove_entries(path, nullptr);
    g_rmdir(path);
}

static bool is_marked(const char *path)
{
    g_autofree char *lock = g_build_filename(path, LOCK_FILE, nullptr);
    return !g_file_test(path, G_FILE_TEST_IS_SYMLINK) && g_file_test(lock, G_FILE_TEST_EXISTS);
}

static bool make_folder(const char *path, const char *target, GError **error)
{
    /* A kill can come between making the folder and marking it. */
    g_rmdir(path);
    if (g_mkdir(path, 0777) == 0)
        return true;
    if (errno == EEXIST)
        return FAIL(error, "%s is in the way, and is not an unfinished run; move it", path);
    return FAIL_TO_WRITE(error, target);
}

static bool take_lock(work_folder *work, const char *target, GError **error)
{
    g_autofree char *path = work_folder_file(work, LOCK_FILE);
    work->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (work->lock < 0)
        return FAIL_TO_WRITE(error, path);
    /* Some clusters' file systems have no locks. */
    return flock(work->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(error, "another run is writing %s", target);
}

work_folder *work_folder_open(const char *target, bool is_inside, GError **error)
{
    work_folder *work = g_new(work_folder, 1);
    *work = (work_folder){g_strconcat(target, ".unfinished", nullptr), .lock = -1};
    /* The target may have been made since the run was stopped. */
    if (is_inside && !is_marked(work->path)) {
        g_free(work->path);
        work->path = g_build_filename(target, INNER_WORK_FOLDER, nullptr);
    }
    work->is_kept = is_marked(work->path);
    if ((work->is_kept || make_folder(work->path, target, error)) && take_lock(work, target, error))
        return work;
    work_folder_free(work);
    return nullptr;
}

char *work_folder_file(const work_folder *work, const char *name)
{
    return g_build_filename(work->path, name, nullptr);
}

void work_folder_empty(const work_folder *work)
{
    /* First, so that a kill leaves no checkpoint without its files. */
    g_autofree char *checkpoint = work_folder_file(work, CHECKPOINT_FILE);
    g_unlink(checkpoint);
    remove_entries(work->path, LOCK_FILE);
}

void work_folder_remove(work_folder *work)
{
    if (work->is_kept)
        return;
    work_folder_empty(work);
    /* NFS keeps a name for a removed file that is open. */
    close(work->lock);
    work->lock = -1;
    remove_tree(work->path);
}

void work_folder_free(work_folder *work)
{
    if (work->lock >= 0)
        close(work->lock);
    g_free(work->path);
    g_free(work);
}
