#include "cli/chains.h"

#include <glib/gstdio.h>
#include <string.h>

static constexpr double DEFAULT_SECONDS = 30;
/* Chains up to this size stay with the results of a run that is this long, unasked. */
static constexpr double KEPT_AFTER_SECONDS = 30;
static constexpr double KEPT_CHAIN_BYTES = 256 << 20;

double checkpoint_interval(const batch_job *job)
{
    return option_is_given(job->options, OPTION_CHECKPOINT_EVERY)
               ? (double)job->options->numbers[OPTION_CHECKPOINT_EVERY]
               : DEFAULT_SECONDS;
}

bool keeps_chains(const batch_job *job)
{
    double bytes = (double)modelc_job_describe(job->fit)->chain_bytes;
    return option_is_given(job->options, OPTION_KEEP_CHAINS) ||
           bytes * (double)job->bound->grid.count <= KEPT_CHAIN_BYTES;
}

void control_chains(const batch_job *job, modelc_control *control)
{
    control->chains_folder = job->chains_folder;
    control->checkpoint_seconds = checkpoint_interval(job);
    control->keeps_ends = keeps_chains(job);
    control->keep_after_seconds =
        option_is_given(job->options, OPTION_KEEP_CHAINS) ? 0 : KEPT_AFTER_SECONDS;
}

static bool parse_snapshot_name(const char *name, problem_range *range)
{
    char *end;
    range->first = g_ascii_strtoull(name, &end, 10);
    range->count = *end == '-' ? g_ascii_strtoull(end + 1, nullptr, 10) : 0;
    return range->count > 0 && !strchr(name, '.');
}

/* Of two that start together, the shorter came later, when memory was short. */
static int compare_ranges(const void *left, const void *right)
{
    const problem_range *a = left, *b = right;
    return a->first != b->first ? (a->first > b->first) - (a->first < b->first)
                                : (a->count > b->count) - (a->count < b->count);
}

GArray *list_begun_chains(const batch_job *job)
{
    GArray *ranges = g_array_new(false, false, sizeof(problem_range));
    g_autoptr(GDir) folder =
        job->chains_folder ? g_dir_open(job->chains_folder, 0, nullptr) : nullptr;
    problem_range range;
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (parse_snapshot_name(name, &range))
            g_array_append_val(ranges, range);
    g_array_sort(ranges, compare_ranges);
    return ranges;
}

void drop_chains(const batch_job *job, size_t end, bool drops_litter)
{
    g_autoptr(GDir) folder = g_dir_open(job->chains_folder, 0, nullptr);
    problem_range range;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(job->chains_folder, name, nullptr);
        if (parse_snapshot_name(name, &range) ? range.first + range.count <= end : drops_litter)
            g_unlink(path);
    }
}
