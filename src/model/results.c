/* Lists a run's results, and narrows the list to those that the caller wants. */
#include "model/results.h"

#include "base/rounding.h"
#include "runtime/kernels/contract.h"

#include <string.h>

/* For one problem. A solver's must leave the device room for its work. */
enum { MOST_SOLVED_GB = 1, MOST_COMPUTED_GB = 32, LARGE_RESULT_ALIGNMENT = 256 };

Result result_of(const char *name, Span span, const Shape *shape, Node *value)
{
    Result result = {RESULT_ESTIMATE,
                     name,
                     name,
                     span,
                     shape->rank,
                     .length = shape_length(shape),
                     .index = shape->index,
                     .value = value};
    for (int axis = 0; axis < shape->rank; axis++) {
        result.shape[axis] = shape->extents[axis]->value.integer;
        result.axes[axis] = shape->names[axis];
    }
    return result;
}

static void add_derived(Model *model, Results *results, Result result, ResultKind kind,
                        const char *suffix)
{
    result.kind = kind;
    result.name = arena_printf(model->arena, "%s_%s", result.subject, suffix);
    PUSH(model->arena, *results, result);
}

static void add_scalar(Model *model, Results *results, ResultKind kind, const char *name)
{
    PUSH(model->arena, *results, (Result){kind, name, name, .length = 1});
}

/* The parameters and outputs. A fit has no random numbers, and a sampler no use for constants. An
 * empty parameter could not be read back. */
static Results subjects(Model *model)
{
    Results results = {};
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (!parameter->is_hidden && shape_length(&parameter->shape) &&
            (model->purpose != PURPOSE_SAMPLE || parameter->role != ROLE_FIXED))
            PUSH(model->arena, results,
                 result_of(parameter->name, parameter->span, &parameter->shape,
                           parameter_element(model, parameter)));
    EACH_ITEM (Output, output, model->outputs)
        if (model->purpose != PURPOSE_FIT || !output->is_random)
            PUSH(model->arena, results,
                 result_of(output->name, output->span, &output->shape, output->value));
    return results;
}

static void add_covariance(Model *model, Results *results, int64_t size)
{
    PUSH(model->arena, *results,
         (Result){RESULT_COVARIANCE, "covariance", "covariance", .rank = 2, .shape = {size, size},
                  .length = size * size});
}

static Results fit_results(Model *model, ResultChoice choice)
{
    Results results = {}, estimates = subjects(model);
    EACH_ITEM (Result, result, estimates) {
        PUSH(model->arena, results, *result);
        if (!model->objective_sign && !choice.lacks_errors)
            add_derived(model, &results, *result, RESULT_ERROR, "se");
    }
    int64_t elements = 0;
    EACH_ITEM (Parameter, parameter, model->parameters)
        elements += parameter->is_hidden ? 0 : shape_length(&parameter->shape);
    if (choice.covariance && (model->objective_sign || elements > 2L * MAX_IN_MATRIX))
        fail(model->diagnostics, (Span){}, nullptr,
             "a covariance needs a statistical model with at most %d parameters",
             2 * MAX_IN_MATRIX);
    if (choice.covariance)
        add_covariance(model, &results, elements);
    if (model->objective_sign)
        add_scalar(model, &results, RESULT_OBJECTIVE, "objective");
    add_scalar(model, &results, RESULT_STATUS, "status");
    add_scalar(model, &results, RESULT_ITERATIONS, "iterations");
    if (!model->objective_sign) {
        add_scalar(model, &results, RESULT_OBSERVATIONS, "n_obs");
        add_scalar(model, &results, RESULT_LOGLIK, "loglik");
        add_scalar(model, &results, RESULT_AIC, "aic");
        add_scalar(model, &results, RESULT_BIC, "bic");
        if (choice.hessian_error)
            add_scalar(model, &results, RESULT_HESSIAN_ERROR, "hessian_error");
    }
    return results;
}

void add_draw_axes(Model *model, Result *result, ResultChoice choice)
{
    if (result->rank + 2 > MAX_RANK)
        fail(model->diagnostics, result->span, nullptr,
             "an array with a value for each draw can have at most %d axes", MAX_RANK - 2);
    memmove(result->shape + 2, result->shape, sizeof *result->shape * (size_t)result->rank);
    memmove(result->axes + 2, result->axes, sizeof *result->axes * (size_t)result->rank);
    result->axes[0] = result->axes[1] = nullptr;
    result->rank += 2;
    result->shape[0] = choice.chains;
    result->shape[1] = choice.draws;
    result->length *= result->shape[0] * result->shape[1];
}

static void add_diagnostics(Model *model, Results *results, const char *const *names)
{
    for (; *names; names++) {
        add_scalar(model, results, RESULT_DIAGNOSTIC, *names);
        results->items[results->count - 1].is_diagnostic = true;
    }
}

bool is_summarised_running(const Model *model, int64_t length)
{
    enum { LONGEST_KEPT = 512 };
    return model->is_spread && length > LONGEST_KEPT;
}

static Results sampler_results(Model *model, ResultChoice choice)
{
#define SUMMARY_WORD(NAME, word) word,
    static const char *const WORDS[] = {EACH_SUMMARY(SUMMARY_WORD)};
    Results results = {}, sampled = subjects(model);
    EACH_ITEM (Result, result, sampled) {
        Result summary = *result;
        summary.is_running = is_summarised_running(model, result->length);
        for (; summary.summary < SUMMARY_COUNT; summary.summary++)
            if (!summary.is_running || summary.summary <= SUMMARY_SD ||
                summary.summary == SUMMARY_RHAT)
                add_derived(model, &results, summary, RESULT_SUMMARY, WORDS[summary.summary]);
        if (choice.best && !summary.is_running)
            add_derived(model, &results, *result, RESULT_BEST, "best");
    }
    if ((choice.covariance || choice.multivariate_ess) && model->free_count > MAX_IN_MATRIX)
        fail(model->diagnostics, (Span){}, "save the draws instead",
             "a covariance or a multivariate effective sample size can have at most %d parameters",
             MAX_IN_MATRIX);
    if (choice.covariance)
        add_covariance(model, &results, model->free_count);
    if (choice.multivariate_ess)
        add_scalar(model, &results, RESULT_MULTIVARIATE_ESS, "multivariate_ess");
    add_scalar(model, &results, RESULT_STATUS, "status");
    add_scalar(model, &results, RESULT_ACCEPTANCE, "acceptance");
    if (!model->objective_sign)
        add_scalar(model, &results, RESULT_OBSERVATIONS, "n_obs");
    if (choice.waic) {
        add_scalar(model, &results, RESULT_WAIC, "elpd_waic");
        add_scalar(model, &results, RESULT_WAIC, "elpd_waic_se");
        add_scalar(model, &results, RESULT_WAIC, "p_waic");
    }
    add_scalar(model, &sampled, RESULT_DRAWS, "log_likelihood");
    add_scalar(model, &sampled, RESULT_DRAWS, "log_prior");
    sampled.items[sampled.count - 1].is_prior = true;
    if (choice.has_trajectories) {
        add_diagnostics(model, &results,
                        (const char *[]){"divergences", "step_size", "mean_steps", "max_depth_hits",
                                         "bfmi", choice.has_trees ? "mean_depth" : nullptr,
                                         nullptr});
        add_diagnostics(model, &sampled,
                        (const char *[]){"diverging", "hamiltonian",
                                         choice.has_trees ? "tree_depth" : nullptr, nullptr});
    }
    if (!choice.chains)
        return results;
    EACH_ITEM (Result, result, sampled) {
        result->kind = RESULT_DRAWS;
        add_draw_axes(model, result, choice);
        PUSH(model->arena, results, *result);
    }
    return results;
}

static Results simulation_results(Model *model)
{
    Results results = subjects(model);
    EACH_ITEM (Datum, datum, model->data) {
        PUSH(model->arena, results,
             result_of(datum->name, datum->span, &datum->shape, datum->value));
        results.items[results.count - 1].kind = RESULT_DATA;
    }
    if (!results.count)
        fail(model->diagnostics, (Span){}, nullptr,
             "there is nothing to draw: the model has no parameter or output, and all its data are "
             "given");
    add_scalar(model, &results, RESULT_STATUS, "status");
    return results;
}

/* A summary goes by its subject's name as well as its own. */
static bool is_named(const Result *result, const char *name)
{
    bool is_summary = result->kind == RESULT_SUMMARY || result->kind == RESULT_BEST;
    return strcmp(result->name, name) == 0 || (is_summary && strcmp(result->subject, name) == 0);
}

static void require_known(Model *model, Results results, const char *name)
{
    Suggestion suggestion = {.wanted = name};
    GString *names = g_string_append(arena_string(model->arena), "the results are");
    EACH_ITEM (Result, result, results) {
        if (is_named(result, name))
            return;
        suggestion_consider(&suggestion, result->name);
        g_string_append_printf(names, "%s %s", result == results.items ? "" : ",", result->name);
    }
    fail(model->diagnostics, (Span){}, suggestion_text(model->arena, &suggestion, names->str),
         "there is no result named `%s`", name);
}

static bool is_wanted(const Result *result, ResultChoice choice)
{
    for (size_t k = 0; k < choice.only_count; k++)
        if (is_named(result, choice.only[k]))
            return true;
    return !choice.only_count || result->kind == RESULT_STATUS ||
           result->kind == RESULT_COVARIANCE || result->kind == RESULT_MULTIVARIATE_ESS ||
           result->kind == RESULT_WAIC || (result->kind == RESULT_DRAWS && !result->value);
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
    Results all = model->purpose == PURPOSE_FIT      ? fit_results(model, choice)
                  : model->purpose == PURPOSE_SAMPLE ? sampler_results(model, choice)
                                                     : simulation_results(model);
    return choose_results(model, all, choice);
}

Results choose_results(Model *model, Results all, ResultChoice choice)
{
    Results wanted = {};
    bool is_solved = model->purpose == PURPOSE_FIT || model->purpose == PURPOSE_SAMPLE;
    int64_t most_gb = is_solved && !model->is_spread ? MOST_SOLVED_GB : MOST_COMPUTED_GB;
    for (size_t k = 0; k < choice.only_count; k++)
        require_known(model, all, choice.only[k]);
    EACH_ITEM (Result, result, all) {
        if (!is_wanted(result, choice))
            continue;
        result->element_bytes = result->kind == RESULT_STATUS ? 1
                                : is_count(result)            ? 4
                                : result->is_whole            ? 8
                                                              : choice.real_bytes;
        result->bytes_before = result_bytes(wanted);
        PUSH(model->arena, wanted, *result);
        if (result->length > most_gb << 30 || result_bytes(wanted) > most_gb << 30)
            fail(model->diagnostics, result->span, nullptr,
                 "one problem's results would be over %d GB", (int)most_gb);
    }
    model->has_large_results = result_bytes(wanted) >= LARGE_RESULT_BYTES;
    for (int k = 1; k < wanted.count && model->has_large_results; k++)
        wanted.items[k].bytes_before =
            ROUND_UP(result_bytes((Results){wanted.items, k}), LARGE_RESULT_ALIGNMENT);
    require_distinct(model, wanted);
    return wanted;
}

const Result *find_result(Results results, ResultKind kind)
{
    EACH_ITEM (Result, result, results)
        if (result->kind == kind)
            return result;
    return nullptr;
}

bool wants_errors(Results results)
{
    return find_result(results, RESULT_ERROR) || find_result(results, RESULT_COVARIANCE) ||
           find_result(results, RESULT_HESSIAN_ERROR);
}

int64_t result_bytes(Results results)
{
    const Result *last = results.count ? &results.items[results.count - 1] : nullptr;
    return last ? last->bytes_before + last->length * last->element_bytes : 0;
}

bool is_count(const Result *result)
{
    return result->kind == RESULT_ITERATIONS || result->kind == RESULT_OBSERVATIONS;
}
