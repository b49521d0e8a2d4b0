#include "cli/aligned.h"
#include "cli/commands.h"
#include "cli/messages.h"

static void print_devices(const modelc_device_info *devices, size_t count)
{
    static const char *const headings[] = {"device", "kind",   "name",  "platform",
                                           "driver", "double", "units", "memory"};
    g_auto(aligned_table) table = aligned_table_of(G_N_ELEMENTS(headings), 6);
    for (size_t k = 0; k < G_N_ELEMENTS(headings); k++)
        aligned_add(&table, "%s", headings[k]);
    for (size_t k = 0; k < count; k++) {
        const modelc_device_info *device = &devices[k];
        aligned_add(&table, "%zu", k);
        aligned_add(&table, "%s", device->is_gpu ? "gpu" : "cpu");
        aligned_add(&table, "%s", device->name);
        aligned_add(&table, "%s", device->platform);
        aligned_add(&table, "%s", device->driver);
        aligned_add(&table, "%s", device->has_double ? "yes" : "no");
        aligned_add(&table, "%u", device->compute_units);
        aligned_add(&table, "%.1f GiB", (double)device->memory_bytes / (1 << 30));
    }
    aligned_print(&table, "", stdout);
}

/* The library's message says what to install. */
static int report_no_device(void)
{
    char *message = nullptr;
    modelc_device_free(modelc_device_open(nullptr, &message));
    complain(EXIT_ERROR, "%s", message ? message : "there is no OpenCL device");
    modelc_error_free(message);
    return EXIT_ERROR;
}

static int run_devices(const command_options *)
{
    size_t count = modelc_device_list(nullptr, 0);
    if (count == 0)
        return report_no_device();
    modelc_device_info *devices = g_new0(modelc_device_info, count);
    modelc_device_list(devices, count);
    print_devices(devices, count);
    g_free(devices);
    return EXIT_FINISHED;
}

const command_spec devices_command = {
    .name = "devices",
    .run = run_devices,
    .brief = "List the OpenCL devices",
    .summary = "Lists the OpenCL devices, with the numbers that --device takes."};
