#include "cli/checkpoint.h"

#include "cli/chains.h"
#include "cli/interrupt.h"
#include "cli/record.h"
#include "data/json_text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The results that a sink holds in memory, each with room for all problems. */
#define HELD_FILE "held"
/* Inputs up to this size, which grows with the run's time, are known by their checksums. */
static constexpr double CHECKSUM_BYTES = 4e6;
static constexpr double CHECKSUM_BYTES_A_SECOND = 20e6;

struct run_checkpoint {
    batch_job *job;
    GPtrArray *files; /* The staged ones, of all outlets. */
    FILE *held;
    double began_at, saved_at; /* On the job's timer. A resumed run began before 0. */
    bool is_frozen;

    /* What the saving thread works on. */
    GThread *saver;
    int is_saving;
    json_t *description;
    size_t done, held_done;
    GError *error;
};

static work_folder *work_of(const batch_job *job)
{
    return job->outputs.outlets[OUTLET_RESULTS].staging->work;
}

/* Writes or reads problems [first, end). */
static bool transfer_held(run_checkpoint *self, size_t first, size_t end, bool writes)
{
    const result_sink *sink = self->job->outputs.outlets[OUTLET_RESULTS].sink;
    if (!sink->held || first == end)
        return true;
    g_autofree char *path = work_folder_file(work_of(self->job), HELD_FILE);
    if (!self->held)
        self->held = fopen(path, writes ? "wbe" : "r+be");
    for (size_t k = 0, before = 0; self->held && k < sink->set.count; k++) {
        size_t size = result_size(&sink->set.results[k]), count = end - first;
        char *values = sink->held[k] + first * size;
        if (fseeko(self->held, (off_t)(before + first * size), SEEK_SET) != 0 ||
            (writes ? fwrite(values, size, count, self->held)
                    : fread(values, size, count, self->held)) != count)
            return false;
        before += sink->set.grid->count * size;
    }
    self->held_done = end;
    return self->held && (!writes || (fflush(self->held) == 0 && fsync(fileno(self->held)) == 0));
}

static json_t *describe_tally(const run_tally *tally)
{
    json_t *counts = json_array();
    for (size_t code = 0; code < MODELC_STATUS_COUNT; code++)
        json_array_append_new(counts, json_integer((json_int_t)tally->status_counts[code]));
    return json_pack("{so sI sf sf}", "statuses", counts, "redone", (json_int_t)tally->redone,
                     "kernel", tally->kernel_seconds, "chains", tally->chain_seconds);
}

static bool read_tally(json_t *description, run_tally *tally)
{
    json_t *counts;
    json_int_t redone;
    if (json_unpack(description, "{so sI sF sF}", "statuses", &counts, "redone", &redone, "kernel",
                    &tally->kernel_seconds, "chains", &tally->chain_seconds) != 0)
        return false;
    tally->redone = (size_t)redone;
    for (size_t code = 0; code < MODELC_STATUS_COUNT; code++)
        tally->status_counts[code] = (size_t)json_integer_value(json_array_get(counts, code));
    return true;
}

/* Flushes the files, and notes where each one stands. */
static bool take_stock(run_checkpoint *self, GError **error)
{
    const batch_job *job = self->job;
    json_auto_t *files = json_array();
    for (size_t k = 0; k < self->files->len && job->done; k++) {
        staged_file *file = self->files->pdata[k];
        struct stat status;
        if (fflush(file->stream) != 0 || fstat(fileno(file->stream), &status) != 0)
            return FAIL_TO_WRITE(error, file->target);
        json_array_append_new(files, json_pack("{sI sI}", "bytes", (json_int_t)status.st_size,
                                               "position", (json_int_t)ftello(file->stream)));
    }
    self->done = job->done;
    self->saved_at = g_timer_elapsed(job->timer, nullptr);
    json_t *progress = json_pack("{sI sf sb so sO}", "done", (json_int_t)job->done, "seconds",
                                 self->saved_at - self->began_at, "replaces", job->may_replace,
                                 "tally", describe_tally(&job->tally), "parts", files);
    return json_object_set_new(self->description, "progress", progress) == 0;
}

static bool write_description(run_checkpoint *self, GFileSetContentsFlags flags, GError **error)
{
    double seconds = self->saved_at - self->began_at;
    json_t *inputs =
        describe_inputs(self->job->bound->catalog,
                        (size_t)(CHECKSUM_BYTES + CHECKSUM_BYTES_A_SECOND * seconds), error);
    if (!inputs)
        return false;
    json_object_set_new(self->description, "inputs", inputs);
    g_autofree char *path = work_folder_file(work_of(self->job), CHECKPOINT_FILE);
    g_autofree char *text = json_text(self->description, JSON_INDENT(2));
    return g_file_set_contents_full(path, text, -1, flags, 0666, error);
}

static void *save(void *context)
{
    run_checkpoint *self = context;
    bool is_stored = transfer_held(self, self->held_done, self->done, true);
    for (size_t k = 0; k < self->files->len && is_stored && self->done; k++)
        is_stored = fdatasync(fileno(((staged_file *)self->files->pdata[k])->stream)) == 0;
    if (!is_stored)
        SET_ERROR(&self->error, "cannot write a checkpoint in %s: %s", work_of(self->job)->path,
                  g_strerror(errno));
    else if (write_description(self, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                               &self->error)) {
        outputs_keep(&self->job->outputs);
        if (self->job->chains_folder && !keeps_chains(self->job))
            drop_chains(self->job, self->done, false);
    }
    g_atomic_int_set(&self->is_saving, false);
    return nullptr;
}

/* Another run can have used the same place for its draws since. This file ties them to one. */
static char *draws_tag(const run_checkpoint *self)
{
    const output_staging *draws = self->job->outputs.outlets[OUTLET_DRAWS].staging;
    return draws ? work_folder_file(draws->work, RUN_TAG_FILE) : nullptr;
}

static const char *run_id(const run_checkpoint *self)
{
    return json_string_at(self->description, "id");
}

static bool tag_draws(const run_checkpoint *self, GError **error)
{
    g_autofree char *path = draws_tag(self);
    return !path || g_file_set_contents(path, run_id(self), -1, error);
}

static bool has_own_draws(const run_checkpoint *self)
{
    g_autofree char *path = draws_tag(self), *found = nullptr;
    return !path ||
           (g_file_get_contents(path, &found, nullptr, nullptr) && !g_strcmp0(found, run_id(self)));
}

static bool restore_file(staged_file *file, json_t *description)
{
    json_int_t bytes, position;
    struct stat status;
    return json_unpack(description, "{sI sI}", "bytes", &bytes, "position", &position) == 0 &&
           fflush(file->stream) == 0 && fstat(fileno(file->stream), &status) == 0 &&
           status.st_size >= bytes && ftruncate(fileno(file->stream), bytes) == 0 &&
           fseeko(file->stream, position, SEEK_SET) == 0;
}

/* The sinks have written their headers again, over the same bytes. */
static bool restore(run_checkpoint *self, const json_t *earlier)
{
    batch_job *job = self->job;
    json_t *tally, *files;
    json_int_t done;
    double seconds;
    if (json_unpack(json_object_get(earlier, "progress"), "{sI sF so so}", "done", &done, "seconds",
                    &seconds, "tally", &tally, "parts", &files) != 0 ||
        (size_t)done >= job->bound->grid.count || !read_tally(tally, &job->tally) ||
        (done && !has_own_draws(self)))
        return false;
    self->began_at -= seconds;
    job->done = job->resumed = (size_t)done;
    for (size_t k = 0; k < self->files->len; k++) {
        staged_file *file = self->files->pdata[k];
        if (done ? !restore_file(file, json_array_get(files, k))
                 : ftruncate(fileno(file->stream), ftello(file->stream)) != 0)
            return false;
    }
    for (outlet_id id = 0; id < OUTLET_COUNT; id++)
        if (job->outputs.outlets[id].sink)
            sink_skip(job->outputs.outlets[id].sink, job->done);
    return transfer_held(self, 0, job->done, false);
}

bool checkpoint_begin(batch_job *job, const json_t *earlier, GError **error)
{
    if (!outputs_can_be_resumed(&job->outputs))
        return true;
    double now = g_timer_elapsed(job->timer, nullptr);
    run_checkpoint *self = job->checkpoint = g_new(run_checkpoint, 1);
    *self = (run_checkpoint){job, g_ptr_array_new(), .began_at = now, .saved_at = now,
                             .description = json_pack("{ss si}", "format", CHECKPOINT_FORMAT,
                                                      "format_version", CHECKPOINT_VERSION)};
    json_object_update_new(self->description, describe_run(job));
    json_object_set_new(self->description, "layout", describe_layout(job));
    json_object_set_new(self->description, "outcome",
                        json_pack("{so}", "method", describe_method(job)));
    for (outlet_id id = 0; id < OUTLET_COUNT; id++)
        if (job->outputs.outlets[id].staging)
            g_ptr_array_extend(self->files, job->outputs.outlets[id].staging->files, nullptr,
                               nullptr);
    const char *id = json_string_at(earlier, "id");
    g_autofree char *new_id = g_uuid_string_random();
    json_object_set_new(self->description, "id", json_string(id ? id : new_id));
    if (earlier && !restore(self, earlier))
        return FAIL(error,
                    "the unfinished files of %s are damaged; use --force in place of --resume to "
                    "start again",
                    work_of(job)->path);
    /* The first one only holds the seed, and is not worth a wait for the disk. */
    GFileSetContentsFlags flags =
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
    return (earlier || (take_stock(self, error) && write_description(self, flags, error))) &&
           (job->done || tag_draws(self, error));
}

bool checkpoint_await(batch_job *job, GError **error)
{
    run_checkpoint *self = job->checkpoint;
    if (!self || !self->saver)
        return true;
    g_thread_join(g_steal_pointer(&self->saver));
    if (!self->error)
        return true;
    self->is_frozen = true;
    g_propagate_error(error, g_steal_pointer(&self->error));
    return false;
}

/* A run that is resumed always has a problem left, so what a sink does last is never skipped. */
static bool start_saving(run_checkpoint *self, GError **error)
{
    if (!checkpoint_await(self->job, error))
        return false;
    if (self->is_frozen || self->job->done == self->job->bound->grid.count)
        return true;
    self->is_frozen = !take_stock(self, error);
    if (self->is_frozen)
        return false;
    self->is_saving = true;
    self->saver = g_thread_new("checkpoint", save, self);
    return true;
}

bool checkpoint_if_due(batch_job *job, GError **error)
{
    run_checkpoint *self = job->checkpoint;
    return !self ||
           g_timer_elapsed(job->timer, nullptr) < self->saved_at + checkpoint_interval(job) ||
           g_atomic_int_get(&self->is_saving) || start_saving(self, error);
}

void checkpoint_now(batch_job *job)
{
    if (!job->checkpoint || !checkpoint_await(job, nullptr))
        return;
    if (!check_interrupt(nullptr))
        outputs_keep(&job->outputs);
    if (work_of(job)->is_kept)
        start_saving(job->checkpoint, nullptr);
}

void checkpoint_freeze(batch_job *job)
{
    if (job->checkpoint)
        job->checkpoint->is_frozen = true;
}

void checkpoint_end(const batch_job *job)
{
    if (!job->chains_folder)
        return;
    double seconds = g_timer_elapsed(job->timer, nullptr) - job->checkpoint->began_at;
    modelc_control control;
    control_chains(job, &control);
    drop_chains(job, control.keeps_ends && seconds >= control.keep_after_seconds ? 0 : SIZE_MAX,
                true);
    g_rmdir(job->chains_folder);
}

void checkpoint_free(run_checkpoint *checkpoint)
{
    if (checkpoint->held)
        fclose(checkpoint->held);
    json_decref(checkpoint->description);
    g_ptr_array_unref(checkpoint->files);
    g_free(checkpoint);
}
