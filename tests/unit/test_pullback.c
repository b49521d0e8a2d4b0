/* The gradients of spread models against differences, along random directions. */
#include "api/compile.h"
#include "model/pullback.h"
#include "model/waves.h"
#include "plan/flow.h"
#include "tests/unit/suite.h"

static constexpr double STEP = 1e-5;
static constexpr double TOLERANCE = 1e-6;

#define RING "fn lag(i, n) = min(i, n - i)\n"

static const char *const MODELS[] = {
    RING "param z[12] ~ normal(0, 1)\n"
         "param reach in (0.5, 1.5)\n"
         "param s > 0 ~ exponential(1)\n"
         "let base[i in 12] = s^2 * exp(-lag(i, 12) / reach)\n"
         "let f = circulant_sqrt(base, z)\n"
         "let y[i in 7] = mod(i * i, 5)\n"
         "y[i] ~ poisson(exp(f[i + 1]))\n",
    /* Two fields, a mask, and points of which some share a cell. */
    RING
    "param z[2, 15, 16, 14] ~ normal(0, 1)\n"
    "param reach[2] in (0.3, 0.9)\n"
    "param effect[5] ~ gamma(3, 3)\n"
    "let base[k, a in 15, b in 16, c in 14] =\n"
    "  exp(-sqrt(lag(a, 15)^2 + lag(b, 16)^2 + lag(c, 14)^2) / reach[k])\n"
    "let f[k] = circulant_sqrt(base[k], z[k])\n"
    "fn mix(s, u, v) = u + sin(s) * v\n"
    "let total[s in 20] = mean(a in 9, b in 8, c in 7: exp(mix(s, f[0, a, b, c], f[1, a, b, c]))\n"
    "  where a + b > c)\n"
    "let count[s in 20] = mod(s, 3)\n"
    "count[s] ~ poisson(effect[mod(s, 5)] * total[s])\n"
    "target += sum(p in 400: f[mod(p, 2), mod(p * p, 9), mod(p, 8), 3] - log(total[mod(p, 20)]))\n",
    /* One base for a stack of fields, and a field that feeds a base. */
    RING "param z[3, 4, 5] ~ normal(0, 1)\n"
         "let base[a in 4, b in 5] = exp(-2 * lag(a, 4) - 3 * lag(b, 5))\n"
         "let f[k] = circulant_sqrt(base, z[k])\n"
         "let wider[a, b] = exp(f[0, 1, 1]) * base[a, b]\n"
         "let g = circulant_sqrt(wider, f[2])\n"
         "target += sum(a, b: sin(a + b * g[a, b] + f[1, a, b]))\n",
    /* A base that is symmetric, but not along each axis, and a parameter for each column. */
    "param z[6, 5] ~ normal(0, 1)\n"
    "param w[5] ~ normal(0, 1)\n"
    "param s in (0.1, 0.4)\n"
    "let base[a in 6, b in 5] = (a + b == 0) + s * ((a == 1 and b == 1) or (a == 5 and b == 4))\n"
    "let f = circulant_sqrt(base, z)\n"
    "target += sum(a, b: sin(a + w[b] * f[a, b]))\n",
    /* Neighbours, a mean and a maximum of many parameters. */
    "param x[5100]\n"
    "param s > 0 ~ lognormal(0, 1)\n"
    "x[t] ~ student_t(4, 0.5 * x[t - 1] + mean(x), s) where t >= 1\n"
    "target += max(x) - sum(j in 2550: x[2 * j] * x[5099 - j])\n",
    /* Rows of two matrices, of which some are never read. */
    "param A[240, 20] ~ normal(0, 1)\n"
    "param B[15, 20] ~ normal(0, 1)\n"
    "let y[i in 700] = sin(i)\n"
    "y[i] ~ normal(sum(k: A[mod(i * i, 240), k] * B[3 + mod(i, 11), k] where k != mod(i, 7)), 2)\n",
    /* Groups of very different sizes, and a matrix. */
    "param a[5001] ~ normal(0, 1)\n"
    "param beta[40] ~ normal(0, 1)\n"
    "let y[i in 9000] = sin(i)\n"
    "let group[i in 9000] = if i < 2000 then 7 else mod(i * i, 5001)\n"
    "y[i] ~ normal(a[group[i]] + sum(j: cos(i * j) * beta[j]), 2)\n",
};

static double cost_at(Model *model, Node *cost, const double *x, const double *direction,
                      double step)
{
    double *point = NEW_ARRAY(model->arena, double, model->free_count);
    for (int k = 0; k < model->free_count; k++)
        point[k] = x[k] + step * direction[k];
    model->evaluator->coordinates = point;
    evaluator_forget(model->evaluator);
    return evaluate_real(model->evaluator, cost);
}

/* Each parameter moves alone, so that a long array cannot hide a scalar's error. */
static void assert_slopes(Model *model, Node *cost, const Parameter *parameter, Node *slope,
                          const double *x, GRand *random)
{
    Node *index = parameter->shape.index;
    double *direction = NEW_ARRAY(model->arena, double, model->free_count);
    double along = 0;
    model->evaluator->coordinates = x;
    evaluator_forget(model->evaluator);
    for (int64_t k = 0; k < shape_length(&parameter->shape); k++) {
        if (index)
            evaluator_set_index(model->evaluator, index, k);
        direction[parameter->position + k] = g_rand_double_range(random, -1, 1);
        along += direction[parameter->position + k] * evaluate_real(model->evaluator, slope);
    }
    double rise =
        cost_at(model, cost, x, direction, STEP) - cost_at(model, cost, x, direction, -STEP);
    ck_assert(isfinite(rise) && rise != 0);
    ASSERT_CLOSE(along, rise / (2 * STEP), TOLERANCE * (10 + fabs(along)), "%s", parameter->name);
}

static void check_model(Diagnostics *diagnostics, void *context)
{
    const modelc_model *written = context;
    static const BoundBatch empty;
    Request request = {written, .batch = &empty, .purpose = PURPOSE_SAMPLE, .tier = TIER_DOUBLE};
    Model *model = build_model(written->arena, diagnostics, &request);
    ck_assert(model->is_spread);
    if (g_str_has_prefix(written->sources.items[0].path, "waves"))
        choose_waves(model);
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    EACH_ITEM (Factor, factor, factors)
        *factor = factor_rewrite(hoisting_create(model->ir), *factor);
    Node *cost = total_cost(model->ir, factors, ALL_KINDS), **slopes = pull_back(model, factors);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double *x = NEW_ARRAY(model->arena, double, model->free_count);
    for (int k = 0; k < model->free_count; k++)
        x[k] = g_rand_double_range(random, -1, 1);
    for (int k = 0; k < model->parameters.count; k++)
        assert_slopes(model, cost, &model->parameters.items[k], slopes[k], x, random);
}

START_TEST(gradient_matches_differences)
{
    char *error = nullptr;
    modelc_model *model = modelc_model_compile(
        MODELS[_i / 2], _i % 2 ? "waves.model" : "cells.model", nullptr, &error);
    ck_assert_msg(model && attempt(check_model, model, &error), "%s", error);
    modelc_model_free(model);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, gradient_matches_differences, 0, 2 * G_N_ELEMENTS(MODELS));
}
