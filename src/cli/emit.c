/* `modelc emit`: a model as OpenCL C that runs without modelc. */
#include "cli/commands.h"
#include "cli/facts.h"
#include "cli/job.h"
#include "cli/messages.h"
#include "cli/model_source.h"
#include "cli/settings.h"
#include "cli/text_file.h"

#include <stdio.h>
#include <string.h>

static constexpr uint64_t FOR_FUNCTIONS =
    ACCEPTS(OPTION_WHERE) | ACCEPTS(OPTION_LINK) | ACCEPTS(OPTION_FIX) | ACCEPTS(OPTION_OUTPUT) |
    ACCEPTS(OPTION_PRECISION) | ACCEPTS(OPTION_FUNCTIONS) | ACCEPTS(OPTION_PREFIX) |
    ACCEPTS(OPTION_TARGET) | ACCEPTS(OPTION_FACTS);

typedef struct {
    const command_options *options;
    modelc_model *model;
    bound_data *bound;
    modelc_emission *emission;
} emit_job;

static bool check_usage(const command_options *options, GError **error)
{
    for (option_id option = 0; option_is_given(options, OPTION_FUNCTIONS) && option < OPTION_COUNT;
         option++)
        if (option_is_given(options, option) && !(FOR_FUNCTIONS & ACCEPTS(option)))
            return FAIL(error, "--functions has no use for --%s", option_name(option));
    if (option_is_given(options, OPTION_KEEP_DRAWS) &&
        !(METHOD(options->numbers[OPTION_METHOD]) & SAMPLERS))
        return FAIL(error, "--keep-draws needs a sampler for --method");
    return true;
}

static bool read_inputs(emit_job *job, GError **error)
{
    const command_options *options = job->options;
    job->model = load_model(options, error);
    bind_request request = {.data = options->operands + 1,
                            .fix = options->texts[OPTION_FIX],
                            .start = options->texts[OPTION_START],
                            .needs_no_data = true};
    job->bound = job->model ? bind_data(job->model, &request, error) : nullptr;
    if (job->bound)
        narrate_doubts(job->bound);
    return job->bound != nullptr;
}

static bool check_paths(const emit_job *job, GError **error)
{
    const char *paths[] = {option_text(job->options, OPTION_OUTPUT),
                           option_text(job->options, OPTION_FACTS)};
    g_autoptr(GPtrArray) inputs = paths_read(job->model, job->bound);
    for (size_t k = 0; k < G_N_ELEMENTS(paths); k++)
        for (size_t n = 0; paths[k] && n < inputs->len; n++)
            if (paths_are_same_file(inputs->pdata[n], paths[k]))
                return FAIL(error, "cannot write %s: it is an input", paths[k]);
    if (!paths[0] || !paths[1])
        return true;
    g_autofree char *source = path_resolve(paths[0]), *facts = path_resolve(paths[1]);
    return strcmp(source, facts) != 0 || FAIL(error, "--facts needs a file of its own");
}

static bool compile(emit_job *job, GError **error)
{
    const command_options *options = job->options;
    modelc_fit_options fit = fit_settings(options);
    modelc_sample_options sample = sample_settings(options, 0);
    sample.save_draws = option_is_given(options, OPTION_KEEP_DRAWS);
    bool samples = METHOD(options->numbers[OPTION_METHOD]) & SAMPLERS;
    modelc_emit_options settings = {
        .fit = samples || option_is_given(options, OPTION_FUNCTIONS) ? nullptr : &fit,
        .sample = samples ? &sample : nullptr,
        .precision = fit.precision,
        .target = (modelc_target)options->numbers[OPTION_TARGET],
        .prefix = option_text(options, OPTION_PREFIX),
        .problems = options->numbers[OPTION_PROBLEMS]};
    char *message = nullptr;
    job->emission = modelc_emit(job->model, &job->bound->batch, &settings, &message);
    return job->emission || take_library_error(message, error);
}

static bool write_files(const emit_job *job, GError **error)
{
    const char *path = option_text(job->options, OPTION_OUTPUT);
    const char *facts_path = option_text(job->options, OPTION_FACTS);
    g_autofree char *facts = facts_path ? facts_as_json(job->emission) : nullptr;
    if (facts_path && !write_text_file(facts_path, facts, error))
        return false;
    if (!path)
        fputs(job->emission->source, stdout);
    return !path || write_text_file(path, job->emission->source, error);
}

static int run_emit(const command_options *options)
{
    g_autoptr(GError) error = nullptr;
    if (!check_usage(options, &error))
        return complain(EXIT_USAGE, "%s; see `modelc emit --help`", error->message);
    emit_job job = {.options = options};
    bool is_written = read_inputs(&job, &error) && check_paths(&job, &error) &&
                      compile(&job, &error) && write_files(&job, &error);
    modelc_emission_free(job.emission);
    g_clear_pointer(&job.bound, bound_data_free);
    modelc_model_free(job.model);
    return is_written ? EXIT_FINISHED : complain(EXIT_ERROR, "%s", error->message);
}

const command_spec emit_command = {
    .name = "emit",
    .run = run_emit,
    .brief = "Write OpenCL C that runs a model without modelc",
    .operands = "MODEL [DATA...]",
    .summary = "Writes one OpenCL C 1.2 file that runs a method, or holds the model's functions.\n"
               "Give sizes, as in n=20, and the data that all problems share. The other data\n"
               "become arguments. DATA is as for `modelc fit`.",
    .accepted = ACCEPTS(OPTION_WHERE) | ACCEPTS(OPTION_LINK) | ACCEPTS(OPTION_FIX) |
                ACCEPTS(OPTION_START) | ACCEPTS(OPTION_PROBLEMS) | ACCEPTS(OPTION_METHOD) |
                ACCEPTS(OPTION_ONLY) | ACCEPTS(OPTION_OUTPUT) | ACCEPTS(OPTION_PRECISION) |
                ACCEPTS(OPTION_TEAM) | ACCEPTS(OPTION_FUNCTIONS) | ACCEPTS(OPTION_PREFIX) |
                ACCEPTS(OPTION_TARGET) | ACCEPTS(OPTION_FACTS) | ACCEPTS(OPTION_KEEP_DRAWS),
    /* They belong to a run, and the host sees to them. */
    .refused = ACCEPTS(OPTION_SEED) | ACCEPTS(OPTION_SAVE_DRAWS) | ACCEPTS(OPTION_LAUNCH_LENGTH) |
               ACCEPTS(OPTION_KEEP_CHAINS),
    .methods = OPTIMISERS | SAMPLERS,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX};
