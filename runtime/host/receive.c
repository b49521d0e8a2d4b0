/* Small results come back whole, into pinned memory. Pinning room for large ones would take longer
 * than the transfer, so a GPU's come in pieces, and a CPU writes them where the host reads. */
#include "runtime/host/receive.h"

#include "base/rounding.h"

#include <string.h>

enum { PIECE_BYTES = 2 << 20 };

static bool are_large(const Trip *trip)
{
    return trip->pass->plan.result_bytes >= LARGE_RESULT_BYTES;
}

bool reserve_results(Trip *trip)
{
    Buffer *buffer = &trip->buffers->results;
    bool is_pinned = !are_large(trip) && trip->device->info.is_gpu;
    if (is_pinned ? !buffer->pinned : buffer->pinned || buffer->bytes < trip->result_bytes)
        buffer_release(trip->lane, buffer);
    if (is_pinned)
        return trip_reserve(trip, buffer, trip->result_bytes, true);
    if (buffer->memory)
        return true;
    cl_int status = buffer_create_in_pages(trip->device, buffer, trip->result_bytes);
    return trip_succeeded(trip, status, "allocating a buffer");
}

typedef struct {
    char *into;
    const char *from; /* If it is null, they are read from the trip's results, at `offset`. */
    size_t bytes, offset;
    const Trip *trip;
    cl_int status;
} Copying;

static void copy_piece(void *context, size_t part, int thread)
{
    Copying *copying = context;
    size_t first = part * PIECE_BYTES, bytes = MIN(copying->bytes - first, PIECE_BYTES);
    if (copying->from) {
        memcpy(copying->into + first, copying->from + first, bytes);
        return;
    }
    const Trip *trip = copying->trip;
    Buffer *piece = &trip->lane->pieces[thread];
    cl_int status = buffer_reserve(trip->device, trip->lane, piece, PIECE_BYTES, true);
    if (status == CL_SUCCESS)
        status =
            clEnqueueReadBuffer(trip->lane->queue, trip->buffers->results.memory, CL_TRUE,
                                copying->offset + first, bytes, piece->host, 0, nullptr, nullptr);
    if (status == CL_SUCCESS)
        memcpy(copying->into + first, piece->host, bytes);
    else
        g_atomic_int_set(&copying->status, status);
}

static void copy_pieces(Copying *copying)
{
    in_parallel(PARTS_OF(copying->bytes, PIECE_BYTES), copy_piece, copying);
}

void copy_results(void *into, const void *from, size_t bytes)
{
    if (bytes < 8 * (size_t)PIECE_BYTES)
        memcpy(into, from, bytes);
    else
        copy_pieces(&(Copying){into, from, .bytes = bytes});
}

bool receive_results(Trip *trip)
{
    Buffer *results = &trip->buffers->results;
    if (!are_large(trip) || !trip->device->info.is_gpu) {
        trip->targets = nullptr;
        return CALL(clEnqueueReadBuffer, trip->lane->queue, results->memory, CL_TRUE, 0,
                    trip->result_bytes, results->host, 0, nullptr, nullptr);
    }
    size_t count = trip->selection.count;
    for (size_t k = 0; k < trip->place_count; k++) {
        ResultPlace place = trip->places[k];
        Copying copying = {
            .bytes = count * place.bytes, .offset = count * place.before, .trip = trip};
        bool is_direct = trip->targets && trip->targets[k] && place.bytes >= LARGE_RESULT_BYTES;
        copying.into = is_direct ? (char *)trip->targets[k] + trip->selection.first * place.bytes
                                 : results->host + copying.offset;
        copy_pieces(&copying);
        if (!trip_succeeded(trip, copying.status, "receiving results"))
            return false;
    }
    return true;
}
