/* The commands, and their exit statuses. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options.h"

enum { EXIT_FINISHED, EXIT_ERROR, EXIT_USAGE, EXIT_NONE_OK };

extern const command_spec fit_command, sample_command, simulate_command, eval_command, emit_command,
    report_command, check_command, explain_command, list_command, devices_command;

#endif
