/* Messages between the processes of one job. src/mpi has the only code that knows MPI, and only the
 * program modelc-mpi is linked with it. */
#ifndef CLI_RANK_LINK_H
#define CLI_RANK_LINK_H

#include <stddef.h>

static constexpr int ANY_RANK = -1;

typedef struct {
    int rank, count;
    int local_rank; /* Among those on one machine. */
} rank_place;

/* Any thread may send, poll and receive. The first and the last hold up the others. */
typedef struct {
    bool (*open)(rank_place *place);
    void (*broadcast)(void *bytes, size_t size); /* From rank 0. */
    void (*send)(int rank, int tag, const void *bytes, size_t size);
    /* The rank that has such a message waiting, or ANY_RANK for none. */
    int (*poll)(int rank, int tag);
    void (*receive)(int rank, int tag, void *into, size_t size);
    void (*close)(void);
} rank_link;

[[gnu::weak]] extern const rank_link mpi_link;

#endif
