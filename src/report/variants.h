/* The sets of parameters at which each example is evaluated, to get a prediction and its band.
 * For a sampler they are draws. For a fit they are the estimate, then a step up and a step down in
 * each element, and the band comes from the delta method. */
#ifndef REPORT_VARIANTS_H
#define REPORT_VARIANTS_H

#include "report/trial.h"

typedef struct {
    const char *name;
    extents shape;
    size_t start; /* Among all parameters' elements. */
} parameter_place;

typedef struct {
    const report_request *request;
    const page_example *examples;
    size_t example_count;
    GArray *places;      /* Of parameter_place. */
    size_t length;       /* Elements in a set. */
    size_t count;        /* Sets for each example. */
    double *values;      /* By example, set and element. NaN for an example without any. */
    double *covariances; /* Of a fit with a band: by example, row and column. Else null. */
} parameter_variants;

parameter_variants *variants_new(const report_request *request, const page_example *examples,
                                 size_t count, GError **error);
/* A problem for each set of each example, with the parameters fixed. */
trial_batch *variants_trial(const parameter_variants *variants);

/* Each has room for the result's length. Without a band, `low` and `high` are NaN. */
typedef struct {
    double *centre, *low, *high;
} prediction_band;

/* Of a result of that trial, for one example. For band_clear. */
prediction_band variants_band(const parameter_variants *variants, const trial_batch *trial,
                              const modelc_result *result, size_t example);
void band_clear(prediction_band *band);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(prediction_band, band_clear)
void variants_free(parameter_variants *variants);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(parameter_variants, variants_free)

#endif
