/* An OpenCL device, with what is worth keeping between runs: built programs and transfer buffers.
 * Failures come back as messages for g_free. */
#ifndef HOST_DEVICE_H
#define HOST_DEVICE_H

#include "public/modelc.h"
#include "runtime/host/parallel.h"

#include <CL/cl.h>
#include <glib.h>

#define BUILD_OPTIONS "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero -w"

typedef struct {
    cl_mem memory;
    cl_mem pinned; /* Host memory that the device reaches at full speed, */
    char *host;    /* mapped for good. Large results have `pages` here. */
    char *pages;   /* Plain host memory, or null. */
    size_t bytes;
} Buffer;

/* Memory that only kernels touch. */
typedef enum { WORK_SCRATCH, WORK_STATES, WORK_DRAWS, WORK_SORTING, WORK_COUNT } Work;

typedef struct {
    Buffer inputs, results, work[WORK_COUNT];
    Buffer temporaries;  /* Of flows. Snapshots leave them out. */
    size_t padded_count; /* Of the problems in `results`. */
} Buffers;

/* What one host thread needs to send a chunk through the device. */
typedef struct {
    cl_command_queue queue;
    Buffers first_pass, later_passes;
    Buffer pieces[MOST_THREADS]; /* Of large inputs, on their way. */
} Lane;

enum { MAX_LANES = 12 };

typedef struct modelc_device {
    modelc_device_info info;
    bool has_shuffle;
    int vector_bytes;
    size_t largest_group;
    cl_ulong local_bytes;

    cl_device_id id;
    cl_context context;
    GHashTable *programs; /* By source. */
    Lane lanes[MAX_LANES];
} Device;

bool means_too_little_memory(cl_int status);
/* True if `status` is success. Otherwise sets `*error`, unless an earlier one is there. */
bool opencl_succeeded(cl_int status, const char *call, char **error);

/* The device keeps the program. */
cl_program device_build(Device *device, const char *source, char **error);
Lane *device_lane(Device *device, int number, char **error);
/* Makes the buffer hold at least `bytes`. Growing loses what it held. */
cl_int buffer_reserve(const Device *device, const Lane *lane, Buffer *buffer, size_t bytes,
                      bool has_host_copy);
/* Of an empty buffer. Huge pages are several times quicker to fill for the first time. On a CPU
 * they are the buffer itself, and for a GPU room for a copy. */
cl_int buffer_create_in_pages(const Device *device, Buffer *buffer, size_t bytes);
void buffer_release(const Lane *lane, Buffer *buffer);
/* Releases all its buffers but those of results. */
void lane_make_room(Lane *lane);
void lane_release(Lane *lane);

#endif
