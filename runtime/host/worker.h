/* What pipeline.c, which schedules chunks, shares with passes.c, which computes one. */
#ifndef HOST_WORKER_H
#define HOST_WORKER_H

#include "runtime/host/pipeline.h"

typedef struct {
    const Task *task;
    const modelc_destination *destination;
    modelc_job_report *report;
    Pass *first_pass;
    gint64 began;
    size_t smallest_chunk, largest_chunk;
    int lanes_taken;

    GMutex building;
    /* Every trip reads this lock, so a writer has the device's memory to itself. */
    GRWLock memory;

    GMutex calling; /* For the control's callbacks, and these: */
    size_t next, claims;
    double done;
    bool is_cancelled;

    GMutex lock; /* For these: */
    GCond turn;
    size_t delivered; /* Claims. */
    size_t chunk;
    size_t most_in_memory; /* Problems a trip, since an allocation failed. */
    char *error;
} Pipeline;

/* One lane's thread. */
typedef struct {
    Pipeline *pipeline;
    Lane *lane;
    const void **arrays; /* Room for the writer's argument. */
    size_t ticket;       /* Its claim's place in the order of delivery. */
    Selection chunk;
    bool has_filled_targets; /* The chunk's large results are with the caller already. */
    double done;             /* What the chunk has added to the run's progress. */
    size_t left_to_redo;     /* Of the chunk, beyond the trip under way. */
    Seconds seconds;
    size_t redone, status_counts[STATUS_COUNT];
    char *error;
} Worker;

/* How many problems' draws and scratch a lane should hold. */
size_t most_by_work(const Device *device, const KernelPlan *plan);
/* Reports that so many of the chunk's problems are done. */
void worker_progress(Worker *worker, double done);
/* False, with an error, if the run has failed or is cancelled. */
bool worker_may_go_on(Worker *worker, bool *is_cancelled);

/* Leaves results in the lane's first buffers. If memory is short, the chunk loses its end. */
bool run_passes(Worker *worker);
char *result_array(const Buffers *buffers, ResultPlace place);

#endif
