/* Where a job's results go: draws to --save-draws, and the rest to -o or the screen. */
#ifndef CLI_OUTPUTS_H
#define CLI_OUTPUTS_H

#include "cli/options.h"
#include "data/bind.h"
#include "data/sink.h"
#include "data/staging.h"
#include "report/survey.h"

typedef enum { OUTLET_RESULTS, OUTLET_DRAWS, OUTLET_COUNT } outlet_id;

typedef struct {
    const char *path; /* As given, or null. */
    target_kind kind;
    output_staging *staging; /* Null without a path, and for draws inside the folder of -o. */
    staged_file *record;     /* Null but for a staged folder. */
    modelc_result *results;  /* Its share of the library's, */
    size_t *sources;         /* and the place of each among those. */
    result_sink *sink;
} job_outlet;

/* Start from {}. */
typedef struct {
    job_outlet outlets[OUTLET_COUNT];
    char *inner_name; /* Of draws inside the folder of -o, which are staged with it. Else null. */
    bool wants_survey;
    result_survey *survey; /* Of all results, from outputs_begin on, if it is wanted. */
} job_outputs;

/* Checks the paths, before anything is read. */
bool outputs_open(job_outputs *outputs, const command_options *options, GError **error);
/* Whether -o names a folder. */
bool outputs_can_be_resumed(const job_outputs *outputs);
/* Finishes a commit that was cut short. */
bool outputs_recover(job_outputs *outputs, GError **error);
bool outputs_check_folders(job_outputs *outputs, bool may_replace, GError **error);
/* Whether a run.json is to be written. */
bool outputs_have_folder(const job_outputs *outputs);
/* Fails if they would replace `input`. */
bool outputs_spare(const job_outputs *outputs, const char *input, GError **error);
/* Fails if they cannot hold so many problems. */
bool outputs_suit_grid(const job_outputs *outputs, const problem_grid *grid, GError **error);
/* If it `goes_on`, the files of an earlier process are opened again. Otherwise they are dropped. */
bool outputs_begin(job_outputs *outputs, const bound_data *bound, const modelc_job *fit,
                   bool goes_on, GError **error);
/* Makes unfinished files outlast the process. */
void outputs_keep(job_outputs *outputs);
/* Passes on what a modelc_writer receives. */
bool outputs_write(job_outputs *outputs, size_t first, size_t count, const void *const *arrays,
                   GError **error);
/* Completes every file but the records. */
bool outputs_finish(job_outputs *outputs, GError **error);
bool outputs_seal(job_outputs *outputs, GError **error);
bool outputs_commit(job_outputs *outputs, GError **error);
void outputs_clear(job_outputs *outputs);

#endif
