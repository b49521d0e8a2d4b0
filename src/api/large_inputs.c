#include "api/large_inputs.h"

#include <math.h>
#include <string.h>

enum {
    /* A solver gains more from the host's tables, since it reads them again and again. */
    LONGEST_TO_EVALUATE = 1 << 12,
    LONGEST_TO_SOLVE = 1 << 16,
    FEW_PROBLEMS = 8,
    WIDEST_TRANSPOSED = 4096,
    BLOCK = 1024,
    NUMBERS_A_PART = 512 * BLOCK
};

size_t number_count(const modelc_input *input)
{
    size_t count = 1;
    for (size_t axis = 0; axis < input->rank; axis++)
        count *= input->shape[axis];
    return count;
}

static bool stays_on_host(const modelc_model *model, const char *name)
{
    EACH_ITEM (Symbol *, symbol, model->program->symbols)
        if ((*symbol)->stays_on_host && strcmp((*symbol)->name, name) == 0)
            return true;
    return false;
}

bool is_too_large_for_host(const modelc_model *model, const modelc_batch *batch,
                           const modelc_input *input, Purpose purpose)
{
    if (input->layout != MODELC_SHARED || !input->values || input->rank > MODELC_MAX_RANK ||
        stays_on_host(model, input->name))
        return false;
    size_t problems = MAX(batch->problem_count, batch->count_before_masking);
    if (purpose == PURPOSE_EVALUATE)
        return problems == 1 && number_count(input) > LONGEST_TO_EVALUATE;
    return problems <= FEW_PROBLEMS && number_count(input) > LONGEST_TO_SOLVE;
}

static bool read_repeatedly(void *context, size_t, size_t count, void *into)
{
    const modelc_input *shared = context;
    size_t bytes = number_count(shared) * modelc_type_size(shared->type);
    for (size_t k = 0; k < count; k++)
        memcpy((char *)into + k * bytes, shared->values, bytes);
    return true;
}

void give_to_each_problem(Arena *arena, modelc_input *input)
{
    input->read_context = memcpy(NEW(arena, modelc_input), input, sizeof *input);
    input->read = read_repeatedly;
    input->values = nullptr;
    input->layout = MODELC_PER_PROBLEM;
}

void note_common_columns(BoundBatch *bound)
{
    Column *columns = (Column *)bound->columns.columns;
    for (Column *column = columns; column < columns + bound->columns.column_count; column++)
        if (column->input.read == read_repeatedly)
            column->common = ((const modelc_input *)column->input.read_context)->values;
}

/* What the compiler would have learnt from a shared input's values. */
typedef struct {
    const Column *column;
    bool should_be_whole;
    int has_missing, has_fraction;
    double highest[MOST_THREADS];
} Survey;

/* A whole block has a constant length, which lets the compiler use vectors. */
#define HAS_NAN(type, values, count)                                                               \
    for (size_t k = 0; k < (count); k++)                                                           \
    has_nan |= ((const type *)(values))[k] != ((const type *)(values))[k]

static void survey_part(void *context, size_t part, int thread)
{
    Survey *survey = context;
    const modelc_input *input = &survey->column->input;
    size_t end = MIN((part + 1) * NUMBERS_A_PART, survey->column->length);
    double block[BLOCK], highest = survey->highest[thread];
    int has_nan = 0, has_fraction = 0;
    for (size_t first = part * NUMBERS_A_PART; first < end; first += BLOCK) {
        const char *values = survey->column->common + first * modelc_type_size(input->type);
        size_t count = MIN(end - first, BLOCK);
        if (count == BLOCK && !survey->should_be_whole && input->type == MODELC_FLOAT32) {
            HAS_NAN(float, values, BLOCK);
        } else if (count == BLOCK && !survey->should_be_whole) {
            HAS_NAN(double, values, BLOCK);
        } else {
            convert_input(input, values, count, MODELC_FLOAT64, (char *)block);
            HAS_NAN(double, block, count);
            for (size_t k = 0; k < count; k++) {
                highest = block[k] > highest ? block[k] : highest;
                /* Nor is one whole that single precision might round. */
                has_fraction |= !(fabs(block[k]) < 0x1p24) || block[k] != (int32_t)block[k];
            }
        }
    }
    survey->highest[thread] = highest;
    if (has_nan)
        g_atomic_int_set(&survey->has_missing, true);
    if (has_fraction)
        g_atomic_int_set(&survey->has_fraction, true);
}

static void survey_column(const Column *column, const modelc_variable *variable, Input *input)
{
    Survey survey = {column, .should_be_whole = variable->levels || variable->is_integer};
    if (input->may_miss || variable->levels)
        in_parallel((column->length - 1) / NUMBERS_A_PART + 1, survey_part, &survey);
    input->is_integral |= input->may_miss && survey.should_be_whole && !survey.has_fraction;
    input->may_miss = survey.has_missing;
    for (int thread = 0; thread < MOST_THREADS && variable->levels; thread++)
        input->labels = fmax(input->labels, floor(survey.highest[thread]) + 1);
}

/* Neighbouring observations are read together, so a table with a row for each is best kept by
 * columns. */
static bool is_table_of_rows(const modelc_model *model, const Input *input)
{
    EACH_ITEM (modelc_variable, variable, model->variables)
        if (variable->is_observed && variable->rank > 1)
            return false;
    return input->rank == 2 && input->shape[1] <= MIN(input->shape[0], WIDEST_TRANSPOSED);
}

BoundBatch bind_for_solver(Arena *arena, Diagnostics *diagnostics, const modelc_model *model,
                           const modelc_batch *given)
{
    modelc_batch batch = *given;
    modelc_input *inputs = NEW_ARRAY(arena, modelc_input, given->input_count);
    batch.inputs = inputs;
    for (size_t k = 0; k < given->input_count; k++) {
        inputs[k] = given->inputs[k];
        const modelc_variable *variable = find_variable(model, inputs[k].name);
        if (variable && variable->kind == MODELC_DATA &&
            is_too_large_for_host(model, given, &inputs[k], PURPOSE_FIT))
            give_to_each_problem(arena, &inputs[k]);
    }
    BoundBatch bound = bind_batch(arena, diagnostics, model, &batch);
    note_common_columns(&bound);
    Column *column = (Column *)bound.columns.columns;
    EACH_ITEM (BoundInput, item, bound.inputs) {
        Input *input = &item->input;
        if (!input->is_shared && column->common) {
            bound.has_large_inputs = true;
            survey_column(column, find_variable(model, input->name), input);
            input->is_transposed = is_table_of_rows(model, input);
            column->transposed_width = input->is_transposed ? (size_t)input->shape[1] : 0;
        }
        column += !input->is_shared;
    }
    return bound;
}
