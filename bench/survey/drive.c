/* The survey's caller of modelc.h.
 *
 *     drive COMMAND MODEL DEVICE PRECISION PROBLEMS ITERATIONS FOLDER [NAME LAYOUT TYPE AXES]...
 *
 * Each line of standard input asks for a run, and is answered with its seconds on the clock and of
 * the CPU. The first run also compiles. Inputs are FOLDER/NAME.bin, and at the end the results go
 * to FOLDER/c/NAME.TYPE. PRECISION, LAYOUT and TYPE are the numbers of modelc.h's constants. */
#include <modelc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COMMAND = 1, MODEL, DEVICE, PRECISION, PROBLEMS, ITERATIONS, FOLDER, INPUTS };
enum { MOST_ARRAYS = 256, MOST_PATH = 4096 };

static char *error;

static void require(bool holds)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", error ? error : "A file could not be read or written.");
    exit(1);
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* NULL if there is no such file. */
static void *read_numbers(const char *folder, const char *name)
{
    char path[MOST_PATH];
    snprintf(path, sizeof path, "%s/%s.bin", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    fseek(file, 0, SEEK_END);
    size_t bytes = (size_t)ftell(file);
    fseek(file, 0, SEEK_SET);
    void *numbers = malloc(bytes);
    require(numbers && fread(numbers, 1, bytes, file) == bytes);
    fclose(file);
    return numbers;
}

static modelc_input read_input(const char *folder, char **words)
{
    modelc_input input = {.name = words[0],
                          .layout = (modelc_layout)strtol(words[1], NULL, 10),
                          .type = (modelc_type)strtol(words[2], NULL, 10),
                          .values = read_numbers(folder, words[0])};
    for (char *axes = words[3]; *axes;)
        input.shape[input.rank++] = strtoul(axes, &axes, 10);
    return input;
}

static modelc_job *create_job(char **words, const modelc_batch *batch)
{
    modelc_model *model = modelc_model_load(words[MODEL], NULL, &error);
    modelc_device *device = model ? modelc_device_open(words[DEVICE], &error) : NULL;
    require(device);
    modelc_precision precision = (modelc_precision)strtol(words[PRECISION], NULL, 10);
    unsigned iterations = (unsigned)strtoul(words[ITERATIONS], NULL, 10);
    modelc_fit_options fit = {.precision = precision};
    modelc_sample_options sample = {
        .precision = precision, .warmup = iterations, .draws = iterations};
    modelc_simulate_options other = {.precision = precision};
    if (strcmp(words[COMMAND], "fit") == 0)
        return modelc_fit_create(model, device, batch, &fit, &error);
    if (strcmp(words[COMMAND], "sample") == 0)
        return modelc_sample_create(model, device, batch, &sample, &error);
    if (strcmp(words[COMMAND], "simulate") == 0)
        return modelc_simulate_create(model, device, batch, &other, &error);
    return modelc_eval_create(model, device, batch, &other, &error);
}

int main(int count, char **words)
{
    static modelc_input inputs[MOST_ARRAYS];
    static void *arrays[MOST_ARRAYS];
    modelc_batch batch = {.problem_count = strtoul(words[PROBLEMS], NULL, 10),
                          .row_starts = read_numbers(words[FOLDER], "row_starts"),
                          .inputs = inputs};
    for (int k = INPUTS; k + 3 < count; k += 4)
        inputs[batch.input_count++] = read_input(words[FOLDER], words + k);

    modelc_job *job = NULL;
    const modelc_result *results = NULL;
    size_t result_count = 0;
    while (getchar() == '\n') {
        double clock = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
        if (!job) {
            job = create_job(words, &batch);
            require(job);
            results = modelc_job_results(job, &result_count);
            for (size_t k = 0; k < result_count; k++)
                arrays[k] = calloc(batch.problem_count * results[k].length,
                                   modelc_type_size(results[k].type));
        }
        require(modelc_job_run(job, &(modelc_destination){.arrays = arrays}, &error));
        printf("%g %g\n", seconds(CLOCK_MONOTONIC) - clock,
               seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);
        fflush(stdout);
    }

    for (size_t k = 0; k < result_count; k++) {
        char path[MOST_PATH];
        snprintf(path, sizeof path, "%s/c/%s.%d", words[FOLDER], results[k].name, results[k].type);
        FILE *file = fopen(path, "wb");
        size_t length = batch.problem_count * results[k].length;
        require(file &&
                fwrite(arrays[k], modelc_type_size(results[k].type), length, file) == length);
        fclose(file);
    }
    return 0;
}
