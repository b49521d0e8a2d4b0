#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/model_source.h"

static int run_check(const command_options *options)
{
    g_autoptr(GError) error = nullptr;
    modelc_model_free(load_model(options, &error));
    return error ? complain(EXIT_ERROR, "%s", error->message) : EXIT_FINISHED;
}

const command_spec check_command = {
    .name = "check",
    .run = run_check,
    .brief = "Report the errors in a model",
    .operands = "MODEL",
    .summary = "Reports the errors in a model, and prints nothing if there are none.",
    .accepted = ACCEPTS(OPTION_WHERE) | ACCEPTS(OPTION_NOISE) | ACCEPTS(OPTION_LINK),
    .fewest_operands = 1,
    .most_operands = 1};
