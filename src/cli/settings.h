/* Turns a job's options into the library's. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "cli/job.h"

modelc_fit_options fit_settings(const command_options *options);
modelc_sample_options sample_settings(const command_options *options, uint64_t seed);
/* Calls the modelc_..._create that the kind of job needs. */
modelc_job *create_with_settings(const batch_job *job, char **message);

#endif
