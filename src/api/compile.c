/* The compiler's passes for a fit, in order. */
#include "api/internal.h"

#include "emit/emit.h"
#include "front/lower.h"

enum { DEFAULT_ITERATIONS = 1000, DEFAULT_PATIENCE = 100, DEFAULT_LINE_PATIENCE = 30 };

static const char *const LEVENBERG_MARQUARDT[] = {"optimum.cl", "levenberg_marquardt.cl", "fit.cl",
                                                  NULL};
static const char *const POWELL[] = {"optimum.cl", "line_search.cl", "ridge.cl",
                                     "powell.cl",  "fit.cl",         NULL};

static Model *build_model(Arena *arena, Diagnostics *diagnostics, FitRequest request)
{
    Model *model = model_create(arena, diagnostics);
    model->has_batch = true;
    model->is_double = request.tier != TIER_SINGLE;
    EACH_ITEM (BoundInput, bound, request.batch->inputs)
        model_add_input(model, bound->input, bound->values);
    lower_program(request.model->program, model);
    if (!model->factors.count || !model->parameters.count)
        fail(diagnostics, (Span){0}, "a model needs `param`, and `~`, `target +=` or `minimize`",
             "%s has nothing to fit", request.model->sources.items[0].path);
    settle_data(model);
    find_squares(model);
    assign_coordinates(model);
    model_check_size(model, (Span){0});
    return model;
}

/* The longest outermost loop, for a problem of typical size. */
static double typical_observations(Model *model, const Columns *columns)
{
    double longest = 1;
    EACH_ITEM (Factor, factor, model->factors) {
        Nodes nodes = ir_collect(
            model->ir, ir_sum(model->ir, factor->index, factor->log_density, factor->condition));
        EACH_ITEM (Node *, node, nodes) {
            const Node *extent =
                is_wide_reduction(*node) ? (*node)->operands[0]->operands[0] : NULL;
            if (extent && extent->op == IR_CONSTANT)
                longest = MAX(longest, ir_constant_value(extent));
            else if (extent && columns->row_starts && columns->problem_count)
                longest = MAX(longest, (double)columns->row_starts[columns->problem_count] /
                                           (double)columns->problem_count);
        }
    }
    return longest;
}

static Summing summing(FitRequest request)
{
    if (request.tier == TIER_EXTENDED)
        return SUMMING_EXTENDED;
    return request.device->info.is_gpu || request.options->team > 1 ? SUMMING_PLAIN
                                                                    : SUMMING_IN_LANES;
}

static Layout plan_layout(Model *model, const Interface *interface, FitRequest request)
{
    const Device *device = request.device;
    bool is_extended = request.tier == TIER_EXTENDED;
    Target target = {device->info.is_gpu, device->has_shuffle, device->vector_bytes,
                     (int)device->info.compute_units, (int)MIN(device->largest_group, INT32_MAX)};
    /* Teams do not sum in extended precision. */
    Workload workload = {(double)request.batch->count_before_masking,
                         typical_observations(model, &request.batch->columns),
                         is_extended ? 1 : (int)request.options->team};
    return choose_layout(model, interface, target, workload, is_extended);
}

static const char *const *input_types(Model *model, const Columns *columns)
{
    static const char *const NAMES[] = {"char", "uchar", "short", "ushort", "int",
                                        "uint", "long",  "ulong", "float",  "double"};
    const char **types = NEW_ARRAY(model->arena, const char *, model->inputs.count);
    const Column *column = columns->columns;
    for (int tag = 0; tag < model->inputs.count; tag++)
        if (!model->inputs.items[tag].is_shared)
            types[tag] = NAMES[sent_type(column++, model->is_double)];
    return types;
}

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
    return (Options){iterations, allowance(options->line_patience, DEFAULT_LINE_PATIENCE, model),
                     options->reset == MODELC_RESET_IDENTITY};
}

CompiledFit compile_fit(Arena *arena, Diagnostics *diagnostics, FitRequest request)
{
    const modelc_fit_options *options = request.options;
    Model *model = build_model(arena, diagnostics, request);
    bool is_powell = options->method ? options->method == MODELC_METHOD_POWELL
                                     : is_written_by_hand(model) && !is_smooth(model);
    if (!is_powell && (options->patience || options->line_patience || options->reset))
        fail(diagnostics, (Span){0}, "choose that method, or leave them out",
             "patience and the reset of directions are options of Powell's method");
    Results results =
        list_results(model, (ResultChoice){options->only, options->only_count, options->covariance,
                                           request.result_bytes});
    Interface interface = build_interface(
        model, results,
        (InterfaceChoice){is_powell, options->errors == MODELC_ERRORS_HESSIAN, summing(request)});
    Layout layout = plan_layout(model, &interface, request);
    Stages stages = stage_routines(model, &interface, &layout);
    Emission emission = {model,
                         &interface,
                         &stages,
                         &layout,
                         input_types(model, &request.batch->columns),
                         request.result_bytes,
                         is_powell ? POWELL : LEVENBERG_MARQUARDT};
    KernelPlan plan = {.source = emit_program(&emission),
                       .is_double = model->is_double,
                       .team = (size_t)layout.team,
                       .group = (size_t)layout.group,
                       .scratch_bytes = (size_t)layout.scratch_bytes,
                       .result_bytes = (size_t)result_bytes(results),
                       .reals = (const double *)stages.reals->data,
                       .integers = (const int64_t *)stages.integers->data,
                       .real_count = stages.reals->len,
                       .integer_count = stages.integers->len,
                       .options = solver_options(options, model, is_powell)};
    return (CompiledFit){plan, results, is_powell ? MODELC_METHOD_POWELL : MODELC_METHOD_LM};
}
