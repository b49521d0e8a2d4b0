/* A rank other than 0: it claims problems from the leader, and sends it their results. */
#include "cli/interrupt.h"
#include "cli/rank_protocol.h"
#include "cli/record.h"
#include "data/json_text.h"

#include <string.h>

static constexpr gint64 REPORT_MICROSECONDS = G_TIME_SPAN_SECOND / 4;
/* Larger inputs are compared with the leader's by size alone, since no rank reads them whole. */
static constexpr size_t CHECKSUM_BYTES = 1 << 20;

typedef struct {
    const batch_job *job;
    const rank_link *link;
    double gain; /* Progress that the leader has not heard of. */
    gint64 asked_at;
    bool is_stopped;
    GError *error; /* Why it could not deliver. */
} follower;

static rank_reply ask(const rank_link *link, rank_request request)
{
    int tag = request.kind == ASK_TO_DELIVER ? TAG_REPLY_TO_DELIVER : TAG_REPLY;
    link->send(0, TAG_REQUEST, &request, sizeof request);
    for (gint64 asked_at = g_get_monotonic_time(); link->poll(0, tag) == ANY_RANK;)
        rest_briefly(asked_at);
    rank_reply reply;
    link->receive(0, tag, &reply, sizeof reply);
    return reply;
}

static void ship(const rank_link *link, rank_request request, const void *freight)
{
    ask(link, request);
    link->send(0, TAG_FREIGHT, freight, request.freight_bytes);
}

static rank_reply ask_and_report(follower *self, request_kind kind, size_t count)
{
    rank_reply reply =
        ask(self->link, (rank_request){kind, .range = {0, count}, .gain = self->gain});
    self->gain = 0;
    self->asked_at = g_get_monotonic_time();
    self->is_stopped |= !reply.goes_on;
    return reply;
}

static bool claim(void *context, size_t *first, size_t *count)
{
    rank_reply reply = ask_and_report(context, ASK_TO_CLAIM, *count);
    *first = reply.range.first;
    *count = reply.range.count;
    return reply.goes_on && *count;
}

static bool deliver(void *context, const result_parcel *parcel)
{
    follower *self = context;
    size_t count;
    const modelc_result *results = modelc_job_results(self->job->fit, &count);
    g_autofree char *bytes = parcel_pack(results, count, parcel, &self->error);
    rank_request request = {ASK_TO_DELIVER, .range = parcel->range, .tally = parcel->tally};
    if (!bytes || !ask(self->link, request).goes_on)
        return false;
    self->link->send(0, TAG_RESULTS, bytes, parcel_bytes(results, count, parcel->range.count));
    return true;
}

static void progress(void *context, double gain)
{
    ((follower *)context)->gain += gain;
}

static bool is_stopped(void *context)
{
    follower *self = context;
    if (!check_interrupt(nullptr))
        return true;
    if (g_get_monotonic_time() > self->asked_at + REPORT_MICROSECONDS)
        ask_and_report(self, ASK_TO_GO_ON, 0);
    return self->is_stopped;
}

static bool join(const batch_job *job, GError **error)
{
    json_t *inputs = describe_inputs(job->bound->catalog, CHECKSUM_BYTES, error);
    if (!inputs)
        return false;
    /* Each machine can have its own copy. */
    for (size_t k = 0; k < json_array_size(inputs); k++)
        json_object_del(json_array_get(inputs, k), "changed");
    json_auto_t *run = describe_run(job);
    json_object_set_new(run, "inputs", inputs);
    g_autofree char *text = json_text(run, 0);
    ship(job->ranks->link,
         (rank_request){ASK_TO_JOIN, modelc_job_describe(job->fit)->precision,
                        .freight_bytes = strlen(text)},
         text);
    return true;
}

static void leave(const batch_job *job)
{
    g_autoptr(GString) freight = g_string_new(nullptr);
    const input_catalog *catalog = job->bound->catalog;
    for (size_t k = 0; k < catalog->entries->len && job->wants_checksums; k++) {
        GArray *pieces = catalog_file(catalog, k)->pieces;
        size_t bytes = (size_t)pieces->len * g_array_get_element_size(pieces);
        g_string_append_len(freight, (const char *)&bytes, sizeof bytes);
        g_string_append_len(freight, pieces->data, (gssize)bytes);
    }
    ship(job->ranks->link, (rank_request){ASK_TO_LEAVE, .freight_bytes = freight->len},
         freight->str);
}

void ranks_follow(batch_job *job, const GError *failure)
{
    follower self = {job, .link = job->ranks->link};
    share_dealer dealer = {claim, deliver, progress, is_stopped, &self};
    g_autoptr(GError) error = nullptr;
    job->sharers = ranks_count(job);
    defer_interrupts(job->chains_folder != nullptr);
    if (!failure && join(job, &error) && share_run(job, job->fit, &dealer, &error)) {
        leave(job);
        return;
    }
    const char *message = (failure ? failure : self.error ? self.error : error)->message;
    ship(self.link, (rank_request){ASK_TO_FAIL, .freight_bytes = strlen(message)}, message);
    g_clear_error(&self.error);
}
