#include "model/functions.h"

#include "model/gradient.h"

#define TEXT(...) arena_printf(model->arena, __VA_ARGS__)

bool is_exposed(const Parameter *parameter)
{
    return !parameter->is_hidden && !parameter->fixed;
}

/* Its element's place among the values, where its first is at `*first`, which moves past it. */
static Node *take_place(Ir *ir, const Parameter *parameter, int64_t *first)
{
    Node *place = ir_integer(ir, *first);
    *first += shape_length(&parameter->shape);
    return parameter->shape.index ? ir_binary(ir, IR_ADD, place, parameter->shape.index) : place;
}

void start_from_given_values(Model *model)
{
    int64_t first = 0;
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (is_exposed(parameter))
            parameter->given_start =
                ir_unary(model->ir, IR_COORDINATE, take_place(model->ir, parameter, &first));
}

static Steps encode(Model *model)
{
    Ir *ir = model->ir;
    Steps steps = {};
    Rewrite *starting = starting_create(model);
    add_statement(ir, &steps, "const real *x = parameters;", nullptr, nullptr, nullptr);
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE)
            add_statement(ir, add_loop(ir, &steps, LOOP_PLAIN, parameter->shape.index, nullptr),
                          TEXT("coordinates[$0] = $1; /* %s */", parameter->name),
                          coordinate_position(ir, parameter),
                          encoded_start(model, parameter, starting), nullptr);
    return steps;
}

static Steps decode(Model *model, Rewrite *decoding)
{
    Ir *ir = model->ir;
    Steps steps = {};
    int64_t first = 0;
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (is_exposed(parameter))
            add_statement(ir, add_loop(ir, &steps, LOOP_PLAIN, parameter->shape.index, nullptr),
                          TEXT("parameters[$0] = $1; /* %s */", parameter->name),
                          take_place(ir, parameter, &first),
                          rewrite(decoding, parameter_element(model, parameter)), nullptr);
    return steps;
}

static Steps wrap(Model *model, Rewrite *decoding)
{
    Ir *ir = model->ir;
    Steps steps = {};
    add_statement(ir, &steps, "for (int k = 0; k < FREE; k++) wrapped[k] = x[k];", nullptr, nullptr,
                  nullptr);
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && parameter->wrapped)
            add_statement(ir, &steps, TEXT("wrapped[$0] = $1; /* %s */", parameter->name),
                          coordinate_position(ir, parameter),
                          rewrite(decoding, parameter_element(model, parameter)), nullptr);
    return steps;
}

static Steps log_density_gradient(Ir *ir, Factors factors)
{
    Steps steps = {};
    add_statement(ir, &steps, "const real cost = model_gradient(problem, x, gradient);", nullptr,
                  nullptr, nullptr);
    add_statement(ir, &steps, "for (int k = 0; k < FREE; k++) gradient[k] = -gradient[k];", nullptr,
                  nullptr, nullptr);
    add_steps(
        ir, &steps,
        returning(ir, ir_binary(ir, IR_SUB, total_offset(ir, factors, ALL_KINDS), known_cost(ir))));
    return steps;
}

static void add_density(Model *model, Interface *interface, const char *comment, const char *name,
                        Factors factors, unsigned kinds)
{
    interface_add(model, interface, comment, TEXT("real %s(" PROBLEM ", const real *x)", name),
                  returning(model->ir, total_log_density(model->ir, factors, kinds)), false);
}

Interface build_function_interface(Model *model, Summing summing)
{
    Ir *ir = model->ir;
    Interface interface = {};
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    Rewrite *decoding = decoding_create(model, SCALE_REPORTED);
    unsigned prior = KIND(FACTOR_PRIOR), jacobian = KIND(FACTOR_JACOBIAN);
    interface_add(model, &interface, "False if the data fail a check. The rest then mean nothing.",
                  "bool is_usable(" PROBLEM ")", returning(ir, model->is_usable), false);
    interface_add(model, &interface,
                  "NaN takes the model's start, and a value on or past a bound moves inside.",
                  "void encode(" PROBLEM ", const real *parameters, real *coordinates)",
                  encode(model), false);
    interface_add(model, &interface, "The parameters, wrapped, that the coordinates stand for.",
                  "void decode(" PROBLEM ", const real *x, real *parameters)",
                  decode(model, decoding), false);
    interface_add(model, &interface, "The proposal callback: the canonical equivalent of a point.",
                  "void wrap(" PROBLEM ", const real *x, real *wrapped)", wrap(model, decoding),
                  false);
    add_density(model, &interface, "The priors as written; -inf where a requirement fails.",
                "log_prior", factors, prior);
    add_density(model, &interface, "With its constants. For `minimize`, minus the objective.",
                "log_likelihood", factors, ~(prior | jacobian));
    add_density(model, &interface, "Of decoding, plus each `jacobian +=`. Optimisers leave it out.",
                "log_jacobian", factors, jacobian);
    add_gradient_routine(model, &interface, factors, summing);
    interface_add(model, &interface, "Returns the sum of those three, and gives its gradient by x.",
                  "real log_density_gradient(" PROBLEM ", const real *x, real *gradient)",
                  log_density_gradient(ir, factors), false);
    interface_set(model->arena, &interface, "FREE", model->free_count);
    interface_set(model->arena, &interface, "PROFILED", 0);
    interface_set(model->arena, &interface, "EXTENDED", 0);
    return interface;
}
