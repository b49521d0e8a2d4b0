#include "cli/crew.h"

#include "cli/chains.h"
#include "cli/checkpoint.h"
#include "cli/interrupt.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/ranks.h"
#include "cli/sameness.h"
#include "cli/settings.h"
#include "cli/share.h"

#include <string.h>

static constexpr size_t EARLY_BYTES = 256 << 20;

typedef struct {
    batch_job *job;
    run_relay *relay;
    GMutex writing; /* For the outputs, and the job's `done`, `tally` and checkpoint. */
    GMutex showing; /* For these: */
    progress_bar bar;
    double progress;
} run_crew;

typedef struct {
    run_crew *crew;
    const char *choice;
    GThread *thread;
    device_work work;
} crew_member;

static bool write_parcel(void *context, const result_parcel *parcel, GError **error)
{
    run_crew *crew = context;
    batch_job *job = crew->job;
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->writing);
    if (!outputs_write(&job->outputs, parcel->range.first, parcel->range.count, parcel->arrays,
                       error)) {
        checkpoint_freeze(job);
        return false;
    }
    job->done += parcel->range.count;
    tally_add(&job->tally, &parcel->tally);
    return checkpoint_if_due(job, error);
}

static void show_progress(run_crew *crew, double gain)
{
    g_mutex_lock(&crew->showing);
    crew->progress += gain;
    if (!option_is_given(crew->job->options, OPTION_QUIET))
        progress_update(&crew->bar, crew->progress);
    g_mutex_unlock(&crew->showing);
    /* Long chains give no results to prompt a checkpoint. */
    GError *error = nullptr;
    if (!g_mutex_trylock(&crew->writing))
        return;
    if (!checkpoint_if_due(crew->job, &error))
        relay_stop(crew->relay, error);
    g_mutex_unlock(&crew->writing);
}

static bool claim(void *member, size_t *first, size_t *count)
{
    return relay_claim(((crew_member *)member)->crew->relay, first, count);
}

static bool deliver(void *context, const result_parcel *parcel)
{
    crew_member *member = context;
    member->work.problems += parcel->range.count;
    return relay_deliver(member->crew->relay, parcel, true);
}

static void progress(void *member, double gain)
{
    show_progress(((crew_member *)member)->crew, gain);
}

static bool is_stopped(void *member)
{
    run_crew *crew = ((crew_member *)member)->crew;
    GError *error = nullptr;
    if (relay_is_stopped(crew->relay))
        return true;
    if (check_interrupt(&error))
        return false;
    relay_stop(crew->relay, error);
    /* A launcher gives little time between its signal and its kill. */
    g_mutex_lock(&crew->writing);
    checkpoint_now(crew->job);
    g_mutex_unlock(&crew->writing);
    return true;
}

static share_dealer dealer_for(crew_member *member)
{
    return (share_dealer){claim, deliver, progress, is_stopped, member};
}

static void take_part(crew_member *member, const batch_job *own)
{
    GError *error = nullptr;
    share_dealer dealer = dealer_for(member);
    g_strlcpy(member->work.name, modelc_device_describe(own->device)->name,
              sizeof member->work.name);
    if (!share_run(member->crew->job, own->fit, &dealer, &error))
        relay_stop(member->crew->relay, error);
}

/* It builds while the first device is already at work. */
static void *run_further_device(void *context)
{
    crew_member *member = context;
    const batch_job *job = member->crew->job;
    char *message = nullptr;
    GError *error = nullptr;
    batch_job own = {.kind = job->kind,
                     .options = job->options,
                     .seed = job->seed,
                     .model = job->model,
                     .device = modelc_device_open(member->choice, &message),
                     .bound = job->bound,
                     .earlier = job->earlier};
    own.fit = own.device ? create_with_settings(&own, &message) : nullptr;
    if (own.fit ? check_fellow_device(job, modelc_device_describe(own.device)->name,
                                      modelc_job_describe(own.fit)->precision, &error)
                : explain_failure(job, message, &error))
        take_part(member, &own);
    else
        relay_stop(member->crew->relay, error);
    modelc_job_free(own.fit);
    modelc_device_free(own.device);
    return nullptr;
}

static void run_members(run_crew *crew, char *const *choices, size_t count)
{
    batch_job *job = crew->job;
    crew_member *members = g_new0(crew_member, count);
    for (size_t k = 0; k < count; k++) {
        members[k] = (crew_member){crew, .choice = choices[k]};
        if (k)
            members[k].thread = g_thread_new("device", run_further_device, &members[k]);
    }
    share_dealer dealer = dealer_for(members);
    ranks_serve(job, crew->relay, &dealer);
    take_part(members, job);
    for (size_t k = 0; k < count; k++) {
        if (members[k].thread)
            g_thread_join(members[k].thread);
        g_array_append_val(job->devices, members[k].work);
    }
    ranks_await(job);
    g_free(members);
}

static void fill_report(batch_job *job, double run_seconds)
{
    modelc_job_report *report = &job->report;
    *report = *modelc_job_describe(job->fit);
    memcpy(report->status_counts, job->tally.status_counts, sizeof report->status_counts);
    report->redone = job->tally.redone;
    report->kernel_seconds = job->tally.kernel_seconds;
    report->chain_seconds = job->tally.chain_seconds;
    report->run_seconds = run_seconds;
}

bool crew_run(batch_job *job, GError **error)
{
    g_auto(GStrv) choices = device_choices(job->options);
    size_t count = job->ranks ? 1 : g_strv_length(choices), total = job->bound->grid.count;
    job->sharers = job->ranks ? ranks_count(job) : (unsigned)count;
    run_crew crew = {job, .bar = progress_begin(job->done, total), .progress = (double)job->done};
    g_mutex_init(&crew.writing);
    g_mutex_init(&crew.showing);
    g_autoptr(GArray) begun = list_begun_chains(job);
    relay_plan plan = {job->done,    total,
                       begun,        .early_bytes = job->sharers > 1 ? EARLY_BYTES : 0,
                       write_parcel, &crew};
    plan.results = modelc_job_results(job->fit, &plan.result_count);
    crew.relay = relay_new(&plan);

    double started = g_timer_elapsed(job->timer, nullptr);
    defer_interrupts(job->checkpoint != nullptr);
    run_members(&crew, choices, count);
    progress_end(&crew.bar);
    bool is_run = relay_free(crew.relay, error);
    if (!is_run)
        checkpoint_now(job);
    is_run = checkpoint_await(job, is_run ? error : nullptr) && is_run;
    defer_interrupts(!is_run);
    fill_report(job, g_timer_elapsed(job->timer, nullptr) - started);
    g_mutex_clear(&crew.showing);
    g_mutex_clear(&crew.writing);
    return is_run && check_interrupt(error);
}
