#include "data/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/crc.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Smaller reads are cheaper to repeat than to remember. */
#define SMALLEST_PIECE 65536
#define GAP_BUFFER_SIZE ((size_t)1 << 20)

typedef struct {
    size_t offset, size;
    uint32_t checksum;
} piece;

input_file *input_file_open(const char *path, bool wants_checksum, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL_NULL(error, "cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL_NULL(error, "cannot read %s: it is %s, not a file", path,
                         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_NULL(error, "cannot read %s: %s", path, g_strerror(errno));

    input_file *file = g_new0(input_file, 1);
    file->path = g_strdup(path);
    file->size = (size_t)status.st_size;
    file->descriptor = descriptor;
    file->pieces = wants_checksum ? g_array_new(false, false, sizeof(piece)) : NULL;
    g_mutex_init(&file->lock);
    return file;
}

static bool read_exactly(input_file *file, size_t offset, size_t size, char *into, GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->descriptor, into + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return FAIL(error, "%s ends early, after %zu bytes", file->path, offset + done);
        if (got < 0 && errno != EINTR)
            return FAIL(error, "cannot read %s: %s", file->path, g_strerror(errno));
        done += (size_t)MAX(got, 0);
    }
    return true;
}

bool input_file_read(input_file *file, size_t offset, size_t size, void *into, GError **error)
{
    if (!read_exactly(file, offset, size, into, error))
        return false;
    if (file->pieces && size >= SMALLEST_PIECE) {
        piece seen = {offset, size, crc32_gzip_refl(0, into, size)};
        g_mutex_lock(&file->lock);
        g_array_append_val(file->pieces, seen);
        g_mutex_unlock(&file->lock);
    }
    return true;
}

static int compare_offsets(const void *left, const void *right)
{
    const piece *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool extend_by_reading(input_file *file, piece *head, size_t end, GError **error)
{
    char *buffer = g_malloc(GAP_BUFFER_SIZE);
    while (head->size < end) {
        size_t size = MIN(end - head->size, GAP_BUFFER_SIZE);
        if (!read_exactly(file, head->size, size, buffer, error))
            break;
        head->checksum = crc32_gzip_refl(head->checksum, (unsigned char *)buffer, size);
        head->size += size;
    }
    g_free(buffer);
    return head->size == end;
}

bool input_file_checksum(input_file *file, uint32_t *checksum, GError **error)
{
    piece head = {0};
    g_array_sort(file->pieces, compare_offsets);
    for (size_t k = 0; k < file->pieces->len; k++) {
        piece next = g_array_index(file->pieces, piece, k);
        if (next.offset < head.size)
            continue;
        if (!extend_by_reading(file, &head, next.offset, error))
            return false;
        head.checksum = (uint32_t)crc32_combine(head.checksum, next.checksum, (z_off_t)next.size);
        head.size += next.size;
    }
    bool is_whole = extend_by_reading(file, &head, file->size, error);
    *checksum = head.checksum;
    return is_whole;
}

void input_file_free(input_file *file)
{
    close(file->descriptor);
    g_mutex_clear(&file->lock);
    g_clear_pointer(&file->pieces, g_array_unref);
    g_free(file->path);
    g_free(file);
}

bool paths_are_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

char *path_resolve(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute), *name = g_path_get_basename(absolute);
    g_autofree char *real_parent = path_resolve(parent);
    return g_build_filename(real_parent, name, NULL);
}
