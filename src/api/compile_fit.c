/* The compiler's passes for a fit, in order. */
#include "api/compile.h"

#include "model/starts.h"

enum { DEFAULT_ITERATIONS = 1000, DEFAULT_LINE_PATIENCE = 30, MOST_FOR_NEWTON_PASS = 50 };

typedef struct {
    const char *files;
    unsigned patience;  /* By default. 0 for a method that follows derivatives. */
    int more_triangles; /* Than any fit has room for. */
} Optimiser;

static const Optimiser OPTIMISERS[MODELC_METHOD_COUNT] = {
    [MODELC_METHOD_LM] = {"levenberg_marquardt.cl"},
    [MODELC_METHOD_POWELL] = {"line_search.cl ridge.cl review.cl powell.cl", 100},
    [MODELC_METHOD_NELDER_MEAD] = {"ridge.cl review.cl simplex.cl nelder_mead.cl", 2000, 2},
    [MODELC_METHOD_SUBPLEX] = {"ridge.cl review.cl simplex.cl subplex.cl nelder_mead.cl", 2000, 2},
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
                                         : DEFAULT_ITERATIONS;
    if (options->max_iterations)
        iterations = (int)MIN(options->max_iterations,
                              options->patience ? (unsigned)iterations : INT32_MAX / 2);
    return (Options){.max_iterations = iterations,
                     .line_steps = allowance(options->line_patience, DEFAULT_LINE_PATIENCE, model),
                     .resets_to_identity = options->reset == MODELC_RESET_IDENTITY};
}

static modelc_method choose_optimiser(Model *model, const modelc_fit_options *options)
{
    modelc_method method = options->method;
    if (method == MODELC_METHOD_AUTO)
        method = is_written_by_hand(model) && !is_smooth(model) ? MODELC_METHOD_POWELL
                                                                : MODELC_METHOD_LM;
    if (method >= MODELC_METHOD_COUNT || !OPTIMISERS[method].files)
        fail(model->diagnostics, (Span){0}, NULL, "that method is not an optimiser");
    if (method != MODELC_METHOD_POWELL && (options->line_patience || options->reset))
        fail(model->diagnostics, (Span){0}, "choose that method, or leave them out",
             "line patience and the reset of directions are options of Powell's method");
    if (!OPTIMISERS[method].patience && options->patience)
        fail(model->diagnostics, (Span){0}, "choose one of those, or limit the iterations instead",
             "patience is an option of Powell's method, Nelder-Mead and Subplex");
    return method;
}

/* An objective that is a sum of squares falls back on its Hessian in the last pass. */
static void add_newton_pass(Model *model, Interface *interface, const Request *request)
{
    bool has_pass = model->objective_sign && model->free_count <= MOST_FOR_NEWTON_PASS;
    interface_set(model->arena, interface, "NEWTON_PASS", has_pass);
    if (has_pass && request->tier == TIER_EXTENDED)
        interface_add(model, interface, "The cost, its gradient and its Hessian.",
                      "void model_hessian(const Problem *problem, const real *x, Quadratic *q)",
                      build_quadratic(model, decode_factors(model, SCALE_WHILE_FITTING),
                                      CURVATURE_EXACT, SUMMING_EXTENDED)
                          .steps,
                      true);
}

Compiled compile_fit(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    const modelc_fit_options *options = &request->fit;
    Model *model = build_model(arena, diagnostics, request);
    modelc_method method = choose_optimiser(model, options);
    const Optimiser *optimiser = &OPTIMISERS[method];
    Results results = list_results(model, (ResultChoice){request->only, request->only_count,
                                                         request->result_bytes,
                                                         .covariance = options->covariance});
    bool is_by_values = optimiser->patience > 0;
    Interface interface = build_interface(
        model, results,
        (InterfaceChoice){is_by_values || !is_smooth(model),
                          options->errors == MODELC_ERRORS_HESSIAN, summing_for(request)});
    add_later_starts(model, &interface, options->starts);
    add_newton_pass(model, &interface, request);
    interface.triangles += optimiser->more_triangles;
    interface_set(arena, &interface, "IS_SUBPLEX", method == MODELC_METHOD_SUBPLEX);
    interface_set(arena, &interface, "IS_LBFGS", method == MODELC_METHOD_LBFGS);
    Layout layout =
        plan_layout(model, &interface, request, (Workload){1, .is_uneven = is_by_values});
    Stages stages = stage_routines(model, &interface, &layout);
    const char *source =
        write_program(model, &interface, &stages, &layout, request, "algebra.cl errors.cl",
                      arena_printf(arena, "optimum.cl %s starts.cl fit.cl", optimiser->files));
    KernelPlan plan = plan_with(model, &stages, results);
    plan.launches[plan.launch_count++] = launch_of(source, "fit", &layout, layout.team);
    plan.options = solver_options(options, model, optimiser);
    return (Compiled){plan, results, method};
}
