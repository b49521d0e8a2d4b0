/* The parts of a page, and the few problems that it shows in full. */
#ifndef REPORT_PARTS_H
#define REPORT_PARTS_H

#include "report/document.h"
#include "report/report.h"

static constexpr size_t MOST_EXAMPLES = 12;
/* Bands and intervals hold 95%. */
static constexpr double TAIL = 0.025;
static constexpr double NORMAL_REACH = 1.959964;

typedef struct {
    const survey_row *row;
    const char *role; /* Why it was chosen, or null. */
    json_t *section;
    GHashTable *draws; /* From a name to a data_array with the axes chain and draw first. */
} page_example;

typedef struct {
    page_example of[MOST_EXAMPLES];
    size_t count;
} page_examples;

void add_statuses(json_t *page, const result_survey *survey);
void add_batch_estimates(json_t *page, const result_survey *survey);
void add_maps(json_t *page, const result_survey *survey);
void add_examples(json_t *page, const report_request *request);

/* These add to each example's section. */

/* Those that are plotted are left out of its table. */
bool is_plotted_array(const modelc_result *result);
void add_long_arrays(const result_survey *survey, const page_example *example);
/* Sets each example's draws, from the results, the saved ones, or a second run. */
void find_draws(const report_request *request, page_examples *examples);
void add_fits(const report_request *request, const page_examples *examples);
void add_posterior(const report_request *request, const page_example *example);
void add_predictive_checks(const report_request *request, const page_example *example);

#endif
