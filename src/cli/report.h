/* --report: a page about the run that has just finished. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "cli/job.h"

/* Before the run: fails if the page could not be written. */
bool report_check_path(const batch_job *job, GError **error);
/* Once the results are in place. It does nothing without --report. */
bool report_on_job(const batch_job *job, GError **error);

#endif
