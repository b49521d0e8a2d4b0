/* Quantiles and bins of a few thousand numbers. */
#ifndef REPORT_HISTOGRAM_H
#define REPORT_HISTOGRAM_H

#include <stddef.h>

/* So many NaN, for g_free. */
double *missing_values(size_t count);
/* None may be NaN. */
void sort_numbers(double *values, size_t count);
/* Moves the finite values to the front, in order, and returns how many there are. */
size_t sort_finite(double *values, size_t count);
/* NaN if there are none. */
double quantile(const double *sorted, size_t count, double level);

typedef struct {
    double low, width;
    size_t count;
    bool is_whole; /* Each bin holds equally many whole numbers. */
} histogram_bins;

/* At most `most` bins for at least one value. They leave out far outliers. */
histogram_bins bins_for(const double *sorted, size_t count, size_t most);
/* At most `most` bins over a range. */
histogram_bins bins_between(double low, double high, bool is_whole, size_t most);
/* Sets each bin's count, and returns how many values lie in none. */
size_t bins_fill(const histogram_bins *bins, const double *values, size_t count, double *counts);

#endif
