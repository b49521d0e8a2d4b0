#include "tests/unit/fitting.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>

Fitting *fitting_create(const char *text, modelc_batch batch, modelc_fit_options options)
{
    Arena *arena = arena_create();
    Fitting *fitting = NEW(arena, Fitting);
    fitting->arena = arena;
    fitting->model = modelc_model_compile(text, "test.model", nullptr, &fitting->error);
    ck_assert_msg(fitting->model, "%s", fitting->error);
    fitting->device = modelc_device_open(getenv("MODELC_DEVICE"), &fitting->error);
    ck_assert_msg(fitting->device, "%s", fitting->error);
    fitting->fit =
        modelc_fit_create(fitting->model, fitting->device, &batch, &options, &fitting->error);
    if (fitting->fit)
        fitting->results = modelc_job_results(fitting->fit, &fitting->result_count);
    fitting->arrays = NEW_ARRAY(arena, void *, fitting->result_count);
    for (size_t k = 0; k < fitting->result_count; k++) {
        const modelc_result *result = &fitting->results[k];
        size_t bytes = batch.problem_count * result->length * modelc_type_size(result->type);
        fitting->arrays[k] = memset(arena_alloc(arena, bytes + 1), 0xfe, bytes);
    }
    return fitting;
}

void fitting_free(Fitting *fitting)
{
    modelc_job_free(fitting->fit);
    modelc_device_free(fitting->device);
    modelc_model_free(fitting->model);
    modelc_error_free(fitting->error);
    arena_destroy(fitting->arena);
}

void fitting_run(Fitting *fitting)
{
    modelc_destination destination = {.arrays = fitting->arrays};
    bool has_run = fitting->fit && modelc_job_run(fitting->fit, &destination, &fitting->error);
    ck_assert_msg(has_run, "%.3000s", fitting->error);
}

size_t fitting_position(const Fitting *fitting, const char *name)
{
    for (size_t k = 0; k < fitting->result_count; k++)
        if (strcmp(fitting->results[k].name, name) == 0)
            return k;
    ck_abort_msg("there is no result %s", name);
    return 0;
}

double fitting_value(const Fitting *fitting, const char *name, size_t problem, size_t element)
{
    size_t k = fitting_position(fitting, name);
    const modelc_result *result = &fitting->results[k];
    size_t offset = (problem * result->length + element) * modelc_type_size(result->type);
    double value;
    modelc_convert(&value, MODELC_FLOAT64, (char *)fitting->arrays[k] + offset, result->type, 1);
    return value;
}

modelc_input vector_input(const char *name, modelc_layout layout, const double *values,
                          size_t length)
{
    return (modelc_input){.name = name,
                          .layout = layout,
                          .type = MODELC_FLOAT64,
                          .rank = 1,
                          .shape = {length},
                          .values = values};
}
