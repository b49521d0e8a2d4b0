/* Fits spots with a file from `modelc emit`, and nothing else but OpenCL.
 *
 *     modelc emit examples/spot.model rows=7 cols=7 --only x0,x0_se,y0,y0_se -o spot.cl
 *     cc examples/spot_host.c -lOpenCL -o spot_host
 *     ./spot_host spot.cl < pixels.txt
 *
 * It reads 49 numbers for each spot, and prints a line for each. The arguments, the local size and
 * the build options are those at the top of spot.cl. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { PIXELS = 7 * 7, ESTIMATES = 4, LOCAL_SIZE = 64, MOST_SPOTS = 100000 };

static char source[1 << 20];
static float pixels[MOST_SPOTS * PIXELS], estimates[ESTIMATES][MOST_SPOTS];
static cl_uchar statuses[MOST_SPOTS];

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "spot_host: cannot %s\n", what);
        exit(1);
    }
}

static cl_device_id find_device(void)
{
    const cl_device_type kinds[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(16, platforms, &count);
    for (int kind = 0; kind < 2; kind++)
        for (cl_uint k = 0; k < count && k < 16; k++)
            if (clGetDeviceIDs(platforms[k], kinds[kind], 1, &device, NULL) == CL_SUCCESS)
                return device;
    return NULL;
}

static cl_kernel build_kernel(cl_context context, const char *path)
{
    FILE *file = fopen(path, "rb");
    require(file && fread(source, 1, sizeof source - 1, file) && feof(file), "read the source");
    fclose(file);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, NULL);
    const char *options = "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero -w";
    require(!clBuildProgram(program, 0, NULL, options, NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "fit", NULL);
    clReleaseProgram(program);
    return kernel;
}

int main(int argc, char **argv)
{
    require(argc == 2, "run without one argument, the file from modelc emit");
    size_t numbers = 0;
    while (numbers < (size_t)MOST_SPOTS * PIXELS && scanf("%f", &pixels[numbers]) == 1)
        numbers++;
    require(numbers && numbers % PIXELS == 0 && scanf(" %*c") == EOF, "read whole spots");
    size_t spots = numbers / PIXELS;

    cl_device_id device = find_device();
    require(device != NULL, "find an OpenCL device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = build_kernel(context, argv[1]);

    /* After `count` come y_in, x0_out, x0_se_out, y0_out, y0_se_out and status_out. */
    void *arrays[] = {pixels, estimates[0], estimates[1], estimates[2], estimates[3], statuses};
    const size_t bytes_a_spot[] = {PIXELS * sizeof(float), 4, 4, 4, 4, 1};
    enum { BUFFERS = sizeof arrays / sizeof *arrays };
    cl_mem buffers[BUFFERS];
    require(!clSetKernelArg(kernel, 0, sizeof(cl_int), &(cl_int){(cl_int)spots}), "set the count");
    for (cl_uint k = 0; k < BUFFERS; k++) {
        buffers[k] =
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, spots * bytes_a_spot[k], arrays[k], NULL);
        require(buffers[k] && !clSetKernelArg(kernel, k + 1, sizeof(cl_mem), &buffers[k]),
                "set a buffer");
    }

    size_t local = LOCAL_SIZE, global = (spots + local - 1) / local * local;
    require(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL),
            "launch");
    for (cl_uint k = 1; k < BUFFERS; k++)
        require(!clEnqueueReadBuffer(queue, buffers[k], CL_TRUE, 0, spots * bytes_a_spot[k],
                                     arrays[k], 0, NULL, NULL),
                "read the results");

    puts("x0,x0_se,y0,y0_se,status");
    for (size_t spot = 0; spot < spots; spot++) {
        for (int k = 0; k < ESTIMATES; k++)
            printf("%.9g,", estimates[k][spot]);
        printf("%d\n", statuses[spot]);
    }

    for (cl_uint k = 0; k < BUFFERS; k++)
        clReleaseMemObject(buffers[k]);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
