/* run.json: what went into a folder of results. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "cli/fit.h"

/* For a job whose other files are complete. */
bool write_run_record(const fit_job *job, GError **error);

#endif
