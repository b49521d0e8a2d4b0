/* What every reader returns: an array of numbers, and where they are stored. */
#ifndef DATA_ARRAY_H
#define DATA_ARRAY_H

#include "data/extents.h"
#include "data/labels.h"
#include "data/stream.h"

typedef struct image_header image_header;

typedef struct data_array {
    char *origin; /* For messages: "dwi.nii.gz", "rates.csv:conc". */
    modelc_type type;
    extents shape;
    double scale, offset; /* As in modelc_input. */
    bool is_column_major;
    bool is_swapped;    /* Not in the machine's byte order. */
    size_t blank_line;  /* Of a table: the first empty line that was skipped between rows, or 0. */
    label_list *labels; /* Of `level` data as read: the numbers are places among these. */

    /* The numbers are in one of three places. */
    void *values;
    bool owns_values;
    input_file *file;
    size_t file_offset;
    size_t stored_size;  /* Not 0 if the file has half or extended precision, and not `type`. */
    byte_stream *stream; /* An image's voxels, which can be read once. If plain, `file` too. */
    image_header *image;
    const struct data_array *geometry; /* The image that these `values` are a whole copy of. */
    /* If not null, only some of the batch's problems are stored: those with these row-major
     * indices, which rise. */
    GArray *stored_problems;
} data_array;

/* An array with no numbers yet. */
data_array *data_array_new(const char *origin, modelc_type type, const extents *shape);
/* An array of doubles in memory, not cleared. */
data_array *data_array_of_doubles(const char *origin, const extents *shape, GError **error);
/* The same, with every value missing. */
data_array *data_array_of_missing(const char *origin, const extents *shape, GError **error);
/* Reads from the file as if it held numbers of the array's type, `start` bytes after the first. */
bool data_array_read(const data_array *array, size_t start, size_t size, void *into,
                     GError **error);
/* Puts `count` stored numbers in the machine's byte order. */
void data_array_unswap(const data_array *array, void *numbers, size_t count);
/* The values that `count` stored numbers stand for. */
void data_array_decode(const data_array *array, double *into, const void *numbers, size_t count);
/* Orders two size_t, for sorting and searching. */
int compare_indices(const void *left, const void *right);
/* Where the problem with that row-major index is stored. False if it is not. */
bool data_array_place(const data_array *array, size_t index, size_t *place);
void data_array_free(data_array *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(data_array, data_array_free)

#endif
