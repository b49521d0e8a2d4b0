/* Makes results appear whole or not at all. Files are written in a hidden folder on the same file
 * system, and renamed into place once all of them are complete. */
#ifndef DATA_STAGING_H
#define DATA_STAGING_H

#include "data/checked.h"

#include <stdio.h>

/* Marks a folder as finished results, and lists its other files under "files". */
#define RECORD_FILE "run.json"
#define RECORD_FORMAT "modelc run"

typedef enum { TARGET_CSV, TARGET_JSON, TARGET_FOLDER } target_kind;

typedef struct {
    char *name;
    char *target; /* The path that it will have. */
    FILE *stream;
} staged_file;

typedef struct {
    target_kind kind;
    char *path;
    char *scratch;
    bool is_new_folder;
    GPtrArray *files;
    GPtrArray *replaced; /* The paths of earlier results, their record first. */
} output_staging;

/* Checks the path that -o gives, and that it can be written. */
output_staging *staging_open(const char *path, bool may_replace_folder, GError **error);
/* Adds a file to a folder, or with a NULL name makes the one file of a table. */
staged_file *staging_add(output_staging *staging, const char *name, GError **error);
/* Fails if the files added so far would replace or remove `input`. */
bool staging_spare(const output_staging *staging, const char *input, GError **error);
bool staged_file_write(staged_file *file, const void *bytes, size_t size, GError **error);
bool staging_commit(output_staging *staging, GError **error);
/* Removes whatever was not committed. */
void staging_free(output_staging *staging);

/* For a thread that is about to end the process: lets a commit under way finish, removes whatever
 * is not committed, and blocks all later staging. */
void staging_abandon_all(void);

#endif
