/* Results too long to list on the screen, which get a line each. */
#ifndef CLI_LONG_RESULTS_H
#define CLI_LONG_RESULTS_H

#include "report/survey.h"

/* Passes the other results to screen_sink_new, and prints after it. */
result_sink *abridging_sink_new(const result_set *set, const result_survey *survey, GError **error);

#endif
