/* Decides what a run does about an earlier one to the same folder: start afresh, go on from its
 * checkpoint, extend it with more draws, or nothing, since it has finished. */
#ifndef CLI_RESUME_H
#define CLI_RESUME_H

#include "cli/job.h"

/* Fails if they are given without a folder to serve. */
bool check_long_run_options(const command_options *options, GError **error);
/* For open outputs, before anything is read. Takes over the earlier run's seed. */
bool resume_find(batch_job *job, GError **error);
/* The earlier run whose standard files and method this one takes over, or null. */
const json_t *resume_precedent(const batch_job *job);
/* For a job that is built. Fails if it differs from the earlier run. If that one has done all that
 * this one asks, it sets `is_finished_already` and the status counts. */
bool resume_compare(batch_job *job, GError **error);
/* Begins the outputs and the checkpoints. */
bool resume_begin(batch_job *job, GError **error);
/* After a failure, says how to go on, if there is anything to go on from. */
void resume_advise(const batch_job *job);

#endif
