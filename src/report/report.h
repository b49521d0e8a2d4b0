/* One self-contained page about a run. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "data/bind.h"
#include "report/survey.h"

/* What is null costs the page those plots that need it. */
typedef struct {
    const json_t *record; /* As in run.json. */
    const result_survey *survey;
    const char *draws_path; /* Where draws were saved, or null. */

    /* For running a few problems again. These are all set, or else `bound` is null. */
    const bound_data *bound;
    const modelc_model *model;
    const modelc_model *unfiltered; /* Without the conditions of --where. */
    modelc_device *device;
    modelc_fit_options fit;
    modelc_sample_options sample;

    GPtrArray *omissions; /* Sentences that say what the page lacks and why, for g_free. */
} report_request;

/* Whether the run is a fit or a sampler's. Any other's page needs only its results. */
bool report_runs_model(const json_t *record);
/* The page's HTML, for g_free. Adds to the omissions. */
char *report_page(const report_request *request);
/* Adds "WHAT: CAUSE" once, with the first line of the cause. */
void report_omit(const report_request *request, const char *what, const char *cause);

#endif
