#include "model/hamiltonian.h"

#include "model/gradient.h"
#include "model/sampling.h"

bool is_hierarchical(const Model *model)
{
    EACH_ITEM (Factor, factor, model->factors)
        for (int k = 1; factor->kind == FACTOR_PRIOR && k < factor->arguments.count; k++)
            if (factor->arguments.items[k] && factor->arguments.items[k]->reads & READS_PARAMETERS)
                return true;
    return false;
}

bool has_whole_parameter(const Model *model)
{
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && parameter->is_integer)
            return true;
    return false;
}

static bool has_start(const Model *, const Parameter *parameter)
{
    const Parameter *written = parameter->is_hidden ? parameter - 1 : parameter;
    return written->has_own_start || written->given_start;
}

void add_start_test(Model *model, Interface *interface)
{
    interface_add(model, interface, "Whether the model or the user gave a coordinate's start.",
                  "bool model_has_start(int k)", coordinate_test(model, has_start), false);
}

Interface build_hamiltonian_interface(Model *model, Results results, Summing summing)
{
    Interface interface = {};
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    add_problem_routines(model, &interface);
    add_start_test(model, &interface);
    add_gradient_routine(model, &interface, factors, summing);
    add_sampler_routines(model, &interface, factors, results);
    interface_set(model->arena, &interface, "HAS_WHOLE", has_whole_parameter(model));
    interface_set(model->arena, &interface, "HAS_HESSIANS", false);
    interface_set(model->arena, &interface, "EXTENDED", false);
    return interface;
}
