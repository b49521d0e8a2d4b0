#include "runtime/host/turns.h"

#include "runtime/host/board.h"
#include "runtime/host/flow.h"

/* A failed meeting spoils all later turns, so it need not be looked for after each. */
enum { TURNS_BETWEEN_CHECKS = 256 };

#define ORDERED(order) (1U << (order))

/* The flows are in the order of the orders. */
static bool carry_out(Trip *trip, unsigned orders)
{
    for (int order = ORDER_START; order < ORDER_COUNT; order++)
        if ((orders & ORDERED(order)) && !flow_enqueue(trip, order - ORDER_START))
            return false;
    return true;
}

/* Each state opens with its order. */
static unsigned orders_in(const char *states, size_t bytes)
{
    unsigned orders = 0;
    for (size_t at = 0; at < bytes; at += SPREAD_STATE_BYTES)
        orders |= ORDERED(*(const int *)(states + at));
    return orders & ~ORDERED(ORDER_NONE);
}

bool take_turns(Trip *trip, int launch)
{
    cl_command_queue queue = trip->lane->queue;
    const Buffer *states = &trip->buffers->work[WORK_STATES];
    size_t bytes = trip->work_bytes[WORK_STATES];
    if (!trip->options.first && !CALL(clEnqueueFillBuffer, queue, states->memory, &(cl_int){},
                                      sizeof(cl_int), 0, bytes, 0, nullptr, nullptr))
        return false;
    /* Nearly every order is for a gradient, so a GPU starts on one while the host reads them. */
    unsigned foreseen = trip->device->info.is_gpu ? ORDERED(ORDER_GRADIENT) : 0;
    for (unsigned turn = 1;; turn++) {
        cl_event reading = nullptr;
        bool goes_on = trip_enqueue(trip, launch) &&
                       CALL(clEnqueueReadBuffer, queue, states->memory, CL_FALSE, 0, bytes,
                            states->host, 0, nullptr, &reading) &&
                       carry_out(trip, foreseen) && CALL(clWaitForEvents, 1, &reading) &&
                       (turn % TURNS_BETWEEN_CHECKS || board_is_sound(trip));
        g_clear_pointer(&reading, clReleaseEvent);
        unsigned orders = goes_on ? orders_in(states->host, bytes) : 0;
        if (!orders)
            return goes_on;
        if (!carry_out(trip, orders & ~foreseen))
            return false;
    }
}
