#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/messages.h"
#include "public/modelc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const command_spec *const commands[] = {
    &fit_command,    &sample_command, &simulate_command, &eval_command, &emit_command,
    &report_command, &check_command,  &explain_command,  &list_command, &devices_command};

static void print_usage(FILE *stream)
{
    fputs("Usage: modelc COMMAND [ARGUMENT...]\n\n"
          "Fits or samples one model for many independent problems, on a GPU or the CPU.\n\n"
          "Commands:\n",
          stream);
    for (size_t k = 0; k < G_N_ELEMENTS(commands); k++)
        fprintf(stream, "  %-9s %s\n", commands[k]->name, commands[k]->brief);
    fputs(
        "\nExample:\n"
        "  modelc fit kinetics.model kinetics.csv --by state\n\n"
        "`modelc COMMAND --help` describes a command, and `modelc --version` gives the version.\n",
        stream);
}

static int parse_and_run(const command_spec *command, char **arguments)
{
    g_auto(command_options) options = {};
    int status;
    return options_parse(&options, command, arguments, &status) ? command->run(&options) : status;
}

static int dispatch(char **arguments)
{
    const char *name = arguments[0];
    if (!name) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    for (size_t k = 0; k < G_N_ELEMENTS(commands); k++)
        if (!strcmp(name, commands[k]->name))
            return parse_and_run(commands[k], arguments);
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
