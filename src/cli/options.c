#include "cli/options.h"

#include "cli/commands.h"
#include "cli/messages.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static constexpr uint64_t LARGEST_COUNT = 2'000'000'000;
static constexpr unsigned POWELL = METHOD(MODELC_METHOD_POWELL);
static constexpr unsigned BY_VALUES =
    POWELL | METHOD(MODELC_METHOD_NELDER_MEAD) | METHOD(MODELC_METHOD_SUBPLEX);
static constexpr unsigned ONE_AT_A_TIME = METHOD(MODELC_METHOD_RANDOM_WALK) |
                                          METHOD(MODELC_METHOD_ADAPTIVE_RANDOM_WALK) |
                                          METHOD(MODELC_METHOD_SCAM);
static constexpr unsigned HAMILTONIAN = METHOD(MODELC_METHOD_NUTS) | METHOD(MODELC_METHOD_HMC);

typedef enum {
    TAKES_NOTHING,
    TAKES_TEXT,
    TAKES_TEXTS,       /* May be repeated. */
    TAKES_ASSIGNMENTS, /* NAME=SOURCE; may be repeated. */
    TAKES_NAMES,       /* Separated by commas; may be repeated. */
    TAKES_COUNT,
    TAKES_COUNT_OR_ZERO,
    TAKES_POWER_OF_TWO,
    TAKES_SEED,
    TAKES_POSITIVE_REAL,
    TAKES_CHOICE
} option_kind;

/* Choices are in the order of their enumerations in modelc.h. */
static const struct {
    const char *name;
    const char *placeholder, *help;
    const char *choices[5];
    unsigned methods; /* Those that it applies to, if it belongs to methods. */
    option_kind kind;
    char letter;
} described[OPTION_COUNT] = {
#define OPTION(id, word, takes, ...) [OPTION_##id] = {.kind = takes, .name = word, __VA_ARGS__}
    OPTION(BY, "by", TAKES_NAMES, "COLUMN,...", "One problem for each group of rows"),
    OPTION(MASK, "mask", TAKES_TEXT, "FILE", "Run only the problems where FILE is not 0"),
    OPTION(WHERE, "where", TAKES_TEXTS, "CONDITION", "Use only the observations where it holds"),
    OPTION(LINK, "link", TAKES_TEXTS, "FILE.cl", "OpenCL C that defines an `extern fn`"),
    OPTION(NOISE, "noise", TAKES_TEXT, "NAME", "A standard model's noise; see `modelc list`"),
    OPTION(FIX, "fix", TAKES_ASSIGNMENTS, "NAME=SOURCE", "Hold a parameter"),
    OPTION(START, "start", TAKES_ASSIGNMENTS, "NAME=SOURCE", "Start a parameter"),
    OPTION(FROM, "from", TAKES_TEXT, "RESULTS", "Take parameters from an earlier run"),
    OPTION(PROBLEMS, "problems", TAKES_COUNT, "N", "For a batch of N problems"),
    OPTION(METHOD, "method", TAKES_CHOICE, "METHOD", "The method"),
    OPTION(STARTS, "starts", TAKES_COUNT, "N", "Keep the best fit of N starts",
           .methods = OPTIMISERS),
    OPTION(MAX_ITERATIONS, "max-iterations", TAKES_COUNT, "N", "Stop a problem after N iterations",
           .methods = OPTIMISERS),
    OPTION(PATIENCE, "patience", TAKES_COUNT, "N", "Stop after N * (parameters + 1) iterations",
           .methods = BY_VALUES),
    OPTION(LINE_PATIENCE, "line-patience", TAKES_COUNT, "N", "Powell: the same for a line search",
           .methods = POWELL),
    OPTION(RESET, "reset", TAKES_CHOICE, "RULE", "Powell's new directions",
           {"extrapolated", "identity"}, .methods = POWELL),
    OPTION(ERRORS, "errors", TAKES_CHOICE, "KIND", "Standard errors from",
           {"information", "hessian"}, .methods = OPTIMISERS),
    OPTION(CHAINS, "chains", TAKES_COUNT, "N", "N chains a problem (4)", .methods = SAMPLERS),
    OPTION(WARMUP, "warmup", TAKES_COUNT_OR_ZERO, "N",
           "Adapt for N iterations, and drop them (1000)", .methods = SAMPLERS),
    OPTION(DRAWS, "draws", TAKES_COUNT, "N", "Keep N draws a chain (1000)", .methods = SAMPLERS),
    OPTION(THIN, "thin", TAKES_COUNT, "N", "N iterations for each draw (1)", .methods = SAMPLERS),
    OPTION(SEED, "seed", TAKES_SEED, "N", "Makes the random numbers repeatable",
           .methods = SAMPLERS),
    OPTION(SCAN, "scan", TAKES_CHOICE, "ORDER", "The order of one-at-a-time moves",
           {"systematic", "random"}, .methods = ONE_AT_A_TIME),
    OPTION(MASS, "mass", TAKES_CHOICE, "KIND", "NUTS and HMC: the mass matrix",
           {"auto", "diagonal", "dense", "given"}, .methods = HAMILTONIAN),
    OPTION(MAX_DEPTH, "max-depth", TAKES_COUNT, "N", "At most 2^N leapfrog steps an iteration (10)",
           .methods = HAMILTONIAN),
    OPTION(TARGET_ACCEPTANCE, "target-acceptance", TAKES_POSITIVE_REAL, "P",
           "Adapt the step size to this (0.85)", .methods = HAMILTONIAN),
    OPTION(STEP_SIZE, "step-size", TAKES_POSITIVE_REAL, "X", "Hold the step size at X",
           .methods = HAMILTONIAN),
    OPTION(PATH_LENGTH, "path-length", TAKES_POSITIVE_REAL, "X",
           "HMC: hold the mean path length at X", .methods = METHOD(MODELC_METHOD_HMC)),
    OPTION(COVARIANCE, "covariance", TAKES_NOTHING, nullptr,
           "Add the parameters' covariance matrix", .methods = OPTIMISERS | SAMPLERS),
    OPTION(MULTIVARIATE_ESS, "multivariate-ess", TAKES_NOTHING, nullptr,
           "Add the multivariate effective sample size", .methods = SAMPLERS),
    OPTION(BEST, "best", TAKES_NOTHING, nullptr, "Add the draw of highest posterior density",
           .methods = SAMPLERS),
    OPTION(WAIC, "waic", TAKES_NOTHING, nullptr, "Add elpd_waic, to compare models by",
           .methods = SAMPLERS),
    OPTION(ONLY, "only", TAKES_NAMES, "NAME,...", "Compute and write only these results"),
    OPTION(OUTPUT, "output", TAKES_TEXT, "PATH", "Write to FILE.csv, FILE.json or DIR/",
           .letter = 'o'),
    OPTION(SAVE_DRAWS, "save-draws", TAKES_TEXT, "PATH", "Write the draws to DIR/ or FILE.csv",
           .methods = SAMPLERS),
    OPTION(REPORT, "report", TAKES_TEXT, "FILE.html", "Also write a page of plots"),
    OPTION(FORCE, "force", TAKES_NOTHING, nullptr, "Replace a folder's earlier results"),
    OPTION(RESUME, "resume", TAKES_NOTHING, nullptr,
           "Go on with the run to DIR/, or to more --draws"),
    OPTION(CHECKPOINT_EVERY, "checkpoint-every", TAKES_COUNT_OR_ZERO, "SECONDS",
           "How often a run to DIR/ saves its work (30)"),
    OPTION(KEEP_CHAINS, "keep-chains", TAKES_NOTHING, nullptr,
           "Keep in DIR/ what more --draws would go on from", .methods = SAMPLERS),
    OPTION(QUIET, "quiet", TAKES_NOTHING, nullptr, "No layout, progress or counts", .letter = 'q'),
    OPTION(DEVICE, "device", TAKES_TEXT, "DEVICE", "auto, gpu, cpu or N[,N...] (MODELC_DEVICE)"),
    OPTION(PRECISION, "precision", TAKES_CHOICE, "KIND", "The arithmetic",
           {"auto", "single", "double"}),
    OPTION(CHUNK, "chunk", TAKES_COUNT, "N", "At most N problems a launch"),
    OPTION(LAUNCH_LENGTH, "launch-length", TAKES_COUNT, "N", "At most N iterations a launch",
           .methods = SAMPLERS),
    OPTION(TEAM, "team", TAKES_POWER_OF_TWO, "N", "N work-items a problem"),
    OPTION(SAVE_KERNEL, "save-kernel", TAKES_TEXT, "FILE", "Write the OpenCL C that runs"),
    OPTION(FUNCTIONS, "functions", TAKES_NOTHING, nullptr,
           "The model's functions alone, with no method"),
    OPTION(TARGET, "target", TAKES_CHOICE, "KIND", "The devices to write for",
           {"portable", "cpu", "gpu", "nvidia"}),
    OPTION(PREFIX, "prefix", TAKES_TEXT, "NAME", "Start every name with NAME_"),
    OPTION(KEEP_DRAWS, "keep-draws", TAKES_NOTHING, nullptr,
           "Add a sampler's draws to the results"),
    OPTION(FACTS, "facts", TAKES_TEXT, "FILE.json", "Write the arguments and launch sizes as JSON"),
    OPTION(FORMAT, "format", TAKES_CHOICE, "KIND", "What to write", {"text", "latex", "dot"}),
};

const char *option_name(option_id option)
{
    return described[option].name;
}

bool option_is_given(const command_options *options, option_id option)
{
    return options->texts[option] || options->numbers[option];
}

bool option_is_list(option_id option)
{
    option_kind kind = described[option].kind;
    return kind == TAKES_TEXTS || kind == TAKES_ASSIGNMENTS || kind == TAKES_NAMES;
}

const char *option_choice(option_id option, size_t choice)
{
    return option == OPTION_METHOD ? modelc_method_name((modelc_method)choice)
                                   : described[option].choices[choice];
}

const char *option_text(const command_options *options, option_id option)
{
    return options->texts[option] ? options->texts[option][0] : nullptr;
}

double option_real(const command_options *options, option_id option)
{
    return options->texts[option] ? g_ascii_strtod(option_text(options, option), nullptr) : 0;
}

/* A bit for each choice that the command has. */
static unsigned offered_choices(const command_spec *command, option_id option)
{
    return option == OPTION_METHOD ? METHOD(MODELC_METHOD_AUTO) | command->methods : ~0U;
}

static char *list_choices(option_id option, unsigned offered)
{
    GString *list = g_string_new(nullptr);
    for (size_t choice = 0; option_choice(option, choice); choice++)
        if (offered >> choice & 1)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "",
                                   option_choice(option, choice));
    return g_string_free(list, false);
}

static bool parse_choice(const command_spec *command, option_id option, const char *text,
                         uint64_t *choice, GError **error)
{
    unsigned offered = offered_choices(command, option);
    for (*choice = 0; option_choice(option, *choice); ++*choice)
        if (offered >> *choice & 1 && !strcmp(text, option_choice(option, *choice)))
            return true;
    g_autofree char *choices = list_choices(option, offered);
    return FAIL(error, "--%s takes one of %s, not `%s`", option_name(option), choices, text);
}

static bool parse_count(option_id option, const char *text, uint64_t *count, GError **error)
{
    option_kind kind = described[option].kind;
    uint64_t least = kind == TAKES_COUNT || kind == TAKES_POWER_OF_TWO;
    uint64_t most = kind == TAKES_SEED ? UINT64_MAX : LARGEST_COUNT;
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, least, most, &number, nullptr))
        return FAIL(error, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not `%s`",
                    option_name(option), least, most, text);
    *count = number;
    return kind != TAKES_POWER_OF_TWO || (number & (number - 1)) == 0 ||
           FAIL(error, "--%s takes a power of two, not %s", option_name(option), text);
}

static bool check_real(option_id option, const char *text, GError **error)
{
    char *end = nullptr;
    return (g_ascii_strtod(text, &end) > 0 && !*end) ||
           FAIL(error, "--%s takes a positive number, not `%s`", option_name(option), text);
}

static bool split_names(option_id option, char ***texts, GError **error)
{
    g_autofree char *joined = g_strjoinv(",", *texts);
    g_strfreev(*texts);
    *texts = g_strsplit(joined, ",", 0);
    bool is_valid = **texts != nullptr;
    for (char **name = *texts; *name; name++)
        is_valid &= *g_strstrip(*name) != 0;
    for (char **name = *texts; *name; name++)
        is_valid &= !g_strv_contains((const char **)name + 1, *name);
    return is_valid || FAIL(error, "--%s takes distinct names with commas between them, not `%s`",
                            option_name(option), joined);
}

static bool check_assignments(option_id option, char *const *texts, GError **error)
{
    for (; *texts; texts++)
        if (!strchr(*texts, '='))
            return FAIL(error, "--%s takes NAME=SOURCE, not `%s`", option_name(option), *texts);
    return true;
}

static bool interpret(command_options *options, const command_spec *command, option_id option,
                      GError **error)
{
    char **texts = options->texts[option];
    option_kind kind = described[option].kind;
    if (kind == TAKES_NAMES)
        return split_names(option, &options->texts[option], error);
    if (kind == TAKES_ASSIGNMENTS)
        return check_assignments(option, texts, error);
    if (!option_is_list(option) && texts[1])
        return FAIL(error, "--%s is given twice", option_name(option));
    if (kind == TAKES_CHOICE)
        return parse_choice(command, option, texts[0], &options->numbers[option], error);
    if (kind == TAKES_POSITIVE_REAL)
        return check_real(option, texts[0], error);
    if (kind == TAKES_TEXT || kind == TAKES_TEXTS)
        return true;
    return parse_count(option, texts[0], &options->numbers[option], error);
}

/* Fails if an option was given that applies to none of `methods`. */
static bool check_methods(const command_options *options, unsigned methods, GError **error)
{
    for (option_id option = 0; option < OPTION_COUNT; option++) {
        unsigned suited = described[option].methods;
        if (!option_is_given(options, option) || !suited || suited & methods)
            continue;
        g_autofree char *names = list_choices(OPTION_METHOD, suited);
        return FAIL(error, "--%s applies only to --method %s", option_name(option), names);
    }
    return true;
}

/* The methods that could run, before the model is known. */
static unsigned possible_methods(const command_options *options, const command_spec *command)
{
    uint64_t named = options->numbers[OPTION_METHOD];
    if (named == MODELC_METHOD_AUTO && command->methods & OPTIMISERS)
        return OPTIMISERS;
    return named == MODELC_METHOD_AUTO || named == MODELC_METHOD_METROPOLIS ? SAMPLERS
                                                                            : METHOD(named);
}

static bool interpret_all(command_options *options, const command_spec *command,
                          const gboolean *flags, GError **error)
{
    for (option_id option = 0; option < OPTION_COUNT; option++) {
        options->numbers[option] = flags[option] != 0;
        if (options->texts[option] && !interpret(options, command, option, error))
            return false;
    }
    if (command->methods && !check_methods(options, possible_methods(options, command), error))
        return false;
    size_t count = options->operands ? g_strv_length(options->operands) : 0;
    if (count < command->fewest_operands)
        return FAIL(error, "%s needs a model", command->name);
    return !options->operands || count <= command->most_operands ||
           FAIL(error, "%s has no use for `%s`", command->name,
                options->operands[command->most_operands]);
}

static void add_entry(GOptionContext *context, GOptionEntry entry)
{
    g_option_context_add_main_entries(context, (GOptionEntry[]){entry, {0}}, nullptr);
}

/* Values are taken as file names, which GLib leaves as the bytes that were typed. */
static void add_option(GOptionContext *context, const command_spec *command, option_id option,
                       void *target, GStringChunk *kept)
{
    g_autofree char *choices = list_choices(option, offered_choices(command, option));
    const char *own = option == OPTION_OUTPUT ? command->output_help : nullptr;
    g_autofree char *help =
        g_strconcat(own ? own : described[option].help, *choices ? ": " : "", choices, nullptr);
    GOptionArg type =
        described[option].kind == TAKES_NOTHING ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY;
    add_entry(context,
              (GOptionEntry){option_name(option), described[option].letter, 0, type, target,
                             g_string_chunk_insert(kept, help), described[option].placeholder});
}

bool options_parse(command_options *options, const command_spec *command, char **arguments,
                   int *status)
{
    g_autofree char *program = g_strconcat("modelc ", command->name, nullptr);
    g_set_prgname(program);
    options->arguments = arguments;
    g_autoptr(GStringChunk) kept = g_string_chunk_new(1024);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_help_enabled(context, false);
    gboolean flags[OPTION_COUNT] = {}, wants_help = false;
    for (option_id option = 0; option < OPTION_COUNT; option++) {
        bool is_flag = described[option].kind == TAKES_NOTHING;
        bool is_offered =
            command->accepted & ACCEPTS(option) || command->methods & described[option].methods;
        if (is_offered && !(command->refused & ACCEPTS(option)))
            add_option(context, command, option,
                       is_flag ? (void *)&flags[option] : (void *)&options->texts[option], kept);
    }
    add_entry(context, (GOptionEntry){"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help,
                                      "Show this help", nullptr});
    add_entry(context, (GOptionEntry){G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY,
                                      &options->operands, nullptr, nullptr});

    g_auto(GStrv) remaining = g_strdupv(arguments);
    g_autoptr(GError) error = nullptr;
    if (!g_option_context_parse_strv(context, &remaining, &error) ||
        (!wants_help && !interpret_all(options, command, flags, &error))) {
        *status = complain(EXIT_USAGE, "%s; see `%s --help`", error->message, program);
        return false;
    }
    if (wants_help) {
        g_autofree char *help = g_option_context_get_help(context, true, nullptr);
        fputs(help, stdout);
    }
    *status = EXIT_FINISHED;
    return !wants_help;
}

void options_clear(command_options *options)
{
    g_strfreev(options->operands);
    for (size_t option = 0; option < OPTION_COUNT; option++)
        g_strfreev(options->texts[option]);
}
