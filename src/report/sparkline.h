/* A histogram in one line of text, for the terminal. */
#ifndef REPORT_SPARKLINE_H
#define REPORT_SPARKLINE_H

#include "report/survey.h"

/* Whether it is of one problem, and has its draws. */
bool survey_has_draws(const result_survey *survey);
/* Of one element's draws, or "" without any. For g_free. */
char *sparkline_of(const result_survey *survey, const char *subject, size_t element);

#endif
