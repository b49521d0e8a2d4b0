#include "runtime/host/board.h"

bool board_create(const Device *device, Pass *pass, char **error)
{
    size_t bytes = pass->plan.launches[0].board_bytes;
    if (!bytes)
        return true;
    g_autofree void *zeros = g_malloc0(bytes);
    cl_int status;
    pass->board = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes,
                                 zeros, &status);
    return opencl_succeeded(status, "clCreateBuffer", error);
}

bool board_is_sound(Trip *trip)
{
    cl_uint is_broken = 0;
    if (trip->pass->board && !CALL(clEnqueueReadBuffer, trip->lane->queue, trip->pass->board,
                                   CL_TRUE, 0, sizeof is_broken, &is_broken, 0, nullptr, nullptr))
        return false;
    if (is_broken && !*trip->error) {
        trip->pass->is_broken = true;
        *trip->error = g_strdup("the device did not run a team's work-groups at the same time");
    }
    return !is_broken;
}
