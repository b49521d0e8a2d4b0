/* Turns the compiler's jumps into the messages that callers get. */
#include "api/internal.h"

void modelc_error_free(char *error)
{
    g_free(error);
}

void hand_over(char *message, char **error)
{
    if (error)
        *error = message;
    else
        g_free(message);
}

bool attempt(void (*work)(Diagnostics *diagnostics, void *context), void *context, char **error)
{
    /* On the heap, since a jump leaves changed local variables undefined. */
    Diagnostics *const diagnostics = g_new0(Diagnostics, 1);
    if (setjmp(diagnostics->escape) == 0)
        work(diagnostics, context);
    char *message = diagnostics->message;
    g_free(diagnostics);
    hand_over(message, error);
    return !message;
}
