/* The commands that run a model on a batch. */
#include "cli/commands.h"
#include "cli/job.h"

#define OPERANDS "MODEL [DATA...]"
#define DATA_FORMS                                                                                 \
    "MODEL is a file, or a standard model such as dmri/tensor. DATA is any of:\n\n"                \
    "  FILE.csv, FILE.json, DIR/       each column, key or file that the model names\n"            \
    "  NAME=FILE                       a whole NPY, NIfTI, bval, bvec or table\n"                  \
    "  NAME=FILE:COLUMN, NAME=:COLUMN  a column of that table, or of the main one\n"               \
    "  NAME=:A,B,C                     several columns, as a matrix\n"                             \
    "  NAME=2.5, NAME=1,0,1            a scalar, a size or a short array"

static constexpr uint64_t COMMON_OPTIONS =
    ACCEPTS(OPTION_BY) | ACCEPTS(OPTION_NOISE) | ACCEPTS(OPTION_MASK) | ACCEPTS(OPTION_FIX) |
    ACCEPTS(OPTION_FROM) | ACCEPTS(OPTION_ONLY) | ACCEPTS(OPTION_OUTPUT) | ACCEPTS(OPTION_FORCE) |
    ACCEPTS(OPTION_RESUME) | ACCEPTS(OPTION_CHECKPOINT_EVERY) | ACCEPTS(OPTION_QUIET) |
    ACCEPTS(OPTION_DEVICE) | ACCEPTS(OPTION_PRECISION) | ACCEPTS(OPTION_LINK) |
    ACCEPTS(OPTION_CHUNK) | ACCEPTS(OPTION_TEAM) | ACCEPTS(OPTION_SAVE_KERNEL) |
    ACCEPTS(OPTION_REPORT);
static constexpr uint64_t INFERENCE_OPTIONS =
    COMMON_OPTIONS | ACCEPTS(OPTION_WHERE) | ACCEPTS(OPTION_START) | ACCEPTS(OPTION_METHOD);

static int run_fit(const command_options *options)
{
    bool names_sampler = METHOD(options->numbers[OPTION_METHOD]) & SAMPLERS;
    return run_job(names_sampler ? JOB_SAMPLE : JOB_FIT, options);
}

static int run_sample(const command_options *options)
{
    return run_job(JOB_SAMPLE, options);
}

static int run_simulate(const command_options *options)
{
    return run_job(JOB_SIMULATE, options);
}

static int run_eval(const command_options *options)
{
    return run_job(JOB_EVALUATE, options);
}

const command_spec fit_command = {
    .name = "fit",
    .run = run_fit,
    .brief = "Find the best estimate and standard errors for every problem",
    .operands = OPERANDS,
    .summary = "Finds the best estimate and standard errors for every problem.\n"
               "With a sampler for --method, it does what `modelc sample` does.\n" DATA_FORMS,
    .accepted = INFERENCE_OPTIONS,
    .methods = OPTIMISERS | SAMPLERS,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX};

const command_spec sample_command = {
    .name = "sample",
    .run = run_sample,
    .brief = "Draw from every problem's posterior, and summarise the draws",
    .operands = OPERANDS,
    .summary = "Draws from every problem's posterior, and summarises the draws.\n" DATA_FORMS,
    .accepted = INFERENCE_OPTIONS,
    .methods = SAMPLERS,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX};

const command_spec simulate_command = {
    .name = "simulate",
    .run = run_simulate,
    .brief = "Draw parameters from their priors, then data",
    .operands = OPERANDS,
    .summary = "Draws the parameters that --fix and --from do not hold from their priors,\n"
               "then the observed data that are not given.\n" DATA_FORMS,
    .accepted = COMMON_OPTIONS | ACCEPTS(OPTION_PROBLEMS) | ACCEPTS(OPTION_SEED),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX};

const command_spec eval_command = {
    .name = "eval",
    .run = run_eval,
    .brief = "Compute outputs, predictions and log densities at given parameters",
    .operands = OPERANDS,
    .summary = "Computes the outputs, predictions, residuals, log likelihood and log prior at the\n"
               "parameters of --fix and --from, which can be saved draws.\n" DATA_FORMS,
    .accepted = COMMON_OPTIONS | ACCEPTS(OPTION_WHERE) | ACCEPTS(OPTION_SEED),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX};

bool parse_job_command(command_options *options, char **arguments)
{
    const command_spec *commands[] = {&fit_command, &sample_command, &simulate_command,
                                      &eval_command};
    int status;
    for (size_t k = 0; k < G_N_ELEMENTS(commands); k++)
        if (g_str_equal(arguments[0], commands[k]->name))
            return options_parse(options, commands[k], arguments, &status);
    return false;
}
