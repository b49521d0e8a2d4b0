/* A lane's queue and buffers. Pinning memory is slow, so they last as long as the device. */
#include "runtime/host/device.h"

#include "base/rounding.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { SMALL_PAGE = 4 << 10, HUGE_PAGE = 2 << 20 };

Lane *device_lane(Device *device, int number, char **error)
{
    Lane *lane = &device->lanes[number];
    cl_int status = CL_SUCCESS;
    if (!lane->queue)
        lane->queue =
            clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &status);
    return opencl_succeeded(status, "clCreateCommandQueue", error) ? lane : nullptr;
}

void buffer_release(const Lane *lane, Buffer *buffer)
{
    if (buffer->host && buffer->pinned)
        clEnqueueUnmapMemObject(lane->queue, buffer->pinned, buffer->host, 0, nullptr, nullptr);
    if (buffer->host || buffer->pages)
        clFinish(lane->queue);
    if (buffer->pinned)
        clReleaseMemObject(buffer->pinned);
    if (buffer->memory)
        clReleaseMemObject(buffer->memory);
    free(buffer->pages);
    *buffer = (Buffer){};
}

cl_int buffer_create_in_pages(const Device *device, Buffer *buffer, size_t bytes)
{
    size_t page = bytes < HUGE_PAGE ? SMALL_PAGE : HUGE_PAGE;
    bytes = ROUND_UP(bytes, page);
    buffer->pages = aligned_alloc(page, bytes);
    if (!buffer->pages)
        return CL_OUT_OF_HOST_MEMORY;
    if (page == HUGE_PAGE)
        madvise(buffer->pages, bytes, MADV_HUGEPAGE);
    bool is_gpu = device->info.is_gpu;
    cl_int status;
    buffer->memory =
        clCreateBuffer(device->context, is_gpu ? CL_MEM_READ_WRITE : CL_MEM_USE_HOST_PTR, bytes,
                       is_gpu ? nullptr : buffer->pages, &status);
    buffer->host = buffer->pages;
    buffer->bytes = status == CL_SUCCESS ? bytes : 0;
    return status;
}

cl_int buffer_reserve(const Device *device, const Lane *lane, Buffer *buffer, size_t bytes,
                      bool has_host_copy)
{
    enum { SMALLEST = 64 << 10 };
    if (buffer->memory && bytes <= buffer->bytes && (buffer->host || !has_host_copy))
        return CL_SUCCESS;
    /* Chunks of ragged problems vary a little in size. */
    bytes = MAX(bytes + (buffer->memory ? bytes / 4 : 0), SMALLEST);
    buffer_release(lane, buffer);
    /* On a CPU the host's copy is the buffer itself, so transfers have nothing to move. */
    if (!device->info.is_gpu && (has_host_copy || bytes >= 8 * (size_t)HUGE_PAGE))
        return buffer_create_in_pages(device, buffer, bytes);
    cl_int status;
    buffer->memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (status == CL_SUCCESS && has_host_copy)
        buffer->pinned =
            clCreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &status);
    if (status == CL_SUCCESS && has_host_copy)
        buffer->host =
            clEnqueueMapBuffer(lane->queue, buffer->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               bytes, 0, nullptr, nullptr, &status);
    buffer->bytes = status == CL_SUCCESS ? bytes : 0;
    return status;
}

void lane_make_room(Lane *lane)
{
    Buffers *sets[] = {&lane->first_pass, &lane->later_passes};
    for (size_t k = 0; k < G_N_ELEMENTS(sets); k++) {
        buffer_release(lane, &sets[k]->inputs);
        buffer_release(lane, &sets[k]->temporaries);
        for (Work work = 0; work < WORK_COUNT; work++)
            buffer_release(lane, &sets[k]->work[work]);
    }
}

void lane_release(Lane *lane)
{
    if (!lane->queue)
        return;
    lane_make_room(lane);
    buffer_release(lane, &lane->first_pass.results);
    buffer_release(lane, &lane->later_passes.results);
    for (int thread = 0; thread < MOST_THREADS; thread++)
        buffer_release(lane, &lane->pieces[thread]);
    clReleaseCommandQueue(lane->queue);
}
