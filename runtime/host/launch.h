/* A model's kernels, ready on a device, and the trip of one chunk through them. */
#ifndef HOST_LAUNCH_H
#define HOST_LAUNCH_H

#include "runtime/host/chunk.h"
#include "runtime/host/fourier.h"
#include "runtime/kernels/contract.h"

typedef struct {
    const char *source, *name;
    size_t items; /* For each problem. */
    size_t group;
    size_t most_groups; /* If not 0, the kernel shares the work out among so many. */
    bool is_iterated;   /* It runs again and again, over ranges of the plan's iterations. */
    bool takes_turns;   /* With the flows, many times over in each range. */
    size_t work_bytes[WORK_COUNT]; /* For each work-item; if `most_groups` is set, each group. */
    /* If its teams span work-groups: where they meet, and the most problems that it can take. */
    size_t board_bytes, most_problems;
    size_t abreast; /* If not 0, so many problems share their work-items. */
    bool is_flow;   /* Then it runs all the kernels of this flow: */
    int flow;
} Launch;

/* One kernel of a flow or, without a name, a Fourier transform. */
typedef struct {
    const char *name;
    size_t groups, group;   /* For each instance. */
    FourierShape transform; /* Of one instance. */
    size_t input, output;   /* Among the temporaries, as for one instance. */
} FlowLaunch;

enum { MOST_INSTANCES = 65535 }; /* In the second dimension of a launch. */

typedef struct {
    const char *source;
    const FlowLaunch *launches;
    const int *starts; /* Of each flow's launches, and then their end. */
    int count;
    size_t instances, bytes; /* For each problem; and of temporaries, for each instance. */
} FlowPlan;

enum { MAX_LAUNCHES = 5 };

/* All that the runtime knows of a compiled model. */
typedef struct {
    Launch launches[MAX_LAUNCHES];
    int launch_count;
    int iterations;
    int launch_length; /* The most iterations a launch, or 0 to go by time. */
    bool is_double;
    size_t problem_bytes[WORK_COUNT], result_bytes; /* For each problem. */
    const double *reals;
    const int64_t *integers;
    size_t real_count, integer_count;
    Options options;
    FlowPlan flows;
} KernelPlan;

/* The device memory that one problem needs, beyond its inputs and results. */
size_t plan_work_bytes(const KernelPlan *plan);

typedef struct {
    KernelPlan plan;
    cl_program programs[MAX_LAUNCHES];
    cl_mem reals, integers, board;
    bool is_broken; /* A team's groups have failed to meet. */
    /* Arguments belong to a kernel, so threads cannot share one. */
    cl_kernel kernels[MAX_LANES][MAX_LAUNCHES];
    cl_program flow_program;
    cl_kernel *flow_kernels[MAX_LANES];
    GArray *transforms[MAX_LANES]; /* Those that have been planned. */
} Pass;

/* As the device timed them. */
typedef struct {
    double kernels, iterated, longest_other;
} Seconds;

Pass *pass_create(Device *device, KernelPlan plan, char **error);
void pass_destroy(Pass *pass);

/* Where a result lies among one problem's result bytes. */
typedef struct {
    size_t before, bytes;
} ResultPlace;

/* Some problems on their way through a pass. */
typedef struct Trip Trip;
struct Trip {
    Pass *pass;
    Device *device;
    Lane *lane;
    Buffers *buffers;
    Selection selection;
    const ResultPlace *places;
    size_t place_count;
    /* These two end the trip if they return false. The first may fill the buffers and set
     * `options.last`, in place of the launches so far. The second follows each iterated launch. */
    bool (*restore)(Trip *trip);
    bool (*attend)(Trip *trip);
    void *context;
    char **error;
    /* By place: the caller's arrays for the whole batch, or null. Large results may go straight
     * there, and if none can, trip_run sets this to null. */
    void *const *targets;

    /* trip_run sets the rest. */
    Options options;
    size_t work_bytes[WORK_COUNT], result_bytes; /* What is in use of the buffers. */
    cl_event event;       /* Of the latest kernel, until it has been timed. */
    cl_event first_event; /* Of the earliest that has not been timed, if that is another. */
    bool lacks_memory;
};

/* Leaves the results in `buffers->results.host`, and adds the kernels' times to `seconds`. */
bool trip_run(Trip *trip, const Columns *columns, Seconds *seconds);

/* One of the plan's launches, without waiting. */
bool trip_enqueue(Trip *trip, int number);
/* Where the next command leaves its event, so that `trip_run` times all since the last wait. */
cl_event *trip_next_event(Trip *trip);

/* As buffer_reserve. */
bool trip_reserve(Trip *trip, Buffer *buffer, size_t bytes, bool has_host_copy);
#define ARGUMENT_NUMBER(type, name) ARGUMENT_##name,
enum { EACH_ARGUMENT(ARGUMENT_NUMBER) ARGUMENT_count };
/* Those that every kernel has. */
cl_int trip_set_arguments(const Trip *trip, cl_kernel kernel);

/* As opencl_succeeded. */
bool trip_succeeded(Trip *trip, cl_int status, const char *call);
#define CALL(function, ...) trip_succeeded(trip, function(__VA_ARGS__), #function)

#endif
