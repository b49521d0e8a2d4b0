/* Errors and warnings on standard error. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "data/checked.h"

/* Prints an error, and returns `status`. */
int complain(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);
void print_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
