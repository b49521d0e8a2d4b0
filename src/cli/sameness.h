/* Whether a description from describe_run is of the same run as a job. Errors say what differs. */
#ifndef CLI_SAMENESS_H
#define CLI_SAMENESS_H

#include "cli/job.h"

#include <jansson.h>

/* The command, model, inputs and every option that bears on results, except the number of draws. */
bool check_same_problems(const batch_job *job, const json_t *other, GError **error);
bool check_same_draws(const batch_job *job, const json_t *other, GError **error);
bool check_same_method(const batch_job *job, const json_t *other, GError **error);
/* Whether the job's results can follow those that a checkpoint holds. */
bool check_same_layout(const batch_job *job, const json_t *checkpoint, GError **error);
/* The version, the device, its driver and the kernel, so that rounding is the same too. */
bool check_same_arithmetic(const batch_job *job, const json_t *other, GError **error);
/* Whether another device can share the job's batch. Warns if it is of another kind. */
bool check_fellow_device(const batch_job *job, const char *name, modelc_precision precision,
                         GError **error);

/* Parts of the first of these. `theirs` is a record's list of inputs. */
bool check_same_model(const modelc_model *model, const json_t *other, GError **error);
bool check_same_inputs(const input_catalog *catalog, const json_t *theirs, GError **error);

#endif
