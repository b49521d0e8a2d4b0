#include "model/recording.h"

#include "ir/expand.h"
#include "runtime/kernels/contract.h"

#include <inttypes.h>

#define TEXT(...) arena_printf(model->arena, __VA_ARGS__)

/* Of a parameter whose draws are not kept, so many elements still decide the status. */
enum { WATCHED_ELEMENTS = 32 };

typedef struct {
    Model *model;
    Rewrite *decoding, *unrolling;
    Node *log_likelihood, *log_prior;
    GHashTable *rows;    /* From a subject to one more than its first row. */
    GHashTable *running; /* The same for its place among the running summaries. */
    int64_t row_count, judged_rows, running_length, *value_rows;
    Steps steps;
} Recorder;

static Node *decoded(Recorder *recorder, Node *value)
{
    return rewrite(recorder->unrolling, rewrite(recorder->decoding, value));
}

/* The chain already has the cost, so only the small terms are computed again. Those of a spread
 * model are not small. */
static void split_density(Recorder *recorder, Factors factors)
{
    Ir *ir = recorder->model->ir;
    unsigned priors = KIND(FACTOR_PRIOR), others = priors | KIND(FACTOR_JACOBIAN);
    Node *cost = recorder->model->is_spread
                     ? total_cost(ir, factors, ~others)
                     : ir_binary(ir, IR_SUB, known_cost(ir), total_cost(ir, factors, others));
    recorder->log_likelihood = ir_binary(ir, IR_SUB, total_offset(ir, factors, ~others), cost);
    recorder->log_prior = total_log_density(ir, factors, priors);
}

static void keep_rows(Recorder *recorder, const char *subject, Node *index, Node *value,
                      bool is_wrapped)
{
    Ir *ir = recorder->model->ir;
    Node *row = ir_integer(ir, recorder->row_count);
    add_statement(ir, add_loop(ir, &recorder->steps, LOOP_PLAIN, index, nullptr),
                  arena_printf(ir->arena, "keep_draw(record, $0, %s); /* %s */",
                               is_wrapped ? "nearest[$0]" : "$1", subject),
                  index ? ir_binary(ir, IR_ADD, row, index) : row, is_wrapped ? nullptr : value,
                  nullptr);
    g_hash_table_insert(recorder->rows, (char *)subject, GSIZE_TO_POINTER(recorder->row_count + 1));
    recorder->row_count += index ? index->operands[0]->value.integer : 1;
}

static size_t first_place(GHashTable *places, const Result *result)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(places, result->subject)) - 1;
}

static void keep_running(Recorder *recorder, const Result *result)
{
    Model *model = recorder->model;
    add_statement(model->ir,
                  add_loop(model->ir, &recorder->steps, LOOP_PLAIN, result->index, nullptr),
                  TEXT("keep_running(running, %" PRId64 " + $0, $1); /* %s */",
                       recorder->running_length, result->subject),
                  result->index, decoded(recorder, result->value), nullptr);
    g_hash_table_insert(recorder->running, (char *)result->subject,
                        GSIZE_TO_POINTER(recorder->running_length + 1));
    recorder->running_length += result->length;
}

/* Golden steps scatter the watched elements over every axis. */
static void keep_judged_rows(Recorder *recorder, const Parameter *parameter)
{
    Model *model = recorder->model;
    Ir *ir = model->ir;
    Node *index = parameter->shape.index;
    Node *value = decoded(recorder, parameter->stands_for ? parameter->stands_for
                                                          : parameter_element(model, parameter));
    int64_t length = shape_length(&parameter->shape);
    if (!is_summarised_running(model, length)) {
        keep_rows(recorder, parameter->name, index, value, parameter->wrapped);
        return;
    }
    Node *watched = ir_index(ir, 0, ir_integer(ir, WATCHED_ELEMENTS));
    Node *step = ir_integer(ir, (int64_t)(GOLDEN_SHARE * (double)length));
    Node *position =
        ir_binary(ir, IR_MOD, ir_binary(ir, IR_MUL, step, watched), index->operands[0]);
    keep_rows(recorder, TEXT("some of %s", parameter->name), watched,
              ir_substitute(ir, value, index, position), false);
}

static void save_draws(Recorder *recorder, const Result *result)
{
    Ir *ir = recorder->model->ir;
    Node *value = result->value      ? decoded(recorder, result->value)
                  : result->is_prior ? recorder->log_prior
                                     : recorder->log_likelihood;
    int64_t elements = result->length / result->shape[0] / result->shape[1];
    put_result(ir, add_loop(ir, &recorder->steps, LOOP_PLAIN, result->index, nullptr), result,
               arena_printf(ir->arena, "record->draw * %" PRId64 " + $0", elements),
               result->is_diagnostic ? arena_printf(ir->arena, "record->%s", result->name) : "$1",
               result->is_diagnostic ? nullptr : value);
}

/* A hidden parameter's first rows hold what it stands for, so WAIC needs more. */
static int64_t *keep_own_values(Recorder *recorder)
{
    Model *model = recorder->model;
    int64_t *rows = NEW_ARRAY(model->arena, int64_t, model->parameters.count), *row = rows;
    EACH_ITEM (Parameter, parameter, model->parameters) {
        bool needs_rows = parameter->role == ROLE_FREE && parameter->stands_for;
        *row++ = needs_rows ? recorder->row_count : parameter->position;
        if (needs_rows)
            keep_rows(recorder, "a hidden value", parameter->shape.index,
                      decoded(recorder, parameter_element(model, parameter)), false);
    }
    return rows;
}

static Steps record(Recorder *recorder, Results results)
{
    Model *model = recorder->model;
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE)
            keep_judged_rows(recorder, parameter);
    /* It shows the few directions that the data constrain, which single elements could hide. */
    if (model->is_spread && (recorder->log_likelihood->reads & READS_PARAMETERS))
        keep_rows(recorder, "the log likelihood", nullptr, recorder->log_likelihood, false);
    recorder->judged_rows = recorder->row_count;
    EACH_ITEM (Result, result, results) {
        bool is_summary = result->kind == RESULT_SUMMARY || result->kind == RESULT_BEST;
        if (result->is_running && !g_hash_table_contains(recorder->running, result->subject))
            keep_running(recorder, result);
        if (is_summary && !result->is_running &&
            !g_hash_table_contains(recorder->rows, result->subject))
            keep_rows(recorder, result->subject, result->index, decoded(recorder, result->value),
                      false);
        if (result->kind == RESULT_DRAWS)
            save_draws(recorder, result);
    }
    if (find_result(results, RESULT_WAIC))
        recorder->value_rows = keep_own_values(recorder);
    if (find_result(results, RESULT_BEST))
        keep_rows(recorder, "the log density", nullptr,
                  ir_binary(model->ir, IR_ADD, recorder->log_likelihood, recorder->log_prior),
                  false);
    if (recorder->row_count > MAX_ROWS || recorder->running_length > MAX_EXTENT)
        fail(model->diagnostics, (Span){}, "choose some with `--only`",
             "at most %d values a problem can be summarised", MAX_ROWS);
    return recorder->steps;
}

/* The status needs the parameters' ranks in any case. */
static int64_t ranked_rows(const Recorder *recorder, Results results)
{
    int64_t count = recorder->judged_rows;
    EACH_ITEM (Result, result, results) {
        size_t row = first_place(recorder->rows, result);
        if (result->kind == RESULT_SUMMARY && !result->is_running &&
            result->summary != SUMMARY_MEAN && result->summary != SUMMARY_SD)
            count = MAX(count, (int64_t)row + result->length);
    }
    return count;
}

static Steps summarise(Recorder *recorder, Results results)
{
    Model *model = recorder->model;
    Steps steps = {};
    EACH_ITEM (Result, result, results) {
        size_t row = first_place(recorder->rows, result);
        const char *const VALUES[RESULT_KIND_COUNT] = {
            [RESULT_SUMMARY] = TEXT("SUMMARY(record, %zu + $0, %d)", row, result->summary),
            [RESULT_BEST] = TEXT("DRAW(record, %zu + $0, record->draw)", row),
            [RESULT_STATUS] = "out->status",
            [RESULT_OBSERVATIONS] = "(int)outcome->observations",
            [RESULT_DIAGNOSTIC] = TEXT("outcome->%s", result->name),
            [RESULT_ACCEPTANCE] = "outcome->acceptance",
            [RESULT_MULTIVARIATE_ESS] = "outcome->multivariate_ess"};
        if (VALUES[result->kind] && !result->is_running)
            put_result(model->ir, add_loop(model->ir, &steps, LOOP_PLAIN, result->index, nullptr),
                       result, "$0", VALUES[result->kind], nullptr);
        if (result->kind == RESULT_COVARIANCE)
            add_statement(
                model->ir, &steps,
                TEXT("put_draws_covariance(%s, outcome);", result_place(model->arena, result)),
                nullptr, nullptr, nullptr);
    }
    return steps;
}

static Steps sum_up(Recorder *recorder, Results results)
{
    Model *model = recorder->model;
    Steps steps = {};
    EACH_ITEM (Result, result, results)
        if (result->is_running)
            put_result(model->ir, add_loop(model->ir, &steps, LOOP_TEAM, result->index, nullptr),
                       result, "$0",
                       TEXT("running_summary(scratch, options, out->problem, %zu + $0, %d)",
                            first_place(recorder->running, result), result->summary),
                       nullptr);
    return steps;
}

Steps add_recording(Model *model, Interface *interface, Factors factors, Results results)
{
    Arena *arena = model->arena;
    Recorder recorder = {model, decoding_create(model, SCALE_REPORTED), unrolling_create(model->ir),
                         .rows = arena_name_map(arena), .running = arena_name_map(arena)};
    split_density(&recorder, factors);
    Steps steps = record(&recorder, results);
    interface_add(
        model, interface, "Writes the results.",
        "void model_summarise(const Record *record, const Outcome *outcome, const Output *out)",
        summarise(&recorder, results), false);
    if (model->is_spread)
        interface_add(model, interface, "Writes the running summaries.",
                      "void model_sum_up(const Problem *problem, global const uchar *scratch, "
                      "Options options, const Output *out)",
                      sum_up(&recorder, results), false);
    interface->rows = recorder.row_count;
    interface->value_rows = recorder.value_rows;
    interface->ranked_rows = ranked_rows(&recorder, results);
    interface->running_length = recorder.running_length;
    interface_set(arena, interface, "JUDGED", recorder.judged_rows);
    interface_set(arena, interface, "ROWS", interface->rows);
    interface_set(arena, interface, "WANTS_BEST", find_result(results, RESULT_BEST) != nullptr);
    interface_set(arena, interface, "WANTS_JOINT",
                  find_result(results, RESULT_COVARIANCE) ||
                      find_result(results, RESULT_MULTIVARIATE_ESS));
    return steps;
}
