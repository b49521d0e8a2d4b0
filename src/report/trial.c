#include "report/trial.h"

#include <string.h>

typedef struct {
    const modelc_input *source;
    const size_t *problems;
} picked_input;

static size_t item_bytes(const modelc_input *input, size_t first_axis)
{
    extents shape = extents_of(input->shape + first_axis, input->rank - first_axis);
    return extents_bytes(&shape, modelc_type_size(input->type));
}

static bool read_problem(const modelc_input *input, size_t problem, void *into)
{
    size_t bytes = item_bytes(input, 0);
    if (input->values)
        memcpy(into, (const char *)input->values + problem * bytes, bytes);
    return input->values || input->read(input->read_context, problem, 1, into);
}

static bool read_picked(void *context, size_t first, size_t count, void *into)
{
    const picked_input *picked = context;
    size_t bytes = item_bytes(picked->source, 0);
    for (size_t k = first; k < first + count; k++) {
        char *place = (char *)into + (k - first) * bytes;
        if (k > first && picked->problems[k] == picked->problems[k - 1])
            memcpy(place, place - bytes, bytes);
        else if (!read_problem(picked->source, picked->problems[k], place))
            return false;
    }
    return true;
}

static void *own(trial_batch *self, void *memory)
{
    g_ptr_array_add(self->owned, memory);
    return memory;
}

static void pick_rows(trial_batch *self, modelc_input *input)
{
    const size_t *starts = self->batch.row_starts, *whole = self->request->bound->batch.row_starts;
    size_t bytes = item_bytes(input, 1), count = self->batch.problem_count;
    char *rows = own(self, g_malloc_n(starts[count] + 1, bytes));
    for (size_t k = 0; k < count; k++)
        memcpy(rows + starts[k] * bytes,
               (const char *)input->values + whole[self->problems[k]] * bytes,
               (starts[k + 1] - starts[k]) * bytes);
    input->values = rows;
}

static void pick_input(trial_batch *self, const modelc_input *source)
{
    modelc_input input = *source;
    if (input.layout == MODELC_RAGGED && self->batch.row_starts) {
        pick_rows(self, &input);
    } else if (input.layout == MODELC_PER_PROBLEM) {
        input.values = nullptr;
        input.read = read_picked;
        input.read_context =
            own(self, g_memdup2(&(picked_input){source, self->problems}, sizeof(picked_input)));
    }
    g_array_append_val(self->inputs, input);
}

static void refresh(trial_batch *self)
{
    self->batch.inputs = (void *)self->inputs->data;
    self->batch.input_count = self->inputs->len;
}

trial_batch *trial_new(const report_request *request, const page_example *examples, size_t count,
                       size_t copies)
{
    const modelc_batch *whole = &request->bound->batch;
    size_t total = count * copies;
    trial_batch *self = g_new(trial_batch, 1);
    *self = (trial_batch){.request = request,
                          .inputs = g_array_new(false, false, sizeof(modelc_input)),
                          .owned = g_ptr_array_new_with_free_func(g_free)};
    self->problems = own(self, g_new0(size_t, total));
    self->positions = own(self, g_new(size_t, total));
    size_t *starts = own(self, g_new0(size_t, total + 1));
    for (size_t k = 0; k < total; k++) {
        size_t problem = self->problems[k] = examples[k / copies].row->problem;
        self->positions[k] = copies > 1         ? k
                             : whole->positions ? whole->positions[problem]
                                                : problem;
        if (whole->row_starts)
            starts[k + 1] = starts[k] + whole->row_starts[problem + 1] - whole->row_starts[problem];
    }
    self->batch =
        (modelc_batch){total, copies > 1 ? 0 : request->bound->grid.size,
                       whole->row_starts ? starts : nullptr, .positions = self->positions};
    for (size_t k = 0; k < whole->input_count; k++)
        pick_input(self, &whole->inputs[k]);
    refresh(self);
    return self;
}

void trial_drop(trial_batch *trial, const char *name)
{
    for (guint k = trial->inputs->len; k-- > 0;)
        if (!strcmp(g_array_index(trial->inputs, modelc_input, k).name, name))
            g_array_remove_index(trial->inputs, k);
    refresh(trial);
}

static void replace(trial_batch *self, modelc_input input)
{
    trial_drop(self, input.name);
    g_array_append_val(self->inputs, input);
    refresh(self);
}

double *trial_give(trial_batch *trial, const char *name, modelc_role role, const extents *shape)
{
    size_t count = trial->batch.problem_count * extents_count(shape);
    double *values = own(trial, missing_values(count));
    modelc_input input = {name,        nullptr,         role, MODELC_PER_PROBLEM, MODELC_FLOAT64,
                          shape->rank, .values = values};
    memcpy(input.shape, shape->axes, shape->rank * sizeof *input.shape);
    replace(trial, input);
    return values;
}

const modelc_variable *find_model_variable(const modelc_model *model, const char *name)
{
    size_t count;
    const modelc_variable *variables = modelc_model_variables(model, &count);
    for (size_t k = 0; k < count; k++)
        if (!strcmp(variables[k].name, name))
            return &variables[k];
    return nullptr;
}

static void keep_sizes(trial_batch *self, const modelc_variable *variable,
                       const modelc_input *input)
{
    for (size_t axis = 0; axis < variable->rank; axis++) {
        const modelc_variable *size =
            find_model_variable(self->request->unfiltered, variable->axes[axis]);
        if (!size || size->kind != MODELC_SIZE)
            continue;
        double *value = own(self, g_new(double, 1));
        bool is_ragged = axis == 0 && input->layout == MODELC_RAGGED;
        *value = (double)(is_ragged ? self->batch.row_starts[1] : input->shape[axis]);
        replace(self, (modelc_input){.name = size->name, .type = MODELC_FLOAT64, .values = value});
    }
}

void trial_drop_filter(trial_batch *trial)
{
    const modelc_batch *whole = &trial->request->bound->batch;
    for (size_t k = 0; k < whole->input_count; k++)
        if (!find_model_variable(trial->request->unfiltered, whole->inputs[k].name))
            trial_drop(trial, whole->inputs[k].name);
}

void trial_drop_observed(trial_batch *trial, const char *name)
{
    keep_sizes(trial, find_model_variable(trial->request->unfiltered, name),
               input_of_run(trial->request, name));
    trial_drop(trial, name);
}

static bool convert_results(trial_batch *self, GError **error)
{
    size_t count;
    const modelc_result *results = modelc_job_results(self->job, &count);
    for (size_t k = 0; k < count; k++) {
        size_t length = self->batch.problem_count * results[k].length;
        if (results[k].type == MODELC_FLOAT64)
            continue;
        double *values = own(self, checked_alloc(length, sizeof *values, "the report", error));
        if (!values)
            return false;
        modelc_convert(values, MODELC_FLOAT64, self->arrays[k], results[k].type, length);
        self->arrays[k] = values;
    }
    return true;
}

bool trial_run(trial_batch *trial, modelc_job *job, char **message, GError **error)
{
    if (!job)
        return take_library_error(g_steal_pointer(message), error);
    trial->job = job;
    size_t count;
    const modelc_result *results = modelc_job_results(job, &count);
    trial->arrays = (void **)own(trial, (void *)g_new0(void *, count));
    for (size_t k = 0; k < count; k++) {
        trial->arrays[k] = own(trial, checked_alloc(trial->batch.problem_count,
                                                    result_size(&results[k]), "the report", error));
        if (!trial->arrays[k])
            return false;
    }
    if (!modelc_job_run(job, &(modelc_destination){.arrays = trial->arrays}, message))
        return take_library_error(g_steal_pointer(message), error);
    return convert_results(trial, error);
}

const modelc_result *trial_result(const trial_batch *trial, const char *name)
{
    size_t count;
    const modelc_result *results = modelc_job_results(trial->job, &count);
    for (size_t k = 0; k < count; k++)
        if (results[k].kind != MODELC_RESULT_DRAWS && !strcmp(results[k].name, name))
            return &results[k];
    return nullptr;
}

const double *trial_values(const trial_batch *trial, const modelc_result *result, size_t problem)
{
    size_t count;
    const double *values = trial->arrays[result - modelc_job_results(trial->job, &count)];
    return values + problem * result->length;
}

void trial_free(trial_batch *trial)
{
    modelc_job_free(trial->job);
    g_array_unref(trial->inputs);
    g_ptr_array_unref(trial->owned);
    g_free(trial);
}

const modelc_input *input_of_run(const report_request *request, const char *name)
{
    for (size_t k = 0; request->bound && k < request->bound->batch.input_count; k++) {
        const modelc_input *input = &request->bound->batch.inputs[k];
        if (input->role == MODELC_VALUE && !strcmp(input->name, name))
            return input;
    }
    return nullptr;
}

data_array *input_values(const report_request *request, const char *name, size_t problem)
{
    const modelc_input *input = input_of_run(request, name);
    if (!input)
        return nullptr;
    extents shape = extents_of(input->shape, input->rank);
    const void *stored = input->values;
    g_autofree void *copy = nullptr;
    if (input->layout == MODELC_RAGGED) {
        const size_t *starts = request->bound->batch.row_starts;
        shape.axes[0] = starts[problem + 1] - starts[problem];
        stored = (const char *)stored + starts[problem] * item_bytes(input, 1);
    } else if (input->layout == MODELC_PER_PROBLEM) {
        stored = copy = checked_alloc(1, item_bytes(input, 0), name, nullptr);
        if (!copy || !read_problem(input, problem, copy))
            return nullptr;
    }
    data_array *array = data_array_of_doubles(name, &shape, nullptr);
    data_array like = {.type = input->type, .scale = input->scale, .offset = input->offset};
    if (array)
        data_array_decode(&like, array->values, stored, extents_count(&shape));
    return array;
}

size_t longest_input(const report_request *request)
{
    size_t longest = 1;
    for (size_t k = 0; k < request->bound->batch.input_count; k++) {
        const modelc_input *input = &request->bound->batch.inputs[k];
        if (input->layout != MODELC_SHARED ||
            find_model_variable(request->model, input->name)->is_observed)
            longest = MAX(longest, item_bytes(input, 0) / modelc_type_size(input->type));
    }
    return longest;
}
