/* The flow that `fit`, `sample`, `simulate` and `eval` share: read, build, run and write. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/narrate.h"
#include "cli/options.h"
#include "cli/outputs.h"

typedef enum { JOB_FIT, JOB_SAMPLE, JOB_SIMULATE, JOB_EVALUATE } job_kind;

typedef struct {
    job_kind kind;
    char *const *arguments;
    const command_options *options;
    uint64_t seed; /* Not for JOB_FIT. */
    modelc_model *model;
    modelc_device *device;
    char *device_error;
    bound_data *bound;
    modelc_job *fit;

    job_outputs outputs;
    GError *write_error;
    progress_bar progress;

    GTimer *timer;
    double read_seconds, write_seconds;
} batch_job;

/* Returns the exit status. */
int run_job(job_kind kind, const command_options *options, char *const *arguments);

#endif
