/* A job that mpirun or srun starts as several processes. Rank 0 leads: it alone prints and writes
 * results, and it deals problems to the others. For a job without `ranks`, these do nothing. */
#ifndef CLI_RANKS_H
#define CLI_RANKS_H

#include "cli/share.h"

/* Sets the job's `ranks` if a launcher started several, for which it may turn into modelc-mpi. */
bool ranks_open(batch_job *job, GError **error);
unsigned ranks_count(const batch_job *job);
bool ranks_follows(const batch_job *job);
/* This process's place among those on its machine. */
size_t ranks_turn(const batch_job *job);
/* Gives every rank the leader's seed, folder and earlier run, or its `is_ready` if that is false.
 */
bool ranks_agree(batch_job *job, bool is_ready);
/* Dismisses any that still wait for work. */
void ranks_close(batch_job *job);

/* The leader answers the others on a thread, of which `dealer` takes the progress. */
void ranks_serve(batch_job *job, run_relay *relay, const share_dealer *dealer);
/* Waits until they have all left, and adds their devices to the job's. */
void ranks_await(batch_job *job);

/* A follower's whole part, once it has built its job or, with `failure`, could not. */
void ranks_follow(batch_job *job, const GError *failure);

#endif
