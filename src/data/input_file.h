/* An open input, which several threads can read at once. */
#ifndef DATA_INPUT_FILE_H
#define DATA_INPUT_FILE_H

#include "data/checked.h"

#include <stdint.h>

#define STANDARD_INPUT "-"

typedef struct {
    char *path;
    bool is_unnamed; /* Standard input or a pipe, so the path need not tell the format. */
    size_t size;
    int descriptor;
    GMutex lock;
    GArray *pieces; /* Checksums of what has been read, or null if none is wanted. */
} input_file;

/* A pipe is read to its end here. */
input_file *input_file_open(const char *path, bool wants_checksum, GError **error);
/* Reads exactly `size` bytes. */
bool input_file_read(input_file *file, size_t offset, size_t size, void *into, GError **error);
/* The CRC-32 of the whole file. Reads only the parts that have not been read yet, so a second
 * call reads nothing. Other threads may be reading. */
bool input_file_checksum(input_file *file, uint32_t *checksum, GError **error);
void input_file_free(input_file *file);

/* Whether both paths lead to one existing file, by whatever links. */
bool paths_are_same_file(const char *path, const char *other);
/* Absolute and free of links, whether or not it exists yet. */
char *path_resolve(const char *path);

#endif
