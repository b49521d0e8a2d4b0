#include "cli/messages.h"

#include "public/modelc.h"

#include <stdio.h>

int complain(int status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    fprintf(stderr, "modelc: %s\n", valid);
    return status;
}

bool take_library_error(char *message, GError **error)
{
    SET_ERROR(error, "%s", message);
    modelc_error_free(message);
    return false;
}
