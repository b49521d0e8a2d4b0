/* One chunk through the first pass, and its unsettled problems through the later ones. */
#include "runtime/host/snapshot.h"
#include "runtime/host/worker.h"

#include <string.h>

/* A snapshot larger than this waits longer in proportion, so that saving stays a small share of the
 * run. It is also about what a slow disk takes in a second. */
static constexpr double SMALL_SNAPSHOT_BYTES = 128 << 20;

/* What watches over one trip's chains. */
typedef struct {
    Worker *worker;
    char *path; /* Of their snapshot, or null. */
    gint64 saved_at;
} Escort;

double seconds_since(gint64 microseconds)
{
    return (double)(g_get_monotonic_time() - microseconds) * 1e-6;
}

static bool restore_chains(Trip *trip)
{
    const Escort *escort = trip->context;
    return !escort->path || snapshot_restore(trip, escort->path);
}

static bool is_time_to_save(const Escort *escort, const Trip *trip, bool is_cancelled)
{
    const Pipeline *pipeline = escort->worker->pipeline;
    const modelc_control *control = &pipeline->task->control;
    double unsaved = seconds_since(escort->saved_at);
    double size = (double)snapshot_bytes(trip) / SMALL_SNAPSHOT_BYTES;
    bool is_end = trip->options.last == trip->pass->plan.iterations;
    return (is_cancelled && unsaved >= size) ||
           unsaved >= control->checkpoint_seconds * MAX(size, 1) ||
           (is_end && control->keeps_ends &&
            seconds_since(pipeline->began) >= control->keep_after_seconds);
}

static bool attend_to_chains(Trip *trip)
{
    Escort *escort = trip->context;
    Worker *worker = escort->worker;
    double left = 1 - (double)trip->options.last / trip->pass->plan.iterations;
    worker_progress(worker, (double)(worker->chunk.count - worker->left_to_redo) -
                                left * (double)trip->selection.count);
    bool is_cancelled, goes_on = worker_may_go_on(worker, &is_cancelled);
    if (escort->path && (goes_on || is_cancelled) && is_time_to_save(escort, trip, is_cancelled)) {
        goes_on &= snapshot_save(trip, escort->path);
        escort->saved_at = g_get_monotonic_time();
    }
    return goes_on;
}

static bool try_trip(Worker *worker, Pass *pass, int number, Selection selection,
                     bool *lacks_memory)
{
    const Task *task = worker->pipeline->task;
    const char *folder = pass->plan.iterations ? task->control.chains_folder : nullptr;
    g_autofree char *path =
        folder ? g_strdup_printf("%s/%zu-%zu-%d-%u", folder, worker->chunk.first,
                                 worker->chunk.count, number, number ? selection.offsets[0] : 0)
               : nullptr;
    Trip trip = {pass,
                 task->device,
                 worker->lane,
                 number ? &worker->lane->later_passes : &worker->lane->first_pass,
                 selection,
                 task->results,
                 task->result_count,
                 restore_chains,
                 attend_to_chains,
                 &(Escort){worker, path, g_get_monotonic_time()},
                 .error = &worker->error};
    const modelc_destination *destination = worker->pipeline->destination;
    trip.targets = task->pass_count == 1 && !destination->write ? destination->arrays : nullptr;
    bool has_run = trip_run(&trip, &task->columns, &worker->seconds);
    worker->has_filled_targets = trip.targets != nullptr;
    *lacks_memory = trip.lacks_memory;
    return has_run;
}

/* A pass whose teams have once failed to meet is not tried again. */
static bool send_on_trip(Worker *worker, Pass *pass, int number, Selection selection,
                         bool *lacks_memory)
{
    Pipeline *pipeline = worker->pipeline;
    /* A board serves one lane at a time. */
    bool has_board = pass->board != nullptr;
    if (has_board)
        g_mutex_lock(&pipeline->building);
    bool has_run = !pass->is_broken && try_trip(worker, pass, number, selection, lacks_memory);
    if (pass->is_broken) {
        g_clear_pointer(&worker->error, g_free);
        *lacks_memory = false;
        pass = pipeline->task->get_plain_pass(pipeline->task->context, number, &worker->error);
        has_run = pass && try_trip(worker, pass, number, selection, lacks_memory);
    }
    if (has_board)
        g_mutex_unlock(&pipeline->building);
    return has_run;
}

/* The last resort. Other lanes keep only results, which may be waiting for their turn. */
static bool send_alone(Worker *worker, Pass *pass, int number, Selection selection)
{
    Pipeline *pipeline = worker->pipeline;
    g_rw_lock_writer_lock(&pipeline->memory);
    for (int lane = 0; lane < MAX_LANES; lane++)
        lane_make_room(&pipeline->task->device->lanes[lane]);
    bool lacks_memory, has_run = send_on_trip(worker, pass, number, selection, &lacks_memory);
    g_rw_lock_writer_unlock(&pipeline->memory);
    if (lacks_memory) {
        g_autofree char *cause = worker->error;
        worker->error = g_strdup_printf(
            "%s has too little memory free for even one problem%s (%s)",
            pipeline->task->device->info.name,
            pass->plan.iterations ? "; keep fewer chains, draws or results" : "", cause);
    }
    return has_run;
}

/* Runs as much of the selection as the device's memory allows, and leaves that in it. */
static bool send_what_fits(Worker *worker, Pass *pass, int number, Selection *selection)
{
    Pipeline *pipeline = worker->pipeline;
    for (size_t most = SIZE_MAX, waiting = worker->left_to_redo;; most = selection->count / 2) {
        g_mutex_lock(&pipeline->lock);
        pipeline->most_in_memory = MIN(pipeline->most_in_memory, most);
        selection->count = MIN(selection->count, pipeline->most_in_memory);
        if (pass->board)
            selection->count = MIN(selection->count, pass->plan.launches[0].most_problems);
        g_mutex_unlock(&pipeline->lock);
        worker->left_to_redo = number ? waiting - selection->count : 0;
        g_rw_lock_reader_lock(&pipeline->memory);
        bool lacks_memory, has_run = send_on_trip(worker, pass, number, *selection, &lacks_memory);
        if (lacks_memory)
            lane_make_room(worker->lane);
        g_rw_lock_reader_unlock(&pipeline->memory);
        if (!lacks_memory)
            return has_run;
        g_clear_pointer(&worker->error, g_free);
        if (selection->count == 1)
            return send_alone(worker, pass, number, *selection);
    }
}

char *result_array(const Buffers *buffers, ResultPlace place)
{
    return buffers->results.host + place.before * buffers->padded_count;
}

static uint8_t *statuses(const Task *task, const Buffers *buffers)
{
    return (uint8_t *)result_array(buffers, task->results[task->status_result]);
}

/* A double-precision result replaces a single-precision one. An extended one only replaces a
 * failure with a success, since the earlier verdict describes a degenerate problem better. */
static void merge(Worker *worker, Selection redone, bool always)
{
    const Task *task = worker->pipeline->task;
    const Buffers *first = &worker->lane->first_pass, *later = &worker->lane->later_passes;
    for (size_t k = 0; k < redone.count; k++) {
        if (!always && statuses(task, later)[k] > STATUS_AT_BOUND)
            continue;
        for (const ResultPlace *place = task->results; place < task->results + task->result_count;
             place++)
            memcpy(result_array(first, *place) + redone.offsets[k] * place->bytes,
                   result_array(later, *place) + k * place->bytes, place->bytes);
    }
}

static bool redo(Worker *worker, int number, const GArray *offsets, bool always)
{
    Pipeline *pipeline = worker->pipeline;
    const Task *task = pipeline->task;
    g_mutex_lock(&pipeline->building);
    Pass *pass = task->get_pass(task->context, number, &worker->error);
    g_mutex_unlock(&pipeline->building);
    if (!pass)
        return false;
    size_t most = MIN((pipeline->largest_chunk + 1) / 2, most_by_work(task->device, &pass->plan));
    for (worker->left_to_redo = offsets->len; worker->left_to_redo;) {
        Selection part = {worker->chunk.first, MIN(worker->left_to_redo, most),
                          &g_array_index(offsets, unsigned, offsets->len - worker->left_to_redo)};
        if (!send_what_fits(worker, pass, number, &part))
            return false;
        merge(worker, part, always);
    }
    return true;
}

static void count_statuses(Worker *worker)
{
    const Task *task = worker->pipeline->task;
    uint8_t *status = statuses(task, &worker->lane->first_pass);
    size_t *counts = worker->status_counts, others = 0;
    for (size_t k = 0; k < worker->chunk.count; k++) {
        if (status[k] == STATUS_OK)
            continue;
        bool is_doubtful = (status[k] & STATUS_UNSETTLED) && !task->trusts_last_pass;
        status[k] &= (uint8_t)~STATUS_UNSETTLED;
        if (is_doubtful && status[k] <= STATUS_AT_BOUND)
            status[k] = STATUS_STALLED;
        counts[MIN(status[k], STATUS_COUNT - 1)]++;
        others++;
    }
    counts[STATUS_OK] += worker->chunk.count - others;
}

bool run_passes(Worker *worker)
{
    Pipeline *pipeline = worker->pipeline;
    const Task *task = pipeline->task;
    if (!send_what_fits(worker, pipeline->first_pass, 0, &worker->chunk))
        return false;
    uint8_t *status = statuses(task, &worker->lane->first_pass);
    for (int number = 1; number < task->pass_count; number++) {
        g_autoptr(GArray) unsettled = g_array_new(false, false, sizeof(unsigned));
        for (unsigned k = 0; k < worker->chunk.count; k++)
            if (status[k] & STATUS_UNSETTLED)
                g_array_append_val(unsettled, k);
        if (!unsettled->len)
            break;
        worker->redone += number == 1 ? unsettled->len : 0;
        if (!redo(worker, number, unsettled, number == 1 && !pipeline->first_pass->plan.is_double))
            return false;
    }
    count_statuses(worker);
    return true;
}
