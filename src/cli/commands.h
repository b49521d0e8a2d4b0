/* The commands. Each takes the arguments from its own name on, and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

enum { EXIT_FINISHED, EXIT_ERROR, EXIT_USAGE, EXIT_NONE_OK };

int command_check(char **arguments);
int command_devices(char **arguments);
int command_emit(char **arguments);
int command_eval(char **arguments);
int command_explain(char **arguments);
int command_fit(char **arguments);
int command_list(char **arguments);
int command_report(char **arguments);
int command_sample(char **arguments);
int command_simulate(char **arguments);

#endif
