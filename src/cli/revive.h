/* Sets a finished run up again from its record, for `modelc report`. */
#ifndef CLI_REVIVE_H
#define CLI_REVIVE_H

#include "cli/job.h"
#include "report/folder.h"

/* What a recorded run had, as far as it can be had again. */
typedef struct {
    const json_t *record;
    char **arguments;
    command_options options;
    modelc_model *model, *unfiltered;
    bound_data *bound;
    modelc_device *device;
} revived_run;

/* Start with only `record` set. False if its command cannot be read. */
bool revive_command(revived_run *run);
/* The model, the inputs and a device. It may change the working folder to the run's. `options` are
 * those of `modelc report`. */
bool revive_rest(revived_run *run, const results_folder *folder, const command_options *options,
                 GError **error);
void revived_clear(revived_run *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(revived_run, revived_clear)

#endif
