/* `modelc explain`: a model in words and mathematics, or as a graph. */
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/messages.h"
#include "cli/model_source.h"
#include "cli/narrate.h"

#include <stdio.h>

static bool explain(const modelc_model *model, const command_options *options, GError **error)
{
    bind_request request = {.data = options->operands + 1,
                            .fix = options->texts[OPTION_FIX],
                            .by = options->texts[OPTION_BY],
                            .needs_no_data = true};
    bound_data *bound = bind_data(model, &request, error);
    if (!bound)
        return false;
    narrate_doubts(bound);
    char *message = nullptr;
    char *text = modelc_explain(model, &bound->batch,
                                (modelc_format)options->numbers[OPTION_FORMAT], &message);
    bound_data_free(bound);
    if (!text)
        return take_library_error(message, error);
    fputs(text, stdout);
    modelc_explanation_free(text);
    return true;
}

static int run_explain(const command_options *options)
{
    g_autoptr(GError) error = nullptr;
    modelc_model *model = load_model(options, &error);
    bool is_written = model && explain(model, options, &error);
    modelc_model_free(model);
    return is_written ? EXIT_FINISHED : complain(EXIT_ERROR, "%s", error->message);
}

const command_spec explain_command = {
    .name = "explain",
    .run = run_explain,
    .brief = "Show a model in words and mathematics, or as a graph",
    .operands = "MODEL [DATA...]",
    .summary = "Shows a model in words and mathematics, with its transforms, stages, methods and\n"
               "likely mistakes, or draws it for Graphviz. DATA is as for `modelc fit`, and any\n"
               "of it can be left out.",
    .accepted = ACCEPTS(OPTION_BY) | ACCEPTS(OPTION_WHERE) | ACCEPTS(OPTION_LINK) |
                ACCEPTS(OPTION_NOISE) | ACCEPTS(OPTION_FIX) | ACCEPTS(OPTION_FORMAT),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX};
