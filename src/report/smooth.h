/* A fitted curve between its observations. The model is evaluated on a finer grid of one input,
 * with the others along that axis held. That means something only if the prediction depends on this
 * input alone, point by point, so a curve stands only if it passes through the ordinary
 * predictions. */
#ifndef REPORT_SMOOTH_H
#define REPORT_SMOOTH_H

#include "report/variants.h"

typedef struct {
    double *x; /* Null if there is no curve. */
    size_t count;
    bool is_logarithmic;
    prediction_band band;
} smooth_curve;

/* The first unobserved data that have a number for each place on the axis, or null. */
const modelc_variable *find_abscissa(const report_request *request, const char *axis);
/* Sets a curve for each example that can have one. `bands` are the ordinary predictions. */
void find_smooth_curves(const parameter_variants *variants, const modelc_result *predicted,
                        const prediction_band *bands, smooth_curve *curves);
void smooth_curve_clear(smooth_curve *curve);

#endif
