/* What a sampler needs beyond an optimiser's routines: wraps, widths, and the keeping of draws. */
#include "model/sampling.h"

#include "ir/expand.h"
#include "runtime/kernels/contract.h"

#include <inttypes.h>

#define PROBLEM "const Problem *problem"
#define TEXT(...) arena_printf(model->arena, __VA_ARGS__)

static void add_wraps(Model *model, Interface *interface)
{
    Ir *ir = model->ir;
    Rewrite *decoding = decoding_create(model, SCALE_REPORTED);
    Steps wraps = {0}, groups = {0};
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (!parameter->wrapped)
            continue;
        Node *position = coordinate_position(ir, parameter);
        add_statement(ir, &wraps, TEXT("wrapped[$0] = $1; /* %s */", parameter->name), position,
                      rewrite(decoding, parameter_element(model, parameter)), NULL);
        add_statement(ir, &groups, "group[$0] = $1;", position,
                      ir_integer(ir, parameter->wrap_group), NULL);
    }
    interface_set(model->arena, interface, "WRAPPED", wraps.count);
    interface_add(model, interface, "The proposal callback: the canonical equivalent of a point.",
                  "void model_wrap(" PROBLEM ", const real *x, real *wrapped)", wraps, false);
    interface_add(model, interface, "Which coordinates are wrapped together, numbered from 1.",
                  "void model_wrap_groups(" PROBLEM ", int *group)", groups, false);
}

static bool is_whole(G_GNUC_UNUSED const Model *model, const Parameter *parameter)
{
    return parameter->is_integer;
}

static void add_coordinate_facts(Model *model, Interface *interface)
{
    Ir *ir = model->ir;
    Rewrite *decoding = decoding_create(model, SCALE_REPORTED);
    Steps widths = {0};
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_FREE || !parameter->step)
            continue;
        Node *slope = ir_unary(ir, IR_EXP, log_jacobian(model, parameter));
        add_statement(ir, add_loop(ir, &widths, LOOP_PLAIN, parameter->shape.index, NULL),
                      "width[$0] = $1;", coordinate_position(ir, parameter),
                      rewrite(decoding, ir_binary(ir, IR_DIV, parameter->step, slope)), NULL);
    }
    interface_add(model, interface, "Each `step`, as a width of its coordinate at x.",
                  "void model_widths(" PROBLEM ", const real *x, real *width)", widths, false);
    interface_add(model, interface, "Whether a coordinate is rounded to a whole number.",
                  "bool model_is_whole(int k)", coordinate_test(model, is_whole), false);
}

typedef struct {
    Model *model;
    Rewrite *decoding, *unrolling;
    Node *log_likelihood, *log_prior;
    GHashTable *rows; /* From a subject to one more than its first row. */
    int64_t row_count, *value_rows;
    Steps steps;
} Recorder;

static Node *decoded(Recorder *recorder, Node *value)
{
    return rewrite(recorder->unrolling, rewrite(recorder->decoding, value));
}

/* The chain already has the cost, so only the small terms are computed again. */
static void split_density(Recorder *recorder, Factors factors)
{
    Ir *ir = recorder->model->ir;
    unsigned priors = KIND(FACTOR_PRIOR), others = priors | KIND(FACTOR_JACOBIAN);
    Node *cost = ir_binary(ir, IR_SUB, known_cost(ir), total_cost(ir, factors, others));
    recorder->log_likelihood = ir_binary(ir, IR_SUB, total_offset(ir, factors, ~others), cost);
    recorder->log_prior =
        ir_binary(ir, IR_SUB, total_offset(ir, factors, priors), total_cost(ir, factors, priors));
}

static void keep_rows(Recorder *recorder, const char *subject, Node *index, Node *value,
                      bool is_wrapped)
{
    Ir *ir = recorder->model->ir;
    Node *row = ir_integer(ir, recorder->row_count);
    add_statement(ir, add_loop(ir, &recorder->steps, LOOP_PLAIN, index, NULL),
                  arena_printf(ir->arena, "keep_draw(record, $0, %s); /* %s */",
                               is_wrapped ? "nearest[$0]" : "$1", subject),
                  index ? ir_binary(ir, IR_ADD, row, index) : row, is_wrapped ? NULL : value, NULL);
    g_hash_table_insert(recorder->rows, (char *)subject, GSIZE_TO_POINTER(recorder->row_count + 1));
    recorder->row_count += index ? index->operands[0]->value.integer : 1;
}

static void save_draws(Recorder *recorder, const Result *result)
{
    Ir *ir = recorder->model->ir;
    Node *value = result->value      ? decoded(recorder, result->value)
                  : result->is_prior ? recorder->log_prior
                                     : recorder->log_likelihood;
    int64_t elements = result->length / result->shape[0] / result->shape[1];
    put_result(ir, add_loop(ir, &recorder->steps, LOOP_PLAIN, result->index, NULL), result,
               arena_printf(ir->arena, "record->draw * %" PRId64 " + $0", elements),
               result->is_diagnostic ? arena_printf(ir->arena, "record->%s", result->name) : "$1",
               result->is_diagnostic ? NULL : value);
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
            keep_rows(recorder, parameter->name, parameter->shape.index,
                      decoded(recorder, parameter->stands_for
                                            ? parameter->stands_for
                                            : parameter_element(model, parameter)),
                      parameter->wrapped);
    EACH_ITEM (Result, result, results) {
        bool needs_rows = result->kind == RESULT_SUMMARY || result->kind == RESULT_BEST;
        if (needs_rows && !g_hash_table_contains(recorder->rows, result->subject))
            keep_rows(recorder, result->subject, result->index, decoded(recorder, result->value),
                      false);
        if (result->kind == RESULT_DRAWS)
            save_draws(recorder, result);
    }
    if (find_result(results, RESULT_WAIC))
        recorder->value_rows = keep_own_values(recorder);
    if (find_result(results, RESULT_BEST))
        keep_rows(recorder, "the log density", NULL,
                  ir_binary(model->ir, IR_ADD, recorder->log_likelihood, recorder->log_prior),
                  false);
    if (recorder->row_count > MAX_ROWS)
        fail(model->diagnostics, (Span){0}, "choose some with `--only`",
             "at most %d values a problem can be summarised", MAX_ROWS);
    return recorder->steps;
}

/* The status needs the parameters' ranks in any case. */
static int64_t ranked_rows(const Recorder *recorder, Results results)
{
    int64_t count = recorder->model->free_count;
    EACH_ITEM (Result, result, results) {
        size_t row = GPOINTER_TO_SIZE(g_hash_table_lookup(recorder->rows, result->subject)) - 1;
        if (result->kind == RESULT_SUMMARY && result->summary != SUMMARY_MEAN &&
            result->summary != SUMMARY_SD)
            count = MAX(count, (int64_t)row + result->length);
    }
    return count;
}

static Steps summarise(Recorder *recorder, Results results)
{
    Model *model = recorder->model;
    Steps steps = {0};
    EACH_ITEM (Result, result, results) {
        size_t row = GPOINTER_TO_SIZE(g_hash_table_lookup(recorder->rows, result->subject)) - 1;
        const char *const VALUES[RESULT_KIND_COUNT] = {
            [RESULT_SUMMARY] = TEXT("SUMMARY(record, %zu + $0, %d)", row, result->summary),
            [RESULT_BEST] = TEXT("DRAW(record, %zu + $0, record->draw)", row),
            [RESULT_STATUS] = "out->status",
            [RESULT_OBSERVATIONS] = "(int)outcome->observations",
            [RESULT_DIAGNOSTIC] = TEXT("outcome->%s", result->name),
            [RESULT_ACCEPTANCE] = "outcome->acceptance",
            [RESULT_MULTIVARIATE_ESS] = "outcome->multivariate_ess"};
        if (VALUES[result->kind])
            put_result(model->ir, add_loop(model->ir, &steps, LOOP_PLAIN, result->index, NULL),
                       result, "$0", VALUES[result->kind], NULL);
        if (result->kind == RESULT_COVARIANCE)
            add_statement(
                model->ir, &steps,
                TEXT("put_draws_covariance(%s, outcome);", result_place(model->arena, result)),
                NULL, NULL, NULL);
    }
    return steps;
}

void add_sampler_routines(Model *model, Interface *interface, Factors factors, Results results)
{
    add_wraps(model, interface);
    add_coordinate_facts(model, interface);
    Recorder recorder = {model, decoding_create(model, SCALE_REPORTED), unrolling_create(model->ir),
                         .rows = arena_name_map(model->arena)};
    split_density(&recorder, factors);
    interface_add(
        model, interface, "Keeps one draw. `nearest` is x's equivalent nearest the mode.",
        "void model_record(" PROBLEM
        ", real cost, const real *x, const real *nearest, const Record *record, const Output *out)",
        record(&recorder, results), false);
    interface_add(
        model, interface, "Writes the results.",
        "void model_summarise(const Record *record, const Outcome *outcome, const Output *out)",
        summarise(&recorder, results), false);
    interface->rows = recorder.row_count;
    interface->value_rows = recorder.value_rows;
    interface->ranked_rows = ranked_rows(&recorder, results);
    interface_set(model->arena, interface, "ROWS", interface->rows);
    interface_set(model->arena, interface, "WANTS_BEST", find_result(results, RESULT_BEST) != NULL);
    interface_set(model->arena, interface, "WANTS_JOINT",
                  find_result(results, RESULT_COVARIANCE) ||
                      find_result(results, RESULT_MULTIVARIATE_ESS));
}

Interface build_sampler_interface(Model *model, Results results, Summing summing)
{
    if (model->free_count > MAX_IN_MATRIX)
        fail(model->diagnostics, (Span){0}, "nuts and hmc take more",
             "this sampler keeps a matrix, so it takes at most %d free parameters", MAX_IN_MATRIX);
    /* A fit's three triangles find the mode, two more approximate it, and a sampler has up to two.
     */
    Interface interface = {.triangles = 7};
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    add_optimiser_routines(model, &interface, factors, (InterfaceChoice){true, false, summing});
    add_sampler_routines(model, &interface, factors, results);
    return interface;
}
