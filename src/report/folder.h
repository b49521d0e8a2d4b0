/* A finished run's folder, read back. */
#ifndef REPORT_FOLDER_H
#define REPORT_FOLDER_H

#include "data/catalog.h"
#include "report/survey.h"

typedef struct {
    json_t *record;
    result_survey *survey;

    char *path;
    input_catalog *catalog;
    problem_grid grid;
    row_groups *groups;
    char **by;
    GPtrArray *levels;
    modelc_result *results;
    size_t result_count;
} results_folder;

/* What a record holds under "results", so that they can be read back. */
json_t *describe_results(const result_set *set);

/* Reads the record, and surveys the results. */
results_folder *folder_read(const char *path, GError **error);
void folder_free(results_folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(results_folder, folder_free)

#endif
