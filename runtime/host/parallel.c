#include "runtime/host/parallel.h"

#include <glib.h>

typedef struct {
    void (*work)(void *context, size_t part, int thread);
    void *context;
    size_t parts, next;
    int threads;
} Shared;

static void *take_parts(void *context)
{
    Shared *shared = context;
    int thread = g_atomic_int_add(&shared->threads, 1);
    for (size_t part; (part = (size_t)g_atomic_pointer_add(&shared->next, 1)) < shared->parts;)
        shared->work(shared->context, part, thread);
    return nullptr;
}

void in_parallel(size_t parts, void (*work)(void *context, size_t part, int thread), void *context)
{
    Shared shared = {work, context, .parts = parts};
    GThread *threads[MOST_THREADS] = {nullptr};
    for (size_t k = 1; k < MIN(MIN(parts, MOST_THREADS), g_get_num_processors()); k++)
        threads[k] = g_thread_try_new("modelc copier", take_parts, &shared, nullptr);
    take_parts(&shared);
    for (size_t k = 1; k < MOST_THREADS; k++)
        if (threads[k])
            g_thread_join(threads[k]);
}
