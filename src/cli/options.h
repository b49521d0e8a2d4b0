/* The options of all commands, each described once. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "data/checked.h"
#include "public/modelc.h"

#include <stdint.h>

typedef enum {
    OPTION_BY,
    OPTION_MASK,
    OPTION_WHERE,
    OPTION_LINK,
    OPTION_NOISE,
    OPTION_FIX,
    OPTION_START,
    OPTION_FROM,
    OPTION_PROBLEMS,
    OPTION_METHOD,
    OPTION_STARTS,
    OPTION_MAX_ITERATIONS,
    OPTION_PATIENCE,
    OPTION_LINE_PATIENCE,
    OPTION_RESET,
    OPTION_ERRORS,
    OPTION_CHAINS,
    OPTION_WARMUP,
    OPTION_DRAWS,
    OPTION_THIN,
    OPTION_SEED,
    OPTION_SCAN,
    OPTION_MASS,
    OPTION_MAX_DEPTH,
    OPTION_TARGET_ACCEPTANCE,
    OPTION_STEP_SIZE,
    OPTION_PATH_LENGTH,
    OPTION_COVARIANCE,
    OPTION_MULTIVARIATE_ESS,
    OPTION_BEST,
    OPTION_WAIC,
    OPTION_ONLY,
    OPTION_OUTPUT,
    OPTION_SAVE_DRAWS,
    OPTION_REPORT,
    OPTION_FORCE,
    OPTION_RESUME,
    OPTION_CHECKPOINT_EVERY,
    OPTION_KEEP_CHAINS,
    OPTION_QUIET,
    OPTION_DEVICE,
    OPTION_PRECISION,
    OPTION_CHUNK,
    OPTION_LAUNCH_LENGTH,
    OPTION_TEAM,
    OPTION_SAVE_KERNEL,
    OPTION_FUNCTIONS,
    OPTION_TARGET,
    OPTION_PREFIX,
    OPTION_KEEP_DRAWS,
    OPTION_FACTS,
    OPTION_FORMAT,
    OPTION_COUNT
} option_id;

#define ACCEPTS(option) (UINT64_C(1) << (option))

/* Sets of methods. */
#define METHOD(method) (1U << (method))
static constexpr unsigned OPTIMISERS = METHOD(MODELC_METHOD_METROPOLIS) - METHOD(MODELC_METHOD_LM);
static constexpr unsigned SAMPLERS = METHOD(MODELC_METHOD_COUNT) - METHOD(MODELC_METHOD_METROPOLIS);

typedef struct command_options command_options;

typedef struct {
    const char *name;
    int (*run)(const command_options *options); /* Returns the exit status. */
    const char *brief;                          /* For the list of commands. */
    const char *operands;                       /* As the help shows them. */
    const char *summary;
    uint64_t accepted;
    unsigned methods; /* What --method can name. Their own options are accepted too. */
    uint64_t refused; /* But for these. */
    size_t fewest_operands, most_operands;
    const char *output_help; /* If -o does not take results. */
} command_spec;

struct command_options {
    char *const *arguments; /* As typed, from the command's name on. Borrowed. */
    char **operands;
    char **texts[OPTION_COUNT];     /* What was given, or null. A list of names is split up. */
    uint64_t numbers[OPTION_COUNT]; /* A count, the place of a choice, or 1 for a flag. Else 0. */
};

/* False, with the exit status, after printing the help or a usage error. */
bool options_parse(command_options *options, const command_spec *command, char **arguments,
                   int *status);
void options_clear(command_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(command_options, options_clear)

bool option_is_given(const command_options *options, option_id option);
const char *option_name(option_id option);
/* Whether an option can have several values. */
bool option_is_list(option_id option);
/* The word for one choice of an option. */
const char *option_choice(option_id option, size_t choice);
/* The value of an option that is given once, or null. */
const char *option_text(const command_options *options, option_id option);
/* The value of an option that takes a real number, or 0. */
double option_real(const command_options *options, option_id option);

#endif
