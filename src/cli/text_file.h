#ifndef CLI_TEXT_FILE_H
#define CLI_TEXT_FILE_H

#include "data/checked.h"

/* The file appears whole or not at all. */
bool write_text_file(const char *path, const char *text, GError **error);
/* Fails if the path exists, and is not something that the call above would replace. */
bool check_ordinary_file(const char *path, GError **error);

#endif
