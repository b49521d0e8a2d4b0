#include "cli/messages.h"

#include <stdio.h>

G_GNUC_PRINTF(2, 0) static void print_message(const char *kind, const char *format, va_list values)
{
    g_autofree char *message = g_strdup_vprintf(format, values);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    fprintf(stderr, "modelc: %s%s\n", kind, valid);
}

int complain(int status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message("", format, values);
    va_end(values);
    return status;
}

void print_warning(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message("warning: ", format, values);
    va_end(values);
}
