/* What a sampler needs beyond an optimiser's routines: wraps and widths. */
#include "model/sampling.h"

#include "model/recording.h"

#define TEXT(...) arena_printf(model->arena, __VA_ARGS__)

static void add_wraps(Model *model, Interface *interface)
{
    Ir *ir = model->ir;
    Rewrite *decoding = decoding_create(model, SCALE_REPORTED);
    Steps wraps = {}, groups = {};
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (!parameter->wrapped)
            continue;
        Node *position = coordinate_position(ir, parameter);
        add_statement(ir, &wraps, TEXT("wrapped[$0] = $1; /* %s */", parameter->name), position,
                      rewrite(decoding, parameter_element(model, parameter)), nullptr);
        add_statement(ir, &groups, "group[$0] = $1;", position,
                      ir_integer(ir, parameter->wrap_group), nullptr);
    }
    interface_set(model->arena, interface, "WRAPPED", wraps.count);
    interface_add(model, interface, "The proposal callback: the canonical equivalent of a point.",
                  "void model_wrap(" PROBLEM ", const real *x, real *wrapped)", wraps, false);
    interface_add(model, interface, "Which coordinates are wrapped together, numbered from 1.",
                  "void model_wrap_groups(" PROBLEM ", int *group)", groups, false);
}

static bool is_whole(const Model *, const Parameter *parameter)
{
    return parameter->is_integer;
}

Node *coordinate_width(Model *model, const Parameter *parameter)
{
    Ir *ir = model->ir;
    return ir_binary(ir, IR_DIV, parameter->step,
                     ir_unary(ir, IR_EXP, log_jacobian(model, parameter)));
}

static void add_coordinate_facts(Model *model, Interface *interface)
{
    Ir *ir = model->ir;
    Rewrite *decoding = decoding_create(model, SCALE_REPORTED);
    Steps widths = {};
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_FREE || !parameter->step)
            continue;
        add_statement(ir, add_loop(ir, &widths, LOOP_PLAIN, parameter->shape.index, nullptr),
                      "width[$0] = $1;", coordinate_position(ir, parameter),
                      rewrite(decoding, coordinate_width(model, parameter)), nullptr);
    }
    interface_add(model, interface, "Each `step`, as a width of its coordinate at x.",
                  "void model_widths(" PROBLEM ", const real *x, real *width)", widths, false);
    interface_add(model, interface, "Whether a coordinate is rounded to a whole number.",
                  "bool model_is_whole(int k)", coordinate_test(model, is_whole), false);
}

void add_sampler_routines(Model *model, Interface *interface, Factors factors, Results results)
{
    add_wraps(model, interface);
    add_coordinate_facts(model, interface);
    interface_add(
        model, interface, "Keeps one draw. `nearest` is x's equivalent nearest the mode.",
        "void model_record(" PROBLEM
        ", real cost, const real *x, const real *nearest, const Record *record, const Output *out)",
        add_recording(model, interface, factors, results), false);
}

Interface build_sampler_interface(Model *model, Results results, Summing summing)
{
    if (model->free_count > MAX_IN_MATRIX)
        fail(model->diagnostics, (Span){}, "nuts and hmc take more",
             "this sampler keeps a matrix, so it takes at most %d free parameters", MAX_IN_MATRIX);
    /* A fit's three triangles find the mode, two more approximate it, and a sampler has up to two.
     */
    Interface interface = {.triangles = 7};
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    add_optimiser_routines(model, &interface, factors, (InterfaceChoice){true, false, summing});
    add_sampler_routines(model, &interface, factors, results);
    return interface;
}
