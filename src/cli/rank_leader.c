/* Rank 0's thread that answers the followers. It never waits for room in the relay, since the
 * results that would make room may be the next to come. */
#include "cli/rank_protocol.h"
#include "cli/sameness.h"
#include "data/json_text.h"

#include <string.h>

/* How long a run that has stopped waits for its followers to save their chains and leave. */
static constexpr gint64 PATIENCE_MICROSECONDS = 60 * G_TIME_SPAN_SECOND;

typedef struct {
    device_work work;
    bool waits; /* To be asked for this: */
    rank_request parcel;
    char *room;
} follower;

struct rank_server {
    batch_job *job;
    const rank_link *link;
    run_relay *relay; /* Null if there is no work for anyone. */
    share_dealer dealer;
    GThread *thread;
    follower *followers; /* By rank. */
    int present, waiting;
    const modelc_result *results;
    size_t result_count;
    size_t promised_bytes; /* Of results that have been asked for, and have not come. */
};

static bool is_stopped(const rank_server *server)
{
    return !server->relay || server->dealer.is_stopped(server->dealer.context);
}

static void reply(const rank_server *server, int rank, int tag, rank_reply answer)
{
    server->link->send(rank, tag, &answer, sizeof answer);
}

static void stop_for(const rank_server *server, int rank, GError *error)
{
    g_prefix_error(&error, "rank %d: ", rank);
    if (server->relay)
        relay_stop(server->relay, error);
    else
        g_error_free(error);
}

static char *take_freight(const rank_server *server, int rank, size_t size)
{
    char *freight = g_malloc0(size + 1);
    reply(server, rank, TAG_REPLY, (rank_reply){.goes_on = true});
    server->link->receive(rank, TAG_FREIGHT, freight, size);
    return freight;
}

static void admit(rank_server *server, int rank, const rank_request *request)
{
    g_autofree char *text = take_freight(server, rank, request->freight_bytes);
    if (is_stopped(server))
        return;
    json_auto_t *run = json_loads(text, 0, nullptr);
    device_work *work = &server->followers[rank].work;
    const char *name = json_string_at(json_object_get(run, "device"), "name");
    g_strlcpy(work->name, name ? name : "", sizeof work->name);
    GError *error = nullptr;
    if (!check_same_problems(server->job, run, &error) ||
        !check_same_draws(server->job, run, &error))
        g_prefix_error(&error, "it has another job than rank 0 (MODELC_MPI=0 allows that): ");
    else
        check_fellow_device(server->job, work->name, request->precision, &error);
    if (error)
        stop_for(server, rank, error);
}

static size_t bytes_from(const rank_server *server, const follower *from)
{
    return parcel_bytes(server->results, server->result_count, from->parcel.range.count);
}

static void invite(rank_server *server, int rank)
{
    follower *from = &server->followers[rank];
    GError *error = nullptr;
    if (!is_stopped(server))
        from->room = checked_alloc(1, bytes_from(server, from), "the results", &error);
    if (error)
        relay_stop(server->relay, error);
    server->promised_bytes += from->room ? bytes_from(server, from) : 0;
    reply(server, rank, TAG_REPLY_TO_DELIVER, (rank_reply){.goes_on = from->room != nullptr});
}

static bool invite_deliveries(rank_server *server)
{
    int before = server->waiting;
    for (int rank = 1; server->waiting && rank < (int)ranks_count(server->job); rank++) {
        follower *from = &server->followers[rank];
        if (!from->waits ||
            !relay_has_room(server->relay, from->parcel.range, server->promised_bytes))
            continue;
        from->waits = false;
        server->waiting--;
        invite(server, rank);
    }
    return server->waiting < before;
}

static void take_delivery(rank_server *server, int rank)
{
    follower *from = &server->followers[rank];
    problem_range range = from->parcel.range;
    g_autofree char *bytes = g_steal_pointer(&from->room);
    server->link->receive(rank, TAG_RESULTS, bytes, bytes_from(server, from));
    server->promised_bytes -= bytes_from(server, from);
    from->work.problems += range.count;
    g_autofree const void **arrays =
        parcel_arrays(server->results, server->result_count, range.count, bytes);
    relay_deliver(server->relay, &(result_parcel){range, from->parcel.tally, arrays}, false);
}

/* So the leader need not read again, for run.json, what a follower has read. */
static void take_checksums(const rank_server *server, const char *freight, size_t size)
{
    const input_catalog *catalog = server->job->bound->catalog;
    for (size_t k = 0, at = 0, bytes; k < catalog->entries->len && at < size; k++, at += bytes) {
        memcpy(&bytes, freight + at, sizeof bytes);
        at += sizeof bytes;
        input_file *file = catalog_file(catalog, k);
        g_mutex_lock(&file->lock);
        g_array_append_vals(file->pieces, freight + at,
                            (guint)(bytes / g_array_get_element_size(file->pieces)));
        g_mutex_unlock(&file->lock);
    }
}

static void see_off(rank_server *server, int rank, const rank_request *request)
{
    g_autofree char *freight = take_freight(server, rank, request->freight_bytes);
    GError *error = nullptr;
    if (request->kind == ASK_TO_FAIL) {
        SET_ERROR(&error, "%s", freight);
        stop_for(server, rank, error);
    } else if (!is_stopped(server)) {
        take_checksums(server, freight, request->freight_bytes);
    }
    server->present--;
}

static void answer(rank_server *server, int rank)
{
    rank_request request;
    server->link->receive(rank, TAG_REQUEST, &request, sizeof request);
    problem_range range = request.range;
    if (request.gain != 0)
        server->dealer.progress(server->dealer.context, request.gain);
    switch (request.kind) {
    case ASK_TO_JOIN:
        admit(server, rank, &request);
        break;
    case ASK_TO_CLAIM:
    case ASK_TO_GO_ON: {
        bool goes_on = !is_stopped(server);
        if (goes_on && request.kind == ASK_TO_CLAIM)
            relay_claim(server->relay, &range.first, &range.count);
        reply(server, rank, TAG_REPLY, (rank_reply){goes_on, range});
        break;
    }
    case ASK_TO_DELIVER:
        /* Its last results are on their way, since it has sent them. */
        if (server->followers[rank].room)
            take_delivery(server, rank);
        server->followers[rank].parcel = request;
        server->followers[rank].waits = true;
        server->waiting++;
        break;
    default:
        see_off(server, rank, &request);
    }
}

static void *serve(void *context)
{
    rank_server *server = context;
    gint64 busy = g_get_monotonic_time();
    while (server->present || server->promised_bytes) {
        int asker = server->link->poll(ANY_RANK, TAG_REQUEST);
        if (asker != ANY_RANK)
            answer(server, asker);
        int sender = server->promised_bytes ? server->link->poll(ANY_RANK, TAG_RESULTS) : ANY_RANK;
        if (sender != ANY_RANK)
            take_delivery(server, sender);
        if (invite_deliveries(server) || asker != ANY_RANK || sender != ANY_RANK)
            busy = g_get_monotonic_time();
        else if (is_stopped(server) && g_get_monotonic_time() > busy + PATIENCE_MICROSECONDS)
            break;
        else
            rest_briefly(busy);
    }
    return nullptr;
}

void ranks_serve(batch_job *job, run_relay *relay, const share_dealer *dealer)
{
    if (!job->ranks)
        return;
    int count = job->ranks->place.count;
    rank_server *server = job->ranks->server = g_new(rank_server, 1);
    *server = (rank_server){job,
                            job->ranks->link,
                            relay,
                            dealer ? *dealer : (share_dealer){},
                            .followers = g_new0(follower, count),
                            .present = count - 1};
    if (relay)
        server->results = modelc_job_results(job->fit, &server->result_count);
    job->ranks->are_waiting = false;
    server->thread = g_thread_new("ranks", serve, server);
}

void ranks_await(batch_job *job)
{
    if (!job->ranks)
        return;
    rank_server *server = g_steal_pointer(&job->ranks->server);
    g_thread_join(server->thread);
    job->ranks->has_lost_touch = server->present > 0 || server->promised_bytes > 0;
    for (int rank = 1; rank < job->ranks->place.count; rank++) {
        g_free(server->followers[rank].room);
        server->followers[rank].work.rank = rank;
        g_array_append_val(job->devices, server->followers[rank].work);
    }
    g_free(server->followers);
    g_free(server);
}
