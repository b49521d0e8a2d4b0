/* Results on standard output: an aligned table, or for a large batch a summary. */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include "report/survey.h"

/* A survey that will have draws adds their histograms. It may be null. */
result_sink *screen_sink_new(const result_set *set, const result_survey *survey, GError **error);

#endif
