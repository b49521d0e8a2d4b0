/* The run itself, as the process that writes the results leads it: its own devices and any other
 * ranks claim from one relay. */
#ifndef CLI_CREW_H
#define CLI_CREW_H

#include "cli/job.h"

/* Gives the outputs every problem that they lack, and fills in the job's report. */
bool crew_run(batch_job *job, GError **error);

#endif
