#include "cli/resume.h"

#include "cli/chains.h"
#include "cli/checkpoint.h"
#include "cli/messages.h"
#include "cli/model_source.h"
#include "cli/record.h"
#include "cli/sameness.h"
#include "data/json_text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

/* Kept chains fix the chunk, whose memory grows with the draws. Beyond this they save little. */
static constexpr size_t MOST_GROWTH = 8;

bool check_long_run_options(const command_options *options, GError **error)
{
    static const option_id own[] = {OPTION_RESUME, OPTION_CHECKPOINT_EVERY, OPTION_KEEP_CHAINS};
    const char *path = option_text(options, OPTION_OUTPUT);
    for (size_t k = 0; k < G_N_ELEMENTS(own); k++)
        if (option_is_given(options, own[k]) && !(path && target_kind_of(path) == TARGET_FOLDER))
            return FAIL(error, "--%s needs -o DIR/, since only a run to a folder has checkpoints",
                        option_name(own[k]));
    return true;
}

static output_staging *results_of(const batch_job *job)
{
    return job->outputs.outlets[OUTLET_RESULTS].staging;
}

static json_t *progress_of(const json_t *run, const char *key)
{
    return json_object_get(json_object_get(run, "progress"), key);
}

static bool is_unfinished(const json_t *run)
{
    return progress_of(run, "done") != nullptr;
}

static bool has_format(const json_t *run, const char *format, int version)
{
    return !g_strcmp0(json_string_at(run, "format"), format) &&
           json_integer_value(json_object_get(run, "format_version")) == version;
}

static bool holds_work(const batch_job *job, const json_t *checkpoint)
{
    g_autoptr(GArray) begun = list_begun_chains(job);
    return !has_format(checkpoint, CHECKPOINT_FORMAT, CHECKPOINT_VERSION) || begun->len ||
           json_integer_value(progress_of(checkpoint, "done"));
}

static bool load_earlier(batch_job *job, const char *path, const char *format, int version,
                         GError **error)
{
    job->earlier = json_load_file(path, 0, nullptr);
    if (!has_format(job->earlier, format, version))
        return FAIL(error,
                    "cannot resume: %s is damaged, or not in version %d of its format; use "
                    "--force in place of --resume to start again",
                    path, version);
    const char *seed = json_string_at(job->earlier, "seed");
    if (seed && !option_is_given(job->options, OPTION_SEED))
        job->seed = g_ascii_strtoull(seed, nullptr, 10);
    job->may_replace |=
        !is_unfinished(job->earlier) || json_is_true(progress_of(job->earlier, "replaces"));
    return true;
}

static bool find_earlier(batch_job *job, GError **error)
{
    const output_staging *staging = results_of(job);
    g_autofree char *checkpoint = work_folder_file(staging->work, CHECKPOINT_FILE);
    g_autofree char *record = g_build_filename(staging->path, RECORD_FILE, nullptr);
    bool has_checkpoint = g_file_test(checkpoint, G_FILE_TEST_EXISTS);
    if (!option_is_given(job->options, OPTION_RESUME)) {
        json_auto_t *found = has_checkpoint ? json_load_file(checkpoint, 0, nullptr) : nullptr;
        return !has_checkpoint || job->may_replace || !holds_work(job, found) ||
               FAIL(error,
                    "%s holds an unfinished run; add --resume to go on with it, or --force to "
                    "start again",
                    staging->work->path);
    }
    if (has_checkpoint)
        return load_earlier(job, checkpoint, CHECKPOINT_FORMAT, CHECKPOINT_VERSION, error);
    return !g_file_test(record, G_FILE_TEST_EXISTS) ||
           load_earlier(job, record, RECORD_FORMAT, RECORD_VERSION, error);
}

/* A work folder without a checkpoint is only litter, unless it holds the draws of another run. */
static bool check_leftovers(const batch_job *job, GError **error)
{
    g_autofree char *checkpoint = work_folder_file(results_of(job)->work, CHECKPOINT_FILE);
    if (g_file_test(checkpoint, G_FILE_TEST_EXISTS))
        return true;
    output_staging *draws = job->outputs.outlets[OUTLET_DRAWS].staging;
    g_autofree char *tag = draws ? work_folder_file(draws->work, RUN_TAG_FILE) : nullptr;
    if (!staging_restart(results_of(job), error))
        return false;
    if (!tag || !g_file_test(tag, G_FILE_TEST_EXISTS))
        return !draws || staging_restart(draws, error);
    return option_is_given(job->options, OPTION_FORCE) ||
           FAIL(error, "%s holds the draws of another unfinished run; add --force to drop them",
                draws->work->path);
}

bool resume_find(batch_job *job, GError **error)
{
    job->may_replace = option_is_given(job->options, OPTION_FORCE);
    if (outputs_can_be_resumed(&job->outputs)) {
        g_autofree char *scratch = path_resolve(results_of(job)->scratch);
        job->chains_folder = g_build_filename(scratch, CHAINS_FOLDER, nullptr);
        if (!outputs_recover(&job->outputs, error) || !check_leftovers(job, error) ||
            !find_earlier(job, error))
            return false;
    }
    return outputs_check_folders(&job->outputs, job->may_replace, error);
}

const json_t *resume_precedent(const batch_job *job)
{
    bool may_start_again =
        !is_unfinished(job->earlier) && option_is_given(job->options, OPTION_FORCE);
    return may_start_again ? nullptr : job->earlier;
}

static size_t draws_of(const json_t *run)
{
    return (size_t)json_integer_value(json_object_get(run, "draws"));
}

static bool compare_with_finished(batch_job *job, GError **error)
{
    size_t draws = modelc_job_describe(job->fit)->draws;
    if (!check_same_problems(job, job->earlier, error) ||
        !check_same_method(job, job->earlier, error))
        return false;
    if (draws < draws_of(job->earlier))
        return FAIL(error, "it has %zu draws already, and --draws can only grow",
                    draws_of(job->earlier));
    job->is_finished_already = draws == draws_of(job->earlier);
    const json_t *statuses = json_object_get(json_object_get(job->earlier, "outcome"), "statuses");
    for (size_t code = 0; code < MODELC_STATUS_COUNT; code++)
        job->report.status_counts[code] =
            (size_t)json_integer_value(json_object_get(json_array_get(statuses, code), "count"));
    return true;
}

/* What is done stays as good as it was, so this is no reason to refuse. */
static void warn_of_arithmetic(const batch_job *job)
{
    g_autoptr(GError) difference = nullptr;
    if (!check_same_arithmetic(job, job->earlier, &difference))
        print_warning("%s, so the rest may round or draw differently, and chains may "
                      "start again",
                      difference->message);
}

bool resume_compare(batch_job *job, GError **error)
{
    if (!job->earlier)
        return true;
    g_autoptr(GError) difference = nullptr;
    bool goes_on = is_unfinished(job->earlier);
    if (goes_on ? check_same_problems(job, job->earlier, &difference) &&
                      check_same_method(job, job->earlier, &difference) &&
                      check_same_draws(job, job->earlier, &difference) &&
                      check_same_layout(job, job->earlier, &difference)
                : compare_with_finished(job, &difference)) {
        warn_of_kept_sources(job->model);
        if (!job->is_finished_already)
            warn_of_arithmetic(job);
        return true;
    }
    /* A run with --force can have been killed before it left any trace. */
    if (!resume_precedent(job)) {
        g_clear_pointer(&job->earlier, json_decref);
        return true;
    }
    return FAIL(error, "cannot resume %s: %s. Use --force in place of --resume to start again",
                goes_on ? results_of(job)->work->path : results_of(job)->path, difference->message);
}

/* Snapshots are only ever replaced, so links leave the finished results as they are. */
static size_t borrow_chains(const batch_job *job)
{
    size_t count = 0;
    g_autofree char *kept = g_build_filename(results_of(job)->path, CHAINS_FOLDER, nullptr);
    g_autoptr(GDir) folder = g_dir_open(kept, 0, nullptr);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *from = g_build_filename(kept, name, nullptr);
        g_autofree char *to = g_build_filename(job->chains_folder, name, nullptr);
        count += link(from, to) == 0 || g_rename(from, to) == 0;
    }
    return count;
}

static void extend(const batch_job *job)
{
    size_t before = draws_of(job->earlier), after = modelc_job_describe(job->fit)->draws;
    bool has_chains = after <= MOST_GROWTH * before && borrow_chains(job);
    if (!option_is_given(job->options, OPTION_QUIET))
        fprintf(stderr, "Extending %zu draws to %zu, from %s\n", before, after,
                has_chains ? "the chains that were kept" : "the seed");
}

bool resume_begin(batch_job *job, GError **error)
{
    bool goes_on = is_unfinished(job->earlier);
    if (!outputs_begin(&job->outputs, job->bound, job->fit, goes_on, error))
        return false;
    if (!modelc_job_describe(job->fit)->draws)
        g_clear_pointer(&job->chains_folder, g_free);
    if (job->chains_folder && g_mkdir(job->chains_folder, 0777) != 0 && errno != EEXIST)
        return FAIL_TO_WRITE(error, job->chains_folder);
    if (job->earlier && !goes_on)
        extend(job);
    if (!checkpoint_begin(job, goes_on ? job->earlier : nullptr, error))
        return false;
    if (!option_is_given(job->options, OPTION_RESUME) ||
        option_is_given(job->options, OPTION_QUIET))
        return true;
    if (goes_on)
        fprintf(stderr, "Resuming after %zu of %zu problems\n", job->done, job->bound->grid.count);
    else if (!job->earlier)
        fputs("There is nothing to resume, so the run starts afresh\n", stderr);
    return true;
}

void resume_advise(const batch_job *job)
{
    if (job->checkpoint && results_of(job)->work->is_kept)
        fprintf(stderr,
                "modelc: the work so far is kept in %s; the same command with --resume goes on "
                "from there\n",
                results_of(job)->work->path);
}
