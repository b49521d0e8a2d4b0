/* An array's numbers as the library wants them: picked problems only, one after another, each in
 * row-major order and the machine's byte order. */
#ifndef DATA_FEED_H
#define DATA_FEED_H

#include "data/grid.h"

typedef struct {
    data_array *array;
    const problem_grid *grid;
    extents item;       /* The shape for one problem. */
    size_t item_size;   /* In bytes. */
    const void *values; /* All the numbers, if they are in memory in that form; else null. */
    void *loaded;
    GThread *loader;
    GMutex lock;
    GError *error; /* The first failure to read. */
} data_feed;

/* The array's leading axes are the grid's. Both are borrowed. A gzipped image is read whole,
 * on a thread, and other files as their parts are asked for. */
data_feed *feed_open(data_array *array, const problem_grid *grid);
/* A modelc_reader. */
bool feed_read(void *context, size_t first, size_t count, void *into);
/* Waits for an image. False if it or a feed_read has failed. */
bool feed_check(data_feed *feed, GError **error);
void feed_free(data_feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(data_feed, feed_free)

/* A whole array that is not an image, in memory in that form. */
data_feed *feed_load(data_array *array, GError **error);
/* A copy of a whole array that is not an image, as doubles. */
data_array *feed_load_doubles(data_array *array, GError **error);

#endif
