/* modelc: fit, sample or simulate one model for many independent problems on an OpenCL device.
 *
 *     model  = modelc_model_load("line.model", NULL, &error);
 *     device = modelc_device_open("auto", &error);
 *     job    = modelc_fit_create(model, device, &batch, &options, &error);
 *     modelc_job_run(job, &destination, &error);
 *
 * A call that fails returns NULL or false and, if `error` is not NULL, stores a message there for
 * modelc_error_free. Nothing here prints or exits. Freeing NULL is safe. A device and the jobs made
 * on it serve one call at a time; a model is never changed and can be shared between threads. */
#ifndef MODELC_H
#define MODELC_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MODELC_MAX_RANK 8

const char *modelc_version(void);
/* The text of this header as the library was built with it, for bindings to read. */
const char *modelc_header(void);

/* Frees a message. Messages are UTF-8, can span lines, and have no prefix or final newline. */
void modelc_error_free(char *error);

/* Models */

typedef struct modelc_model modelc_model;

typedef struct {
    const char *path;
    const char *text;
    bool is_standard; /* Embedded in the library, and so not a file. */
} modelc_source;

typedef struct {
    /* A condition on the data that keeps only some observations, such as "b <= 1600". A name in it
     * that the model lacks becomes one more data variable, with a value for each observation. */
    const char *where;
    /* Paths of OpenCL C files that define the model's `extern fn`. They are trusted code. */
    const char *const *link;
    size_t link_count;
    /* A standard noise, such as "rician", in place of the one that the model uses. */
    const char *noise;
    /* Standard files as modelc_model_sources once gave them, perhaps in an earlier version. They
     * take the place of the library's own of the same path. */
    const modelc_source *kept;
    size_t kept_count;
} modelc_model_options;

/* `name` is the path of a model file or, if there is no such file, a standard model's name. */
modelc_model *modelc_model_load(const char *name, const modelc_model_options *options,
                                char **error);
/* `path` names the text in messages, and `use "FILE"` looks beside it. */
modelc_model *modelc_model_compile(const char *text, const char *path,
                                   const modelc_model_options *options, char **error);
void modelc_model_free(modelc_model *model);

/* The model's own text, then everything that it brings in with `use`. */
const modelc_source *modelc_model_sources(const modelc_model *model, size_t *count);

typedef enum { MODELC_DATA, MODELC_SIZE, MODELC_PARAMETER } modelc_variable_kind;

typedef struct {
    const char *name;
    modelc_variable_kind kind;
    size_t rank;
    const char *axes[MODELC_MAX_RANK]; /* Each axis as the model writes it: "n", "3", "n - 1". */
    bool is_integer;
    bool is_optional; /* False only for data that a fit or a sampler must be given. */
    bool is_observed; /* Data on the left of `~`. */
    /* For `level` data: the size that counts its labels. Its input holds their numbers, from 0. */
    const char *levels;
    const char *declaration; /* The line that declares it, with any comment. */
} modelc_variable;

/* Everything that an input can name, in order of declaration. */
const modelc_variable *modelc_model_variables(const modelc_model *model, size_t *count);

/* The standard library */

typedef struct modelc_library modelc_library;

typedef enum {
    MODELC_ENTRY_MODEL,
    MODELC_ENTRY_NOISE,
    MODELC_ENTRY_MODULE,
    MODELC_ENTRY_COMPONENT,
    MODELC_ENTRY_TRANSFORM,
    MODELC_ENTRY_DISTRIBUTION,
    MODELC_ENTRY_FUNCTION
} modelc_entry_kind;

typedef struct {
    modelc_entry_kind kind;
    const char *name;      /* "dmri/tensor", "noise/rician", "logit". */
    const char *signature; /* As it is asked for: "dmri/tensor", "rician", "logit(p)". */
    const char *summary;   /* One line. */
    const char *module;    /* What a model must `use` to have this definition, or NULL. */
    const char *text;      /* The whole file, or the definition. */
} modelc_entry;

modelc_library *modelc_library_open(char **error);
const modelc_entry *modelc_library_entries(const modelc_library *library, size_t *count);
void modelc_library_free(modelc_library *library);

/* Devices */

typedef struct modelc_device modelc_device;

typedef struct {
    char name[128];
    char platform[128];
    char driver[128];
    bool is_gpu;
    bool has_double;
    unsigned compute_units;
    unsigned long long memory_bytes;
} modelc_device_info;

/* Describes up to `capacity` devices, and returns how many there are. */
size_t modelc_device_list(modelc_device_info *devices, size_t capacity);
/* `choice` is "auto" (or NULL), "gpu", "cpu", or a position in the list, from "0". A device keeps
 * built programs and transfer buffers, so later jobs on it start at once. */
modelc_device *modelc_device_open(const char *choice, char **error);
/* For processes that share a machine: where a word leaves a choice among equal devices, turns 0, 1,
 * 2, ... take one after another, and then start again. */
modelc_device *modelc_device_open_in_turn(const char *choice, size_t turn, char **error);
const modelc_device_info *modelc_device_describe(const modelc_device *device);
void modelc_device_free(modelc_device *device);

/* Inputs */

typedef enum {
    MODELC_INT8,
    MODELC_UINT8,
    MODELC_INT16,
    MODELC_UINT16,
    MODELC_INT32,
    MODELC_UINT32,
    MODELC_INT64,
    MODELC_UINT64,
    MODELC_FLOAT32,
    MODELC_FLOAT64
} modelc_type;

size_t modelc_type_size(modelc_type type);
/* Converts `count` numbers. The target is of the source's type or a floating-point one. */
void modelc_convert(void *target, modelc_type target_type, const void *source,
                    modelc_type source_type, size_t count);

typedef enum {
    MODELC_VALUE, /* Gives data or a size, or holds a parameter fixed. */
    MODELC_START  /* Starts a parameter. NaN leaves the start to the model. */
} modelc_role;

typedef enum {
    MODELC_SHARED,      /* One array of `shape` for all problems. */
    MODELC_PER_PROBLEM, /* One array of `shape` after another. */
    MODELC_RAGGED       /* The same, but the batch's `row_starts` replaces shape[0]. */
} modelc_layout;

/* Copies problems [first, first + count) of an input to `into`. Called from several threads at
 * once. A false return stops the run. */
typedef bool modelc_reader(void *context, size_t first, size_t count, void *into);

/* Numbers in row-major order and the machine's byte order. NaN is a missing value. */
typedef struct {
    const char *name;
    const char *origin; /* Where it came from, for messages. May be NULL. */
    modelc_role role;
    modelc_layout layout;
    modelc_type type;
    /* The shape for one problem. It has the variable's rank, except that a single number
     * (rank 0) can fix or start every element of a parameter array. */
    size_t rank;
    size_t shape[MODELC_MAX_RANK];
    const void *values;
    modelc_reader *read; /* Used when `values` is NULL, for MODELC_PER_PROBLEM only. */
    void *read_context;
    /* If `scale` is not 0, a stored number v stands for v * scale + offset. */
    double scale;
    double offset;
} modelc_input;

typedef struct {
    size_t problem_count;
    /* If these problems were picked from a larger batch, its size, else 0. The work is laid out for
     * that size, so that a problem's answer does not depend on which others were picked. */
    size_t count_before_masking;
    /* For ragged inputs: problem k has rows [row_starts[k], row_starts[k + 1]). */
    const size_t *row_starts;
    const modelc_input *inputs;
    size_t input_count;
    /* If these problems were picked from a larger batch, the place of each in it, else NULL. Random
     * numbers follow those places. */
    const size_t *positions;
} modelc_batch;

/* Jobs: a model compiled to fit, sample or simulate one batch on one device */

typedef struct modelc_job modelc_job;

typedef enum {
    MODELC_METHOD_AUTO,
    MODELC_METHOD_LM,
    MODELC_METHOD_POWELL,
    MODELC_METHOD_NELDER_MEAD,
    MODELC_METHOD_SUBPLEX,
    MODELC_METHOD_LBFGS,
    MODELC_METHOD_METROPOLIS, /* Whichever of the next six suits the model. */
    MODELC_METHOD_RANDOM_WALK,
    MODELC_METHOD_ADAPTIVE_RANDOM_WALK,
    MODELC_METHOD_SCAM,
    MODELC_METHOD_ADAPTIVE_METROPOLIS,
    MODELC_METHOD_ADAPTIVE_INDEPENDENCE,
    MODELC_METHOD_T_WALK,
    MODELC_METHOD_GIBBS,
    MODELC_METHOD_NUTS,
    MODELC_METHOD_HMC,
    MODELC_METHOD_COUNT
} modelc_method;

/* "auto", "lm", "powell", "nelder-mead", "metropolis", ... NULL for what is not a method. */
const char *modelc_method_name(modelc_method method);

typedef enum {
    MODELC_PRECISION_AUTO,
    MODELC_PRECISION_SINGLE,
    MODELC_PRECISION_DOUBLE
} modelc_precision;
typedef enum { MODELC_ERRORS_INFORMATION, MODELC_ERRORS_HESSIAN } modelc_errors;
typedef enum { MODELC_RESET_EXTRAPOLATED, MODELC_RESET_IDENTITY } modelc_reset;

/* Zero is the default of every field. */
typedef struct {
    modelc_method method;
    modelc_precision precision;
    modelc_errors errors;
    unsigned max_iterations; /* From each start. Default: as suits the method. */
    unsigned patience;       /* Without derivatives: at most patience * (parameters + 1). */
    unsigned line_patience;  /* Powell: the same for the steps of one line search. */
    modelc_reset reset;      /* Powell: how the set of directions is renewed. */
    unsigned starts;         /* The best fit of so many is kept. Default: the model's, or 1. */
    const char *const *only; /* The results wanted, by name. `status` always comes. */
    size_t only_count;
    size_t chunk;    /* At most this many problems a launch. Never changes a result. */
    unsigned team;   /* Work-items a problem, a power of two, in place of the tuned choice. */
    bool covariance; /* Adds the result `covariance`, over all elements of parameters. */
} modelc_fit_options;

typedef enum {
    MODELC_RESULT_ESTIMATE, /* A parameter, an output, a prediction or a residual. */
    MODELC_RESULT_ERROR,    /* The standard errors of the estimate named by `subject`. */
    MODELC_RESULT_COVARIANCE,
    MODELC_RESULT_STATUS,    /* Codes, as MODELC_UINT8. */
    MODELC_RESULT_STATISTIC, /* iterations, n_obs, loglik, acceptance, and the like. */
    MODELC_RESULT_SUMMARY,   /* Of the draws of `subject`: "beta_mean", "beta_sd", ... */
    MODELC_RESULT_DRAWS, /* Of a parameter, an output, `log_likelihood` or `log_prior`. The first
                            two axes are the chain and the draw. */
    MODELC_RESULT_DATA   /* Of a simulation: drawn, or given for each problem. */
} modelc_result_kind;

typedef struct {
    const char *name;    /* "beta", "beta_se", "status". */
    const char *subject; /* "beta" for both "beta" and "beta_se"; else the same as `name`. */
    modelc_result_kind kind;
    modelc_type
        type; /* MODELC_FLOAT32, MODELC_FLOAT64, MODELC_INT32, MODELC_INT64 or MODELC_UINT8. */
    size_t rank;
    size_t shape[MODELC_MAX_RANK];
    size_t length;                     /* Numbers a problem. */
    const char *axes[MODELC_MAX_RANK]; /* The model's name for each axis's size, or NULL. */
} modelc_result;

#define MODELC_STATUS_COUNT 9
#define MODELC_STATUS_NOT_RUN 0
#define MODELC_STATUS_OK 1
#define MODELC_STATUS_AT_BOUND 2
#define MODELC_STATUS_NOT_MIXED 6
#define MODELC_STATUS_BAD_DATA 8

/* "ok" for 1, and so on. NULL for what is not a code. */
const char *modelc_status_name(unsigned code);

/* What was decided for a job, and what its latest run did. */
typedef struct {
    modelc_method method;       /* The one chosen. MODELC_METHOD_AUTO if none is needed. */
    modelc_precision precision; /* Of the first pass; never MODELC_PRECISION_AUTO. */
    /* For the Gibbs sampler, a line for each block of a sweep: "a, b: multivariate normal\n". Else
     * NULL. */
    const char *blocks;
    const char *kernel_source; /* The OpenCL C of the first pass. */
    bool is_random;            /* Results depend on the seed. */
    size_t status_counts[MODELC_STATUS_COUNT];
    size_t redone; /* Problems that were run again in a higher precision. */
    double build_seconds;
    double run_seconds;
    double kernel_seconds;     /* The sum over launches, as the device timed them. */
    double chain_seconds;      /* The part of that in which a sampler's chains advanced. */
    size_t draws;              /* That each chain keeps; 0 unless it is a sampler. */
    size_t chain_bytes;        /* What a checkpoint holds of one problem's chains. */
    const char *method_reason; /* Why a sampler was chosen, if it was not named. Else NULL. */
} modelc_job_report;

/* Receives the results of problems [first, first + count): arrays[k] holds count * length numbers
 * of result k until the call returns. Calls come in order of `first` and never overlap, but may be
 * on any thread. Meanwhile the report's counts and kernel times cover the calls so far, with this
 * one. A false return stops the run. */
typedef bool modelc_writer(void *context, size_t first, size_t count, const void *const *arrays);

typedef struct {
    /* For each result, room for problem_count * length numbers, or NULL to drop it. */
    void *const *arrays;
    modelc_writer *write; /* Either or both of `arrays` and `write` may be set. */
    void *write_context;
} modelc_destination;

/* Checks the batch against the model, and compiles. The job borrows the model, the device and the
 * inputs' numbers until it is freed. Per-problem numbers are read during each run. */
modelc_job *modelc_fit_create(const modelc_model *model, modelc_device *device,
                              const modelc_batch *batch, const modelc_fit_options *options,
                              char **error);

typedef enum {
    MODELC_MASS_AUTO,
    MODELC_MASS_DIAGONAL,
    MODELC_MASS_DENSE,
    MODELC_MASS_GIVEN /* Not adapted: 1 / step^2 for a parameter with a `step`, else 1. */
} modelc_mass;

/* Zero is the default of every field. With one seed on one device, results never depend on `chunk`
 * or `launch_length`. */
typedef struct {
    modelc_method method; /* MODELC_METHOD_AUTO or a sampler. */
    modelc_precision precision;
    unsigned long long seed;
    unsigned chains;         /* Default: 4. */
    unsigned warmup;         /* Iterations that adapt and are dropped. Default: 1000. */
    bool skips_warmup;       /* For none at all. */
    unsigned draws;          /* Kept, for each chain. Default: 1000. */
    unsigned thin;           /* Iterations for each draw that is kept. Default: 1. */
    bool random_scan;        /* One-at-a-time samplers pick each move's parameter at random. */
    bool covariance;         /* Adds the result of this name, over the free parameters. */
    bool multivariate_ess;   /* The same. */
    bool best;               /* Adds NAME_best: the draw of highest posterior density. */
    bool save_draws;         /* Adds the results of kind MODELC_RESULT_DRAWS. */
    const char *const *only; /* By a result's name or its subject. `status` always comes. */
    size_t only_count;
    size_t chunk;
    unsigned team;
    unsigned launch_length; /* At most this many iterations a launch. */
    bool waic;              /* Adds the results `elpd_waic`, `elpd_waic_se` and `p_waic`. */
    /* For NUTS and HMC. */
    modelc_mass mass;
    unsigned max_depth;       /* At most 2^max_depth leapfrog steps an iteration. Default: 10. */
    double target_acceptance; /* That the step size is adapted to. Default: 0.85. */
    double step_size;         /* If given, it is not adapted. */
    double path_length;       /* HMC: the step size times the mean number of steps. The same. */
} modelc_sample_options;

/* As modelc_fit_create, for posterior summaries and draws. */
modelc_job *modelc_sample_create(const modelc_model *model, modelc_device *device,
                                 const modelc_batch *batch, const modelc_sample_options *options,
                                 char **error);

typedef struct {
    modelc_precision precision; /* MODELC_PRECISION_AUTO is double, where the device has it. */
    unsigned long long seed;
    const char *const *only;
    size_t only_count;
    size_t chunk;
    unsigned team;
} modelc_simulate_options;

/* As modelc_fit_create, to draw the parameters that the batch does not fix, then the observed data
 * that it does not give. It ignores starts. */
modelc_job *modelc_simulate_create(const modelc_model *model, modelc_device *device,
                                   const modelc_batch *batch,
                                   const modelc_simulate_options *options, char **error);

/* The seed is for outputs that draw random numbers. */
typedef modelc_simulate_options modelc_eval_options;

/* As modelc_fit_create, for the outputs, NAME_predicted, NAME_residual, loglik and log_prior at the
 * parameters that the batch fixes. Observed data may be left out, and with them the results that
 * need them. Parameters can have two more leading axes for each problem, the chain and the draw;
 * then so has every result but `status`. Outputs that are whole numbers come as MODELC_INT64. */
modelc_job *modelc_eval_create(const modelc_model *model, modelc_device *device,
                               const modelc_batch *batch, const modelc_eval_options *options,
                               char **error);

/* Gives a job other problems without compiling. It is false, with the job unchanged, unless a new
 * job would get the same kernels: so the inputs must keep their order, types and shapes, and shared
 * ones their values. The earlier batch's numbers may already be gone. */
bool modelc_job_rebind(modelc_job *job, const modelc_batch *batch);
/* For all later runs, in place of the options' seed. */
void modelc_job_reseed(modelc_job *job, unsigned long long seed);

/* How a job's runs are watched, shared out and saved. Zero is the default of every field. The
 * callbacks may come on any thread, but one at a time. */
typedef struct {
    /* These two follow each chunk, and each launch of chains, which takes about 0.2 s. `done`
     * counts problems, and fractions of those in mid-chain; it falls back if some must be redone
     * more precisely. A cancelled run fails, and the job can be run again. */
    void (*progress)(void *context, double done);
    bool (*is_cancelled)(void *context);
    /* Lets a run take only part of the batch. `*count` comes in as the number of problems that
     * suits the device. Set the range to run next, after any earlier one, or return false for no
     * more. */
    bool (*claim)(void *context, size_t *first, size_t *count);
    void *context;
    unsigned sharers; /* How many jobs claim from this batch. */

    /* A folder where a sampler saves chains that are under way: every `checkpoint_seconds`, and
     * when it is cancelled. A file whose name starts "FIRST-COUNT-" is continued when that range is
     * next claimed, even by a job with more draws. The caller must see that the model and inputs
     * are the same, and remove the files. */
    const char *chains_folder;
    double checkpoint_seconds;
    /* Also saves chains as they end, once the run has lasted so long. */
    bool keeps_ends;
    double keep_after_seconds;
} modelc_control;

/* For all later runs. The job copies `control`, and borrows what it points to. */
void modelc_job_control(modelc_job *job, const modelc_control *control);

const modelc_result *modelc_job_results(const modelc_job *job, size_t *count);
bool modelc_job_run(modelc_job *job, const modelc_destination *destination, char **error);
const modelc_job_report *modelc_job_describe(const modelc_job *job);
/* Says why one problem is `bad_data`, by failing with the error that its
 * data would give if all problems shared them, such as an `assert`'s message. */
bool modelc_job_check_problem(const modelc_job *job, size_t problem, char **error);
void modelc_job_free(modelc_job *job);

/* Standalone OpenCL C. docs/emit.md says how a host runs it. */

typedef enum {
    MODELC_TARGET_PORTABLE,
    MODELC_TARGET_CPU,
    MODELC_TARGET_GPU,
    MODELC_TARGET_NVIDIA /* Builds on nothing else. */
} modelc_target;

/* "portable", "cpu", ... NULL for what is not a target. */
const char *modelc_target_name(modelc_target target);

/* Zero is the default of every field. */
typedef struct {
    /* One of these, or neither for the model's functions alone. A seed is the kernels' argument. */
    const modelc_fit_options *fit;
    const modelc_sample_options *sample;
    modelc_precision precision; /* Of the functions alone. */
    modelc_target target;
    const char *prefix; /* Of every name that the file defines. */
    size_t problems;    /* To lay the work out for. Default: the batch's, or else a million. */
} modelc_emit_options;

typedef enum {
    MODELC_ARGUMENT_VALUE, /* A number. The others are buffers. */
    MODELC_ARGUMENT_INPUT,
    MODELC_ARGUMENT_RESULT,
    MODELC_ARGUMENT_TABLE,
    MODELC_ARGUMENT_WORK
} modelc_argument_kind;

typedef struct {
    const char *identifier; /* In the source. */
    const char *name;       /* Of an input or a result, as a job has it. */
    const char *meaning;
    modelc_argument_kind kind;
    modelc_type type;
    size_t rank;
    size_t shape[MODELC_MAX_RANK];   /* For one problem. */
    size_t bytes, bytes_per_problem; /* It has bytes + count * bytes_per_problem. */
    const void *values;              /* Of a table. */
} modelc_argument;

typedef struct {
    const char *name;
    size_t items;        /* For each problem. */
    size_t group;        /* The local size. */
    size_t most_groups;  /* Or 0. */
    unsigned iterations; /* If not 0, it takes them in ranges. */
} modelc_kernel;

typedef struct {
    const char *name, *declaration, *meaning;
} modelc_function;

/* Where a parameter is among the functions' values. */
typedef struct {
    const char *name;
    size_t first;
    size_t rank;
    size_t shape[MODELC_MAX_RANK];
} modelc_place;

typedef struct {
    const char *source, *build_options;
    modelc_method method;
    modelc_precision precision;
    modelc_target target;
    const modelc_argument *arguments; /* Of every kernel, or of the first function. */
    const modelc_kernel *kernels;     /* In order of launch. */
    const modelc_function *functions;
    const modelc_place *parameters;
    size_t argument_count, kernel_count, function_count, parameter_count, coordinate_count;
} modelc_emission;

/* Needs no device. The batch's shared inputs go into the source. Those that it has for each problem
 * give only a shape and a type, and become arguments, as do the data that it lacks. */
modelc_emission *modelc_emit(const modelc_model *model, const modelc_batch *batch,
                             const modelc_emit_options *options, char **error);
void modelc_emission_free(modelc_emission *emission);

/* Explanations */

typedef enum { MODELC_FORMAT_TEXT, MODELC_FORMAT_LATEX, MODELC_FORMAT_DOT } modelc_format;

/* The model in words and mathematics, with its transforms, stages, methods and likely mistakes; or
 * its graph, for Graphviz. Needs no device. The batch can lack any data, or be NULL. */
char *modelc_explain(const modelc_model *model, const modelc_batch *batch, modelc_format format,
                     char **error);
void modelc_explanation_free(char *explanation);

#ifdef __cplusplus
}
#endif

#endif
