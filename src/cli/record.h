/* run.json: what went into a folder of results. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "cli/job.h"

static constexpr int RECORD_VERSION = 1;

/* What decides a job's results, but for its inputs. Records and checkpoints hold it. */
json_t *describe_run(const batch_job *job);
json_t *describe_model(const modelc_model *model);
/* Each result's name and size for one problem, in order: what a checkpoint's files hold. */
json_t *describe_layout(const batch_job *job);
/* As it was chosen. */
json_t *describe_method(const batch_job *job);
/* After the run. */
json_t *describe_outcome(const batch_job *job);
/* Its checksum, or else the time when it last changed. */
json_t *describe_input(input_file *file, bool wants_checksum, GError **error);
json_t *describe_inputs(const input_catalog *catalog, size_t largest_for_checksum, GError **error);
/* For a job whose other files are complete. */
bool write_run_record(const batch_job *job, const job_outlet *outlet, GError **error);

#endif
