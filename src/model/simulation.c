/* Draws parameters, then data. A random number is a pure function of its place, so a drawn value
 * is simply written out wherever it is read. */
#include "model/simulation.h"

#include "ir/expand.h"

#include <float.h>
#include <math.h>

typedef struct {
    Model *model;
    GHashTable *open; /* What is being written out, to find circles. */
} Drawing;

static Node *drawn_element(Rewrite *self, Node *use, const char *name, Span span,
                           const Shape *shape, Node *value)
{
    Drawing *drawing = self->context;
    if (!g_hash_table_add(drawing->open, (char *)name))
        fail(drawing->model->diagnostics, span, "give it, so that it need not be drawn",
             "`%s` cannot be simulated: its distribution depends on its own values", name);
    Node *element = rewrite(self, value);
    g_hash_table_remove(drawing->open, name);
    if (!element->hint)
        element->hint = name;
    return shape->index
               ? ir_substitute(self->ir, element, shape->index, rewrite(self, use->operands[0]))
               : element;
}

static Node *draw_rule(Rewrite *self, Node *node)
{
    Drawing *drawing = self->context;
    Model *model = drawing->model;
    if (node->op == IR_DRAWN) {
        const Datum *datum = &model->data.items[node->tag];
        return drawn_element(self, node, datum->name, datum->span, &datum->shape, datum->value);
    }
    if (node->op != IR_PARAMETER)
        return rewrite_operands(self, node);
    const Parameter *parameter = &model->parameters.items[node->tag];
    return drawn_element(self, node, parameter->name, parameter->span, &parameter->shape,
                         parameter->draw);
}

static Node *outside(Ir *ir, Node *index, Node *low, Node *high)
{
    return low && high ? ir_any(ir, index, ir_binary(ir, IR_LT, high, low)) : ir_bool(ir, false);
}

/* A sampler sees the prior only at canonical values, so a draw that its wrap moves is outside. */
static Node *is_moved_by_wrap(Model *model, const Parameter *parameter)
{
    Ir *ir = model->ir;
    Node *value = parameter_element(model, parameter);
    Node *apart = ir_unary(ir, IR_ABS, ir_binary(ir, IR_SUB, parameter->wrapped, value));
    Node *size = ir_binary(ir, IR_ADD, ir_unary(ir, IR_ABS, value), ir_real(ir, 1));
    Node *rounding = ir_real(ir, 256 * (model->is_double ? DBL_EPSILON : FLT_EPSILON));
    return ir_binary(ir, IR_LT, ir_binary(ir, IR_MUL, rounding, size), apart);
}

static Node *is_within_bounds(Model *model)
{
    Ir *ir = model->ir;
    Node *is_outside = ir_bool(ir, false);
    EACH_ITEM (Parameter, parameter, model->parameters) {
        Node *index = parameter->shape.index, *value = parameter_element(model, parameter);
        if (parameter->wrapped)
            is_outside = ir_binary(ir, IR_OR, is_outside, is_moved_by_wrap(model, parameter));
        if (!parameter->restricts_jointly)
            continue;
        is_outside = ir_binary(ir, IR_OR, is_outside, outside(ir, index, parameter->lower, value));
        is_outside = ir_binary(ir, IR_OR, is_outside, outside(ir, index, value, parameter->upper));
    }
    EACH_ITEM (Constraint, constraint, model->constraints) {
        Node *fails = ir_unary(ir, IR_NOT, constraint_holds(ir, constraint));
        is_outside = ir_binary(ir, IR_OR, is_outside, ir_any(ir, constraint->index, fails));
    }
    return ir_unary(ir, IR_NOT, is_outside);
}

static void write_values(Ir *ir, Steps *steps, const Product *product)
{
    const Result *result = product->result;
    Node *index = product->index, *is_invalid = product->is_invalid;
    /* A lone number is the first member's to write. */
    Steps *body = add_loop(ir, steps, index ? LOOP_WIDE : LOOP_TEAM,
                           index ? index : ir_index(ir, 0, ir_integer(ir, 1)), nullptr);
    if (result && index)
        add_statement(ir, body,
                      arena_printf(ir->arena, "PUT_WIDE(real, %s, $0, $1); /* %s */",
                                   result_place(ir->arena, result), result->name),
                      index, ir_convert(ir, product->value, TYPE_REAL), nullptr);
    else if (result)
        put_result(ir, body, result, "$0", "$1", product->value);
    if (is_invalid && index)
        is_invalid = ir_binary(ir, IR_AND, is_invalid,
                               ir_make(ir, IR_IS_LIVE, TYPE_BOOL, 0, index, nullptr, nullptr));
    if (is_invalid)
        add_statement(ir, body, "*invalid += $0;", ir_convert(ir, is_invalid, TYPE_REAL), nullptr,
                      nullptr);
}

static void add_product(Products *products, Rewrite *drawing, const Result *result, Node *index,
                        Node *value, Node *is_invalid)
{
    if (result || (is_invalid && !ir_is_constant(is_invalid, false)))
        PUSH(drawing->ir->arena, *products,
             (Product){result, index, result ? rewrite(drawing, value) : nullptr,
                       rewrite(drawing, is_invalid)});
}

static const Result *result_named(Results results, const char *name)
{
    EACH_ITEM (Result, result, results)
        if (result->name == name)
            return result;
    return nullptr;
}

/* What is not written is still drawn, since the status must not depend on `--only`. */
static Products list_products(Model *model, Rewrite *drawing, Results results)
{
    Ir *ir = model->ir;
    Products products = {};
    EACH_ITEM (Parameter, parameter, model->parameters) {
        Node *value = parameter_element(model, parameter);
        add_product(&products, drawing, result_named(results, parameter->name),
                    parameter->shape.index, value,
                    parameter->fixed ? nullptr : ir_is_not_finite(ir, value));
    }
    EACH_ITEM (Datum, datum, model->data)
        add_product(&products, drawing, result_named(results, datum->name), datum->shape.index,
                    datum->value, datum->is_invalid);
    EACH_ITEM (Output, output, model->outputs)
        add_product(&products, drawing, result_named(results, output->name), output->shape.index,
                    output->value,
                    output->is_random ? ir_is_not_finite(ir, output->value) : nullptr);
    return products;
}

static void add_routine(Model *model, Simulation *simulation, const char *comment,
                        const char *header, Steps steps)
{
    rewrite_steps(unrolling_create(model->ir), steps);
    interface_add(model, &simulation->interface, comment, header, steps, false);
}

Simulation build_simulation(Model *model, Results results)
{
    Ir *ir = model->ir;
    Drawing *context = NEW(model->arena, Drawing);
    *context = (Drawing){model, arena_map(model->arena)};
    Rewrite *drawing = rewrite_create(ir, draw_rule, context);
    Simulation simulation = {.is_usable = rewrite(drawing, model->is_usable)};
    Node *keeps_bounds = rewrite(drawing, is_within_bounds(model));
    simulation.has_bounds = !ir_is_constant(keeps_bounds, true);
    simulation.products = list_products(model, drawing, results);
    Steps status = {};
    put_result(ir, &status, find_result(results, RESULT_STATUS), "$0", "out->status", nullptr);
    add_routine(model, &simulation, "Whether the parameters that this key draws keep their bounds.",
                "bool model_is_within_bounds(const Problem *problem)", returning(ir, keeps_bounds));
    add_routine(model, &simulation, "Writes the status.",
                "void model_put_status(const Output *out)", status);
    return simulation;
}

void add_simulation_routines(Model *model, Simulation *simulation)
{
    Steps steps = {};
    EACH_ITEM (Product, product, simulation->products)
        write_values(model->ir, &steps, product);
    add_routine(model, simulation, "False if the data cannot be used.",
                "bool model_is_usable(const Problem *problem)",
                returning(model->ir, simulation->is_usable));
    add_routine(model, simulation, "Writes what is drawn, and counts what could not be.",
                "void model_simulate(const Problem *problem, Tally *invalid, const Output *out)",
                steps);
}
