#include "cli/text_file.h"

bool check_ordinary_file(const char *path, GError **error)
{
    /* The file is renamed into place, which would put it over a device such as /dev/stdout. */
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_file_test(path, G_FILE_TEST_IS_SYMLINK)))
        return FAIL(error, "cannot write %s: it is not an ordinary file", path);
    return true;
}

bool write_text_file(const char *path, const char *text, GError **error)
{
    return check_ordinary_file(path, error) && g_file_set_contents(path, text, -1, error);
}
