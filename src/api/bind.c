/* Checks a caller's batch against a model's variables. Lowering checks the sizes. */
#include "api/internal.h"

#include <math.h>
#include <string.h>

#define REFUSE(...) fail(diagnostics, (Span){}, nullptr, __VA_ARGS__)

static void check_variable(Arena *arena, Diagnostics *diagnostics, const modelc_model *model,
                           const modelc_input *input)
{
    const modelc_variable *variable = find_variable(model, input->name);
    if (!variable) {
        Suggestion suggestion = {.wanted = input->name};
        EACH_ITEM (modelc_variable, candidate, model->variables)
            suggestion_consider(&suggestion, candidate->name);
        fail(diagnostics, (Span){}, suggestion_text(arena, &suggestion, nullptr),
             "the model has no data, size or parameter named `%s`", input->name);
    }
    bool is_parameter = variable->kind == MODELC_PARAMETER;
    if (input->role == MODELC_START && !is_parameter)
        REFUSE("`%s` is not a parameter, so it has no start", input->name);
    if (input->rank != variable->rank && !(is_parameter && input->rank == 0))
        REFUSE("`%s` has %zu axes in the model, but %zu for each problem in its input", input->name,
               variable->rank, input->rank);
}

static void check_storage(Diagnostics *diagnostics, const modelc_batch *batch,
                          const modelc_input *input)
{
    bool is_readable = input->values || (input->read && input->layout == MODELC_PER_PROBLEM) ||
                       (input->layout != MODELC_SHARED && !batch->problem_count);
    if (input->type > MODELC_FLOAT64 || input->layout > MODELC_RAGGED || !is_readable)
        REFUSE("the input `%s` has no type, layout or values", input->name);
    if (input->layout == MODELC_RAGGED && (!batch->row_starts || !input->rank))
        REFUSE("the ragged input `%s` needs an axis, and the batch its row starts", input->name);
    for (const modelc_input *earlier = batch->inputs; earlier < input; earlier++)
        if (earlier->role == input->role && strcmp(earlier->name, input->name) == 0)
            REFUSE("`%s` is given twice", input->name);
}

/* How many rows each problem has, or 0 if they differ. */
static size_t common_rows(Diagnostics *diagnostics, const modelc_batch *batch)
{
    const size_t *starts = batch->row_starts;
    if (!starts || !batch->problem_count)
        return 0;
    size_t rows = starts[1] - starts[0];
    for (size_t k = 0; k < batch->problem_count; k++) {
        if (starts[0] != 0 || starts[k + 1] < starts[k] || starts[k + 1] - starts[k] > MAX_EXTENT)
            REFUSE("row starts must rise from 0, by at most %d a problem", MAX_EXTENT);
        rows = starts[k + 1] - starts[k] == rows ? rows : 0;
    }
    return rows;
}

static size_t most_rows(const Columns *columns)
{
    size_t most = 0;
    for (size_t k = 0; columns->row_starts && k < columns->problem_count; k++)
        most = MAX(most, columns->row_starts[k + 1] - columns->row_starts[k]);
    return most;
}

size_t longest_problem(const Columns *columns)
{
    size_t most = most_rows(columns);
    return MAX(most, 1);
}

static Input describe(Diagnostics *diagnostics, const modelc_input *given)
{
    bool is_whole = given->type < MODELC_FLOAT32 && given->scale == 0;
    Input input = {given->name,
                   given->origin,
                   .is_start = given->role == MODELC_START,
                   .is_shared = given->layout == MODELC_SHARED,
                   .is_ragged = given->layout == MODELC_RAGGED,
                   .is_integral = is_whole,
                   .may_miss = given->type >= MODELC_FLOAT32,
                   .rank = (int)given->rank,
                   .length = 1};
    for (int axis = input.is_ragged; axis < input.rank; axis++) {
        if (given->shape[axis] < 1 || given->shape[axis] > (size_t)(MAX_EXTENT / input.length))
            REFUSE("`%s` must have from 1 to %d values for each problem", given->name, MAX_EXTENT);
        input.shape[axis] = (int64_t)given->shape[axis];
        input.length *= input.shape[axis];
    }
    return input;
}

static const double *read_shared(Arena *arena, Diagnostics *diagnostics, const Column *column,
                                 Input *input)
{
    double *values = arena_try_alloc(arena, column->length, sizeof *values);
    if (!values || !column_read(nullptr, column, 0, 1, MODELC_FLOAT64, values, nullptr))
        REFUSE("there is too little memory for `%s`", input->name);
    input->is_integral = true;
    input->may_miss = false;
    for (size_t k = 0; k < column->length; k++) {
        input->is_integral &= values[k] == floor(values[k]) && fabs(values[k]) < 0x1p63;
        input->may_miss |= isnan(values[k]);
    }
    return values;
}

BoundBatch bind_batch(Arena *arena, Diagnostics *diagnostics, const modelc_model *model,
                      const modelc_batch *batch)
{
    Column *columns = NEW_ARRAY(arena, Column, batch->input_count);
    BoundBatch bound = {
        .columns = {batch->problem_count, nullptr, columns, .positions = batch->positions},
        .count_before_masking = MAX(batch->count_before_masking, batch->problem_count)};
    size_t rows = common_rows(diagnostics, batch);
    for (const modelc_input *given = batch->inputs; given < batch->inputs + batch->input_count;
         given++) {
        check_variable(arena, diagnostics, model, given);
        check_storage(diagnostics, batch, given);
        Column column = {.input = *given};
        column.input.name = arena_printf(arena, "%s", given->name);
        column.input.origin = given->origin ? arena_printf(arena, "%s", given->origin) : nullptr;
        if (given->layout == MODELC_RAGGED && rows) {
            column.input.layout = MODELC_PER_PROBLEM;
            column.input.shape[0] = rows;
        }
        BoundInput input = {describe(diagnostics, &column.input), given->type, nullptr};
        column.length = (size_t)input.input.length;
        if (input.input.is_shared)
            input.values = read_shared(arena, diagnostics, &column, &input.input);
        else
            columns[bound.columns.column_count++] = column;
        if (input.input.is_ragged) {
            bound.columns.row_starts = batch->row_starts;
            bound.row_count = batch->row_starts[batch->problem_count];
            input.input.shape[0] = (int64_t)most_rows(&bound.columns);
        }
        PUSH(arena, bound.inputs, input);
    }
    return bound;
}

Model *model_for_batch(Arena *arena, Diagnostics *diagnostics, const BoundBatch *batch,
                       Purpose purpose)
{
    Model *model = model_create(arena, diagnostics);
    model->has_batch = true;
    model->purpose = purpose;
    EACH_ITEM (BoundInput, bound, batch->inputs)
        model_add_input(model, bound->input, bound->values);
    return model;
}
