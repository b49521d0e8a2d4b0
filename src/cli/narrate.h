/* What a run says on standard error: the layout that was understood, doubts, and the outcome. */
#ifndef CLI_NARRATE_H
#define CLI_NARRATE_H

#include "data/bind.h"
#include "data/sink.h"

void narrate_layout(const bound_data *bound);
void narrate_doubts(const bound_data *bound);
/* Warns of a table with more columns than a spreadsheet has. */
void narrate_wide_table(const result_set *set, const char *path);
void narrate_seed(const modelc_job_report *report, uint64_t seed);
/* With masked-out problems as not run. */
size_t count_status(const modelc_job_report *report, const problem_grid *grid, unsigned code);
void narrate_outcome(const modelc_job_report *report, const problem_grid *grid,
                     const modelc_device_info *device, size_t device_count);

#endif
