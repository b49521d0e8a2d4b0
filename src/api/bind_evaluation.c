/* Binds an evaluation's inputs, where parameters can have a value for each of many draws. */
#include "api/large_inputs.h"

#include <math.h>
#include <string.h>

/* The host holds shared data as doubles. */
static bool outgrows_double(const modelc_input *input)
{
    if (input->type != MODELC_INT64 && input->type != MODELC_UINT64)
        return false;
    for (size_t k = number_count(input); k-- > 0;) {
        double value;
        modelc_convert(&value, MODELC_FLOAT64, (const int64_t *)input->values + k, input->type, 1);
        if (fabs(value) >= LARGEST_WHOLE_CONSTANT)
            return true;
    }
    return false;
}

static bool has_draw_axes(const modelc_model *model, const modelc_input *input)
{
    const modelc_variable *variable = find_variable(model, input->name);
    return variable && variable->kind == MODELC_PARAMETER && input->role == MODELC_VALUE &&
           input->rank == variable->rank + 2 && input->rank <= MODELC_MAX_RANK;
}

static bool goes_to_the_kernel(const modelc_model *model, const modelc_batch *batch,
                               const modelc_input *input)
{
    if (input->layout != MODELC_SHARED || !input->values || input->rank > MODELC_MAX_RANK)
        return false;
    return has_draw_axes(model, input) ||
           is_too_large_for_host(model, batch, input, PURPOSE_EVALUATE) || outgrows_double(input);
}

static void take_draw_axes(Diagnostics *diagnostics, modelc_input *input, size_t *axes)
{
    if (axes[0] && memcmp(axes, input->shape, 2 * sizeof *axes) != 0)
        fail(diagnostics, (Span){}, nullptr,
             "`%s` has %zu chains of %zu draws, but another parameter has %zu of %zu", input->name,
             input->shape[0], input->shape[1], axes[0], axes[1]);
    if (!number_count(input) || number_count(input) > MAX_EXTENT)
        fail(diagnostics, (Span){}, nullptr, "`%s` must have from 1 to %d values for each problem",
             input->name, MAX_EXTENT);
    memcpy(axes, input->shape, 2 * sizeof *axes);
    input->rank -= 2;
    memmove(input->shape, input->shape + 2, input->rank * sizeof *input->shape);
}

BoundBatch bind_evaluation(Arena *arena, Diagnostics *diagnostics, const modelc_model *model,
                           const modelc_batch *given)
{
    modelc_batch batch = *given;
    modelc_input *inputs = NEW_ARRAY(arena, modelc_input, given->input_count);
    size_t draw_axes[2] = {};
    batch.inputs = inputs;
    for (size_t k = 0; k < given->input_count; k++) {
        inputs[k] = given->inputs[k];
        if (goes_to_the_kernel(model, given, &inputs[k]))
            give_to_each_problem(arena, &inputs[k]);
        if (has_draw_axes(model, &inputs[k]))
            take_draw_axes(diagnostics, &inputs[k], draw_axes);
    }
    BoundBatch bound = bind_batch(arena, diagnostics, model, &batch);
    note_common_columns(&bound);
    memcpy(bound.draw_axes, draw_axes, sizeof draw_axes);
    Column *column = (Column *)bound.columns.columns;
    for (int k = 0; k < bound.inputs.count; k++) {
        Input *input = &bound.inputs.items[k].input;
        if (has_draw_axes(model, &given->inputs[k])) {
            input->draws = (int64_t)(draw_axes[0] * draw_axes[1]);
            column->length *= (size_t)input->draws;
        }
        column += !input->is_shared;
    }
    return bound;
}
