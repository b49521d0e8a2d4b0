/* The compiler's passes for a fit, in order. */
#include "api/compile.h"

#include "api/slicing.h"
#include "model/constraints.h"
#include "model/gradient.h"
#include "model/starts.h"
#include "plan/abreast.h"

enum {
    DEFAULT_LINE_PATIENCE = 30,
    PATIENCE_UNDER_CONSTRAINTS = 4, /* Times the usual. */
    REMEMBERED_PAIRS = 10,
    /* Numbers of free parameters. */
    MOST_FOR_NEWTON_PASS = 50,
    MOST_FOR_LM = 200, /* By default. */
    MOST_FOR_ERRORS = 2000
};

typedef struct {
    const char *files;
    unsigned patience;  /* By default. 0 for a method that follows derivatives. */
    int more_triangles; /* Than any fit has room for. */
    int iterations;     /* By default, without a patience. */
} Optimiser;

static const Optimiser OPTIMISERS[MODELC_METHOD_COUNT] = {
    [MODELC_METHOD_LM] = {"levenberg_marquardt.cl", .iterations = 1000},
    [MODELC_METHOD_LBFGS] = {"lbfgs.cl", .iterations = 20000},
    [MODELC_METHOD_POWELL] = {"line_search.cl ridge.cl review.cl powell.cl", .patience = 100},
    [MODELC_METHOD_NELDER_MEAD] = {"ridge.cl review.cl simplex.cl nelder_mead.cl", 2000,
                                   .more_triangles = 2},
    [MODELC_METHOD_SUBPLEX] = {"ridge.cl review.cl simplex.cl subplex.cl nelder_mead.cl", 2000,
                               .more_triangles = 2},
};

static int allowance(unsigned patience, unsigned otherwise, const Model *model)
{
    return (int)MIN((int64_t)(patience ? patience : otherwise) * (model->free_count + 1),
                    INT32_MAX / 2);
}

static Options solver_options(const modelc_fit_options *options, const Model *model,
                              const Optimiser *optimiser)
{
    int iterations = optimiser->patience ? allowance(options->patience, optimiser->patience, model)
                                         : optimiser->iterations;
    if (model->constraints.count && !options->patience)
        iterations *= PATIENCE_UNDER_CONSTRAINTS;
    if (options->max_iterations)
        iterations = (int)MIN(options->max_iterations,
                              options->patience ? (unsigned)iterations : INT32_MAX / 2);
    return (Options){.max_iterations = iterations,
                     .line_steps = allowance(options->line_patience, DEFAULT_LINE_PATIENCE, model),
                     .resets_to_identity = options->reset == MODELC_RESET_IDENTITY};
}

modelc_method default_optimiser(Model *model, const char **reason)
{
    bool has_ridges = (is_written_by_hand(model) || model->constraints.count) && !is_smooth(model);
    if (model->free_count > (has_ridges ? MAX_IN_MATRIX : MOST_FOR_LM)) {
        *reason = "a matrix over so many parameters would cost too much";
        return MODELC_METHOD_LBFGS;
    }
    *reason = has_ridges ? "the cost has kinks or steps, where a gradient misleads"
              : is_smooth(model)
                  ? "the cost is smooth, and the parameters are few enough for a matrix"
                  : "the distributions give a curvature that holds across the kinks";
    return has_ridges ? MODELC_METHOD_POWELL : MODELC_METHOD_LM;
}

static modelc_method choose_optimiser(Model *model, const modelc_fit_options *options)
{
    const char *reason;
    modelc_method method = options->method ? options->method : default_optimiser(model, &reason);
    if (method >= MODELC_METHOD_COUNT || !OPTIMISERS[method].files)
        fail(model->diagnostics, (Span){}, nullptr, "that method is not an optimiser");
    if (method != MODELC_METHOD_LBFGS && model->free_count > MAX_IN_MATRIX)
        fail(model->diagnostics, (Span){}, "choose lbfgs",
             "%s takes at most %d free parameters, and this model has %d",
             modelc_method_name(method), MAX_IN_MATRIX, model->free_count);
    if (method != MODELC_METHOD_POWELL && (options->line_patience || options->reset))
        fail(model->diagnostics, (Span){}, "choose that method, or leave them out",
             "line patience and the reset of directions are options of Powell's method");
    if (!OPTIMISERS[method].patience && options->patience)
        fail(model->diagnostics, (Span){}, "choose one of those, or limit the iterations instead",
             "patience is an option of Powell's method, Nelder-Mead and Subplex");
    return method;
}

/* An objective that is a sum of squares falls back on its Hessian in the last pass. */
static void add_newton_pass(Model *model, Interface *interface, const Request *request)
{
    bool has_pass = model->objective_sign && !model->constraints.count &&
                    model->free_count <= MOST_FOR_NEWTON_PASS;
    interface_set(model->arena, interface, "NEWTON_PASS", has_pass);
    if (!has_pass || request->tier != TIER_EXTENDED)
        return;
    QuadraticSteps hessian = build_quadratic(model, decode_factors(model, SCALE_WHILE_FITTING),
                                             CURVATURE_EXACT, SUMMING_EXTENDED);
    interface->has_parts |= hessian.has_parts;
    interface_add(model, interface, "The cost, its gradient and its Hessian.",
                  "void model_hessian(const Problem *problem, const real *x, Quadratic *q)",
                  hessian.steps, true);
}

/* Beyond MAX_IN_MATRIX, only a CPU can afford a matrix, and only standard errors are worth one. */
static bool affords_matrix(const Model *model, const Request *request)
{
    return model->free_count <= MAX_IN_MATRIX ||
           (model->free_count <= MOST_FOR_ERRORS && !request->device->info.is_gpu);
}

static Results results_of_fit(Model *model, const Request *request)
{
    const modelc_fit_options *options = &request->fit;
    bool lacks_errors = !affords_matrix(model, request);
    if (lacks_errors && (options->covariance || options->errors == MODELC_ERRORS_HESSIAN))
        fail(model->diagnostics, (Span){}, nullptr,
             "errors and covariances take at most %d free parameters on a GPU, and %d on a CPU",
             MAX_IN_MATRIX, MOST_FOR_ERRORS);
    return list_results(
        model, (ResultChoice){request->only, request->only_count, request->result_bytes,
                              .covariance = options->covariance, .lacks_errors = lacks_errors,
                              .hessian_error = options->errors == MODELC_ERRORS_HESSIAN &&
                                               takes_differences(model)});
}

static void add_lbfgs(Model *model, Interface *interface, Summing summing, bool is_matrix_free)
{
    Factors factors = with_penalties(model, decode_factors(model, SCALE_WHILE_FITTING));
    add_gradient_routine(model, interface, factors, summing);
    interface_set(model->arena, interface, "PAIRS", REMEMBERED_PAIRS);
    /* It keeps no matrix of its own. Without any, two vectors serve conjugate gradients. */
    interface->triangles -= 2;
    interface->vectors = 2 * REMEMBERED_PAIRS + (is_matrix_free ? interface->triangles + 2 : 0);
    interface->triangles = is_matrix_free ? 0 : interface->triangles;
}

Compiled compile_fit(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    const modelc_fit_options *options = &request->fit;
    Model *model = build_model(arena, diagnostics, request);
    simplify_constraints(model);
    modelc_method method = choose_optimiser(model, options);
    if (method == MODELC_METHOD_LBFGS && request->tier == TIER_EXTENDED)
        method = MODELC_METHOD_LM; /* That pass exists for its matrix. */
    const Optimiser *optimiser = &OPTIMISERS[method];
    Results results = results_of_fit(model, request);
    bool is_by_values = optimiser->patience > 0, is_lbfgs = method == MODELC_METHOD_LBFGS;
    bool is_by_hessian = options->errors == MODELC_ERRORS_HESSIAN;
    bool is_matrix_free = model->free_count > MAX_IN_MATRIX && !wants_errors(results);
    bool is_constrained = model->constraints.count > 0;
    bool has_differences = is_by_hessian && takes_differences(model) && wants_errors(results);
    bool is_sliced = !is_by_values && !is_constrained && !has_differences &&
                     takes_slices(model, request, 1, !is_matrix_free);
    Summing summing =
        is_sliced && request->tier != TIER_EXTENDED ? SUMMING_IN_SLICES : summing_for(request);
    Interface interface = build_interface(
        model, results,
        (InterfaceChoice){is_by_values || !is_smooth(model), is_by_hessian, summing});
    add_later_starts(model, &interface, options->starts);
    add_slacks(model, &interface);
    add_newton_pass(model, &interface, request);
    if (is_lbfgs)
        add_lbfgs(model, &interface, summing, is_matrix_free);
    interface.triangles += optimiser->more_triangles;
    interface_set(arena, &interface, "IS_LM", method == MODELC_METHOD_LM);
    interface_set(arena, &interface, "IS_SUBPLEX", method == MODELC_METHOD_SUBPLEX);
    interface_set(arena, &interface, "IS_LBFGS", is_lbfgs);
    interface_set(arena, &interface, "CAN_EXTEND", model->free_count <= MAX_IN_MATRIX);
    interface_set(arena, &interface, "IS_MATRIX_FREE", is_matrix_free);
    const char *slices = set_slices(model, &interface, is_sliced);
    Layout layout = plan_layout(
        model, &interface, request,
        (Workload){1, .is_uneven = is_by_values, .factorises = method == MODELC_METHOD_LM});
    bool is_one_search = method == MODELC_METHOD_LM && !is_constrained && !is_sliced &&
                         (options->starts ? (int)options->starts : model->starts) <= 1 &&
                         request->tier != TIER_EXTENDED;
    const char *routines[] = {"model_quadratic(", "model_error_curvature(", nullptr};
    plan_abreast(model, &interface, &layout, target_of(request->device),
                 is_one_search ? problems_abreast(request) : 0, routines);
    Stages stages = stage_routines(model, &interface, &layout);
    const char *source = write_program(
        model, &interface, &stages, &layout, request,
        arena_printf(arena, "%s%salgebra.cl quadratic.cl factor.cl%s%s errors.cl",
                     layout.abreast ? "abreast.cl " : "", slices, is_lbfgs ? " gradient.cl" : "",
                     is_constrained ? " slacks.cl" : ""),
        arena_printf(arena, "optimum.cl%s%s %s%s starts.cl%s fit.cl%s",
                     is_lbfgs && is_sliced ? " sliced_gradient.cl" : "",
                     is_matrix_free ? " conjugate_gradients.cl" : "", optimiser->files,
                     is_constrained ? " constraints.cl" : "",
                     has_differences ? " differences.cl" : "",
                     layout.abreast ? " fit_abreast.cl" : ""));
    KernelPlan plan = plan_with(model, &stages, results);
    plan.launches[plan.launch_count++] = launch_of(source, "fit", &layout, layout.team);
    plan.options = solver_options(options, model, optimiser);
    return (Compiled){plan, results, .method = method};
}
