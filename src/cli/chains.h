/* The folder in which the library saves snapshots of chains: when it does, and which are kept. */
#ifndef CLI_CHAINS_H
#define CLI_CHAINS_H

#include "cli/job.h"

/* In seconds, for chains and results alike. */
double checkpoint_interval(const batch_job *job);
/* Whether the ends of finished chains are saved, for more draws later. */
bool keeps_chains(const batch_job *job);
/* Fills in the fields about chains. */
void control_chains(const batch_job *job, modelc_control *control);
/* The problem_range of each saved snapshot, in order. */
GArray *list_begun_chains(const batch_job *job);
/* Removes the snapshots of problems before `end`, and with `drops_litter` any half-written one. */
void drop_chains(const batch_job *job, size_t end, bool drops_litter);

#endif
