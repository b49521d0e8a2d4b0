#include "report/smooth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr size_t MOST_ANCHORS = 200;
static constexpr size_t ADDED_POINTS = 120;
/* Of the predictions' range. */
static constexpr double TOLERANCE = 1e-3;

typedef struct {
    double x;
    size_t row; /* Of the observation there, or SIZE_MAX. */
} grid_point;

typedef struct {
    grid_point points[MOST_ANCHORS + ADDED_POINTS];
    bool is_usable, is_logarithmic;
    double tolerance;
} fine_grid;

static bool runs_along(const modelc_variable *variable, const char *axis)
{
    return variable->rank && !strcmp(variable->axes[0], axis);
}

const modelc_variable *find_abscissa(const report_request *request, const char *axis)
{
    size_t count;
    const modelc_variable *variables = modelc_model_variables(request->unfiltered, &count);
    for (const modelc_variable *at = variables; axis && at < variables + count; at++)
        if (at->kind == MODELC_DATA && at->rank == 1 && runs_along(at, axis) && !at->is_observed &&
            !at->levels && input_of_run(request, at->name))
            return at;
    return nullptr;
}

static int compare_points(const void *left, const void *right)
{
    const grid_point *a = left, *b = right;
    int order = (a->x > b->x) - (a->x < b->x);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

/* Whether the predictions vary, and are the same wherever x is. Spares most hopeless kernels. */
static bool could_be_curve(fine_grid *grid, size_t anchors, const double *predictions)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t k = 0; k < anchors; k++) {
        low = fmin(low, predictions[grid->points[k].row]);
        high = fmax(high, predictions[grid->points[k].row]);
    }
    grid->tolerance = TOLERANCE * (high - low);
    for (const grid_point *at = grid->points + 1; at < grid->points + anchors; at++)
        if (at->x == at[-1].x &&
            fabs(predictions[at->row] - predictions[at[-1].row]) > grid->tolerance)
            return false;
    return high > low;
}

static void lay_grid(fine_grid *grid, size_t length, const data_array *abscissa,
                     const double *predictions)
{
    const double *x = abscissa->values;
    size_t count = abscissa->shape.axes[0], anchors = 0;
    double low = INFINITY, high = -INFINITY;
    for (size_t k = 0; k < count; k++) {
        if (!isfinite(x[k]) || !isfinite(predictions[k]))
            continue;
        low = fmin(low, x[k]);
        high = fmax(high, x[k]);
        if (k % ((count - 1) / MOST_ANCHORS + 1) == 0)
            grid->points[anchors++] = (grid_point){x[k], k};
    }
    qsort(grid->points, anchors, sizeof(grid_point), compare_points);
    grid->is_usable = could_be_curve(grid, anchors, predictions);
    if (!grid->is_usable)
        return;
    grid->is_logarithmic = low > 0 && high > 100 * low && grid->points[anchors / 2].x < high / 10;
    for (size_t k = anchors; k < length; k++) {
        double part = (double)(k - anchors) / (double)(length - anchors - 1);
        grid->points[k] = (grid_point){grid->is_logarithmic ? low * pow(high / low, part)
                                                            : low + (high - low) * part,
                                       SIZE_MAX};
    }
    qsort(grid->points, length, sizeof(grid_point), compare_points);
}

static size_t first_row(const fine_grid *grid)
{
    const grid_point *point = grid->points;
    while (point->row == SIZE_MAX)
        point++;
    return point->row;
}

/* Observed data are missing between the observations. */
static void give_on_grids(trial_batch *trial, const parameter_variants *variants,
                          const modelc_variable *variable, bool is_abscissa, const fine_grid *grids,
                          size_t length)
{
    const modelc_input *input = input_of_run(variants->request, variable->name);
    extents shape = extents_of(input->shape, input->rank);
    shape.axes[0] = length;
    size_t size = extents_count(&shape), width = size / length;
    double *values = trial_give(trial, variable->name, MODELC_VALUE, &shape);
    for (size_t k = 0; k < variants->example_count; k++, values += variants->count * size) {
        g_autoptr(data_array) given =
            input_values(variants->request, variable->name, variants->examples[k].row->problem);
        for (size_t at = 0; given && grids[k].is_usable && at < length; at++) {
            size_t row = variable->is_observed ? grids[k].points[at].row : first_row(&grids[k]);
            if (is_abscissa)
                values[at] = grids[k].points[at].x;
            else if (row != SIZE_MAX)
                memcpy(values + at * width, (double *)given->values + row * width,
                       width * sizeof *values);
        }
        for (size_t variant = 1; variant < variants->count; variant++)
            memcpy(values + variant * size, values, size * sizeof *values);
    }
}

static trial_batch *evaluate_on_grids(const parameter_variants *variants,
                                      const modelc_result *predicted,
                                      const modelc_variable *abscissa, const fine_grid *grids,
                                      size_t length)
{
    const report_request *request = variants->request;
    const char *axis = abscissa->axes[0];
    g_autoptr(trial_batch) trial = variants_trial(variants);
    trial_drop(trial, axis);
    trial_drop_filter(trial);
    size_t count;
    const modelc_variable *variables = modelc_model_variables(request->unfiltered, &count);
    for (const modelc_variable *at = variables; at < variables + count; at++) {
        if (at->kind == MODELC_PARAMETER && runs_along(at, axis))
            return nullptr;
        if (runs_along(at, axis) && input_of_run(request, at->name))
            give_on_grids(trial, variants, at, !strcmp(at->name, abscissa->name), grids, length);
    }
    trial->batch.row_starts = nullptr;
    char *message = nullptr;
    modelc_eval_options options = {.only = &predicted->name, .only_count = 1};
    modelc_job *job =
        modelc_eval_create(request->unfiltered, request->device, &trial->batch, &options, &message);
    return trial_run(trial, job, &message, nullptr) ? g_steal_pointer(&trial) : nullptr;
}

static bool passes_through(const fine_grid *grid, size_t length, const double *curve,
                           const double *predictions)
{
    for (size_t k = 0; k < length; k++)
        if (grid->points[k].row != SIZE_MAX &&
            !(fabs(curve[k] - predictions[grid->points[k].row]) <= grid->tolerance))
            return false;
    return true;
}

void find_smooth_curves(const parameter_variants *variants, const modelc_result *predicted,
                        const prediction_band *bands, smooth_curve *curves)
{
    const modelc_variable *abscissa =
        predicted->rank == 1 ? find_abscissa(variants->request, predicted->axes[0]) : nullptr;
    if (!abscissa || abscissa->is_integer)
        return;
    size_t length = MIN(predicted->length, MOST_ANCHORS) + ADDED_POINTS;
    fine_grid *grids = g_new0(fine_grid, variants->example_count);
    bool has_any = false;
    for (size_t k = 0; k < variants->example_count; k++) {
        g_autoptr(data_array) x =
            input_values(variants->request, abscissa->name, variants->examples[k].row->problem);
        if (x)
            lay_grid(&grids[k], length, x, bands[k].centre);
        has_any |= grids[k].is_usable;
    }
    g_autoptr(trial_batch) trial =
        has_any ? evaluate_on_grids(variants, predicted, abscissa, grids, length) : nullptr;
    const modelc_result *result = trial ? trial_result(trial, predicted->name) : nullptr;
    for (size_t k = 0; result && result->length == length && k < variants->example_count; k++) {
        prediction_band band = variants_band(variants, trial, result, k);
        if (!grids[k].is_usable ||
            !passes_through(&grids[k], length, band.centre, bands[k].centre)) {
            band_clear(&band);
            continue;
        }
        curves[k] = (smooth_curve){g_new(double, length), length, grids[k].is_logarithmic, band};
        for (size_t at = 0; at < length; at++)
            curves[k].x[at] = grids[k].points[at].x;
    }
    g_free(grids);
}

void smooth_curve_clear(smooth_curve *curve)
{
    g_free(curve->x);
    band_clear(&curve->band);
}
