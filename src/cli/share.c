#include "cli/share.h"

#include "cli/chains.h"
#include "cli/messages.h"

typedef struct {
    const share_dealer *dealer;
    const modelc_job_report *report;
    run_tally delivered;
    double done;
} device_share;

char **device_choices(const command_options *options)
{
    const char *text = option_text(options, OPTION_DEVICE);
    if (!text)
        text = g_getenv("MODELC_DEVICE");
    return g_strsplit(text && *text ? text : "auto", ",", 0);
}

bool explain_failure(const batch_job *job, char *message, GError **error)
{
    if (bound_data_check(job->bound, error))
        return take_library_error(message, error);
    modelc_error_free(message);
    return false;
}

static bool claim(void *context, size_t *first, size_t *count)
{
    const share_dealer *dealer = ((device_share *)context)->dealer;
    return dealer->claim(dealer->context, first, count);
}

static bool is_cancelled(void *context)
{
    const share_dealer *dealer = ((device_share *)context)->dealer;
    return dealer->is_stopped(dealer->context);
}

static void progress(void *context, double done)
{
    device_share *share = context;
    share->dealer->progress(share->dealer->context, done - share->done);
    share->done = done;
}

static bool deliver(void *context, size_t first, size_t count, const void *const *arrays)
{
    device_share *share = context;
    const modelc_job_report *report = share->report;
    const run_tally *before = &share->delivered;
    result_parcel parcel = {{first, count},
                            {.redone = report->redone - before->redone,
                             report->kernel_seconds - before->kernel_seconds,
                             report->chain_seconds - before->chain_seconds},
                            arrays};
    for (size_t code = 0; code < MODELC_STATUS_COUNT; code++)
        parcel.tally.status_counts[code] =
            report->status_counts[code] - before->status_counts[code];
    tally_add(&share->delivered, &parcel.tally);
    return share->dealer->deliver(share->dealer->context, &parcel);
}

bool share_run(const batch_job *job, modelc_job *fit, const share_dealer *dealer, GError **error)
{
    device_share share = {dealer, .report = modelc_job_describe(fit)};
    modelc_control control = {progress, is_cancelled, claim, &share, .sharers = job->sharers};
    control_chains(job, &control);
    modelc_job_control(fit, &control);
    char *message = nullptr;
    modelc_destination destination = {.write = deliver, .write_context = &share};
    return modelc_job_run(fit, &destination, &message) || explain_failure(job, message, error);
}
