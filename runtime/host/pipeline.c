#include "runtime/host/worker.h"

#include "runtime/host/receive.h"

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
static constexpr double SHORT_SECONDS = 0.05;
static constexpr double LONG_SECONDS = 0.5;

/* Chains keep a GPU busy for long on each chunk, so a few lanes with large chunks serve them best.
 */
static size_t lane_count(const Device *device, const KernelPlan *plan)
{
    if (plan->launches[0].most_problems) /* Its teams need the device to themselves. */
        return 1;
    if (!device->info.is_gpu || plan->flows.count)
        return CPU_LANES;
    return plan->iterations ? CHAIN_LANES : CLAMP(g_get_num_processors(), 2, MAX_LANES);
}

size_t most_by_work(const Device *device, const KernelPlan *plan)
{
    size_t whole =
        device->info.is_gpu ? device->info.memory_bytes / GPU_WORK_SHARE : CPU_WORK_BYTES;
    size_t bytes = plan_work_bytes(plan);
    if (plan->launches[0].most_problems)
        return plan->launches[0].most_problems;
    size_t most = plan->flows.count ? MOST_INSTANCES / plan->flows.instances : SIZE_MAX;
    return MAX(MIN(most, bytes ? whole / lane_count(device, plan) / bytes : SIZE_MAX), 1);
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
        chunk_bytes(&task->columns, (Selection){0, count, nullptr}, plan->is_double) / count +
        plan->result_bytes;
    size_t abreast = MAX(plan->launches[0].abreast, 1);
    size_t largest =
        MAX(budget_bytes(pipeline) / bytes, info->is_gpu ? 1 : info->compute_units * abreast);
    largest = MAX(largest, plan->launches[0].most_problems);
    if (!info->is_gpu)
        largest = MIN(largest, MAX(LARGEST_CPU_GRID * abreast / plan->launches[0].items, 1));
    largest = MIN(task->chunk ? MIN(task->chunk, LARGEST_CHUNK) : largest,
                  most_by_work(task->device, plan));
    /* A batch that one chunk could hold is still to be shared. */
    if (task->control.sharers > 1)
        largest = MIN(largest,
                      (count - 1) / (lane_count(task->device, plan) * task->control.sharers) + 1);
    pipeline->largest_chunk = largest;
    pipeline->smallest_chunk =
        task->chunk ? largest : MIN(largest, (size_t)16 * info->compute_units);
    pipeline->chunk = info->is_gpu
                          ? largest
                          : MIN(largest, (plan->iterations ? 1 : 16) * pipeline->smallest_chunk);
}

void worker_progress(Worker *worker, double done)
{
    Pipeline *pipeline = worker->pipeline;
    const modelc_control *control = &pipeline->task->control;
    if (!control->progress)
        return;
    g_mutex_lock(&pipeline->calling);
    pipeline->done += done - worker->done;
    worker->done = done;
    control->progress(control->context, pipeline->done);
    g_mutex_unlock(&pipeline->calling);
}

bool worker_may_go_on(Worker *worker, bool *is_cancelled)
{
    Pipeline *pipeline = worker->pipeline;
    const modelc_control *control = &pipeline->task->control;
    g_mutex_lock(&pipeline->calling);
    *is_cancelled = pipeline->is_cancelled =
        pipeline->is_cancelled ||
        (control->is_cancelled && control->is_cancelled(control->context));
    g_mutex_unlock(&pipeline->calling);
    g_mutex_lock(&pipeline->lock);
    if (pipeline->error || *is_cancelled)
        worker->error = g_strdup(pipeline->error ? pipeline->error : "the run was cancelled");
    g_mutex_unlock(&pipeline->lock);
    return !worker->error;
}

static bool await_turn(const Worker *worker)
{
    Pipeline *pipeline = worker->pipeline;
    g_mutex_lock(&pipeline->lock);
    while (pipeline->delivered != worker->ticket && !pipeline->error)
        g_cond_wait(&pipeline->turn, &pipeline->lock);
    bool has_turn = !pipeline->error;
    g_mutex_unlock(&pipeline->lock);
    return has_turn;
}

/* Adds the chunk to the report, and sizes later ones by its time. */
static void book(const Worker *worker)
{
    Pipeline *pipeline = worker->pipeline;
    g_mutex_lock(&pipeline->lock);
    for (int status = 0; status < STATUS_COUNT; status++)
        pipeline->report->status_counts[status] += worker->status_counts[status];
    pipeline->report->kernel_seconds += worker->seconds.kernels;
    pipeline->report->chain_seconds += worker->seconds.iterated;
    pipeline->report->redone += worker->redone;
    /* Chains keep their own launches short. On a CPU they still hold up results. */
    double longest = pipeline->task->device->info.is_gpu ? worker->seconds.longest_other
                                                         : worker->seconds.kernels;
    if (longest > LONG_SECONDS)
        pipeline->chunk =
            CLAMP(worker->chunk.count / 2, pipeline->smallest_chunk, pipeline->largest_chunk);
    if (longest < SHORT_SECONDS)
        pipeline->chunk = MIN(4 * pipeline->chunk, pipeline->largest_chunk);
    g_mutex_unlock(&pipeline->lock);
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
        arrays[k] = result_array(&worker->lane->first_pass, place);
        bool is_there = worker->has_filled_targets && place.bytes >= LARGE_RESULT_BYTES;
        if (destination->arrays && destination->arrays[k] && !is_there)
            copy_results((char *)destination->arrays[k] + chunk.first * place.bytes, arrays[k],
                         chunk.count * place.bytes);
    }
    worker_progress(worker, (double)chunk.count);
    if (!destination->write || await_turn(worker)) {
        book(worker);
        if (!destination->write ||
            destination->write(destination->write_context, chunk.first, chunk.count, arrays))
            return true;
    }
    worker->error = g_strdup("the run was stopped before all results were written");
    return false;
}

static size_t wanted_count(Pipeline *pipeline)
{
    const Task *task = pipeline->task;
    g_mutex_lock(&pipeline->lock);
    size_t count = MIN(pipeline->chunk, pipeline->most_in_memory);
    g_mutex_unlock(&pipeline->lock);
    return MIN(count, task->columns.problem_count - pipeline->next);
}

static bool claim(Worker *worker, Selection *claimed)
{
    Pipeline *pipeline = worker->pipeline;
    const modelc_control *control = &pipeline->task->control;
    size_t total = pipeline->task->columns.problem_count;
    g_mutex_lock(&pipeline->calling);
    *claimed = (Selection){pipeline->next, wanted_count(pipeline), nullptr};
    if (claimed->count && control->claim &&
        !control->claim(control->context, &claimed->first, &claimed->count))
        claimed->count = 0;
    if (claimed->count && (claimed->first < pipeline->next || claimed->first > total ||
                           claimed->count > MIN(total - claimed->first, LARGEST_CHUNK)))
        worker->error = g_strdup("claims must rise, and lie within the batch");
    if (claimed->count && !worker->error) {
        pipeline->next = claimed->first + claimed->count;
        worker->ticket = pipeline->claims++;
    }
    g_mutex_unlock(&pipeline->calling);
    return claimed->count && !worker->error;
}

/* A claim is one chunk, unless that would take too much memory. */
static bool serve_claim(Worker *worker, Selection left)
{
    Pipeline *pipeline = worker->pipeline;
    const Task *task = pipeline->task;
    while (left.count) {
        *worker = (Worker){pipeline, worker->lane, worker->arrays, worker->ticket, .chunk = left};
        /* Some stretch of a ragged batch may have far more rows than the rest. */
        while (task->columns.row_starts && !task->chunk && worker->chunk.count > 1 &&
               chunk_bytes(&task->columns, worker->chunk, true) > 4 * budget_bytes(pipeline))
            worker->chunk.count /= 2;
        if (!worker_may_go_on(worker, &(bool){false}) || !run_passes(worker) || !deliver(worker))
            return false;
        left.first += worker->chunk.count;
        left.count -= worker->chunk.count;
    }
    return true;
}

static void end_turn(Worker *worker)
{
    Pipeline *pipeline = worker->pipeline;
    g_mutex_lock(&pipeline->lock);
    if (worker->error && !pipeline->error)
        pipeline->error = g_steal_pointer(&worker->error);
    pipeline->delivered++;
    g_cond_broadcast(&pipeline->turn);
    g_mutex_unlock(&pipeline->lock);
}

static void *work(void *context)
{
    Pipeline *pipeline = context;
    Worker worker = {pipeline, .arrays = g_new(const void *, pipeline->task->result_count)};
    g_rw_lock_reader_lock(&pipeline->memory);
    worker.lane = device_lane(pipeline->task->device, g_atomic_int_add(&pipeline->lanes_taken, 1),
                              &worker.error);
    g_rw_lock_reader_unlock(&pipeline->memory);
    for (Selection claimed;
         worker.lane && claim(&worker, &claimed) && serve_claim(&worker, claimed);)
        end_turn(&worker);
    if (worker.error)
        end_turn(&worker);
    g_free(worker.error);
    g_free(worker.arrays);
    return nullptr;
}

bool pipeline_run(const Task *task, const modelc_destination *destination,
                  modelc_job_report *report, char **error)
{
    Pipeline pipeline = {task,
                         destination,
                         report,
                         task->get_pass(task->context, 0, error),
                         g_get_monotonic_time(),
                         .most_in_memory = SIZE_MAX};
    if (!pipeline.first_pass || !task->columns.problem_count)
        return pipeline.first_pass != nullptr;
    size_chunks(&pipeline);
    size_t chunks = (task->columns.problem_count - 1) / MAX(pipeline.chunk, 1) + 1;
    /* Claims need not have the size that was asked for. */
    chunks = task->control.claim && pipeline.first_pass->plan.iterations
                 ? task->columns.problem_count
                 : chunks;
    size_t lanes = lane_count(task->device, &pipeline.first_pass->plan);
    g_mutex_init(&pipeline.lock);
    g_mutex_init(&pipeline.building);
    g_mutex_init(&pipeline.calling);
    g_rw_lock_init(&pipeline.memory);
    g_cond_init(&pipeline.turn);
    GThread *threads[MAX_LANES] = {nullptr};
    for (size_t k = 1; k < MIN(lanes, chunks); k++)
        threads[k] = g_thread_try_new("modelc lane", work, &pipeline, nullptr);
    work(&pipeline);
    for (size_t k = 1; k < MAX_LANES; k++)
        if (threads[k])
            g_thread_join(threads[k]);
    g_cond_clear(&pipeline.turn);
    g_rw_lock_clear(&pipeline.memory);
    g_mutex_clear(&pipeline.calling);
    g_mutex_clear(&pipeline.building);
    g_mutex_clear(&pipeline.lock);
    *error = pipeline.error;
    return !pipeline.error;
}
