/* Work on a large array, shared among threads. */
#ifndef HOST_PARALLEL_H
#define HOST_PARALLEL_H

#include <stddef.h>

/* More gain little, since memory sets the pace. */
enum { MOST_THREADS = 12 };

/* Calls `work` once for each part below `parts`, and returns when all are done. No two calls with
 * the same `thread`, which is below MOST_THREADS, overlap. */
void in_parallel(size_t parts, void (*work)(void *context, size_t part, int thread), void *context);

#endif
