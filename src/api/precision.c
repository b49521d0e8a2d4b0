/* Decides whether a batch can start in single precision. */
#include "api/internal.h"

#include <float.h>
#include <math.h>

enum {
    /* A longer sum of floats loses more than the solvers' tests allow for. */
    LONGEST_IN_SINGLE = 1 << 17,
    NUMBERS_A_READ = 1 << 16
};

/* Of the spread among an input's values, what rounding may take. */
static constexpr double TOLERATED = 1e-5;

static bool is_narrow(modelc_type type)
{
    return modelc_type_size(type) <= 2 || type == MODELC_FLOAT32;
}

static bool rounding_destroys(const double *values, size_t count)
{
    double lowest = INFINITY, highest = -INFINITY, worst = 0;
    for (size_t k = 0; k < count; k++) {
        if (!isfinite(values[k]))
            continue;
        lowest = fmin(lowest, values[k]);
        highest = fmax(highest, values[k]);
        worst = fmax(worst, fabs((float)values[k] - values[k]));
    }
    double size = fmax(fabs(lowest), fabs(highest));
    if (worst == 0)
        return false;
    /* A lone number has no spread, but one past the exact integers is likely a time's origin. */
    return size < FLT_MIN / FLT_EPSILON ||
           (highest > lowest ? worst > TOLERATED * (highest - lowest) : worst >= 0.5);
}

static bool rounding_destroys_column(Diagnostics *diagnostics, const Columns *columns,
                                     const Column *column)
{
    bool destroys = false;
    char *error = nullptr;
    for (size_t first = 0, count; first < columns->problem_count && !destroys && !error;
         first += count) {
        count = MIN(columns->problem_count - first,
                    column->input.values ? 1 : MAX(NUMBERS_A_READ / column->length, 1));
        size_t numbers = column_numbers(columns, column, first, count);
        g_autofree double *values = g_new(double, numbers + 1);
        if (column_read(columns, column, first, count, MODELC_FLOAT64, values, &error))
            for (size_t k = 0; k < count; k++)
                destroys |= rounding_destroys(values + k * column->length, numbers / count);
    }
    if (error) {
        diagnostics->message = error;
        longjmp(diagnostics->escape, 1);
    }
    return destroys;
}

/* The observations are the data on the left of `~`; without any, the largest input of data. */
static bool are_observations_narrow(const modelc_model *model, const BoundBatch *batch)
{
    const BoundInput *largest = nullptr;
    bool has_observed = false, are_narrow = true;
    size_t rows = longest_problem(&batch->columns);
    double most = 0;
    EACH_ITEM (BoundInput, bound, batch->inputs) {
        const modelc_variable *variable = find_variable(model, bound->input.name);
        double length = (double)bound->input.length * (double)(bound->input.is_ragged ? rows : 1);
        double numbers =
            length * (double)(bound->input.is_shared ? 1 : batch->count_before_masking);
        if (variable->is_observed)
            are_narrow &= is_narrow(bound->type) && length <= LONGEST_IN_SINGLE;
        has_observed |= variable->is_observed;
        if (variable->kind == MODELC_DATA && numbers > most) {
            largest = length <= LONGEST_IN_SINGLE ? bound : nullptr;
            most = numbers;
        }
    }
    return has_observed ? are_narrow : largest && is_narrow(largest->type);
}

bool needs_double(Diagnostics *diagnostics, const modelc_model *model, const BoundBatch *batch)
{
    if (!are_observations_narrow(model, batch))
        return true;
    EACH_ITEM (BoundInput, bound, batch->inputs)
        if (bound->values && !bound->input.is_start &&
            rounding_destroys(bound->values, (size_t)bound->input.length))
            return true;
    for (size_t k = 0; k < batch->columns.column_count; k++) {
        const Column *column = &batch->columns.columns[k];
        /* An intercept far above the stored range leaves a float too few digits for it. */
        bool is_offset = column->input.scale != 0 &&
                         fabs(column->input.offset / column->input.scale) > 1 / FLT_EPSILON / 16;
        if (column->input.role == MODELC_VALUE &&
            (is_offset || (!is_narrow(column->input.type) &&
                           rounding_destroys_column(diagnostics, &batch->columns, column))))
            return true;
    }
    return false;
}
