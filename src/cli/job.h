/* The flow that `fit`, `sample`, `simulate` and `eval` share: read, build, run and write. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/narrate.h"
#include "cli/options.h"
#include "cli/outputs.h"
#include "cli/relay.h"

typedef enum { JOB_FIT, JOB_SAMPLE, JOB_SIMULATE, JOB_EVALUATE } job_kind;

typedef struct run_checkpoint run_checkpoint;
typedef struct rank_team rank_team;

typedef struct {
    int rank;
    char name[sizeof((modelc_device_info){}.name)];
    size_t problems;
} device_work;

typedef struct {
    job_kind kind;
    const command_options *options;
    uint64_t seed; /* Not for JOB_FIT. */
    modelc_model *model;
    modelc_device *device;
    char *device_error;
    bound_data *bound;
    modelc_job *fit;

    job_outputs outputs;
    bool wants_checksums, may_replace;
    bool holds_draws; /* Of one problem, for histograms and reports, even if they are not saved. */
    size_t done;      /* Problems that the outputs have, */
    run_tally tally;
    size_t resumed;           /* and those of them that an earlier process ran. */
    modelc_job_report report; /* Of all devices and processes, after the run. */

    json_t *earlier; /* The checkpoint or record that --resume found, or null. */
    bool is_finished_already;
    run_checkpoint *checkpoint; /* Null unless -o names a folder. */
    char *chains_folder;        /* The same. */

    rank_team *ranks; /* Null for a process on its own. */
    unsigned sharers;
    GArray *devices; /* The device_work of each, after the run. */

    GTimer *timer;
    double read_seconds, write_seconds;
} batch_job;

/* Parses a recorded command of any of the four kinds. */
bool parse_job_command(command_options *options, char **arguments);
/* Borrows the options. */
bind_request request_to_bind(const command_options *options, job_kind kind, bool wants_checksums);
/* Returns the exit status. */
int run_job(job_kind kind, const command_options *options);

/* The files of the model and its data, which no output may replace. The array borrows them. */
GPtrArray *paths_read(const modelc_model *model, const bound_data *bound);

#endif
