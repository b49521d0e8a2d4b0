/* Streams a batch through a device in chunks. Each of several threads packs a chunk into pinned
 * memory, sends it, runs it and delivers it, so copies, transfers and kernels overlap. */
#ifndef HOST_PIPELINE_H
#define HOST_PIPELINE_H

#include "runtime/host/launch.h"

typedef struct {
    Device *device;
    Columns columns;
    const ResultPlace *results;
    size_t result_count, status_result;
    size_t chunk; /* 0 to choose. */
    modelc_control control;

    /* Pass 0 fits every problem, and each later one those that the one before left unsettled. They
     * are made when first needed, by one thread at a time. */
    Pass *(*get_pass)(void *context, int number, char **error);
    /* The same, with no team that spans work-groups, for when those have failed to meet. */
    Pass *(*get_plain_pass)(void *context, int number, char **error);
    void *context;
    int pass_count;
    /* Whether what the last pass leaves unsettled can still be called `ok`. */
    bool trusts_last_pass;
} Task;

/* Fills in the report's counts and kernel time. */
bool pipeline_run(const Task *task, const modelc_destination *destination,
                  modelc_job_report *report, char **error);

/* Since a reading of g_get_monotonic_time. */
double seconds_since(gint64 microseconds);

#endif
