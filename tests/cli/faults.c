/* Faults for a program that preloads this. The environment chooses them:
 *
 *   FAULT_PACE        each launch first waits so many microseconds
 *   FAULT_RANK        only this MPI rank has the faults below
 *   FAULT_MEMORY      the device holds so many bytes of buffers
 *   FAULT_GRID        a launch of more work-items finds too little memory
 *   FAULT_DELAY       adds to that wait
 *   FAULT_LAUNCH      the launch of this number gets the signal FAULT_SIGNAL or, without one, fails
 *   FAULT_FILE_STEP   the process is killed at this step among those that make, move or remove a
 *                     file under a relative path
 *   FAULT_LOG         a file that gets a line for each launch, and for each pread with its bytes */
#define _GNU_SOURCE /* NOLINT: for RTLD_NEXT */
#include <CL/cl.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) (*(typeof(function) *)dlsym(RTLD_NEXT, #function))

static long number(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, nullptr, 10) : 0;
}

static long fault(const char *name)
{
    int is_chosen = !getenv("FAULT_RANK") || number("FAULT_RANK") == number("OMPI_COMM_WORLD_RANK");
    return is_chosen ? number(name) : 0;
}

static void note(const char *event, const char *detail, size_t size)
{
    const char *path = getenv("FAULT_LOG");
    FILE *log = path ? fopen(path, "a") : nullptr;
    if (!log)
        return;
    fprintf(log, "%ld %s %s %zu\n", number("OMPI_COMM_WORLD_RANK"), event, detail, size);
    fclose(log);
}

static size_t in_use;

static void CL_CALLBACK give_back(cl_mem, void *size)
{
    __sync_fetch_and_sub(&in_use, (size_t)size);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    size_t most = (size_t)fault("FAULT_MEMORY");
    if (most && __sync_add_and_fetch(&in_use, size) > most) {
        give_back(nullptr, (void *)size);
        note("refusal", "-", size);
        *errcode_ret = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return nullptr;
    }
    cl_mem memory = REAL(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
    if (most)
        clSetMemObjectDestructorCallback(memory, give_back, (void *)size);
    return memory;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    static atomic_long launches;
    if (fault("FAULT_GRID") && *global_work_size > (size_t)fault("FAULT_GRID")) {
        note("refusal", "-", *global_work_size);
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    usleep((useconds_t)(number("FAULT_PACE") + fault("FAULT_DELAY")));
    if (++launches == fault("FAULT_LAUNCH")) {
        if (!fault("FAULT_SIGNAL"))
            return CL_OUT_OF_RESOURCES;
        kill(getpid(), (int)fault("FAULT_SIGNAL"));
        usleep(200000); /* For the program to notice. */
    }
    char name[64] = "-";
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr);
    note("launch", name, *global_work_size);
    return REAL(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                        global_work_size, local_work_size, num_events_in_wait_list,
                                        event_wait_list, event);
}

/* The C library's declarations name their parameters in its own way. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pread(int descriptor, void *into, size_t size, off_t offset)
{
    note("read", "-", size);
    return REAL(pread)(descriptor, into, size, offset);
}

static void take_file_step(const char *path)
{
    static atomic_long steps;
    if (*path != '/' && ++steps == fault("FAULT_FILE_STEP"))
        raise(SIGKILL);
}

int rename(const char *from, const char *to)
{
    take_file_step(from);
    return REAL(rename)(from, to);
}

int mkdir(const char *path, mode_t mode)
{
    take_file_step(path);
    return REAL(mkdir)(path, mode);
}

int unlink(const char *path)
{
    take_file_step(path);
    return REAL(unlink)(path);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
