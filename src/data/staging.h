/* Makes results appear whole or not at all. Files are written in a hidden folder on the same file
 * system, and renamed into place once all of them are complete. */
#ifndef DATA_STAGING_H
#define DATA_STAGING_H

#include "data/checked.h"
#include "data/result_names.h"
#include "data/work_folder.h"

#include <stdio.h>

typedef enum { TARGET_UNKNOWN, TARGET_CSV, TARGET_JSON, TARGET_FOLDER } target_kind;

target_kind target_kind_of(const char *path);

typedef struct {
    char *name;
    char *target; /* The path that it will have. */
    FILE *stream;
} staged_file;

typedef struct {
    target_kind kind;
    char *path;
    char *scratch;
    work_folder *work; /* Holds the scratch folder, if that can outlast the process. Else null. */
    bool reopens;      /* Added files keep what an earlier process wrote in them. */
    bool is_new_folder;
    GPtrArray *files;
    GPtrArray *replaced; /* The names of earlier results, their record first. */
} output_staging;

/* Checks that a path of a known kind can be written. */
output_staging *staging_open(const char *path, bool can_be_resumed, GError **error);
/* Fails if the path is a folder whose files must stay. */
bool staging_check_folder(output_staging *staging, bool may_replace, GError **error);
/* Drops what an earlier process left in the work folder. */
bool staging_restart(output_staging *staging, GError **error);
/* Adds NAME or SUBFOLDER/NAME to a folder, or with a null name makes the one file of a table. */
staged_file *staging_add(output_staging *staging, const char *name, GError **error);
/* Fails if a commit would replace or remove `input`. */
bool staging_spare(const output_staging *staging, const char *input, GError **error);
bool staged_file_write(staged_file *file, const void *bytes, size_t size, GError **error);
bool staged_file_seek(staged_file *file, size_t offset, GError **error);

/* These skip the stagings that are null. The first makes their work folders outlast the process. */
void staging_keep(output_staging *const *stagings, size_t count);
/* Closes all files. From then on, those that can be resumed are as good as committed. */
bool staging_seal(output_staging *const *stagings, size_t count, GError **error);
bool staging_commit(output_staging *const *stagings, size_t count, GError **error);
/* Commits what an earlier process had sealed. */
bool staging_recover(output_staging *const *stagings, size_t count, GError **error);
/* Removes whatever was not committed, unless its work folder is kept. */
void staging_free(output_staging *staging);

/* For a thread that is about to end the process: lets a commit under way finish, removes what
 * staging_free would, and blocks all later staging. */
void staging_abandon_all(void);

#endif
