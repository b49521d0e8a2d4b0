/* Lists a fit's results, and narrows the list to those that the caller wants. */
#include "model/results.h"

#include <string.h>

enum { MAX_RESULT_BYTES = 1 << 30 };

static Result estimate(const char *name, Span span, const Shape *shape, Node *value)
{
    Result result = {RESULT_ESTIMATE,
                     name,
                     name,
                     span,
                     shape->rank,
                     .length = shape_length(shape),
                     .index = shape->index,
                     .value = value};
    for (int axis = 0; axis < shape->rank; axis++)
        result.shape[axis] = shape->extents[axis]->value.integer;
    return result;
}

static void add_estimate(Model *model, Results *results, Result result)
{
    PUSH(model->arena, *results, result);
    if (model->objective_sign)
        return;
    result.kind = RESULT_ERROR;
    result.name = arena_printf(model->arena, "%s_se", result.subject);
    PUSH(model->arena, *results, result);
}

static void add_scalar(Model *model, Results *results, ResultKind kind, const char *name)
{
    PUSH(model->arena, *results, (Result){kind, name, name, .length = 1});
}

static Results all_results(Model *model, bool covariance)
{
    Results results = {0};
    int64_t elements = 0;
    EACH_ITEM (Parameter, parameter, model->parameters) {
        elements += shape_length(&parameter->shape);
        add_estimate(model, &results,
                     estimate(parameter->name, parameter->span, &parameter->shape,
                              parameter_element(model, parameter)));
    }
    EACH_ITEM (Output, output, model->outputs)
        add_estimate(model, &results,
                     estimate(output->name, output->span, &output->shape, output->value));
    if (covariance && (model->objective_sign || elements > 2L * MAX_PARAMETERS))
        fail(model->diagnostics, (Span){0}, NULL,
             "a covariance needs a statistical model with at most %d parameters",
             2 * MAX_PARAMETERS);
    if (covariance)
        PUSH(model->arena, results,
             (Result){RESULT_COVARIANCE, "covariance", "covariance", .rank = 2,
                      .shape = {elements, elements}, .length = elements * elements});
    if (model->objective_sign)
        add_scalar(model, &results, RESULT_OBJECTIVE, "objective");
    add_scalar(model, &results, RESULT_STATUS, "status");
    add_scalar(model, &results, RESULT_ITERATIONS, "iterations");
    if (!model->objective_sign) {
        add_scalar(model, &results, RESULT_OBSERVATIONS, "n_obs");
        add_scalar(model, &results, RESULT_LOGLIK, "loglik");
        add_scalar(model, &results, RESULT_AIC, "aic");
        add_scalar(model, &results, RESULT_BIC, "bic");
    }
    return results;
}

static void require_known(Model *model, Results results, const char *name)
{
    Suggestion suggestion = {.wanted = name};
    GString *names = g_string_append(arena_string(model->arena), "the results are");
    EACH_ITEM (Result, result, results) {
        if (strcmp(result->name, name) == 0)
            return;
        suggestion_consider(&suggestion, result->name);
        g_string_append_printf(names, "%s %s", result == results.items ? "" : ",", result->name);
    }
    fail(model->diagnostics, (Span){0}, suggestion_text(model->arena, &suggestion, names->str),
         "there is no result named `%s`", name);
}

static bool is_wanted(const Result *result, ResultChoice choice)
{
    for (size_t k = 0; k < choice.only_count; k++)
        if (strcmp(choice.only[k], result->name) == 0)
            return true;
    return !choice.only_count || result->kind == RESULT_STATUS || result->kind == RESULT_COVARIANCE;
}

/* Results become files, and some file systems ignore letter case. */
static void require_distinct(Model *model, Results results)
{
    GHashTable *seen = arena_name_map(model->arena);
    EACH_ITEM (Result, result, results) {
        char *key = arena_own(model->arena, g_utf8_casefold(result->name, -1), g_free);
        const Result *other = g_hash_table_lookup(seen, key);
        if (other)
            fail(model->diagnostics, result->span.source ? result->span : other->span,
                 "rename one; names of results must differ by more than letter case",
                 "the results `%s` and `%s` would have the same name", other->name, result->name);
        g_hash_table_insert(seen, key, result);
    }
}

Results list_results(Model *model, ResultChoice choice)
{
    Results all = all_results(model, choice.covariance), wanted = {0};
    for (size_t k = 0; k < choice.only_count; k++)
        require_known(model, all, choice.only[k]);
    EACH_ITEM (Result, result, all) {
        if (!is_wanted(result, choice))
            continue;
        bool is_count = result->kind == RESULT_ITERATIONS || result->kind == RESULT_OBSERVATIONS;
        result->element_bytes = result->kind == RESULT_STATUS ? 1
                                : is_count                    ? 4
                                                              : choice.real_bytes;
        result->bytes_before = result_bytes(wanted);
        PUSH(model->arena, wanted, *result);
        if (result_bytes(wanted) > MAX_RESULT_BYTES)
            fail(model->diagnostics, result->span, NULL,
                 "one problem's results would be over 1 GB");
    }
    require_distinct(model, wanted);
    return wanted;
}

const Result *find_result(Results results, ResultKind kind)
{
    EACH_ITEM (Result, result, results)
        if (result->kind == kind)
            return result;
    return NULL;
}

int64_t result_bytes(Results results)
{
    const Result *last = results.count ? &results.items[results.count - 1] : NULL;
    return last ? last->bytes_before + last->length * last->element_bytes : 0;
}
