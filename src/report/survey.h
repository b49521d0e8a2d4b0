/* All that a page needs of a run's results, gathered in one pass and in bounded memory. */
#ifndef REPORT_SURVEY_H
#define REPORT_SURVEY_H

#include "data/rows.h"
#include "report/slices.h"

static constexpr size_t SURVEY_POOL = 64;
static constexpr size_t SURVEY_WORST = 2;

/* One problem's results in full. */
typedef struct {
    size_t problem;
    unsigned status;
    double badness; /* The largest R-hat, or else how poor the fit is. NaN if unknown. */
    double *values; /* Null while the row is empty. */
} survey_row;

typedef struct {
    result_set set;
    row_layout keys; /* With no columns. */
    bool is_sampled;
    size_t status_counts[MODELC_STATUS_COUNT];

    GArray *columns;     /* Of row_column: the numbers that get a histogram and a map. */
    size_t columns_left; /* Elements of estimates that found no place among them. */
    double *sample;      /* Of the good problems: column after column, `sample_room` apart. */
    size_t sample_room, good_count;
    batch_slices *slices; /* Of the columns and then the status, or null. */

    size_t *offsets; /* Of each result in a row, or SIZE_MAX if it is not kept. */
    size_t row_length;
    survey_row pool[SURVEY_POOL]; /* A random choice; all problems, in order, if they fit. */
    size_t pool_room, seen;
    survey_row worst[SURVEY_WORST]; /* The worst first. */
    survey_row first_with[MODELC_STATUS_COUNT];

    size_t status, loglik, n_obs, objective; /* Places among the results, or SIZE_MAX. */
    GRand *random;
} result_survey;

/* Borrows what the set points to. */
result_survey *survey_new(const result_set *set);
/* Takes what a modelc_writer receives. Only the arrays that it `survey_reads` are needed. */
void survey_take(result_survey *survey, size_t first, size_t count, const void *const *arrays);
bool survey_reads(const result_survey *survey, size_t result);
void survey_free(result_survey *survey);

/* Whether a status is ok or at_bound. */
bool is_good(unsigned status);
/* The result SUBJECT + SUFFIX that is not draws, or null. */
const modelc_result *survey_result(const result_survey *survey, const char *subject,
                                   const char *suffix);
/* Null if the result is null or was too large to keep. */
const double *survey_values(const result_survey *survey, const survey_row *row,
                            const modelc_result *result);
/* Whether it is an estimate, a posterior mean or an evaluated output. */
bool is_estimate(const modelc_result *result);
/* "state = treated", "voxel (3, 4, 5)" or "problem 7". For g_free. */
char *survey_label(const result_survey *survey, size_t problem);

#endif
