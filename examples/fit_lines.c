#include <modelc.h>
#include <stdio.h>
#include <string.h>

enum { SERIES = 3, POINTS = 4 };

static const char TEXT[] = "data x[n]\n"
                           "data y[n]\n"
                           "param intercept\n"
                           "param slope\n"
                           "y[i] ~ normal(intercept + slope * x[i], 1)\n";

int main(void)
{
    double x[POINTS] = {0, 1, 2, 3};
    double y[SERIES][POINTS] = {{1, 3, 5, 7}, {4, 3, 2, 1}, {0, 1, 1, 2}};
    modelc_input inputs[] = {
        {.name = "x", .type = MODELC_FLOAT64, .rank = 1, .shape = {POINTS}, .values = x},
        {.name = "y",
         .type = MODELC_FLOAT64,
         .rank = 1,
         .shape = {POINTS},
         .values = y,
         .layout = MODELC_PER_PROBLEM}};
    modelc_batch batch = {.problem_count = SERIES, .inputs = inputs, .input_count = 2};
    modelc_fit_options options = {.only = (const char *[]){"slope"}, .only_count = 1};

    char *error = NULL;
    modelc_model *model = modelc_model_compile(TEXT, "line", NULL, &error);
    modelc_device *device = model ? modelc_device_open("auto", &error) : NULL;
    modelc_job *job = device ? modelc_fit_create(model, device, &batch, &options, &error) : NULL;

    double slopes[SERIES];
    unsigned char statuses[SERIES];
    void *arrays[2];
    size_t count = 0;
    const modelc_result *results = job ? modelc_job_results(job, &count) : NULL;
    for (size_t k = 0; k < count; k++)
        arrays[k] = strcmp(results[k].name, "slope") == 0 ? (void *)slopes : statuses;

    bool has_run = job && modelc_job_run(job, &(modelc_destination){.arrays = arrays}, &error);
    for (int k = 0; has_run && k < SERIES; k++)
        printf("%.3f %s\n", slopes[k], modelc_status_name(statuses[k]));
    if (!has_run)
        fprintf(stderr, "%s\n", error);

    modelc_error_free(error);
    modelc_job_free(job);
    modelc_device_free(device);
    modelc_model_free(model);
    return !has_run;
}
