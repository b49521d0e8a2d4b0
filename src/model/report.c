/* Computes the results of a finished fit. Errors follow from the delta method: the solver's library
 * turns a value's gradient by the coordinates into its standard error. */
#include "model/results.h"

#include "ir/expand.h"
#include "model/shared_loop.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    Model *model;
    Ir *ir;
    Rewrite *decoding, *unrolling;
    Derivation *derivation;
    Steps steps;
} Report;

const char *result_place(Arena *arena, const Result *result)
{
    return arena_printf(arena, "out, %" PRId64 ", %" PRId64, result->bytes_before, result->length);
}

void put_result(Ir *ir, Steps *steps, const Result *result, const char *element, const char *text,
                Node *value)
{
    const char *kind = result->kind == RESULT_STATUS ? "status"
                       : is_count(result)            ? "count"
                       : result->is_whole            ? "integer"
                                                     : "real";
    add_statement(ir, steps,
                  arena_printf(ir->arena, "put_%s(%s, %s, %s); /* %s */", kind,
                               result_place(ir->arena, result), element, text, result->name),
                  result->index ? result->index : ir_integer(ir, 0), value, nullptr);
}

static Node *decoded(Report *report, Node *value)
{
    return rewrite(report->unrolling, rewrite(report->decoding, value));
}

/* Returns `body`, in which members for whom `writer` holds write results of their own. */
static Steps *with_writers(Ir *ir, Steps *body, const char *writer)
{
    add_statement(ir, body, "Output own = *out;", nullptr, nullptr, nullptr);
    add_statement(ir, body, arena_printf(ir->arena, "own.is_writer = %s;", writer), nullptr,
                  nullptr, nullptr);
    add_statement(ir, body, "const Output *out = &own;", nullptr, nullptr, nullptr);
    return body;
}

static void put_estimates(Report *report, const Result *result)
{
    Ir *ir = report->ir;
    bool is_shared = is_long_loop(result->index);
    Steps *body =
        add_loop(ir, &report->steps, is_shared ? LOOP_TEAM : LOOP_PLAIN, result->index, nullptr);
    put_result(ir, is_shared ? with_writers(ir, body, "true") : body, result, "$0", "$1",
               decoded(report, result->value));
}

/* Returns the steps that run once `errors` holds the gradient of an element. */
static Steps *for_each_gradient(Report *report, Steps *body, Node *value)
{
    Ir *ir = report->ir;
    add_statement(ir, body, "clear_slope(errors);", nullptr, nullptr, nullptr);
    Terms terms = derive(report->derivation, decoded(report, value));
    EACH_ITEM (Term, term, terms)
        add_statement(ir, add_term_loops(ir, body, term), "errors->slope[$0] += $1;",
                      term->position, term->value, nullptr);
    return body;
}

static void put_errors(Report *report, const Result *result)
{
    Node *value = decoded(report, result->value);
    Ir *ir = report->ir;
    Node *index = result->index;
    bool is_shared = is_long_loop(index) || (index && report->model->free_count > LONGEST_UNROLLED);
    Steps *body = is_shared
                      ? with_writers(ir, add_shared_loop(ir, &report->steps, "SHARE_VALUES", index),
                                     "SHARER == 0")
                      : add_loop(ir, &report->steps, LOOP_PLAIN, index, nullptr);
    put_result(ir, for_each_gradient(report, body, result->value), result, "$0",
               "standard_error(errors, $1)", value);
}

static void put_covariance(Report *report, const Result *result)
{
    Ir *ir = report->ir;
    int64_t first = 0;
    EACH_ITEM (Parameter, parameter, report->model->parameters) {
        if (parameter->is_hidden)
            continue;
        Node *index = parameter->shape.index, *row = ir_integer(ir, first);
        add_statement(ir,
                      for_each_gradient(report,
                                        add_loop(ir, &report->steps, LOOP_PLAIN, index, nullptr),
                                        parameter_element(report->model, parameter)),
                      "keep_slope(errors, $0);", index ? ir_binary(ir, IR_ADD, row, index) : row,
                      nullptr, nullptr);
        first += shape_length(&parameter->shape);
    }
    add_statement(
        ir, &report->steps,
        arena_printf(ir->arena, "put_covariance(%s, errors);", result_place(ir->arena, result)),
        nullptr, nullptr, nullptr);
}

static Node *log_likelihood(Model *model, Factors factors)
{
    Ir *ir = model->ir;
    Node *cost = known_cost(ir);
    if (model->is_plain_least_squares) { /* n/2 (log(RSS / n) + 1) */
        Node *half = ir_binary(ir, IR_MUL, ir_real(ir, 0.5), model->observations);
        Node *logarithm = ir_unary(ir, IR_LOG, ir_binary(ir, IR_DIV, cost, half));
        cost = ir_binary(ir, IR_MUL, half, ir_binary(ir, IR_ADD, logarithm, ir_real(ir, 1)));
    }
    cost = ir_binary(ir, IR_SUB, cost, total_cost(ir, factors, KIND(FACTOR_PRIOR)));
    return ir_binary(ir, IR_SUB, total_offset(ir, factors, ~KIND(FACTOR_PRIOR)), cost);
}

static Node *without_minus_zero(Ir *ir, Node *value)
{
    return ir_select(ir, ir_binary(ir, IR_EQ, value, ir_real(ir, 0)), ir_real(ir, 0), value);
}

static Node *statistic(Model *model, Factors factors, ResultKind kind)
{
    Ir *ir = model->ir;
    Node *loglik = log_likelihood(model, factors);
    if (kind == RESULT_LOGLIK || kind == RESULT_OBJECTIVE)
        return without_minus_zero(ir, model->objective_sign > 0 ? ir_unary(ir, IR_NEG, loglik)
                                                                : loglik);
    /* With no observations, BIC does not exist. */
    Node *price = kind == RESULT_AIC
                      ? ir_real(ir, 2)
                      : finite_or(ir, ir_unary(ir, IR_LOG, model->observations), ir_real(ir, NAN));
    Node *count = ir_real(ir, model->free_count + model->profiled_count);
    return without_minus_zero(ir, ir_binary(ir, IR_SUB, ir_binary(ir, IR_MUL, count, price),
                                            ir_binary(ir, IR_MUL, ir_real(ir, 2), loglik)));
}

/* A float counts only to 2^24, so a longer loop is counted in parts. */
static Node *exact_count(Ir *ir, Node *count)
{
    enum { MOST_IN_A_FLOAT = 1 << 24 };
    if (count->op == IR_ADD)
        return ir_binary(ir, IR_ADD, exact_count(ir, count->operands[0]),
                         exact_count(ir, count->operands[1]));
    Node *index = count->op == IR_SUM ? count->operands[0] : nullptr, *total = ir_integer(ir, 0);
    int64_t length =
        index && index->operands[0]->op == IR_CONSTANT ? index->operands[0]->value.integer : 0;
    if (length <= MOST_IN_A_FLOAT)
        return ir_unary(ir, IR_TO_INTEGER, count);
    Node *part = ir_binary(ir, IR_QUOTIENT, index, ir_integer(ir, MOST_IN_A_FLOAT));
    for (int64_t k = 0; k * MOST_IN_A_FLOAT < length; k++) {
        Node *is_counted = ir_binary(ir, IR_AND, count->operands[2],
                                     ir_binary(ir, IR_EQ, part, ir_integer(ir, k)));
        Node *sum = ir_sum(ir, index, count->operands[1], is_counted);
        total = ir_binary(ir, IR_ADD, total, ir_unary(ir, IR_TO_INTEGER, sum));
    }
    return total;
}

Steps build_report(Model *model, Factors factors, Results results)
{
    Ir *ir = model->ir;
    Report report = {model,
                     ir,
                     decoding_create(model, SCALE_REPORTED),
                     unrolling_create(ir),
                     derivation_create(ir, IR_COORDINATE, 1),
                     {}};
    EACH_ITEM (Result, result, results) {
        switch (result->kind) {
        case RESULT_ESTIMATE:
            put_estimates(&report, result);
            break;
        case RESULT_ERROR:
            put_errors(&report, result);
            break;
        case RESULT_COVARIANCE:
            put_covariance(&report, result);
            break;
        case RESULT_STATUS:
            put_result(ir, &report.steps, result, "$0", "out->status", nullptr);
            break;
        case RESULT_ITERATIONS:
            put_result(ir, &report.steps, result, "$0", "out->iterations", nullptr);
            break;
        case RESULT_HESSIAN_ERROR:
            put_result(ir, &report.steps, result, "$0", "errors->doubt", nullptr);
            break;
        case RESULT_OBSERVATIONS:
            put_result(ir, &report.steps, result, "$0", "(int)($1)",
                       model->is_double ? model->observations
                                        : exact_count(ir, model->observations));
            break;
        default:
            put_result(ir, &report.steps, result, "$0", "$1",
                       statistic(model, factors, result->kind));
        }
    }
    return report.steps;
}
