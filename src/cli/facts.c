#include "cli/facts.h"

#include "cli/options.h"
#include "data/json_text.h"

#include <math.h>

enum { FORMAT_VERSION = 1 };

static json_t *describe_number(const modelc_argument *table, size_t k)
{
    const char *stored = (const char *)table->values + k * modelc_type_size(table->type);
    if (table->type == MODELC_INT64)
        return json_integer(*(const int64_t *)stored);
    double value;
    modelc_convert(&value, MODELC_FLOAT64, stored, table->type, 1);
    return isfinite(value) ? json_real(value)
                           : json_string(isnan(value) ? "NaN"
                                         : value > 0  ? "Inf"
                                                      : "-Inf");
}

static json_t *describe_argument(const modelc_argument *argument)
{
    static const char *const KINDS[] = {"value", "input", "result", "table", "work"};
    static const char *const TYPES[] = {"int8",   "uint8", "int16",  "uint16",  "int32",
                                        "uint32", "int64", "uint64", "float32", "float64"};
    json_t *described = json_pack(
        "{ss ss ss ss so sI sI ss}", "identifier", argument->identifier, "name", argument->name,
        "kind", KINDS[argument->kind], "type", TYPES[argument->type], "shape",
        json_from_shape(argument->shape, argument->rank), "bytes", (json_int_t)argument->bytes,
        "bytes_per_problem", (json_int_t)argument->bytes_per_problem, "meaning", argument->meaning);
    if (argument->kind != MODELC_ARGUMENT_TABLE)
        return described;
    json_t *values = json_array();
    for (size_t k = 0; k < argument->shape[0]; k++)
        json_array_append_new(values, describe_number(argument, k));
    json_object_set_new(described, "values", values);
    return described;
}

static json_t *count_or_null(size_t count)
{
    return count ? json_integer((json_int_t)count) : json_null();
}

static void add_kernels(json_t *facts, const modelc_emission *emission)
{
    json_t *kernels = json_array(), *statuses = json_array();
    for (size_t k = 0; k < emission->kernel_count; k++) {
        const modelc_kernel *kernel = &emission->kernels[k];
        json_array_append_new(kernels, json_pack("{ss sI sI so so}", "name", kernel->name,
                                                 "items_per_problem", (json_int_t)kernel->items,
                                                 "local_size", (json_int_t)kernel->group,
                                                 "largest_global_size",
                                                 count_or_null(kernel->most_groups * kernel->group),
                                                 "iterations", count_or_null(kernel->iterations)));
    }
    for (unsigned code = 0; modelc_status_name(code); code++)
        json_array_append_new(statuses, json_string(modelc_status_name(code)));
    json_object_set_new(facts, "method", json_string(modelc_method_name(emission->method)));
    json_object_set_new(facts, "kernels", kernels);
    json_object_set_new(facts, "statuses", statuses);
}

static void add_functions(json_t *facts, const modelc_emission *emission)
{
    json_t *functions = json_array(), *parameters = json_array();
    for (size_t k = 0; k < emission->function_count; k++) {
        const modelc_function *function = &emission->functions[k];
        json_array_append_new(functions,
                              json_pack("{ss ss ss}", "name", function->name, "declaration",
                                        function->declaration, "meaning", function->meaning));
    }
    for (size_t k = 0; k < emission->parameter_count; k++) {
        const modelc_place *place = &emission->parameters[k];
        json_array_append_new(parameters, json_pack("{ss sI so}", "name", place->name, "first",
                                                    (json_int_t)place->first, "shape",
                                                    json_from_shape(place->shape, place->rank)));
    }
    json_object_set_new(facts, "functions", functions);
    json_object_set_new(facts, "parameters", parameters);
    json_object_set_new(facts, "coordinates", json_integer((json_int_t)emission->coordinate_count));
}

char *facts_as_json(const modelc_emission *emission)
{
    json_t *arguments = json_array();
    for (size_t k = 0; k < emission->argument_count; k++)
        json_array_append_new(arguments, describe_argument(&emission->arguments[k]));
    json_auto_t *facts =
        json_pack("{ss si ss ss ss ss}", "format", "modelc emit", "format_version", FORMAT_VERSION,
                  "version", modelc_version(), "target", modelc_target_name(emission->target),
                  "precision", option_choice(OPTION_PRECISION, emission->precision),
                  "build_options", emission->build_options);
    (emission->kernel_count ? add_kernels : add_functions)(facts, emission);
    json_object_set_new(facts, "arguments", arguments);
    g_autofree char *text = json_text(facts, JSON_INDENT(2));
    return g_strconcat(text, "\n", nullptr);
}
