#include "api/choose_sampler.h"

#include "model/conjugacy.h"
#include "model/hamiltonian.h"

#include <math.h>

enum {
    /* With more, a warm-up cannot learn a covariance, and a move's algebra outweighs the model. */
    MOST_FOR_JOINT_MOVES = 32,
    /* With more, NUTS gives more effective draws a second, even where the posterior is normal. */
    MOST_FOR_METROPOLIS = 4,
    MOST_FOR_DENSE_MASS = 50,
    DEEPEST_TREE = 20
};

bool is_hamiltonian(modelc_method method)
{
    return method == MODELC_METHOD_NUTS || method == MODELC_METHOD_HMC;
}

static bool has_hamiltonian_options(const modelc_sample_options *options)
{
    return options->mass || options->max_depth || options->step_size != 0 ||
           options->path_length != 0 || options->target_acceptance != 0;
}

static int64_t count_real_coordinates(const Model *model)
{
    int64_t count = 0;
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && !parameter->is_integer)
            count += shape_length(&parameter->shape);
    return count;
}

bool has_wraps(const Model *model)
{
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && parameter->wrapped)
            return true;
    return false;
}

static SamplerChoice choose_freely(Model *model, const modelc_sample_options *options)
{
    int64_t reals = count_real_coordinates(model);
    if (options->path_length != 0)
        return (SamplerChoice){MODELC_METHOD_HMC, "a path length was given"};
    if (has_hamiltonian_options(options))
        return (SamplerChoice){MODELC_METHOD_NUTS, "one of its options was given"};
    if (model->is_spread)
        return (SamplerChoice){MODELC_METHOD_NUTS, "the model has a field or very many parameters"};
    if (options->random_scan)
        return (SamplerChoice){MODELC_METHOD_METROPOLIS, "a scan was given"};
    if (model->free_count <= MAX_IN_MATRIX && is_fully_conjugate(model))
        return (SamplerChoice){MODELC_METHOD_GIBBS, "every parameter can be drawn exactly"};
    if (reals == 0 && model->free_count <= MAX_IN_MATRIX)
        return (SamplerChoice){MODELC_METHOD_METROPOLIS, "every parameter is a whole number"};
    if (model->starts > 1 && model->free_count <= MAX_IN_MATRIX)
        return (SamplerChoice){MODELC_METHOD_METROPOLIS,
                               "it begins at the best of the model's starts"};
    if (is_hierarchical(model))
        return (SamplerChoice){MODELC_METHOD_NUTS, "a prior depends on other parameters"};
    if (model->free_count > MOST_FOR_JOINT_MOVES)
        return (SamplerChoice){MODELC_METHOD_NUTS, "gradients pay with so many parameters"};
    if (model->constraints.count)
        return (SamplerChoice){MODELC_METHOD_METROPOLIS, "`require` would cut trajectories short"};
    if (!is_smooth(model))
        return (SamplerChoice){MODELC_METHOD_METROPOLIS, "the density has kinks or steps"};
    if (reals > MOST_FOR_METROPOLIS)
        return (SamplerChoice){MODELC_METHOD_NUTS, "gradients pay with so many parameters"};
    return (SamplerChoice){MODELC_METHOD_METROPOLIS, "it is the faster with so few parameters"};
}

static void check_hamiltonian_options(Model *model, const modelc_sample_options *options,
                                      modelc_method method)
{
    const char *fault = nullptr;
    if (!is_hamiltonian(method) && has_hamiltonian_options(options))
        fault = "the mass, step size, depth and target acceptance are options of nuts and hmc";
    else if (method != MODELC_METHOD_HMC && options->path_length != 0)
        fault = "only hmc has a path length";
    else if (options->max_depth > DEEPEST_TREE)
        fault = arena_printf(model->arena, "a tree's depth can be at most %d", DEEPEST_TREE);
    else if (!(options->target_acceptance >= 0 && options->target_acceptance < 1))
        fault = "the target acceptance must be between 0 and 1";
    else if (signbit(options->step_size) || signbit(options->path_length) ||
             (options->step_size != 0 && !isnormal((float)options->step_size)) ||
             (options->path_length != 0 && !isnormal((float)options->path_length)))
        fault = "a step size or a path length must be between 2e-38 and 3e38";
    else if ((unsigned)options->mass > MODELC_MASS_GIVEN)
        fault = "that is not a kind of mass matrix";
    if (fault)
        fail(model->diagnostics, (Span){}, nullptr, "%s", fault);
}

static void check_spread_options(Model *model, const modelc_sample_options *options,
                                 modelc_method method)
{
    const char *lacking = !is_hamiltonian(method)              ? "sampler but nuts and hmc"
                          : options->mass == MODELC_MASS_DENSE ? "dense mass matrix"
                          : options->covariance                ? "covariance"
                          : options->multivariate_ess ? "multivariate effective sample size"
                          : options->waic             ? "WAIC"
                                                      : nullptr;
    if (lacking)
        fail(model->diagnostics, (Span){}, nullptr,
             "a model with fields or over %d parameters has no %s", MAX_PARAMETERS, lacking);
}

SamplerChoice choose_sampler(Model *model, const modelc_sample_options *options)
{
    if (!model->free_count)
        fail(model->diagnostics, (Span){}, nullptr,
             "every parameter is fixed, so there is nothing to sample");
    SamplerChoice choice =
        options->method ? (SamplerChoice){options->method, nullptr} : choose_freely(model, options);
    if (choice.method == MODELC_METHOD_METROPOLIS)
        choice.method = options->random_scan || model->free_count > MOST_FOR_JOINT_MOVES
                            ? MODELC_METHOD_ADAPTIVE_RANDOM_WALK
                            : MODELC_METHOD_ADAPTIVE_INDEPENDENCE;
    if (choice.method < MODELC_METHOD_METROPOLIS || choice.method >= MODELC_METHOD_COUNT)
        fail(model->diagnostics, (Span){}, nullptr, "that method is not a sampler");
    if (options->random_scan && choice.method > MODELC_METHOD_SCAM)
        fail(model->diagnostics, (Span){}, nullptr,
             "%s moves all parameters at once, so it has no scan",
             modelc_method_name(choice.method));
    check_hamiltonian_options(model, options, choice.method);
    if (model->is_spread)
        check_spread_options(model, options, choice.method);
    return choice;
}

modelc_mass choose_mass(Model *model, const modelc_sample_options *options)
{
    if (options->mass == MODELC_MASS_DENSE && model->free_count > MAX_IN_MATRIX)
        fail(model->diagnostics, (Span){}, "choose a diagonal one",
             "a dense mass matrix can have at most %d parameters", MAX_IN_MATRIX);
    if (options->mass)
        return options->mass;
    /* Beyond a seam that mirrors, correlations change their signs. In a funnel, a dense matrix
     * gains nothing, and hides the divergences that would give it away. */
    bool is_dense = model->free_count > 1 && model->free_count <= MOST_FOR_DENSE_MASS &&
                    !has_wraps(model) && !is_hierarchical(model) && !model->is_spread;
    return is_dense ? MODELC_MASS_DENSE : MODELC_MASS_DIAGONAL;
}
