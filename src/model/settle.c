/* Decides what missing values, filters, bad subscripts and failed checks do to each part of a
 * model. What is wrong for every problem is an error now; the rest is left to the kernel. */
#include "model/coordinates.h"
#include "model/flaws.h"

#include <inttypes.h>
#include <math.h>

enum { LONGEST_SEARCH = 1 << 20, SEARCHED_END = 1 << 15 };

/* Gathers the flaws of everything that one statement computes. */
typedef struct {
    Tracer *tracer;
    Node *flaws[FLAW_COUNT];
} Gathering;

static Node *gather_rule(Rewrite *self, Node *node)
{
    Gathering *gathering = self->context;
    Traced traced = trace(gathering->tracer, node);
    for (Flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
        gathering->flaws[flaw] =
            ir_binary(self->ir, IR_OR, gathering->flaws[flaw], traced.flaws[flaw]);
    return traced.value;
}

static Rewrite *gathering_create(Model *model, Gathering *gathering, const Node *index)
{
    Node *never = ir_bool(model->ir, false);
    *gathering = (Gathering){tracer_create(model, index), {never, never, never, never, never}};
    return rewrite_create(model->ir, gather_rule, gathering);
}

static Node *both(Ir *ir, Node *a, Node *b)
{
    return ir_binary(ir, IR_AND, a, b);
}

static Node *negation(Ir *ir, Node *a)
{
    return ir_unary(ir, IR_NOT, a);
}

void refuse_problem_if(Model *model, Node *index, Node *fault)
{
    Ir *ir = model->ir;
    model->is_usable = both(ir, model->is_usable, negation(ir, ir_any(ir, index, fault)));
}

/* Arithmetic on indices can run over far more elements than any data that the host holds. */
static bool is_too_long_for_the_host(const Model *model, const Node *index)
{
    bool is_too_long = index->high >= LONGEST_SEARCH && !model->ir->is_patient;
    EACH_ITEM (Input, input, model->inputs)
        is_too_long &= !input->is_shared || (double)input->length <= index->high;
    return is_too_long && index->operands[0]->op == IR_CONSTANT;
}

/* The first value of the index with the fault, or -1 if there is none or the host cannot tell. */
static int64_t find_fault(Model *model, Node *index, Node *fault)
{
    if (ir_is_constant(fault, false) || !is_known_to_host(fault) ||
        (index && !is_known_to_host(index)))
        return -1;
    Nodes nodes = ir_collect(model->ir, fault);
    EACH_ITEM (Node *, node, nodes)
        if (ir_binds_index(*node) && is_too_long_for_the_host(model, (*node)->operands[0]))
            return -1;
    int64_t extent = index ? evaluate(model->evaluator, index->operands[0]).integer : 1;
    /* Faults are usually at the ends. The kernel finds those in between. */
    bool skips_middle = index && is_too_long_for_the_host(model, index);
    for (int64_t k = 0; k < extent; k++) {
        k = skips_middle && k == SEARCHED_END ? extent - SEARCHED_END : k;
        if (index)
            evaluator_set_index(model->evaluator, index, k);
        if (evaluate(model->evaluator, fault).integer)
            return k;
    }
    return -1;
}

static const char *place_of(Model *model, const Node *index, int64_t position)
{
    return index
               ? arena_printf(model->arena, " (at element %" PRId64 ", counting from 0)", position)
               : "";
}

static void forbid(Model *model, Node *index, Node *fault, Span span, const char *message)
{
    int64_t position = find_fault(model, index, fault);
    if (position >= 0)
        fail(model->diagnostics, span, nullptr, "%s%s", message, place_of(model, index, position));
    refuse_problem_if(model, index, fault);
}

static void report_bad_subscript(Model *model, Node *index, Node *fault, Span span)
{
    int64_t position = find_fault(model, index, fault);
    if (position >= 0)
        fail(model->diagnostics, span,
             "indices count from 0, so subtract 1 from labels that start at 1; guard a lag, as in "
             "`where t >= 1`",
             "a subscript or other whole number is out of range%s",
             place_of(model, index, position));
}

static void settle_check(Model *model, const Check *check)
{
    Ir *ir = model->ir;
    Gathering gathering;
    Rewrite *gather = gathering_create(model, &gathering, check->index);
    Node *holds = rewrite(gather, check->holds);
    Node *applies = trace_guard(gathering.tracer, check->condition).value;
    for (Flaw flaw = 0; flaw < FLAW_OUT_OF_RANGE; flaw++)
        applies = both(ir, applies, negation(ir, gathering.flaws[flaw]));
    report_bad_subscript(model, check->index, both(ir, applies, gathering.flaws[FLAW_OUT_OF_RANGE]),
                         check->span);
    Node *fault = ir_binary(ir, IR_OR, negation(ir, holds), gathering.flaws[FLAW_OUT_OF_RANGE]);
    forbid(model, check->index, both(ir, applies, fault), check->span, check->message);
}

/* A term written by hand counts the observations that its first sum runs over. */
static Node *count_observations(Ir *ir, const Factor *factor)
{
    Nodes nodes = factor->index || factor->kind == FACTOR_LIKELIHOOD
                      ? (Nodes){}
                      : ir_collect(ir, factor->log_density);
    EACH_ITEM (Node *, item, nodes) {
        const Node *sum = *item;
        if (sum->op == IR_SUM && !sum->free && sum->reads > READS_PARAMETERS &&
            !(sum->operands[2]->reads & READS_PARAMETERS))
            return ir_sum(ir, sum->operands[0], ir_real(ir, 1), sum->operands[2]);
    }
    return ir_sum(ir, factor->index, ir_real(ir, 1), factor->condition);
}

static void settle_factor(Model *model, Factor *factor)
{
    Ir *ir = model->ir;
    Gathering gathering;
    Rewrite *gather = gathering_create(model, &gathering, factor->index);
    Traced guard = trace_guard(gathering.tracer, factor->condition);
    factor->condition = ir_bool(ir, true);
    *factor = factor_rewrite(gather, *factor);
    if (factor->index)
        factor->index = trace(gathering.tracer, factor->index).value;

    Node *is_used = both(ir, guard.value, negation(ir, gathering.flaws[FLAW_EXCLUDED]));
    Node *is_missing = gathering.flaws[FLAW_MISSING];
    if (factor->kind == FACTOR_LIKELIHOOD || (factor->kind == FACTOR_TARGET && factor->index))
        is_used = both(ir, is_used, negation(ir, is_missing));
    else
        refuse_problem_if(model, factor->index, both(ir, is_used, is_missing));
    factor->condition = is_used;
    for (Flaw gap = FLAW_MISSING_EARLIER; gap <= FLAW_EXCLUDED_EARLIER; gap++)
        refuse_problem_if(model, factor->index, both(ir, is_used, gathering.flaws[gap]));

    Node *is_outside =
        ir_binary(ir, IR_OR, guard.flaws[FLAW_OUT_OF_RANGE], gathering.flaws[FLAW_OUT_OF_RANGE]);
    Nodes faults = ir_clauses(ir, is_outside, IR_OR), conditions = factor->requirements;
    EACH_ITEM (Node *, fault, faults) { /* One that reads no data is wrong whatever is missing. */
        report_bad_subscript(model, factor->index,
                             both(ir, (*fault)->reads ? is_used : guard.value, *fault),
                             factor->span);
        PUSH(model->arena, conditions, negation(ir, *fault));
    }
    factor->requirements = (Nodes){};
    EACH_ITEM (Node *, condition, conditions) {
        if ((*condition)->reads & READS_PARAMETERS)
            PUSH(model->arena, factor->requirements, *condition);
        else
            refuse_problem_if(model, factor->index, both(ir, is_used, negation(ir, *condition)));
    }
    if (factor->kind != FACTOR_PRIOR && factor->kind != FACTOR_JACOBIAN)
        model->observations =
            ir_binary(ir, IR_ADD, model->observations, count_observations(ir, factor));
}

/* NaN wherever the value has a flaw. */
static Node *settle_value(Model *model, Node *value, Node *index, Span span)
{
    if (!value)
        return nullptr;
    Ir *ir = model->ir;
    Traced traced = trace(tracer_create(model, index), value);
    Node *is_missing =
        ir_binary(ir, IR_OR, traced.flaws[FLAW_MISSING], traced.flaws[FLAW_MISSING_EARLIER]);
    report_bad_subscript(model, index,
                         both(ir, negation(ir, is_missing), traced.flaws[FLAW_OUT_OF_RANGE]), span);
    return ir_select(ir, ir_binary(ir, IR_OR, is_missing, traced.flaws[FLAW_OUT_OF_RANGE]),
                     ir_real(ir, NAN), ir_convert(ir, traced.value, TYPE_REAL));
}

/* Requires low <= high. If that depends on free parameters, it limits them. */
static void require_order(Model *model, const Parameter *parameter, Node *low, Node *high,
                          const char *complaint)
{
    if (!low || !high)
        return;
    Ir *ir = model->ir;
    Node *holds = ir_binary(ir, IR_LE, low, high);
    if (!(holds->reads & READS_PARAMETERS) && !ir_contains(ir, holds, IR_DRAWN, ANY_TAG)) {
        forbid(model, parameter->shape.index, negation(ir, holds), parameter->span,
               arena_printf(model->arena, "`%s` %s", parameter->name, complaint));
        return;
    }
    add_parameter_factor(model, parameter, FACTOR_PRIOR, nullptr, holds);
}

/* Data can switch a bound off by making it infinite, which the coordinates must know. */
static Node *settle_bound(Model *model, const Parameter *parameter, Node *bound)
{
    bound = settle_value(model, bound, parameter->shape.index, parameter->span);
    double value = bound && !bound->free && is_known_to_host(bound)
                       ? evaluate_real(model->evaluator, bound)
                       : 0;
    return isinf(value) ? ir_real(model->ir, value) : bound;
}

static void settle_parameter(Model *model, Parameter *parameter)
{
    Node *index = parameter->shape.index;
    parameter->lower = settle_bound(model, parameter, parameter->lower);
    parameter->upper = settle_bound(model, parameter, parameter->upper);
    parameter->start = settle_value(model, parameter->start, index, parameter->span);
    parameter->step = settle_value(model, parameter->step, index, parameter->span);
    parameter->wrapped = settle_value(model, parameter->wrapped, index, parameter->span);
    parameter->draw = settle_value(model, parameter->draw, index, parameter->span);
    parameter->stands_for = settle_value(model, parameter->stands_for, index, parameter->span);
    parameter->role = parameter->fixed         ? ROLE_FIXED
                      : parameter->transformed ? ROLE_TRANSFORMED
                                               : ROLE_FREE;
    if (parameter->fixed) {
        const char *complaint = "is fixed at a value that is missing or outside its bounds";
        require_order(model, parameter, parameter->fixed, parameter->fixed, complaint);
        require_order(model, parameter, parameter->lower, parameter->fixed, complaint);
        require_order(model, parameter, parameter->fixed, parameter->upper, complaint);
    } else if (parameter->lower || parameter->upper) {
        Ir *ir = model->ir;
        require_order(model, parameter,
                      parameter->lower ? parameter->lower : ir_real(ir, -INFINITY),
                      parameter->upper ? parameter->upper : ir_real(ir, INFINITY),
                      "has bounds that are missing or in the wrong order");
    }
}

static void settle_constraint(Model *model, Constraint *constraint)
{
    Ir *ir = model->ir;
    Node *index = constraint->index;
    constraint->condition = trace_guard(tracer_create(model, index), constraint->condition).value;
    Traced traced = trace(tracer_create(model, index), constraint->slack);
    constraint->condition =
        both(ir, constraint->condition, negation(ir, traced.flaws[FLAW_EXCLUDED]));
    constraint->slack =
        settle_value(model, ir_select(ir, constraint->condition, constraint->slack, ir_real(ir, 1)),
                     index, constraint->span);
    Node *holds = constraint_holds(ir, constraint);
    if (!(holds->reads & READS_PARAMETERS)) {
        forbid(model, index, negation(ir, holds), constraint->span,
               "the values that are fixed do not meet this requirement");
        constraint->condition = ir_bool(ir, false);
        constraint->slack = ir_real(ir, 1);
        return;
    }
    refuse_problem_if(model, index, both(ir, constraint->condition, traced.flaws[FLAW_MISSING]));
    if (model->purpose == PURPOSE_FIT) /* An optimiser may cross it on the way. */
        return;
    Factor wall = {FACTOR_PRIOR,          constraint->span, index,
                   constraint->condition, ir_real(ir, 0),   .offset = ir_real(ir, 0)};
    PUSH(model->arena, wall.requirements, holds);
    PUSH(model->arena, model->factors, wall);
}

/* Where one fails later, the value that it guards is NaN. */
static void settle_early_check(Model *model, Check check)
{
    Node *holds = trace(tracer_create(model, nullptr), check.holds).value;
    if (model->purpose == PURPOSE_SAMPLE)
        holds = rewrite(starting_create(model), holds);
    if (!(holds->reads & READS_PARAMETERS) && !ir_contains(model->ir, holds, IR_DRAWN, ANY_TAG))
        forbid(model, nullptr, negation(model->ir, holds), check.span, check.message);
}

void settle_data(Model *model)
{
    model->is_usable = ir_bool(model->ir, true);
    model->observations = ir_real(model->ir, 0);
    EACH_ITEM (Check, check, model->checks)
        settle_check(model, check);
    EACH_ITEM (Factor, factor, model->factors)
        settle_factor(model, factor);
    EACH_ITEM (Parameter, parameter, model->parameters)
        settle_parameter(model, parameter);
    EACH_ITEM (Check, check, model->early_checks)
        settle_early_check(model, *check);
    EACH_ITEM (Constraint, constraint, model->constraints)
        settle_constraint(model, constraint);
    EACH_ITEM (Datum, datum, model->data) {
        datum->value = settle_value(model, datum->value, datum->shape.index, datum->span);
        /* What is missing leaves an observation missing, which is no fault. */
        if (datum->is_invalid) {
            Traced traced = trace(tracer_create(model, datum->shape.index), datum->is_invalid);
            datum->is_invalid =
                both(model->ir, negation(model->ir, traced.flaws[FLAW_MISSING]),
                     ir_binary(model->ir, IR_OR, traced.value, traced.flaws[FLAW_OUT_OF_RANGE]));
        }
    }
    EACH_ITEM (Output, output, model->outputs)
        output->value = settle_value(model, output->value, output->shape.index, output->span);
    /* Last, since tracing the others reads these as they were written. */
    EACH_ITEM (Parameter, parameter, model->parameters)
        parameter->transformed =
            settle_value(model, parameter->transformed, parameter->shape.index, parameter->span);
}
