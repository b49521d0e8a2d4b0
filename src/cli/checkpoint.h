/* Saves how far a run to a folder has come, so that a later process can go on from there. The
 * results so far are the staged files themselves, and the library saves chains. For a job without
 * `checkpoint`, these do nothing. One thread at a time may call those that take a job to change. */
#ifndef CLI_CHECKPOINT_H
#define CLI_CHECKPOINT_H

#include "cli/job.h"

#include <jansson.h>

#define CHECKPOINT_FORMAT "modelc checkpoint"
static constexpr int CHECKPOINT_VERSION = 1;

/* For outputs that have begun. `earlier` is the checkpoint to go on from, or null. */
bool checkpoint_begin(batch_job *job, const json_t *earlier, GError **error);
/* The disk is awaited on another thread, so an error can be that of the checkpoint before. */
bool checkpoint_if_due(batch_job *job, GError **error);
/* For a run that is stopping. A short one that failed is not worth keeping. */
void checkpoint_now(batch_job *job);
/* After a failed write, only the checkpoints so far can be trusted. */
void checkpoint_freeze(batch_job *job);
bool checkpoint_await(batch_job *job, GError **error);
/* Between sealing and committing: drops the chains, unless they are to be kept. */
void checkpoint_end(const batch_job *job);
void checkpoint_free(run_checkpoint *checkpoint);

#endif
