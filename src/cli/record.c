#include "cli/record.h"

#include "data/json_text.h"
#include "report/folder.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static json_t *texts(char *const *list)
{
    json_t *array = json_array();
    for (; *list; list++)
        json_array_append_new(array, json_from_bytes(*list));
    return array;
}

static json_t *whole(size_t number)
{
    return json_integer((json_int_t)number);
}

static json_t *describe_source(const modelc_source *source)
{
    return json_pack("{so so sb}", "path", json_from_bytes(source->path), "text",
                     json_from_bytes(source->text), "standard", source->is_standard);
}

json_t *describe_model(const modelc_model *model)
{
    size_t count;
    const modelc_source *sources = modelc_model_sources(model, &count);
    json_t *description = describe_source(&sources[0]), *used = json_array();
    for (size_t k = 1; k < count; k++)
        json_array_append_new(used, describe_source(&sources[k]));
    json_object_set_new(description, "uses", used);
    return description;
}

json_t *describe_input(input_file *file, bool wants_checksum, GError **error)
{
    uint32_t checksum = 0;
    struct stat status = {};
    if (wants_checksum && !input_file_checksum(file, &checksum, error))
        return nullptr;
    /* Unlike the time of modification, this one cannot be set back. */
    fstat(file->descriptor, &status);
    return json_pack("{so so so}", "path", json_from_bytes(file->path), "bytes", whole(file->size),
                     wants_checksum ? "crc32" : "changed",
                     wants_checksum ? json_sprintf("%08x", checksum)
                                    : json_sprintf("%jd.%09ld", (intmax_t)status.st_ctim.tv_sec,
                                                   status.st_ctim.tv_nsec));
}

json_t *describe_inputs(const input_catalog *catalog, size_t largest_for_checksum, GError **error)
{
    json_auto_t *inputs = json_array();
    for (size_t k = 0; k < catalog->entries->len; k++) {
        input_file *file = catalog_file(catalog, k);
        bool wants_checksum =
            file->pieces && (file->size <= largest_for_checksum || file->is_unnamed);
        json_t *input = describe_input(file, wants_checksum, error);
        if (!input)
            return nullptr;
        json_array_append_new(inputs, input);
    }
    return json_incref(inputs);
}

static json_t *describe_batch(const bound_data *bound)
{
    json_t *shape = json_from_shape(bound->grid.shape.axes, bound->grid.shape.rank);
    json_t *origins = json_object();
    for (size_t k = 0; k < bound->batch.input_count; k++)
        json_object_set_new(origins, bound->batch.inputs[k].name,
                            json_from_bytes(bound->batch.inputs[k].origin));
    return json_pack("{so so so}", "shape", shape, "fitted", whole(bound->grid.count), "bindings",
                     origins);
}

static json_t *describe_options(const command_options *options)
{
    json_t *given = json_object();
    for (option_id option = 0; option < OPTION_COUNT; option++) {
        if (options->texts[option])
            json_object_set_new(given, option_name(option),
                                option_is_list(option)
                                    ? texts(options->texts[option])
                                    : json_from_bytes(option_text(options, option)));
        else if (options->numbers[option])
            json_object_set_new(given, option_name(option), json_true());
    }
    return given;
}

/* As text, since many readers of JSON round a number to 53 bits. */
static json_t *describe_seed(const batch_job *job)
{
    return modelc_job_describe(job->fit)->is_random ? json_sprintf("%" PRIu64, job->seed)
                                                    : json_null();
}

json_t *describe_method(const batch_job *job)
{
    modelc_method method = modelc_job_describe(job->fit)->method;
    return method == MODELC_METHOD_AUTO ? json_null() : json_string(modelc_method_name(method));
}

json_t *describe_outcome(const batch_job *job)
{
    const modelc_job_report *report = &job->report;
    const problem_grid *grid = &job->bound->grid;
    json_t *statuses = json_array();
    for (unsigned code = 0; code < MODELC_STATUS_COUNT; code++)
        json_array_append_new(statuses, json_pack("{si ss so}", "code", (int)code, "name",
                                                  modelc_status_name(code), "count",
                                                  whole(count_status(report, grid, code))));
    return json_pack("{so ss so so so}", "method", describe_method(job), "precision",
                     option_choice(OPTION_PRECISION, report->precision), "redone",
                     whole(report->redone), "resumed", whole(job->resumed), "statuses", statuses);
}

static json_t *list_files(const job_outlet *outlet)
{
    json_t *names = json_array();
    for (size_t k = 0; k < outlet->staging->files->len; k++) {
        const staged_file *file = outlet->staging->files->pdata[k];
        if (file != outlet->record)
            json_array_append_new(names, json_from_bytes(file->name));
    }
    return names;
}

static json_t *describe_timings(const batch_job *job, const modelc_job_report *report)
{
    return json_pack("{sf sf sf sf sf sf sf}", "read", job->read_seconds, "build",
                     report->build_seconds, "run", report->run_seconds, "kernel",
                     report->kernel_seconds, "chains", report->chain_seconds, "write",
                     job->write_seconds, "total", g_timer_elapsed(job->timer, nullptr));
}

static json_t *describe_devices(const GArray *devices)
{
    json_t *list = json_array();
    for (size_t k = 0; k < devices->len; k++) {
        const device_work *work = &g_array_index(devices, device_work, k);
        json_array_append_new(list, json_pack("{si so so}", "rank", work->rank, "name",
                                              json_from_bytes(work->name), "problems",
                                              whole(work->problems)));
    }
    return list;
}

json_t *describe_layout(const batch_job *job)
{
    size_t count;
    const modelc_result *results = modelc_job_results(job->fit, &count);
    json_t *layout = json_array();
    for (size_t k = 0; k < count; k++)
        json_array_append_new(
            layout, json_sprintf("%s, of %zu bytes", results[k].name, result_size(&results[k])));
    return layout;
}

static json_t *describe_device(const modelc_device_info *device)
{
    return json_pack("{so so sb}", "name", json_from_bytes(device->name), "platform",
                     json_from_bytes(device->platform), "gpu", device->is_gpu);
}

static json_t *describe_versions(const modelc_device_info *device)
{
    return json_pack("{ss so}", "modelc", modelc_version(), "driver",
                     json_from_bytes(device->driver));
}

json_t *describe_run(const batch_job *job)
{
    const modelc_job_report *report = modelc_job_describe(job->fit);
    const modelc_device_info *device = modelc_device_describe(job->device);
    g_autofree char *kernel =
        g_compute_checksum_for_string(G_CHECKSUM_MD5, report->kernel_source, -1);
    json_t *run = json_object();
    json_object_set_new(run, "command", texts(job->options->arguments));
    json_object_set_new(run, "data", texts(job->options->operands + 1));
    json_object_set_new(run, "options", describe_options(job->options));
    json_object_set_new(run, "seed", describe_seed(job));
    json_object_set_new(run, "draws", report->draws ? whole(report->draws) : json_null());
    json_object_set_new(run, "batch", describe_batch(job->bound));
    json_object_set_new(run, "device", describe_device(device));
    json_object_set_new(run, "versions", describe_versions(device));
    json_object_set_new(run, "kernel", json_string(kernel));
    json_object_set_new(run, "model", describe_model(job->model));
    return run;
}

bool write_run_record(const batch_job *job, const job_outlet *outlet, GError **error)
{
    json_t *inputs = describe_inputs(job->bound->catalog, SIZE_MAX, error);
    if (!inputs)
        return false;
    json_auto_t *record =
        json_pack("{ss si}", "format", RECORD_FORMAT, "format_version", RECORD_VERSION);
    json_object_update_new(record, describe_run(job));
    json_object_update_new(record, json_pack("{so so so so so}", "inputs", inputs, "devices",
                                             describe_devices(job->devices), "outcome",
                                             describe_outcome(job), "timings",
                                             describe_timings(job, &job->report), "files",
                                             list_files(outlet)));
    g_autofree char *directory = g_get_current_dir();
    json_object_set_new(record, "directory", json_from_bytes(directory));
    json_object_set_new(record, "results", describe_results(&outlet->sink->set));
    g_autofree char *text = json_text(record, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
    return staged_file_write(outlet->record, text, strlen(text), error) &&
           staged_file_write(outlet->record, "\n", 1, error);
}
