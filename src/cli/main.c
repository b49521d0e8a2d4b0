#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/messages.h"
#include "public/modelc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(char **arguments);
    const char *job;
} commands[] = {
    {"fit", command_fit, "Find the best estimate and standard errors for every problem"},
    {"sample", command_sample, "Draw from every problem's posterior, and summarise the draws"},
    {"simulate", command_simulate, "Draw parameters from their priors, then data"},
    {"eval", command_eval, "Compute outputs, predictions and log densities at given parameters"},
    {"emit", command_emit, "Write OpenCL C that runs a model without modelc"},
    {"report", command_report, "Make a page of plots for a finished run"},
    {"check", command_check, "Report the errors in a model"},
    {"explain", command_explain, "Show a model in words and mathematics, or as a graph"},
    {"list", command_list, "List the standard models, distributions and functions"},
    {"devices", command_devices, "List the OpenCL devices"},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: modelc COMMAND [ARGUMENT...]\n\n"
          "Fits or samples one model for many independent problems, on a GPU or the CPU.\n\n"
          "Commands:\n",
          stream);
    for (size_t k = 0; k < G_N_ELEMENTS(commands); k++)
        fprintf(stream, "  %-9s %s\n", commands[k].name, commands[k].job);
    fputs(
        "\nExample:\n"
        "  modelc fit kinetics.model kinetics.csv --by state\n\n"
        "`modelc COMMAND --help` describes a command, and `modelc --version` gives the version.\n",
        stream);
}

static int dispatch(char **arguments)
{
    const char *name = arguments[0];
    if (!name) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    for (size_t k = 0; k < G_N_ELEMENTS(commands); k++)
        if (!strcmp(name, commands[k].name))
            return commands[k].run(arguments);
    if (!strcmp(name, "--version"))
        printf("modelc %s\n", modelc_version());
    else if (!strcmp(name, "--help") || !strcmp(name, "-h"))
        print_usage(stdout);
    else
        return complain(EXIT_USAGE, "unknown command `%s`; `modelc --help` lists them", name);
    return EXIT_FINISHED;
}

int main(int argc, char **argv)
{
    clean_up_on_interrupt();
    int status = dispatch(argv + (argc > 0));
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(EXIT_ERROR, "cannot write to standard output: %s", g_strerror(errno));
    return status;
}
