/* run.json: what went into a folder of results. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "cli/job.h"

/* For a job whose other files are complete. */
bool write_run_record(const batch_job *job, const job_outlet *outlet, GError **error);

#endif
