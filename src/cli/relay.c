#include "cli/relay.h"

struct run_relay {
    relay_plan plan;
    GMutex lock;
    GCond change;
    size_t next, delivered; /* Problems dealt out, and written. */
    size_t begun_passed;
    GHashTable *early; /* Copies of parcels, by their first problem. */
    size_t early_bytes;
    GError *error;
};

typedef struct {
    result_parcel parcel;
    char *bytes;
} early_parcel;

static void free_early(void *item)
{
    early_parcel *early = item;
    g_free((void *)early->parcel.arrays);
    g_free(early->bytes);
    g_free(early);
}

run_relay *relay_new(const relay_plan *plan)
{
    run_relay *relay = g_new(run_relay, 1);
    *relay = (run_relay){*plan, .next = plan->first, .delivered = plan->first,
                         .early = g_hash_table_new_full(nullptr, nullptr, nullptr, free_early)};
    g_mutex_init(&relay->lock);
    g_cond_init(&relay->change);
    return relay;
}

static const problem_range *next_begun(run_relay *relay)
{
    const GArray *begun = relay->plan.begun;
    for (; begun && relay->begun_passed < begun->len; relay->begun_passed++)
        if (g_array_index(begun, problem_range, relay->begun_passed).first >= relay->next)
            return &g_array_index(begun, problem_range, relay->begun_passed);
    return nullptr;
}

bool relay_claim(run_relay *relay, size_t *first, size_t *count)
{
    g_mutex_lock(&relay->lock);
    const problem_range *begun = next_begun(relay);
    *first = relay->next;
    if (begun)
        *count = begun->first == *first ? begun->count : MIN(*count, begun->first - *first);
    *count = relay->error ? 0 : MIN(*count, relay->plan.end - *first);
    relay->next += *count;
    g_mutex_unlock(&relay->lock);
    return *count > 0;
}

static size_t bytes_of(const run_relay *relay, problem_range range)
{
    return parcel_bytes(relay->plan.results, relay->plan.result_count, range.count);
}

static bool has_room(const run_relay *relay, problem_range range, size_t promised_bytes)
{
    return relay->error || range.first == relay->delivered ||
           relay->early_bytes + promised_bytes + bytes_of(relay, range) <= relay->plan.early_bytes;
}

bool relay_has_room(run_relay *relay, problem_range range, size_t promised_bytes)
{
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->lock);
    return has_room(relay, range, promised_bytes);
}

static void keep_early(run_relay *relay, const result_parcel *parcel)
{
    const relay_plan *plan = &relay->plan;
    char *bytes = parcel_pack(plan->results, plan->result_count, parcel, &relay->error);
    if (!bytes)
        return;
    early_parcel *early = g_new(early_parcel, 1);
    *early = (early_parcel){*parcel, bytes};
    early->parcel.arrays =
        parcel_arrays(plan->results, plan->result_count, parcel->range.count, bytes);
    relay->early_bytes += bytes_of(relay, parcel->range);
    g_hash_table_insert(relay->early, GSIZE_TO_POINTER(parcel->range.first), early);
}

/* The lock is let go meanwhile. No other parcel is due until this one is counted. */
static void write_due(run_relay *relay, const result_parcel *parcel)
{
    GError *error = nullptr;
    g_mutex_unlock(&relay->lock);
    if (!relay->plan.write(relay->plan.context, parcel, &error))
        relay_stop(relay, error);
    g_mutex_lock(&relay->lock);
    relay->delivered += parcel->range.count;
    g_cond_broadcast(&relay->change);
}

static void write_early(run_relay *relay)
{
    const early_parcel *early;
    while (!relay->error &&
           (early = g_hash_table_lookup(relay->early, GSIZE_TO_POINTER(relay->delivered)))) {
        write_due(relay, &early->parcel);
        relay->early_bytes -= bytes_of(relay, early->parcel.range);
        g_hash_table_remove(relay->early, GSIZE_TO_POINTER(early->parcel.range.first));
    }
}

bool relay_deliver(run_relay *relay, const result_parcel *parcel, bool may_wait)
{
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->lock);
    while (may_wait && !has_room(relay, parcel->range, 0))
        g_cond_wait(&relay->change, &relay->lock);
    if (relay->error)
        return false;
    if (parcel->range.first == relay->delivered) {
        write_due(relay, parcel);
        write_early(relay);
    } else {
        keep_early(relay, parcel);
    }
    if (relay->error)
        g_cond_broadcast(&relay->change);
    return !relay->error;
}

void relay_stop(run_relay *relay, GError *error)
{
    g_mutex_lock(&relay->lock);
    if (!relay->error)
        relay->error = g_steal_pointer(&error);
    g_cond_broadcast(&relay->change);
    g_mutex_unlock(&relay->lock);
    g_clear_error(&error);
}

bool relay_is_stopped(run_relay *relay)
{
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->lock);
    return relay->error != nullptr;
}

bool relay_free(run_relay *relay, GError **error)
{
    bool is_complete = !relay->error && relay->delivered == relay->plan.end;
    if (relay->error)
        g_propagate_error(error, relay->error);
    else if (!is_complete)
        SET_ERROR(error, "no device gave the results of problem %zu", relay->delivered);
    g_hash_table_unref(relay->early);
    g_cond_clear(&relay->change);
    g_mutex_clear(&relay->lock);
    g_free(relay);
    return is_complete;
}
