/* MPI's default on any error is to end the job, which --resume then takes up. */
#include "cli/rank_link.h"

#include <glib.h>
#include <mpi.h>

static constexpr size_t LONGEST_MESSAGE = 1 << 30; /* MPI counts in int. */

static GMutex lock;

static bool open_link(rank_place *place)
{
    int provided;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &place->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place->count);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place->local_rank);
    MPI_Comm_free(&machine);
    return provided >= MPI_THREAD_SERIALIZED;
}

static void broadcast(void *bytes, size_t size)
{
    MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void send_bytes(int rank, int tag, const void *bytes, size_t size)
{
    g_mutex_lock(&lock);
    for (size_t done = 0; done < size; done += LONGEST_MESSAGE)
        MPI_Send((const char *)bytes + done, (int)MIN(size - done, LONGEST_MESSAGE), MPI_BYTE, rank,
                 tag, MPI_COMM_WORLD);
    g_mutex_unlock(&lock);
}

static int poll_message(int rank, int tag)
{
    int has_come;
    MPI_Status status;
    g_mutex_lock(&lock);
    MPI_Iprobe(rank == ANY_RANK ? MPI_ANY_SOURCE : rank, tag, MPI_COMM_WORLD, &has_come, &status);
    g_mutex_unlock(&lock);
    return has_come ? status.MPI_SOURCE : ANY_RANK;
}

static void receive_bytes(int rank, int tag, void *into, size_t size)
{
    g_mutex_lock(&lock);
    for (size_t done = 0; done < size; done += LONGEST_MESSAGE)
        MPI_Recv((char *)into + done, (int)MIN(size - done, LONGEST_MESSAGE), MPI_BYTE, rank, tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    g_mutex_unlock(&lock);
}

static void close_link(void)
{
    MPI_Finalize();
}

const rank_link mpi_link = {open_link,    broadcast,     send_bytes,
                            poll_message, receive_bytes, close_link};
