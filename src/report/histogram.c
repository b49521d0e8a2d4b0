#include "report/histogram.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

double *missing_values(size_t count)
{
    double *values = g_new(double, count + 1);
    for (size_t k = 0; k <= count; k++)
        values[k] = NAN;
    return values;
}

static int compare_numbers(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_numbers(double *values, size_t count)
{
    if (count)
        qsort(values, count, sizeof *values, compare_numbers);
}

size_t sort_finite(double *values, size_t count)
{
    size_t used = 0;
    for (size_t k = 0; k < count; k++)
        if (isfinite(values[k]))
            values[used++] = values[k];
    sort_numbers(values, used);
    return used;
}

double quantile(const double *sorted, size_t count, double level)
{
    return count ? sorted[lround(level * (double)(count - 1))] : NAN;
}

histogram_bins bins_between(double low, double high, bool is_whole, size_t most)
{
    if (is_whole) {
        double span = ceil(high) - floor(low) + 1, width = ceil(span / (double)most);
        if (isfinite(span))
            return (histogram_bins){floor(low) - 0.5, width, (size_t)ceil(span / width), true};
    }
    double width = high / (double)most - low / (double)most;
    if (width > 0)
        return (histogram_bins){low, width * (1 + 1e-9), most, false};
    return (histogram_bins){low - fabs(low) / 100, fabs(low) / 50, 1, false};
}

histogram_bins bins_for(const double *sorted, size_t count, size_t most)
{
    bool is_whole = true;
    for (size_t k = 0; k < count; k++)
        is_whole &= sorted[k] == floor(sorted[k]);
    double low = quantile(sorted, count, 0.025), high = quantile(sorted, count, 0.975);
    double reach = high > low ? (high - low) / 2 : INFINITY;
    size_t first = 0, last = count - 1;
    while (sorted[first] < low - reach)
        first++;
    while (sorted[last] > high + reach)
        last--;
    return bins_between(sorted[first], sorted[last], is_whole, most);
}

size_t bins_fill(const histogram_bins *bins, const double *values, size_t count, double *counts)
{
    size_t outside = 0;
    memset(counts, 0, bins->count * sizeof *counts);
    for (size_t k = 0; k < count; k++) {
        double place = (values[k] - bins->low) / bins->width;
        if (place >= 0 && place < (double)bins->count)
            counts[(size_t)place]++;
        else
            outside++;
    }
    return outside;
}
