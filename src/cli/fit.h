/* The state of one `modelc fit`. */
#ifndef CLI_FIT_H
#define CLI_FIT_H

#include "cli/narrate.h"
#include "cli/options.h"
#include "data/sink.h"
#include "data/staging.h"

typedef struct {
    char *const *arguments;
    const command_options *options;
    modelc_model *model;
    modelc_device *device;
    char *device_error;
    bound_data *bound;
    modelc_fit *fit;

    output_staging *staging; /* NULL without -o. */
    staged_file *record;     /* NULL but for a folder. */
    result_sink *sink;
    GError *write_error;
    progress_bar progress;

    GTimer *timer;
    double read_seconds, write_seconds;
} fit_job;

#endif
