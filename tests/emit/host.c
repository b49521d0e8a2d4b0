/* host SOURCE OPTIONS STEP...: builds a program, and takes these steps in turn.
 *
 *     kernel NAME          the kernel that the next steps are for
 *     value FILE           its next argument: the file's bytes
 *     buffer FILE          the same, in a buffer that is written back at the end
 *     launch GLOBAL,LOCAL
 *
 * A file that is named again stands for the same buffer. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(status) check(status, #status)

typedef struct {
    const char *path;
    char *bytes;
    size_t size;
    cl_mem memory;
} File;

static File files[1000];
static int file_count;

static void check(int status, const char *call)
{
    if (status) {
        fprintf(stderr, "%s gave %d\n", call, status);
        exit(1);
    }
}

static File *load(const char *path)
{
    for (int k = 0; k < file_count; k++)
        if (strcmp(files[k].path, path) == 0)
            return &files[k];
    FILE *stream = fopen(path, "rb");
    CHECK(!stream || fseek(stream, 0, SEEK_END));
    File *file = &files[file_count++];
    long size = ftell(stream);
    CHECK(size < 0 || fseek(stream, 0, SEEK_SET));
    *file = (File){path, .size = (size_t)size};
    file->bytes = calloc(file->size + 1, 1);
    CHECK(fread(file->bytes, 1, file->size, stream) != file->size || fclose(stream));
    return file;
}

static cl_device_id find_device(void)
{
    const char *choice = getenv("MODELC_DEVICE");
    cl_device_type kind =
        choice && !strcmp(choice, "gpu") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL;
    cl_platform_id platforms[16];
    cl_uint count;
    cl_device_id device = NULL;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint k = 0; k < count && !device; k++)
        clGetDeviceIDs(platforms[k], kind, 1, &device, NULL);
    return device;
}

static cl_program build(cl_context context, cl_device_id device, const char *source,
                        const char *options)
{
    static char log[1 << 20];
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl_int status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    check(status, log);
    return program;
}

int main(int argc, char **argv)
{
    cl_device_id device = find_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = build(context, device, load(argv[1])->bytes, argv[2]);
    cl_kernel kernel = NULL;
    cl_uint argument = 0;
    for (char **step = argv + 3; step + 1 < argv + argc; step += 2) {
        if (!strcmp(*step, "kernel")) {
            kernel = clCreateKernel(program, step[1], NULL);
            argument = 0;
        } else if (!strcmp(*step, "value")) {
            CHECK(clSetKernelArg(kernel, argument++, load(step[1])->size, load(step[1])->bytes));
        } else if (!strcmp(*step, "buffer")) {
            File *file = load(step[1]);
            if (!file->memory)
                file->memory =
                    clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, file->size, file->bytes, NULL);
            CHECK(clSetKernelArg(kernel, argument++, sizeof(cl_mem), &file->memory));
        } else {
            char *comma;
            size_t global = strtoul(step[1], &comma, 10), local = strtoul(comma + 1, NULL, 10);
            CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
        }
    }
    for (File *file = files; file < files + file_count; file++) {
        if (!file->memory)
            continue;
        CHECK(clEnqueueReadBuffer(queue, file->memory, CL_TRUE, 0, file->size, file->bytes, 0, NULL,
                                  NULL));
        FILE *stream = fopen(file->path, "wb");
        CHECK(!stream || fwrite(file->bytes, 1, file->size, stream) != file->size ||
              fclose(stream));
    }
    return 0;
}
