#include "model/interface.h"

#include "ir/expand.h"
#include "model/constraints.h"

#include <float.h>
#include <math.h>

typedef struct {
    GHashTable *varies; /* Of each node seen: whether derivatives pass through it. */
    bool has_kink;
} KinkSearch;

/* A declared derivative vouches for the body that it hides. */
static bool search_kinks(KinkSearch *search, Node *node)
{
    if (!node || !(node->reads & READS_PARAMETERS) || node->op == IR_OPAQUE)
        return false;
    void *known;
    if (g_hash_table_lookup_extended(search->varies, node, nullptr, &known))
        return known != nullptr;
    bool varies = node->op == IR_PARAMETER || ir_is_state(node);
    /* The test that ends an `iterate` only decides how closely it has converged. */
    for (int k = 0; k < (node->op == IR_SLOPE || ir_is_loop(node) ? 2 : 3); k++)
        varies |= search_kinks(search, node->operands[k]);
    Op op = ir_is_reduction(node) ? ir_combiner(node->op) : node->op;
    search->has_kink |=
        varies && op != IR_PAIR && ((op_table[op].traits & KINKED) || node->type == TYPE_BOOL);
    g_hash_table_insert(search->varies, node, varies ? node : nullptr);
    return varies;
}

bool is_smooth(Model *model)
{
    KinkSearch search = {arena_map(model->arena), false};
    EACH_ITEM (Factor, factor, model->factors) {
        /* A distribution with weights is smooth in its arguments. */
        if (!factor->information.count)
            search_kinks(&search, factor->log_density);
        EACH_ITEM (Node *, argument, factor->arguments)
            search_kinks(&search, *argument);
    }
    EACH_ITEM (Constraint, constraint, model->constraints)
        search_kinks(&search, model->purpose == PURPOSE_FIT ? constraint->slack : nullptr);
    return !search.has_kink;
}

bool is_written_by_hand(const Model *model)
{
    EACH_ITEM (Factor, factor, model->factors)
        if ((factor->kind == FACTOR_TARGET || factor->kind == FACTOR_OBJECTIVE) &&
            !factor->is_square && (factor->log_density->reads & READS_PARAMETERS))
            return true;
    return false;
}

/* A constraint's penalty has a kink, which differences would straddle. */
bool takes_differences(const Model *model)
{
    return model->has_numerical_slopes && !model->constraints.count;
}

void interface_set(Arena *arena, Interface *interface, const char *name, int64_t value)
{
    PUSH(arena, interface->settings, (Setting){name, value});
}

static Steps box_and_start(Model *model, bool *has_bounds)
{
    Ir *ir = model->ir;
    Steps steps = {};
    Rewrite *starting = starting_create(model);
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_FREE)
            continue;
        Box box = coordinate_box(model, parameter);
        *has_bounds |=
            !ir_is_constant(box.lower, -INFINITY) || !ir_is_constant(box.upper, INFINITY);
        Node *position = coordinate_position(ir, parameter);
        Steps *body = add_loop(ir, &steps, LOOP_PLAIN, parameter->shape.index, nullptr);
        add_statement(ir, body, arena_printf(ir->arena, "x[$0] = $1; /* %s */", parameter->name),
                      position, encoded_start(model, parameter, starting), nullptr);
        add_statement(ir, body, "box->lower[$0] = $1;", position, box.lower, nullptr);
        add_statement(ir, body, "box->upper[$0] = $1;", position, box.upper, nullptr);
    }
    return steps;
}

/* Whether the cost is half a sum of squares. */
static bool is_least_squares(Factors factors)
{
    EACH_ITEM (Factor, factor, factors) {
        bool has_known_scale =
            factor->is_normal && !(factor->arguments.items[2]->reads & READS_PARAMETERS);
        if (!factor->is_square && !has_known_scale &&
            (factor->log_density->reads & READS_PARAMETERS))
            return false;
    }
    return true;
}

static Node *scatter(Model *model, Factors factors)
{
    Ir *ir = model->ir;
    Node *one = ir_real(ir, 1), *size = ir_unary(ir, IR_ABS, known_cost(ir));
    if (!is_least_squares(factors)) {
        /* An objective has no noise to stop at, so its gradient is followed much further. */
        double precision = sqrt(model->is_double ? DBL_EPSILON : FLT_EPSILON);
        return model->objective_sign ? ir_binary(ir, IR_MUL, ir_real(ir, precision), size) : one;
    }
    Node *freedom = ir_binary(ir, IR_SUB, model->observations, ir_real(ir, model->free_count));
    Node *variance = ir_binary(ir, IR_DIV, ir_binary(ir, IR_MUL, ir_real(ir, 2), size),
                               ir_binary(ir, IR_MAX, freedom, one));
    bool has_unit = !model->objective_sign && !model->is_plain_least_squares;
    return has_unit ? ir_binary(ir, IR_MIN, variance, one) : variance;
}

static Steps profile(Model *model)
{
    Ir *ir = model->ir;
    Steps steps = {};
    Rewrite *decoding = decoding_create(model, SCALE_WHILE_FITTING),
            *unrolling = unrolling_create(ir);
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_PROFILED)
            continue;
        Residuals residuals = scale_residuals(model, parameter);
        Node *squares = model->is_plain_least_squares
                            ? ir_binary(ir, IR_MUL, ir_real(ir, 2), known_cost(ir))
                            : rewrite(unrolling, rewrite(decoding, residuals.squares));
        add_statement(
            ir, &steps,
            arena_printf(ir->arena, "set_scale(x, errors, $0, $1, $2); /* %s */", parameter->name),
            ir_integer(ir, parameter->position), squares, residuals.freedom);
    }
    return steps;
}

static bool has_step_curvature(Factors factors)
{
    EACH_ITEM (Factor, factor, factors)
        if (factor->kind == FACTOR_LIKELIHOOD && factor->curvature.count)
            return true;
    return false;
}

void interface_add(Model *model, Interface *interface, const char *comment, const char *header,
                   Steps steps, bool is_hot)
{
    PUSH(model->arena, interface->routines, (Routine){comment, header, steps, is_hot});
}

static void add_error_curvature(Model *model, Interface *interface, Factors fitted, Results results,
                                InterfaceChoice choice)
{
    bool holds_scales = model->profiled_count && !model->is_plain_least_squares;
    bool is_own = wants_errors(results) &&
                  (choice.errors_from_hessian || holds_scales || has_step_curvature(fitted));
    interface_set(model->arena, interface, "WANTS_ERRORS", wants_errors(results));
    interface_set(model->arena, interface, "HAS_ERROR_CURVATURE", is_own);
    bool is_by_differences = is_own && choice.errors_from_hessian && takes_differences(model);
    interface_set(model->arena, interface, "ERRORS_BY_DIFFERENCES", is_by_differences);
    if (!is_own)
        return;
    Factors factors = holds_scales ? decode_factors(model, SCALE_HELD) : fitted;
    if (is_by_differences) {
        interface->has_hessians = true;
        interface_add(model, interface, "The cost whose Hessian errors come from.",
                      "real model_error_cost(" PROBLEM ", const real *x)",
                      returning(model->ir, total_cost(model->ir, factors, ALL_KINDS)), true);
        return;
    }
    QuadraticSteps quadratic = build_quadratic(
        model, with_penalties(model, factors),
        choice.errors_from_hessian ? CURVATURE_EXACT : CURVATURE_INFORMATION, choice.summing);
    interface->has_hessians |= quadratic.has_hessians;
    interface->has_rows |= quadratic.has_rows;
    interface->has_parts |= quadratic.has_parts;
    interface_add(model, interface, "The curvature that errors come from.",
                  "void model_error_curvature(" PROBLEM ", const real *x, Quadratic *q)",
                  quadratic.steps, true);
}

Steps coordinate_test(Model *model, bool (*holds)(const Model *, const Parameter *))
{
    Ir *ir = model->ir;
    Steps steps = {};
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && holds(model, parameter))
            add_statement(ir, &steps, "if (k >= $0 && k < $1) return true;",
                          ir_integer(ir, parameter->position),
                          ir_integer(ir, parameter->position + shape_length(&parameter->shape)),
                          nullptr);
    add_steps(ir, &steps, returning(ir, ir_bool(ir, false)));
    return steps;
}

void add_logarithm_test(Model *model, Interface *interface)
{
    interface_add(model, interface, "Whether a coordinate is a logarithm or a logit.",
                  "bool model_is_logarithmic(int k)", coordinate_test(model, is_stretched), false);
}

void add_problem_routines(Model *model, Interface *interface)
{
    Ir *ir = model->ir;
    bool has_bounds = false;
    interface_add(model, interface, "False if the data cannot be fitted.",
                  "bool model_is_usable(" PROBLEM ")", returning(ir, model->is_usable), false);
    interface_add(model, interface, "How many observations are used.",
                  "real model_observations(" PROBLEM ")", returning(ir, model->observations),
                  false);
    interface_add(model, interface, "The coordinates' bounds, and the start encoded.",
                  "void model_start(" PROBLEM ", Bounds *box, real *x)",
                  box_and_start(model, &has_bounds), false);
    add_logarithm_test(model, interface);
    interface_set(model->arena, interface, "FREE", model->free_count);
    interface_set(model->arena, interface, "PROFILED", model->profiled_count);
    interface_set(model->arena, interface, "HAS_BOUNDS", has_bounds);
}

void add_optimiser_routines(Model *model, Interface *interface, Factors factors,
                            InterfaceChoice choice)
{
    Ir *ir = model->ir;
    Factors penalised = with_penalties(model, factors);
    QuadraticSteps quadratic =
        build_quadratic(model, penalised, CURVATURE_FOR_STEPS, choice.summing);
    add_problem_routines(model, interface);
    if (choice.needs_cost_alone)
        interface_add(model, interface, "Minus the log density, without its constant terms.",
                      "real model_cost(" PROBLEM ", const real *x)",
                      returning(ir, total_cost(ir, penalised, ALL_KINDS)), true);
    interface_add(model, interface, "The cost, its gradient, and the curvature that steps follow.",
                  "void model_quadratic(" PROBLEM ", const real *x, Quadratic *q)", quadratic.steps,
                  true);
    interface_add(model, interface,
                  "Twice the rise in cost at one standard error from the optimum.",
                  "real model_scatter(" PROBLEM ", real cost)",
                  returning(ir, scatter(model, factors)), false);

    Arena *arena = model->arena;
    interface_set(arena, interface, "HAS_HESSIANS",
                  quadratic.has_hessians || interface->has_hessians);
    interface->has_parts |= quadratic.has_parts;
    bool sums_in_blocks = !quadratic.has_rows && !interface->has_rows;
    EACH_ITEM (Input, input, model->inputs)
        sums_in_blocks &= !input->is_ragged;
    interface_set(arena, interface, "SUMS_IN_BLOCKS", sums_in_blocks);
    interface_set(arena, interface, "IS_LEAST_SQUARES", is_least_squares(factors));
    interface_set(arena, interface, "EXTENDED", choice.summing == SUMMING_EXTENDED);
}

Interface build_interface(Model *model, Results results, InterfaceChoice choice)
{
    /* Two triangles serve any fit, and Powell's directions take two more. */
    const Result *covariance = find_result(results, RESULT_COVARIANCE);
    Interface interface = {.triangles = 4,
                           .covariance_size = covariance ? covariance->shape[0] : 0};
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    add_error_curvature(model, &interface, factors, results, choice);
    add_optimiser_routines(model, &interface, factors, choice);
    interface_add(model, &interface, "The scales of noise that have closed forms.",
                  "void model_profile(" PROBLEM ", real cost, real *x, Errors *errors)",
                  profile(model), false);
    interface_add(model, &interface, "Decodes the estimate and writes the results.",
                  "void model_report(" PROBLEM
                  ", real cost, const real *x, Errors *errors, const Output *out)",
                  build_report(model, factors, results), false);

    Arena *arena = model->arena;
    interface_set(arena, &interface, "COVARIANCE_SIZE", interface.covariance_size);
    interface_set(arena, &interface, "IS_BY_HAND", is_written_by_hand(model));
    interface_set(arena, &interface, "IS_SMOOTH", is_smooth(model));
    interface_set(arena, &interface, "HAS_KNOWN_NOISE",
                  !model->objective_sign && !model->is_plain_least_squares);
    return interface;
}
