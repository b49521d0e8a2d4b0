/* Where a run that can be resumed keeps what is not finished: PATH.unfinished beside its target or,
 * inside a folder that exists already, modelc.unfinished. One process at a time has it. */
#ifndef DATA_WORK_FOLDER_H
#define DATA_WORK_FOLDER_H

#include "data/checked.h"

#define INNER_WORK_FOLDER "modelc.unfinished"
/* One of these says whose work the folder holds. */
#define CHECKPOINT_FILE "checkpoint.json"
#define RUN_TAG_FILE "run-id"

typedef struct {
    char *path;
    int lock;
    bool is_kept; /* Beyond this process. At first, whether an earlier one left it. */
} work_folder;

/* `target` has no final slash. */
work_folder *work_folder_open(const char *target, bool is_inside, GError **error);
char *work_folder_file(const work_folder *work, const char *name);
void work_folder_empty(const work_folder *work);
/* Does nothing if it is kept. */
void work_folder_remove(work_folder *work);
void work_folder_free(work_folder *work);

/* Removes a file, or a folder with all that is in it. It follows no links. */
void remove_tree(const char *path);

#endif
