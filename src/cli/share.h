/* One device's part in a run, whether the problems are dealt out by this process or another. */
#ifndef CLI_SHARE_H
#define CLI_SHARE_H

#include "cli/job.h"

typedef struct {
    bool (*claim)(void *context, size_t *first, size_t *count);
    bool (*deliver)(void *context, const result_parcel *parcel);
    void (*progress)(void *context, double gain); /* In problems. */
    bool (*is_stopped)(void *context);
    void *context;
} share_dealer;

/* What --device or the environment names: one choice or more, for g_strfreev. */
char **device_choices(const command_options *options);
/* Runs `fit`, which is the job's or its like on another device, until the dealer has no more. */
bool share_run(const batch_job *job, modelc_job *fit, const share_dealer *dealer, GError **error);
/* Prefers the reason of an input that failed to the library's message, which it frees. */
bool explain_failure(const batch_job *job, char *message, GError **error);

#endif
