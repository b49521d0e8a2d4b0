/* A small batch of some of a run's problems, with inputs changed as needed, and its results. */
#ifndef REPORT_TRIAL_H
#define REPORT_TRIAL_H

#include "report/parts.h"

/* The most numbers that a trial's inputs or results should have. */
static constexpr size_t TRIAL_BUDGET = 1 << 23;

typedef struct {
    const report_request *request;
    size_t *problems, *positions; /* Of each in the run. */
    GArray *inputs;
    GPtrArray *owned;
    modelc_batch batch;
    modelc_job *job;
    void **arrays;
} trial_batch;

/* Each example's problem, `copies` times in a row. */
trial_batch *trial_new(const report_request *request, const page_example *examples, size_t count,
                       size_t copies);
void trial_drop(trial_batch *trial, const char *name);
/* Replaces any input of that name. Returns room for each problem's numbers, all NaN. */
double *trial_give(trial_batch *trial, const char *name, modelc_role role, const extents *shape);
/* Drops what only --where reads, for the unfiltered model. */
void trial_drop_filter(trial_batch *trial);
/* For a simulation of one example. It keeps the input's sizes. */
void trial_drop_observed(trial_batch *trial, const char *name);
/* Runs and takes over a job that was made for the trial's batch, or else reports `*message`. */
bool trial_run(trial_batch *trial, modelc_job *job, char **message, GError **error);
/* The result of that name that is not draws, or null. */
const modelc_result *trial_result(const trial_batch *trial, const char *name);
/* One problem's numbers. Those of later problems follow. */
const double *trial_values(const trial_batch *trial, const modelc_result *result, size_t problem);
void trial_free(trial_batch *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trial_batch, trial_free)

/* Null if there is none. */
const modelc_variable *find_model_variable(const modelc_model *model, const char *name);
/* The run's input that gives or fixes this variable, or null. */
const modelc_input *input_of_run(const report_request *request, const char *name);
/* That input's numbers for one problem, as doubles. Null if there is none. */
data_array *input_values(const report_request *request, const char *name, size_t problem);
/* The most numbers that one input has for a problem, but for shared ones that are not observed. */
size_t longest_input(const report_request *request);

#endif
