/* Parameters keep their place while the data are settled, so that a density is -inf wherever a
 * solver would find it so. Only then do the given values replace them. */
#include "model/evaluation.h"

#include "ir/expand.h"
#include "model/flaws.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define TEXT(...) arena_printf(model->arena, __VA_ARGS__)

typedef struct {
    Model *model;
    EvaluationChoice choice;
    Node **given; /* By parameter; null for one without a value. */
    Rewrite *giving;
    GHashTable *failures; /* From a whole-number result's name to where it has no value. */
} Evaluating;

static Node *giving_rule(Rewrite *self, Node *node)
{
    const Evaluating *evaluating = self->context;
    Node *given = node->op == IR_PARAMETER ? evaluating->given[node->tag] : nullptr;
    if (!given)
        return rewrite_operands(self, node);
    const Parameter *parameter = &evaluating->model->parameters.items[node->tag];
    if (parameter->shape.index)
        given = ir_substitute(self->ir, given, parameter->shape.index,
                              rewrite(self, node->operands[0]));
    if (!given->hint)
        given->hint = parameter->name;
    return given;
}

static bool reads_absent_data(Ir *ir, Node *node)
{
    return ir_contains(ir, node, IR_DRAWN, ANY_TAG);
}

/* An estimate on a bound can be stored in single precision as a number just beyond it. */
static Node *kept_within(Evaluating *evaluating, const Parameter *parameter, Node *value,
                         Node *bound, bool is_lower)
{
    Model *model = evaluating->model;
    Ir *ir = model->ir;
    bound = rewrite(evaluating->giving, bound);
    if (!bound || ir_contains(ir, bound, IR_PARAMETER, ANY_TAG) || reads_absent_data(ir, bound))
        return value;
    Node *excess = ir_binary(ir, IR_SUB, is_lower ? bound : value, is_lower ? value : bound);
    Node *rounding = ir_binary(ir, IR_MUL, ir_real(ir, parameter->is_integer ? 0 : 2 * FLT_EPSILON),
                               ir_unary(ir, IR_ABS, value));
    PUSH(model->arena, model->checks,
         (Check){parameter->span, TEXT("`%s` is given a value outside its bounds", parameter->name),
                 parameter->shape.index, ir_bool(ir, true),
                 ir_binary(ir, IR_LE, excess, rounding)});
    return ir_binary(ir, is_lower ? IR_MAX : IR_MIN, value, bound);
}

static void take_given_values(Evaluating *evaluating)
{
    Model *model = evaluating->model;
    for (int k = 0; k < model->parameters.count; k++) {
        Parameter *parameter = &model->parameters.items[k];
        Node *value = g_steal_pointer(&parameter->fixed);
        if (!value)
            continue;
        value = kept_within(evaluating, parameter, value, parameter->lower, true);
        evaluating->given[k] = kept_within(evaluating, parameter, value, parameter->upper, false);
    }
    EACH_ITEM (Check, check, model->early_checks)
        check->holds = rewrite(evaluating->giving, check->holds);
}

/* A problem whose earlier fit failed has no values. */
static void settle_given_values(Evaluating *evaluating)
{
    Model *model = evaluating->model;
    for (int k = 0; k < model->parameters.count; k++) {
        const Parameter *parameter = &model->parameters.items[k];
        Node **given = &evaluating->given[k], *index = parameter->shape.index;
        if (!*given)
            continue;
        *given = trace(tracer_create(model, index), *given).value;
        Node *is_missing = ir_is_nan(model->ir, *given);
        Node *has_missing = ir_any(model->ir, index, is_missing);
        if (is_known_to_host(has_missing) && evaluate(model->evaluator, has_missing).integer)
            fail(model->diagnostics, parameter->span, nullptr, "`%s` is given a missing value",
                 parameter->name);
        refuse_problem_if(model, index, is_missing);
    }
    evaluating->giving = rewrite_create(model->ir, giving_rule, evaluating);
}

/* A user's own output of that name hides it. */
static void add_prediction(Model *model, const Prediction *prediction, const char *ending,
                           Node *value)
{
    const char *name = TEXT("%s_%s", prediction->name, ending);
    EACH_ITEM (Output, output, model->outputs)
        if (strcmp(output->name, name) == 0)
            return;
    PUSH(model->arena, model->outputs,
         (Output){name, prediction->span, prediction->shape, .value = value});
}

static void add_predictions(Model *model)
{
    EACH_ITEM (Prediction, prediction, model->predictions) {
        add_prediction(model, prediction, "predicted", prediction->mean);
        add_prediction(model, prediction, "residual",
                       ir_binary(model->ir, IR_SUB, prediction->left, prediction->mean));
        Tracer *tracer = tracer_create(model, prediction->shape.index);
        Node *is_excluded = trace(tracer, prediction->left).flaws[FLAW_EXCLUDED];
        if (!ir_is_constant(is_excluded, false))
            add_prediction(
                model, prediction, "kept",
                ir_select(model->ir, is_excluded, ir_real(model->ir, 0), ir_real(model->ir, 1)));
    }
}

/* False if more than the length of the first axis differs between problems. */
static bool pad_shape(Evaluating *evaluating, Shape *shape)
{
    Ir *ir = evaluating->model->ir;
    Rewrite *longest =
        replacing_create(ir, IR_SIZE, ir_integer(ir, evaluating->choice.longest_rows));
    if (shape->rank)
        shape->extents[0] = rewrite(longest, shape->extents[0]);
    shape->size = rewrite(longest, shape->size);
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->extents[axis]->op != IR_CONSTANT || shape->extents[axis]->value.integer < 0)
            return false;
    return true;
}

/* Settling has made every value a real, which cannot hold every whole number. */
static void keep_whole(Evaluating *evaluating, Result *result, Node *written)
{
    Model *model = evaluating->model;
    Traced traced = trace(tracer_create(model, result->index), written);
    Node *fails =
        ir_binary(model->ir, IR_OR, traced.flaws[FLAW_MISSING], traced.flaws[FLAW_OUT_OF_RANGE]);
    fails = ir_binary(model->ir, IR_OR, fails, traced.flaws[FLAW_MISSING_EARLIER]);
    result->value = ir_select(model->ir, fails, ir_integer(model->ir, 0), traced.value);
    result->is_whole = true;
    g_hash_table_insert(evaluating->failures, (char *)result->name, fails);
}

static void offer(Model *model, Results *results, Result result)
{
    if (!reads_absent_data(model->ir, result.value))
        PUSH(model->arena, *results, result);
}

static Result statistic(ResultKind kind, const char *name, Node *value)
{
    return (Result){kind, name, name, .length = 1, .value = value};
}

static void offer_densities(Model *model, Results *results)
{
    Ir *ir = model->ir;
    Factors factors = {model->factors.items, model->factors.count};
    unsigned priors = KIND(FACTOR_PRIOR), kinds = 0;
    EACH_ITEM (Factor, factor, factors)
        kinds |= KIND(factor->kind);
    Node *likelihood = total_log_density(ir, factors, ~priors);
    Node *prior = total_log_density(ir, factors, priors);
    if (model->objective_sign) {
        Node *total = ir_binary(ir, IR_ADD, likelihood, prior);
        offer(model, results,
              statistic(RESULT_OBJECTIVE, "objective",
                        model->objective_sign > 0 ? ir_unary(ir, IR_NEG, total) : total));
        return;
    }
    if ((kinds & ~priors) && !reads_absent_data(ir, likelihood)) {
        offer(model, results, statistic(RESULT_OBSERVATIONS, "n_obs", model->observations));
        offer(model, results, statistic(RESULT_LOGLIK, "loglik", likelihood));
    }
    if (model->parameters.count && kinds)
        offer(model, results, statistic(RESULT_LOG_PRIOR, "log_prior", prior));
}

static Results settle_results(Evaluating *evaluating)
{
    Model *model = evaluating->model;
    Nodes written = {};
    add_predictions(model);
    EACH_ITEM (Output, output, model->outputs)
        PUSH(model->arena, written, output->value);
    settle_data(model);
    Results results = {};
    for (int k = 0; k < written.count; k++) {
        Output output = model->outputs.items[k];
        if (!pad_shape(evaluating, &output.shape))
            continue;
        Result result = result_of(output.name, output.span, &output.shape, output.value);
        if (written.items[k]->type == TYPE_INTEGER)
            keep_whole(evaluating, &result, written.items[k]);
        offer(model, &results, result);
    }
    offer_densities(model, &results);
    if (!results.count)
        fail(model->diagnostics, (Span){}, "add an `output`, or give the observed data",
             "there is nothing to evaluate");
    if (evaluating->choice.results.chains)
        EACH_ITEM (Result, result, results)
            add_draw_axes(model, result, evaluating->choice.results);
    PUSH(model->arena, results, statistic(RESULT_STATUS, "status", nullptr));
    return choose_results(model, results, evaluating->choice.results);
}

static Node *at_given_values(Evaluating *evaluating, const Result *result)
{
    Model *model = evaluating->model;
    Node *value = rewrite(evaluating->giving, result->value);
    Nodes nodes = ir_collect(model->ir, value);
    EACH_ITEM (Node *, node, nodes) {
        if ((*node)->op != IR_PARAMETER)
            continue;
        const Parameter *parameter = &model->parameters.items[(*node)->tag];
        fail(model->diagnostics, parameter->span,
             TEXT("add `--fix %s=VALUE` or `--from RESULTS`, or choose other results with `--only`",
                  parameter->name),
             "`%s` has no value, and the result `%s` needs one", parameter->name, result->name);
    }
    return value;
}

/* A lone number is the first member's to write. */
static Steps *add_element_loop(Ir *ir, Steps *steps, Node *index)
{
    /* Results over one index, such as a prediction and its residual, share their work. */
    EACH_ITEM (Step *, loop, *steps)
        if ((*loop)->index == index)
            return &(*loop)->body;
    bool is_wide = index && index->operands[0]->op == IR_CONSTANT;
    return add_loop(ir, steps, is_wide ? LOOP_WIDE : LOOP_TEAM,
                    index ? index : ir_index(ir, 0, ir_integer(ir, 1)), nullptr);
}

static void put_values(Model *model, Steps *steps, const Result *result, Node *value)
{
    Ir *ir = model->ir;
    Node *index = result->index, *size = index ? index->operands[0] : nullptr;
    Steps *body = add_element_loop(ir, steps, index);
    if (size && size->op == IR_CONSTANT) {
        add_statement(ir, body,
                      TEXT("PUT_WIDE(%s, %s, $0, $1); /* %s */",
                           result->is_whole ? "integer" : "real",
                           result_place(model->arena, result), result->name),
                      index, value, nullptr);
        return;
    }
    put_result(ir, body, result, "$0", "$1", value);
    if (!size)
        return;
    Result padding = *result;
    Node *spare = ir_index(ir, 0, ir_binary(ir, IR_SUB, ir_integer(ir, result->length), size));
    padding.index = ir_binary(ir, IR_ADD, size, spare);
    put_result(ir, add_element_loop(ir, steps, spare), &padding, "$0", "NAN", nullptr);
}

static Steps put_results(Model *model, const Evaluation *evaluation)
{
    Ir *ir = model->ir;
    Steps steps = {};
    EACH_ITEM (Product, product, evaluation->products) {
        Result single = *product->result;
        single.length /= evaluation->draws;
        put_values(model, &steps, &single, product->value);
        if (product->is_invalid && !ir_is_constant(product->is_invalid, false))
            add_statement(ir, add_element_loop(ir, &steps, product->index), "*invalid += $0;",
                          ir_convert(ir, product->is_invalid, TYPE_REAL), nullptr, nullptr);
    }
    return steps;
}

static void list_products(Evaluating *evaluating, Evaluation *evaluation)
{
    Model *model = evaluating->model;
    EACH_ITEM (Result, result, evaluation->results) {
        if (result->kind == RESULT_STATUS)
            continue;
        Node *value = at_given_values(evaluating, result);
        Node *fails =
            rewrite(evaluating->giving, g_hash_table_lookup(evaluating->failures, result->name));
        PUSH(model->arena, evaluation->products, (Product){result, result->index, value, fails});
        evaluation->longest_loop =
            MAX(evaluation->longest_loop, result->length / evaluation->draws);
        result->is_random = ir_contains(model->ir, value, IR_RANDOM, ANY_TAG);
        evaluation->is_random |= result->is_random;
    }
}

static Node *is_usable(Model *model)
{
    Node *holds = ir_bool(model->ir, true);
    Nodes clauses = ir_clauses(model->ir, model->is_usable, IR_AND);
    EACH_ITEM (Node *, clause, clauses)
        if (!reads_absent_data(model->ir, *clause))
            holds = ir_binary(model->ir, IR_AND, holds, *clause);
    return holds;
}

Evaluation build_evaluation(Model *model, EvaluationChoice choice)
{
    Ir *ir = model->ir;
    Evaluating *evaluating = NEW(model->arena, Evaluating);
    *evaluating =
        (Evaluating){model, choice, NEW_ARRAY(model->arena, Node *, model->parameters.count),
                     rewrite_create(ir, giving_rule, evaluating), arena_map(model->arena)};
    take_given_values(evaluating);
    Evaluation evaluation = {.results = settle_results(evaluating), .longest_loop = 1};
    settle_given_values(evaluating);
    EACH_ITEM (Input, input, model->inputs)
        evaluation.longest_loop =
            MAX(evaluation.longest_loop, input->is_ragged ? choice.longest_rows : input->length);

    Interface *interface = &evaluation.interface;
    evaluation.draws = MAX((int64_t)choice.results.chains * choice.results.draws, 1);
    evaluation.is_usable = is_usable(model);
    list_products(evaluating, &evaluation);
    Steps status = {};
    put_result(ir, &status, find_result(evaluation.results, RESULT_STATUS), "$0", "out->status",
               nullptr);
    interface_add(model, interface, "Writes the status.",
                  "void model_put_status(const Output *out)", status, false);
    interface_set(model->arena, interface, "DRAWS", evaluation.draws);
    interface_set(model->arena, interface, "IS_RANDOM", evaluation.is_random);
    return evaluation;
}

void add_evaluation_routines(Model *model, Evaluation *evaluation)
{
    Interface *interface = &evaluation->interface;
    interface_add(model, interface, "False if the data or the parameters cannot be used.",
                  "bool model_is_usable(const Problem *problem)",
                  returning(model->ir, evaluation->is_usable), false);
    interface_add(model, interface, "Writes the results, and counts whole numbers without a value.",
                  "void model_evaluate(const Problem *problem, Tally *invalid, const Output *out)",
                  put_results(model, evaluation), false);
    Rewrite *unrolling = unrolling_create(model->ir);
    EACH_ITEM (Routine, routine, interface->routines)
        rewrite_steps(unrolling, routine->steps);
}
