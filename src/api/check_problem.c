/* Kernels give a problem with bad data only a status. Compiling it alone, as if its inputs were
 * shared, gives the reason. */
#include "api/compile.h"

typedef struct {
    Arena *arena;
    Request request;
    size_t problem;
} Checking;

static modelc_input as_shared(Diagnostics *diagnostics, const Checking *checking,
                              const Column *column)
{
    const Columns *columns = &checking->request.batch->columns;
    size_t count = column_numbers(columns, column, checking->problem, 1);
    double *values = arena_try_alloc(checking->arena, MAX(count, 1), sizeof *values);
    if (!values ||
        !column_read(columns, column, checking->problem, 1, MODELC_FLOAT64, values, nullptr))
        fail(diagnostics, (Span){}, nullptr, "cannot read `%s` again", column->input.name);
    modelc_input input = column->input;
    if (input.layout == MODELC_RAGGED)
        input.shape[0] = count / column->length;
    input.layout = MODELC_SHARED;
    input.type = MODELC_FLOAT64;
    input.values = values;
    input.scale = input.offset = 0;
    return input;
}

static void compile_alone(Diagnostics *diagnostics, void *context)
{
    Checking *checking = context;
    const BoundBatch *whole = checking->request.batch;
    size_t count = whole->columns.column_count;
    modelc_input *inputs = NEW_ARRAY(checking->arena, modelc_input, count);
    for (size_t k = 0; k < count; k++)
        inputs[k] = as_shared(diagnostics, checking, &whole->columns.columns[k]);
    BoundBatch alone = bind_batch(checking->arena, diagnostics, checking->request.model,
                                  &(modelc_batch){1, .inputs = inputs, .input_count = count});
    EACH_ITEM (BoundInput, input, whole->inputs)
        if (input->input.is_shared)
            PUSH(checking->arena, alone.inputs, *input);
    Request request = checking->request;
    request.batch = &alone;
    request.only_checks = true;
    if (request.purpose == PURPOSE_EVALUATE)
        evaluation_of(lower_model(checking->arena, diagnostics, &request), &request);
    else
        build_model(checking->arena, diagnostics, &request);
}

/* The host would take far longer over a huge evaluation than the device did. */
static bool is_worth_checking(const Request *request)
{
    enum { MOST_EVALUATED = 1 << 25 };
    int64_t numbers = 0;
    EACH_ITEM (BoundInput, bound, request->batch->inputs)
        numbers += bound->input.length;
    return request->purpose != PURPOSE_EVALUATE ||
           (!request->batch->draw_axes[0] && numbers <= MOST_EVALUATED);
}

bool check_problem(const Request *request, size_t problem, char **error)
{
    if (!is_worth_checking(request) || problem >= request->batch->columns.problem_count)
        return true;
    Checking checking = {arena_create(), *request, problem};
    bool is_sound = attempt(compile_alone, &checking, error);
    arena_destroy(checking.arena);
    return is_sound;
}
