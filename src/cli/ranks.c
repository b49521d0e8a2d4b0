/* Loading MPI takes longer than a small fit does, so it is in a program of its own. */
#include "cli/rank_protocol.h"

#include "data/json_text.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define ALONE "MODELC_MPI=0 makes each process run by itself"

typedef struct {
    bool is_ready, wants_checksums;
    uint64_t seed;
    char chains_folder[PATH_MAX];
    size_t earlier_bytes; /* Of the JSON that follows. */
} agreement;

void rest_briefly(gint64 since)
{
    enum { SHORTEST = 20, LONGEST = 2000 };
    g_usleep((gulong)CLAMP((g_get_monotonic_time() - since) / 8, SHORTEST, LONGEST));
}

/* As Open MPI, MPICH and its kin, and Slurm's srun tell it. */
static guint64 count_launched(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    if (!g_strcmp0(g_getenv("MODELC_MPI"), "0"))
        return 1;
    for (size_t k = 0; k < G_N_ELEMENTS(names); k++)
        if (g_getenv(names[k]))
            return g_ascii_strtoull(g_getenv(names[k]), nullptr, 10);
    return 1;
}

static bool become_mpi_program(char *const *arguments, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    g_autofree char *path = g_strconcat(self, "-mpi", nullptr);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_ptr_array_add(words, path);
    do
        g_ptr_array_add(words, *arguments);
    while (*arguments++);
    execv(path, (char **)words->pdata);
    return FAIL(error,
                "several processes were started, but %s cannot be run (%s). Build modelc with MPI "
                "to share a job between them; " ALONE,
                path, g_strerror(errno));
}

bool ranks_open(batch_job *job, GError **error)
{
    guint64 launched = count_launched();
    if (launched < 2)
        return true;
    if (!&mpi_link)
        return become_mpi_program(job->options->arguments, error);
    rank_team *team = job->ranks = g_new0(rank_team, 1);
    team->link = &mpi_link;
    if (!team->link->open(&team->place))
        return FAIL(error, "this MPI cannot be called from several threads");
    return (guint64)team->place.count == launched ||
           FAIL(error,
                "%zu processes were started, but MPI sees %d. Use the launcher of the MPI that "
                "modelc was built with, or give srun --mpi=pmix; " ALONE,
                (size_t)launched, team->place.count);
}

unsigned ranks_count(const batch_job *job)
{
    return job->ranks ? (unsigned)job->ranks->place.count : 1;
}

bool ranks_follows(const batch_job *job)
{
    return job->ranks && job->ranks->place.rank > 0;
}

size_t ranks_turn(const batch_job *job)
{
    return job->ranks ? (size_t)job->ranks->place.local_rank : 0;
}

bool ranks_agree(batch_job *job, bool is_ready)
{
    if (!job->ranks)
        return is_ready;
    g_autofree char *earlier = job->earlier ? json_text(job->earlier, 0) : nullptr;
    agreement terms = {is_ready, job->wants_checksums, .seed = job->seed,
                       .earlier_bytes = earlier ? strlen(earlier) : 0};
    g_strlcpy(terms.chains_folder, job->chains_folder ? job->chains_folder : "", PATH_MAX);
    job->ranks->link->broadcast(&terms, sizeof terms);
    earlier = earlier ? earlier : g_strnfill(terms.earlier_bytes, ' ');
    job->ranks->link->broadcast(earlier, terms.earlier_bytes);
    job->ranks->are_waiting = terms.is_ready && !ranks_follows(job);
    if (ranks_follows(job)) {
        job->seed = terms.seed;
        job->earlier = json_loads(earlier, 0, nullptr);
        job->wants_checksums = terms.wants_checksums;
        job->chains_folder = *terms.chains_folder ? g_strdup(terms.chains_folder) : nullptr;
    }
    return terms.is_ready;
}

void ranks_close(batch_job *job)
{
    if (!job->ranks)
        return;
    if (job->ranks->are_waiting) {
        ranks_serve(job, nullptr, nullptr);
        ranks_await(job);
    }
    /* Otherwise the launcher sees a rank end without it, and ends the rest. */
    if (!job->ranks->has_lost_touch)
        job->ranks->link->close();
    g_clear_pointer(&job->ranks, g_free);
}
