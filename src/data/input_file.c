#include "data/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/crc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Smaller reads are cheaper to repeat than to remember. */
static constexpr size_t SMALLEST_PIECE = 65536;
static constexpr size_t PIPE_BUFFER_SIZE = 65536;
static constexpr size_t GAP_BUFFER_SIZE = 1 << 20;

typedef struct {
    size_t offset, size;
    uint32_t checksum;
} piece;

static bool is_standard_input(const char *path)
{
    return !strcmp(path, STANDARD_INPUT);
}

static bool find_status(const char *path, struct stat *status)
{
    return (is_standard_input(path) ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static bool copy_all(int from, FILE *into, size_t *size)
{
    char buffer[PIPE_BUFFER_SIZE];
    for (*size = 0;;) {
        ssize_t got = read(from, buffer, sizeof buffer);
        if (got == 0)
            return fflush(into) == 0;
        if (got < 0 ? errno != EINTR : fwrite(buffer, (size_t)got, 1, into) != 1)
            return false;
        *size += (size_t)MAX(got, 0);
    }
}

/* Readers go back and forth, so what a pipe gives is kept in a temporary file that has no name. */
static bool spool(input_file *file, GError **error)
{
    g_autofree char *name = nullptr;
    int kept = g_file_open_tmp("modelc-XXXXXX", &name, error);
    if (kept < 0)
        return false;
    unlink(name);
    int copy = dup(kept);
    FILE *writer = copy < 0 ? nullptr : fdopen(copy, "wb");
    bool is_copied = writer && copy_all(file->descriptor, writer, &file->size);
    if (!is_copied)
        SET_ERROR(error, "cannot copy %s into %s: %s", file->path, g_get_tmp_dir(),
                  g_strerror(errno));
    if (writer)
        fclose(writer);
    close(file->descriptor);
    file->descriptor = kept;
    return is_copied;
}

input_file *input_file_open(const char *path, bool wants_checksum, GError **error)
{
    struct stat status;
    if (!find_status(path, &status))
        return FAIL_NULL(error, "cannot read %s: %s", path, g_strerror(errno));
    bool is_standard = is_standard_input(path), is_piped = is_standard || S_ISFIFO(status.st_mode);
    if (!S_ISREG(status.st_mode) && !is_piped)
        return FAIL_NULL(error, "cannot read %s: it is %s, not a file", path,
                         S_ISDIR(status.st_mode) ? "a folder" : "a device");
    int descriptor = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_NULL(error, "cannot read %s: %s", path, g_strerror(errno));

    input_file *file = g_new0(input_file, 1);
    file->path = g_strdup(is_standard ? "/dev/stdin" : path);
    file->size = (size_t)status.st_size;
    file->descriptor = descriptor;
    file->is_unnamed = is_piped || !strcmp(path, "/dev/stdin");
    file->pieces = wants_checksum ? g_array_new(false, false, sizeof(piece)) : nullptr;
    g_mutex_init(&file->lock);
    if (is_piped && !spool(file, error))
        g_clear_pointer(&file, input_file_free);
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

/* The longest piece of those at one offset comes first. */
static int compare_offsets(const void *left, const void *right)
{
    const piece *a = left, *b = right;
    if (a->offset == b->offset)
        return (a->size < b->size) - (a->size > b->size);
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
    piece head = {};
    g_mutex_lock(&file->lock);
    g_autoptr(GArray) pieces = g_array_copy(file->pieces);
    g_mutex_unlock(&file->lock);
    g_array_sort(pieces, compare_offsets);
    for (size_t k = 0; k < pieces->len; k++) {
        piece next = g_array_index(pieces, piece, k);
        if (next.offset < head.size)
            continue;
        if (!extend_by_reading(file, &head, next.offset, error))
            return false;
        head.checksum = (uint32_t)crc32_combine(head.checksum, next.checksum, (z_off_t)next.size);
        head.size += next.size;
    }
    if (!extend_by_reading(file, &head, file->size, error))
        return false;
    g_mutex_lock(&file->lock);
    g_array_append_val(g_array_set_size(file->pieces, 0), head);
    g_mutex_unlock(&file->lock);
    *checksum = head.checksum;
    return true;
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
    return find_status(path, &a) && find_status(other, &b) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

char *path_resolve(const char *path)
{
    char *real = realpath(path, nullptr);
    if (real)
        return real;
    g_autofree char *absolute = g_canonicalize_filename(path, nullptr);
    g_autofree char *parent = g_path_get_dirname(absolute), *name = g_path_get_basename(absolute);
    g_autofree char *real_parent = path_resolve(parent);
    return g_build_filename(real_parent, name, nullptr);
}
