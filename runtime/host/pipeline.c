#include "runtime/host/pipeline.h"

#include <string.h>

enum {
    GPU_CHUNK_BYTES = 96 << 20, /* These four are for all lanes together. */
    CPU_CHUNK_BYTES = 4 << 20,
    GPU_WORK_SHARE = 8,
    CPU_WORK_BYTES = 64 << 20,
    CPU_LANES = 2,
    CHAIN_LANES = 2,
    /* PoCL builds a kernel again for a grid of 65,536 or more. */
    LARGEST_CPU_GRID = 32768,
    LARGEST_CHUNK = 1 << 26
};

/* Launches stay short, for a display's watchdog and for progress. */
static const double SHORT_SECONDS = 0.05, LONG_SECONDS = 0.5;

typedef struct {
    const Task *task;
    const modelc_destination *destination;
    modelc_job_report *report;
    Pass *first_pass;

    GMutex lock, building;
    GCond turn;
    size_t next, delivered; /* Problems handed out, and given to the writer. */
    size_t chunk, smallest_chunk, largest_chunk;
    int lanes_taken;
    char *error;
} Pipeline;

typedef struct {
    Pipeline *pipeline;
    Lane *lane;
    const void **arrays; /* Room for the writer's argument. */
    Selection chunk;
    Seconds seconds;
    size_t redone;
    char *error;
} Worker;

/* Chains keep a GPU busy for long on each chunk, so a few lanes with large chunks serve them best.
 */
static size_t lane_count(const Device *device, const KernelPlan *plan)
{
    if (!device->info.is_gpu)
        return CPU_LANES;
    return plan->iterations ? CHAIN_LANES : CLAMP(g_get_num_processors(), 2, MAX_LANES);
}

static size_t most_by_work(const Device *device, const KernelPlan *plan)
{
    size_t whole =
        device->info.is_gpu ? device->info.memory_bytes / GPU_WORK_SHARE : CPU_WORK_BYTES;
    size_t bytes = plan_work_bytes(plan);
    return bytes ? MAX(whole / lane_count(device, plan) / bytes, 1) : SIZE_MAX;
}

static size_t budget_bytes(const Pipeline *pipeline)
{
    const Device *device = pipeline->task->device;
    return (device->info.is_gpu ? GPU_CHUNK_BYTES : CPU_CHUNK_BYTES) /
           lane_count(device, &pipeline->first_pass->plan);
}

static void size_chunks(Pipeline *pipeline)
{
    const Task *task = pipeline->task;
    const KernelPlan *plan = &pipeline->first_pass->plan;
    const modelc_device_info *info = &task->device->info;
    size_t count = task->columns.problem_count;
    size_t bytes =
        chunk_bytes(&task->columns, (Selection){0, count, NULL}, plan->is_double) / count +
        plan->result_bytes;
    size_t largest = MAX(budget_bytes(pipeline) / bytes, info->is_gpu ? 1 : info->compute_units);
    if (!info->is_gpu)
        largest = MIN(largest, MAX(LARGEST_CPU_GRID / plan->launches[0].items, 1));
    largest = MIN(task->chunk ? MIN(task->chunk, LARGEST_CHUNK) : largest,
                  most_by_work(task->device, plan));
    pipeline->largest_chunk = largest;
    pipeline->smallest_chunk =
        task->chunk ? largest : MIN(largest, (size_t)16 * info->compute_units);
    pipeline->chunk = info->is_gpu
                          ? largest
                          : MIN(largest, (plan->iterations ? 1 : 16) * pipeline->smallest_chunk);
}

static char *result_array(const Buffers *buffers, size_t count, ResultPlace place)
{
    return buffers->results.host + place.before * PADDED_COUNT(count);
}

static uint8_t *statuses(const Task *task, const Buffers *buffers, size_t count)
{
    return (uint8_t *)result_array(buffers, count, task->results[task->status_result]);
}

/* A double-precision result replaces a single-precision one. An extended one only replaces a
 * failure with a success, since the earlier verdict describes a degenerate problem better. */
static void merge(Worker *worker, Selection redone, bool always)
{
    const Task *task = worker->pipeline->task;
    const Buffers *first = &worker->lane->first_pass, *later = &worker->lane->later_passes;
    for (size_t k = 0; k < redone.count; k++) {
        if (!always && statuses(task, later, redone.count)[k] > STATUS_AT_BOUND)
            continue;
        for (const ResultPlace *place = task->results; place < task->results + task->result_count;
             place++)
            memcpy(result_array(first, worker->chunk.count, *place) +
                       redone.offsets[k] * place->bytes,
                   result_array(later, redone.count, *place) + k * place->bytes, place->bytes);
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
    for (size_t done = 0; done < offsets->len; done += most) {
        Selection part = {worker->chunk.first, MIN(offsets->len - done, most),
                          &g_array_index(offsets, unsigned, done)};
        if (!pass_run(pass, task->device, worker->lane, &worker->lane->later_passes, &task->columns,
                      part, &worker->seconds, &worker->error))
            return false;
        merge(worker, part, always);
    }
    return true;
}

static bool fit_chunk(Worker *worker)
{
    Pipeline *pipeline = worker->pipeline;
    const Task *task = pipeline->task;
    Buffers *buffers = &worker->lane->first_pass;
    if (!pass_run(pipeline->first_pass, task->device, worker->lane, buffers, &task->columns,
                  worker->chunk, &worker->seconds, &worker->error))
        return false;
    uint8_t *status = statuses(task, buffers, worker->chunk.count);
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
    return true;
}

static void count_statuses(const Worker *worker, size_t *counts)
{
    const Task *task = worker->pipeline->task;
    uint8_t *status = statuses(task, &worker->lane->first_pass, worker->chunk.count);
    size_t others = 0;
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

static bool deliver(Worker *worker)
{
    Pipeline *pipeline = worker->pipeline;
    const Task *task = pipeline->task;
    const modelc_destination *destination = pipeline->destination;
    Selection chunk = worker->chunk;
    const void **arrays = worker->arrays;
    for (size_t k = 0; k < task->result_count; k++) {
        ResultPlace place = task->results[k];
        arrays[k] = result_array(&worker->lane->first_pass, chunk.count, place);
        if (destination->arrays && destination->arrays[k])
            memcpy((char *)destination->arrays[k] + chunk.first * place.bytes, arrays[k],
                   chunk.count * place.bytes);
    }
    if (!destination->write)
        return true;
    g_mutex_lock(&pipeline->lock);
    while (pipeline->delivered != chunk.first && !pipeline->error)
        g_cond_wait(&pipeline->turn, &pipeline->lock);
    bool has_failed = pipeline->error != NULL;
    g_mutex_unlock(&pipeline->lock);
    if (!has_failed &&
        destination->write(destination->write_context, chunk.first, chunk.count, arrays))
        return true;
    worker->error = g_strdup("the run was stopped before all results were written");
    return false;
}

/* Books the chunk that is done, if any, and takes the next. */
static bool take_turn(Worker *worker, const size_t *counts)
{
    Pipeline *pipeline = worker->pipeline;
    const Task *task = pipeline->task;
    g_mutex_lock(&pipeline->lock);
    if (worker->error && !pipeline->error)
        pipeline->error = g_steal_pointer(&worker->error);
    pipeline->delivered += worker->chunk.count;
    g_cond_broadcast(&pipeline->turn);
    for (int status = 0; status < STATUS_COUNT; status++)
        pipeline->report->status_counts[status] += counts[status];
    pipeline->report->kernel_seconds += worker->seconds.kernels;
    pipeline->report->chain_seconds += worker->seconds.iterated;
    pipeline->report->redone += worker->redone;
    /* Chains keep their own launches short. On a CPU they still hold up progress. */
    double longest =
        task->device->info.is_gpu ? worker->seconds.longest_other : worker->seconds.kernels;
    if (worker->chunk.count && longest > LONG_SECONDS)
        pipeline->chunk = MAX(worker->chunk.count / 2, pipeline->smallest_chunk);
    if (worker->chunk.count && longest < SHORT_SECONDS)
        pipeline->chunk = MIN(4 * pipeline->chunk, pipeline->largest_chunk);

    size_t left = pipeline->error ? 0 : task->columns.problem_count - pipeline->next;
    Selection next = {pipeline->next, MIN(pipeline->chunk, left), NULL};
    /* Some stretch of a ragged batch may have far more rows than the rest. */
    while (task->columns.row_starts && !task->chunk && next.count > 1 &&
           chunk_bytes(&task->columns, next, true) > 4 * budget_bytes(pipeline))
        next.count /= 2;
    pipeline->next += next.count;
    g_mutex_unlock(&pipeline->lock);
    g_free(worker->error);
    *worker = (Worker){pipeline, worker->lane, worker->arrays, .chunk = next};
    return next.count > 0;
}

static void *work(void *context)
{
    Worker worker = {.pipeline = context};
    worker.lane = device_lane(worker.pipeline->task->device,
                              g_atomic_int_add(&worker.pipeline->lanes_taken, 1), &worker.error);
    worker.arrays = g_new(const void *, worker.pipeline->task->result_count);
    size_t counts[STATUS_COUNT] = {0};
    while (take_turn(&worker, counts)) {
        memset(counts, 0, sizeof counts);
        if (fit_chunk(&worker)) {
            count_statuses(&worker, counts);
            deliver(&worker);
        }
    }
    g_free(worker.arrays);
    return NULL;
}

bool pipeline_run(const Task *task, const modelc_destination *destination,
                  modelc_job_report *report, char **error)
{
    Pipeline pipeline = {task, destination, report,
                         .first_pass = task->get_pass(task->context, 0, error)};
    if (!pipeline.first_pass || !task->columns.problem_count)
        return pipeline.first_pass != NULL;
    size_chunks(&pipeline);
    size_t chunks = (task->columns.problem_count - 1) / MAX(pipeline.chunk, 1) + 1;
    size_t lanes = lane_count(task->device, &pipeline.first_pass->plan);
    g_mutex_init(&pipeline.lock);
    g_mutex_init(&pipeline.building);
    g_cond_init(&pipeline.turn);
    GThread *threads[MAX_LANES] = {NULL};
    for (size_t k = 1; k < MIN(lanes, chunks); k++)
        threads[k] = g_thread_try_new("modelc lane", work, &pipeline, NULL);
    work(&pipeline);
    for (size_t k = 1; k < MAX_LANES; k++)
        if (threads[k])
            g_thread_join(threads[k]);
    g_cond_clear(&pipeline.turn);
    g_mutex_clear(&pipeline.building);
    g_mutex_clear(&pipeline.lock);
    *error = pipeline.error;
    return !pipeline.error;
}
