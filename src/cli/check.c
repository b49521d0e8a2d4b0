#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/model_source.h"
#include "cli/options.h"

static const command_syntax syntax = {
    .name = "check",
    .operands = "MODEL",
    .summary = "Reports the errors in a model, and prints nothing if there are none.",
    .accepted = ACCEPTS(OPTION_WHERE) | ACCEPTS(OPTION_NOISE) | ACCEPTS(OPTION_LINK),
    .fewest_operands = 1,
    .most_operands = 1};

int command_check(char **arguments)
{
    g_auto(command_options) options = {};
    int status;
    if (!options_parse(&options, &syntax, arguments, &status))
        return status;
    g_autoptr(GError) error = nullptr;
    modelc_model_free(load_model(&options, &error));
    return error ? complain(EXIT_ERROR, "%s", error->message) : EXIT_FINISHED;
}
