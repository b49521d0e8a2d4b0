#include "cli/sameness.h"

#include "cli/messages.h"
#include "cli/record.h"
#include "data/json_text.h"

#include <string.h>

static bool bears_on_results(option_id option)
{
    switch (option) {
    case OPTION_OUTPUT:
    case OPTION_REPORT:
    case OPTION_FORCE:
    case OPTION_RESUME:
    case OPTION_CHECKPOINT_EVERY:
    case OPTION_KEEP_CHAINS:
    case OPTION_QUIET:
    case OPTION_CHUNK:
    case OPTION_LAUNCH_LENGTH:
    case OPTION_SAVE_KERNEL:
    /* These three are compared as they turned out. */
    case OPTION_DEVICE:
    case OPTION_DRAWS:
    case OPTION_SEED:
        return false;
    default:
        return true;
    }
}

static char *show(const json_t *value)
{
    if (json_is_string(value))
        return g_strdup_printf("`%s`", json_string_value(value));
    if (!value || json_is_true(value))
        return g_strdup(value ? "given" : "not given");
    return json_text(value, 0);
}

static bool check_equal(const char *what, const json_t *theirs, const json_t *ours, GError **error)
{
    if (theirs == ours || json_equal(theirs, ours))
        return true;
    g_autofree char *there = show(theirs), *here = show(ours);
    return FAIL(error, "%s is %s in that run, but %s in this one", what, there, here);
}

static bool check_key(const char *what, const json_t *theirs, const json_t *ours, const char *key,
                      GError **error)
{
    return check_equal(what, json_object_get(theirs, key), json_object_get(ours, key), error);
}

static bool check_inner_key(const char *what, const json_t *theirs, const json_t *ours,
                            const char *outer, const char *key, GError **error)
{
    return check_key(what, json_object_get(theirs, outer), json_object_get(ours, outer), key,
                     error);
}

static bool check_options(const json_t *theirs, const json_t *ours, GError **error)
{
    for (option_id option = 0; option < OPTION_COUNT; option++) {
        g_autofree char *what = g_strconcat("--", option_name(option), nullptr);
        if (bears_on_results(option) &&
            !check_inner_key(what, theirs, ours, "options", option_name(option), error))
            return false;
    }
    return true;
}

static bool check_source(const json_t *theirs, const json_t *ours, GError **error)
{
    if (!json_equal(json_object_get(theirs, "text"), json_object_get(ours, "text")))
        return FAIL(error, "the model %s has changed", json_string_at(ours, "path"));
    const json_t *used = json_object_get(ours, "uses");
    for (size_t k = 0; k < json_array_size(used); k++)
        if (!check_source(json_array_get(json_object_get(theirs, "uses"), k),
                          json_array_get(used, k), error))
            return false;
    return true;
}

bool check_same_model(const modelc_model *model, const json_t *other, GError **error)
{
    json_auto_t *own = describe_model(model);
    return check_source(json_object_get(other, "model"), own, error);
}

static bool check_input(input_file *file, const json_t *theirs, GError **error)
{
    bool has_checksum = json_object_get(theirs, "crc32") != nullptr;
    if (json_integer_value(json_object_get(theirs, "bytes")) != (json_int_t)file->size)
        return FAIL(error, "the input %s has changed", file->path);
    json_auto_t *ours = describe_input(file, has_checksum, error);
    const char *key = has_checksum ? "crc32" : "changed";
    const json_t *mark = json_object_get(theirs, key);
    return ours && (!mark || json_equal(mark, json_object_get(ours, key)) ||
                    FAIL(error, "the input %s has changed%s", file->path,
                         has_checksum ? "" : ", to judge by its time stamp"));
}

bool check_same_inputs(const input_catalog *catalog, const json_t *theirs, GError **error)
{
    if (json_array_size(theirs) != catalog->entries->len)
        return FAIL(error, "that run reads %zu files, but this one %u", json_array_size(theirs),
                    catalog->entries->len);
    for (size_t k = 0; k < catalog->entries->len; k++)
        if (!check_input(catalog_file(catalog, k), json_array_get(theirs, k), error))
            return false;
    return true;
}

bool check_same_problems(const batch_job *job, const json_t *other, GError **error)
{
    json_auto_t *own = describe_run(job);
    return check_equal("the command", json_array_get(json_object_get(other, "command"), 0),
                       json_array_get(json_object_get(own, "command"), 0), error) &&
           check_options(other, own, error) && check_same_model(job->model, other, error) &&
           check_key("the list of data", other, own, "data", error) &&
           check_key("--seed", other, own, "seed", error) &&
           check_same_inputs(job->bound->catalog, json_object_get(other, "inputs"), error) &&
           check_key("the batch", other, own, "batch", error);
}

bool check_same_draws(const batch_job *job, const json_t *other, GError **error)
{
    json_auto_t *own = describe_run(job);
    return check_key("--draws", other, own, "draws", error);
}

bool check_same_method(const batch_job *job, const json_t *other, GError **error)
{
    const json_t *theirs = json_object_get(json_object_get(other, "outcome"), "method");
    json_auto_t *ours = describe_method(job);
    return !theirs || check_equal("the method", theirs, ours, error);
}

bool check_same_layout(const batch_job *job, const json_t *checkpoint, GError **error)
{
    json_auto_t *ours = describe_layout(job);
    const json_t *theirs = json_object_get(checkpoint, "layout");
    for (size_t k = 0; k < MAX(json_array_size(theirs), json_array_size(ours)); k++)
        if (!check_equal("a result", json_array_get(theirs, k), json_array_get(ours, k), error))
            return false;
    return true;
}

bool check_same_arithmetic(const batch_job *job, const json_t *other, GError **error)
{
    json_auto_t *own = describe_run(job);
    return check_inner_key("modelc's version", other, own, "versions", "modelc", error) &&
           check_inner_key("the device", other, own, "device", "name", error) &&
           check_inner_key("the driver", other, own, "versions", "driver", error) &&
           (!check_same_draws(job, other, nullptr) ||
            check_key("the kernel's checksum", other, own, "kernel", error));
}

bool check_fellow_device(const batch_job *job, const char *name, modelc_precision precision,
                         GError **error)
{
    static int has_warned;
    const char *first = modelc_device_describe(job->device)->name;
    if (precision != modelc_job_describe(job->fit)->precision)
        return FAIL(error, "%s and %s would not use the same precision; give --precision", first,
                    name);
    if (strcmp(first, name) != 0 && g_atomic_int_compare_and_exchange(&has_warned, false, true))
        print_warning("%s and %s round differently, so a problem's results depend on "
                      "which of them takes it",
                      first, name);
    return true;
}
