/* The compiler's passes for a fit, in order. */
#include "api/compile.h"

enum { DEFAULT_ITERATIONS = 1000, DEFAULT_PATIENCE = 100, DEFAULT_LINE_PATIENCE = 30 };

static int allowance(unsigned patience, unsigned otherwise, const Model *model)
{
    return (int)MIN((int64_t)(patience ? patience : otherwise) * (model->free_count + 1),
                    INT32_MAX);
}

static Options solver_options(const modelc_fit_options *options, const Model *model, bool is_powell)
{
    int iterations =
        is_powell ? allowance(options->patience, DEFAULT_PATIENCE, model) : DEFAULT_ITERATIONS;
    if (options->max_iterations)
        iterations = (int)MIN(options->max_iterations,
                              is_powell && options->patience ? (unsigned)iterations : INT32_MAX);
    return (Options){.max_iterations = iterations,
                     .line_steps = allowance(options->line_patience, DEFAULT_LINE_PATIENCE, model),
                     .resets_to_identity = options->reset == MODELC_RESET_IDENTITY};
}

static bool chooses_powell(Model *model, const modelc_fit_options *options)
{
    if (options->method > MODELC_METHOD_POWELL)
        fail(model->diagnostics, (Span){0}, NULL, "a fit's method is lm or powell");
    bool is_powell = options->method ? options->method == MODELC_METHOD_POWELL
                                     : is_written_by_hand(model) && !is_smooth(model);
    if (!is_powell && (options->patience || options->line_patience || options->reset))
        fail(model->diagnostics, (Span){0}, "choose that method, or leave them out",
             "patience and the reset of directions are options of Powell's method");
    return is_powell;
}

Compiled compile_fit(Arena *arena, Diagnostics *diagnostics, const Request *request)
{
    const modelc_fit_options *options = &request->fit;
    Model *model = build_model(arena, diagnostics, request);
    bool is_powell = chooses_powell(model, options);
    Results results = list_results(model, (ResultChoice){request->only, request->only_count,
                                                         request->result_bytes,
                                                         .covariance = options->covariance});
    Interface interface = build_interface(
        model, results,
        (InterfaceChoice){is_powell || !is_smooth(model), options->errors == MODELC_ERRORS_HESSIAN,
                          summing_for(request)});
    Layout layout = plan_layout(model, &interface, request, (Workload){1, .is_uneven = is_powell});
    Stages stages = stage_routines(model, &interface, &layout);
    const char *source =
        write_program(model, &interface, &stages, &layout, request, "algebra.cl errors.cl",
                      is_powell ? "optimum.cl line_search.cl ridge.cl powell.cl fit.cl"
                                : "optimum.cl levenberg_marquardt.cl fit.cl");
    KernelPlan plan = plan_with(model, &stages, results);
    plan.launches[plan.launch_count++] = launch_of(source, "fit", &layout, layout.team);
    plan.options = solver_options(options, model, is_powell);
    return (Compiled){plan, results, is_powell ? MODELC_METHOD_POWELL : MODELC_METHOD_LM};
}
