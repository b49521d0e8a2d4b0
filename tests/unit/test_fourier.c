/* The device's Fourier transform, against the sum that defines it. */
#include "runtime/host/fourier.h"
#include "tests/unit/suite.h"

#include <complex.h>

enum { QUICK_SHAPES = 8, MARGIN = 48, TERMS_SUMMED = 4000000 };

static const FourierShape shapes[] = {
    {3, {6, 5, 8}, 3, false, false},
    {2, {4, 15}, 2, true, false},
    {3, {17}, 1, true, false},
    {2, {7, 1, 1}, 3, false, false},
    {5, {1}, 1, true, false},
    {2, {177147}, 1, false, false},
    {2, {6, 10, 8}, 3, false, true},
    {3, {5, 1, 4}, 3, true, true},
    /* Only with MODELC_TEST_LONG=1: */
    {1, {2}, 1, true, false},
    {70000, {64}, 1, false, false},
    {2, {2018}, 1, true, false},
    {3, {3125}, 1, true, false},
    {1, {131072}, 1, false, false},
    {1, {100003}, 1, true, false},
    {2, {1000000}, 1, false, false},
    {2, {1048576}, 1, true, false},
    {1, {64, 64}, 2, false, false},
    {2, {1, 12}, 2, false, false},
    {2, {5, 20000}, 2, true, false},
    {2, {40000, 3}, 2, true, false},
    {2, {4099, 4}, 2, false, false},
    {2, {9, 1, 10}, 3, true, false},
    {3, {19, 23, 17}, 3, true, false},
    {2, {3, 4, 16384}, 3, false, false},
    {70000, {2, 2, 2}, 3, false, false},
    {2, {144, 192, 144}, 3, false, false},
    {2, {144, 192, 144}, 3, false, true},
    {1, {60, 60}, 2, true, true},
    {3, {2}, 1, true, true},
    {2, {1}, 1, true, true},
    {3, {64}, 1, false, true},
    {2, {34, 38}, 2, true, true},
    {2, {1000000}, 1, false, true},
    {2, {2, 4, 2}, 3, true, true},
};

static size_t length_of(const FourierShape *shape, int axis)
{
    int own = axis - (FOURIER_MAX_AXES - shape->axes);
    return own < 0 ? 1 : shape->lengths[own];
}

static double get(const FourierShape *shape, const char *numbers, size_t k)
{
    const void *start = numbers;
    return shape->is_double ? ((const double *)start)[k] : ((const float *)start)[k];
}

static size_t folded(const FourierShape *shape, int axis)
{
    return shape->is_even ? length_of(shape, axis) / 2 + 1 : length_of(shape, axis);
}

static double complex by_definition(const FourierShape *shape, const char *input, size_t place)
{
    size_t frequency[FOURIER_MAX_AXES], elements = 1, stored = 1;
    for (int axis = FOURIER_MAX_AXES - 1; axis >= 0; axis--) {
        size_t n = length_of(shape, axis);
        size_t kept = axis == FOURIER_MAX_AXES - 1 ? n / 2 + 1 : folded(shape, axis);
        frequency[axis] = place % kept;
        place /= kept;
        elements *= n;
        stored *= folded(shape, axis);
    }
    double complex sum = 0;
    for (size_t element = 0; element < elements; element++) {
        double turns = 0;
        size_t rest = element, at = place * stored, step = 1;
        for (int axis = FOURIER_MAX_AXES - 1; axis >= 0; axis--) {
            size_t n = length_of(shape, axis), j = rest % n;
            turns += (double)(j * frequency[axis] % n) / (double)n;
            at += step * (shape->is_even ? MIN(j, n - j) : j);
            step *= folded(shape, axis);
            rest /= n;
        }
        sum += get(shape, input, at) * cexp(-2 * G_PI * I * turns);
    }
    return sum;
}

/* Every frequency of a small batch, and a random choice from a large one. */
static void compare(const FourierShape *shape, const char *input, const char *output, GRand *random)
{
    size_t real = shape->is_double ? sizeof(double) : sizeof(float);
    size_t elements = length_of(shape, 0) * length_of(shape, 1) * length_of(shape, 2);
    size_t places = fourier_output_bytes(shape) / real / (shape->is_even ? 1 : 2);
    size_t tried = MIN(places, MAX(TERMS_SUMMED / elements, 3));
    double tolerance = sqrt((double)elements) * (shape->is_double ? 1e-12 : 3e-6);
    for (size_t k = 0; k < tried; k++) {
        size_t place = tried == places ? k : (size_t)g_rand_int_range(random, 0, (gint32)places);
        double complex found =
            shape->is_even ? get(shape, output, place)
                           : get(shape, output, 2 * place) + I * get(shape, output, 2 * place + 1);
        ASSERT_CLOSE(cabs(found - by_definition(shape, input, place)), 0, tolerance, "at %zu",
                     place);
    }
}

static void run(Device *device, FourierPlan *plan, const FourierShape *shape, size_t input,
                size_t output, GRand *random)
{
    size_t output_bytes = fourier_output_bytes(shape);
    size_t bytes = MAX(input + fourier_input_bytes(shape), output + output_bytes) + MARGIN;
    g_autofree char *before = g_malloc0(bytes), *after = g_malloc(bytes);
    for (size_t k = 0; k < bytes / (shape->is_double ? sizeof(double) : sizeof(float)); k++) {
        double value = g_rand_double_range(random, -1, 1);
        if (shape->is_double)
            ((double *)(void *)before)[k] = value;
        else
            ((float *)(void *)before)[k] = (float)value;
    }
    cl_command_queue queue = clCreateCommandQueue(device->context, device->id, 0, nullptr);
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, bytes, before, nullptr);
    char *error = nullptr;
    ck_assert_msg(fourier_enqueue(plan, queue, memory, input, output, &error), "%s", error);
    ck_assert_int_eq(
        clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, after, 0, nullptr, nullptr), 0);
    compare(shape, before + input, after + output, random);
    memcpy(after + output, before + output, output_bytes);
    ck_assert_msg(memcmp(before, after, bytes) == 0, "it wrote outside its result");
    clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
}

START_TEST(a_plan_transforms_between_any_offsets)
{
    const FourierShape *shape = &shapes[_i];
    char *error = nullptr;
    Device *device = modelc_device_open(getenv("MODELC_DEVICE"), &error);
    ck_assert_msg(device, "%s", error);
    FourierPlan *plan = fourier_create(device, shape, &error);
    ck_assert_msg(plan, "%s", error);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    run(device, plan, shape, 0, (fourier_input_bytes(shape) + MARGIN) / 16 * 16, random);
    run(device, plan, shape, (fourier_output_bytes(shape) + 2 * (size_t)MARGIN) / 16 * 16, MARGIN,
        random);
    fourier_free(plan);
    modelc_device_free(device);
}
END_TEST

void add_tests(TCase *tests)
{
    int count = getenv("MODELC_TEST_LONG") ? (int)G_N_ELEMENTS(shapes) : QUICK_SHAPES;
    tcase_add_loop_test(tests, a_plan_transforms_between_any_offsets, 0, count);
}
