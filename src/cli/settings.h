/* Turns a job's options into the library's. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "cli/job.h"

/* Calls the modelc_..._create that the kind of job needs. */
modelc_job *create_with_settings(const batch_job *job, char **message);

#endif
