/* Finds, chooses and opens devices, and builds programs on them. */
#include "runtime/host/device.h"

#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, NVIDIA_VENDOR_ID = 0x10de };

/* The fast-math options would void the tests for NaN and infinity that statuses rest on. */

#define QUERY(device, what, into) clGetDeviceInfo(device, what, sizeof(into), &(into), nullptr)

bool means_too_little_memory(cl_int status)
{
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
           status == CL_INVALID_BUFFER_SIZE;
}

bool opencl_succeeded(cl_int status, const char *call, char **error)
{
    if (status != CL_SUCCESS && error && !*error)
        *error = g_strdup_printf("the device failed: %s gave OpenCL status %d%s", call, status,
                                 means_too_little_memory(status) ? ", for too little memory" : "");
    return status == CL_SUCCESS;
}

static size_t ask_platforms(cl_device_id *devices)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0, count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint k = 0; k < MIN(platform_count, MAX_PLATFORMS) && count < MAX_DEVICES; k++) {
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[k], CL_DEVICE_TYPE_ALL, MAX_DEVICES - count, devices + count,
                           &found) == CL_SUCCESS)
            count = MIN(count + found, MAX_DEVICES);
    }
    return count;
}

/* PoCL starts up when it is first asked, and meanwhile shows other threads no devices, or half-made
 * ones. This lock is the library's only global. */
static size_t find_devices(cl_device_id *devices)
{
    static GMutex finding;
    g_mutex_lock(&finding);
    size_t count = ask_platforms(devices);
    g_mutex_unlock(&finding);
    return count;
}

static modelc_device_info describe(cl_device_id device)
{
    modelc_device_info info = {};
    char text[1024] = "";
    cl_platform_id platform = nullptr;
    cl_device_type type = 0;
    cl_device_fp_config doubles = 0;
    cl_ulong memory = 0;
    QUERY(device, CL_DEVICE_NAME, text);
    g_strlcpy(info.name, g_strstrip(text), sizeof info.name);
    QUERY(device, CL_DRIVER_VERSION, text);
    g_strlcpy(info.driver, text, sizeof info.driver);
    QUERY(device, CL_DEVICE_PLATFORM, platform);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof text, text, nullptr);
    g_strlcpy(info.platform, text, sizeof info.platform);
    QUERY(device, CL_DEVICE_TYPE, type);
    QUERY(device, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    QUERY(device, CL_DEVICE_MAX_COMPUTE_UNITS, info.compute_units);
    QUERY(device, CL_DEVICE_GLOBAL_MEM_SIZE, memory);
    info.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
    info.has_double = doubles != 0;
    info.memory_bytes = memory;
    return info;
}

size_t modelc_device_list(modelc_device_info *devices, size_t capacity)
{
    cl_device_id ids[MAX_DEVICES];
    size_t count = find_devices(ids);
    for (size_t k = 0; k < MIN(count, capacity); k++)
        devices[k] = describe(ids[k]);
    return count;
}

/* Any GPU beats any CPU, and one with its own memory beats one that shares the host's. */
static double merit(cl_device_id device)
{
    modelc_device_info info = describe(device);
    cl_bool shares_memory = CL_FALSE;
    cl_uint megahertz = 1;
    QUERY(device, CL_DEVICE_HOST_UNIFIED_MEMORY, shares_memory);
    QUERY(device, CL_DEVICE_MAX_CLOCK_FREQUENCY, megahertz);
    return (info.is_gpu ? (shares_memory ? 1e12 : 2e12) : 0) +
           (double)info.compute_units * megahertz;
}

/* Counts round the devices that are as good as the best. */
static cl_device_id equal_of(cl_device_id best, const cl_device_id *devices, size_t count,
                             size_t turn)
{
    cl_device_id equals[MAX_DEVICES] = {best};
    size_t found = 1;
    for (size_t k = 0; k < count && turn; k++)
        if (devices[k] != best && merit(devices[k]) == merit(best))
            equals[found++] = devices[k];
    return equals[turn % found];
}

static cl_device_id choose(const char *choice, size_t turn, char **error)
{
    cl_device_id devices[MAX_DEVICES], best = nullptr;
    size_t count = find_devices(devices);
    guint64 position = 0;
    bool wants_gpu = strcmp(choice, "gpu") == 0, wants_cpu = strcmp(choice, "cpu") == 0;
    bool is_word = wants_gpu || wants_cpu || strcmp(choice, "auto") == 0;
    if (count && g_ascii_string_to_unsigned(choice, 10, 0, count - 1, &position, nullptr))
        return devices[position];
    for (size_t k = 0; k < count && is_word; k++)
        if ((describe(devices[k]).is_gpu ? !wants_cpu : !wants_gpu) &&
            (!best || merit(devices[k]) > merit(best)))
            best = devices[k];
    if (!count && error)
        *error =
            g_strdup("there is no OpenCL device: install your GPU's driver or, to use the CPU, "
                     "PoCL (the package pocl-opencl-icd)");
    else if (!best && error)
        *error =
            g_strdup_printf("there is no device `%s`: choose auto, gpu, cpu, or a number from 0 "
                            "to %zu that `modelc devices` lists",
                            choice, count - 1);
    return best ? equal_of(best, devices, count, turn) : nullptr;
}

static void release_program(void *program)
{
    clReleaseProgram(program);
}

modelc_device *modelc_device_open(const char *choice, char **error)
{
    return modelc_device_open_in_turn(choice, 0, error);
}

modelc_device *modelc_device_open_in_turn(const char *choice, size_t turn, char **error)
{
    if (error)
        *error = nullptr;
    cl_device_id id = choose(choice ? choice : "auto", turn, error);
    if (!id)
        return nullptr;
    cl_int status;
    cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, &status);
    if (!opencl_succeeded(status, "clCreateContext", error))
        return nullptr;
    Device *device = g_new0(Device, 1);
    device->info = describe(id);
    device->id = id;
    device->context = context;
    device->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_program);
    cl_uint vendor = 0, floats = 1;
    QUERY(id, CL_DEVICE_VENDOR_ID, vendor);
    QUERY(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, floats);
    QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, device->largest_group);
    QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, device->local_bytes);
    /* Inline PTX needs NVIDIA's own compiler, not only its hardware. */
    device->has_shuffle = vendor == NVIDIA_VENDOR_ID && strstr(device->info.platform, "NVIDIA");
    device->vector_bytes = (int)(floats * sizeof(float));
    return device;
}

const modelc_device_info *modelc_device_describe(const modelc_device *device)
{
    return &device->info;
}

void modelc_device_free(modelc_device *device)
{
    if (!device)
        return;
    for (int k = 0; k < MAX_LANES; k++)
        lane_release(&device->lanes[k]);
    g_hash_table_unref(device->programs);
    clReleaseContext(device->context);
    g_free(device);
}

static char *build_failure(const Device *device, const char *source, cl_program program,
                           cl_int status)
{
    size_t bytes = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, nullptr, &bytes);
    g_autofree char *log = g_malloc0(bytes + 1);
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, nullptr);
    /* Only linked files bring line markers. */
    const char *blame = strstr(source, "\n#line ")
                            ? "Look for the fault in the linked files, which are joined in order"
                            : "The fault is in modelc or the driver, not in the model";
    return g_strdup_printf(
        "%s could not build the kernel (OpenCL status %d). %s. The driver said:\n%s",
        device->info.name, status, blame, g_strstrip(log));
}

cl_program device_build(Device *device, const char *source, char **error)
{
    cl_program program = g_hash_table_lookup(device->programs, source);
    if (program)
        return program;
    cl_int status;
    program = clCreateProgramWithSource(device->context, 1, &source, nullptr, &status);
    if (!opencl_succeeded(status, "clCreateProgramWithSource", error))
        return nullptr;
    status = clBuildProgram(program, 1, &device->id, BUILD_OPTIONS, nullptr, nullptr);
    if (status != CL_SUCCESS) {
        *error = build_failure(device, source, program, status);
        clReleaseProgram(program);
        return nullptr;
    }
    g_hash_table_insert(device->programs, g_strdup(source), program);
    return program;
}
