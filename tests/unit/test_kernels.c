/* Generated kernels against the IR's evaluator, on random formulas. */
#include "tests/unit/fitting.h"
#include "tests/unit/formula.h"
#include "tests/unit/suite.h"

#include <string.h>

enum { PROBLEMS = 24, OUTPUTS = 20, MEANS = 4, DEPTH = 4 };

/* Without a team, a CPU uses vectors. */
static const modelc_fit_options LAYOUTS[] = {
    {.precision = MODELC_PRECISION_DOUBLE},
    {.precision = MODELC_PRECISION_SINGLE},
    {.precision = MODELC_PRECISION_DOUBLE, .team = 4},
    {.precision = MODELC_PRECISION_SINGLE, .team = 4},
};
enum { LAYOUT_COUNT = G_N_ELEMENTS(LAYOUTS) };

typedef struct {
    Workbench *bench;
    modelc_fit_options options;
    double rounding; /* A generous share of the largest number on the way. */
    GString *text;
    double arrays[ARRAY_COUNT][PROBLEMS * LENGTH];
} Trial;

static Trial *trial_create(Workbench *bench, int number)
{
    Trial *trial = NEW(bench->arena, Trial);
    trial->bench = bench;
    trial->options = LAYOUTS[number % LAYOUT_COUNT];
    trial->rounding = trial->options.precision == MODELC_PRECISION_DOUBLE ? 1e-11 : 1e-4;
    trial->text = arena_string(bench->arena);
    g_string_printf(trial->text,
                    "data shared[n]\ndata own[n]\ndata positions[n] : int\ndata centre[n]\n"
                    "param t[k in %d] ~ normal(centre[k], 1)\n",
                    PARAMETERS);
    for (size_t problem = 0; problem < PROBLEMS; problem++) {
        workbench_move(bench);
        for (Array array = 0; array < ARRAY_COUNT; array++)
            memcpy(trial->arrays[array] + problem * LENGTH, bench->point.arrays[array],
                   sizeof bench->point.arrays[array]);
    }
    return trial;
}

static Fitting *trial_fit(const Trial *trial)
{
    static const char *const NAMES[] = {"shared", "own", "positions", "centre"};
    modelc_input inputs[ARRAY_COUNT];
    for (Array array = 0; array < ARRAY_COUNT; array++)
        inputs[array] =
            vector_input(NAMES[array], array == ARRAY_SHARED ? MODELC_SHARED : MODELC_PER_PROBLEM,
                         trial->arrays[array], LENGTH);
    modelc_batch batch = {PROBLEMS, .inputs = inputs, .input_count = ARRAY_COUNT};
    Fitting *fitting = fitting_create(trial->text->str, batch, trial->options);
    fitting_run(fitting);
    return fitting;
}

static void move_to_estimate(const Trial *trial, const Fitting *fitting, size_t problem)
{
    Point *point = &trial->bench->point;
    for (Array array = 0; array < ARRAY_PARAMETERS; array++)
        memcpy(point->arrays[array], trial->arrays[array] + problem * LENGTH,
               sizeof point->arrays[array]);
    for (size_t k = 0; k < PARAMETERS; k++)
        point->arrays[ARRAY_PARAMETERS][k] = fitting_value(fitting, "t", problem, k);
    evaluator_forget(trial->bench->evaluator);
}

/* The parameters' covariance is the identity, so an output's error is its gradient's length. */
static bool assert_output(const Trial *trial, const Fitting *fitting, size_t problem, int output,
                          const Formula *formula)
{
    Workbench *bench = trial->bench;
    Reckoning reckoning = reckoning_at(&bench->point);
    formula_value(formula, &reckoning);
    double tolerance = trial->rounding * reckoning.largest;
    if (reckoning.margin < tolerance)
        return false;
    Node *node = formula_build(bench, formula, (Node *[MOST_LOOPS]){nullptr});
    const char *name = arena_printf(bench->arena, "f%d", output);
    ASSERT_CLOSE(fitting_value(fitting, name, problem, 0), evaluate_real(bench->evaluator, node),
                 tolerance, "%s", formula_text(bench, formula));
    Derivatives derivatives = workbench_derive(bench, node, 1);
    double length = 0;
    for (int k = 0; k < PARAMETERS; k++)
        length = hypot(length, derivatives.gradient[k]);
    double error = fitting_value(fitting, arena_printf(bench->arena, "%s_se", name), problem, 0);
    ASSERT_CLOSE(isnan(error) ? 0 : error, length, tolerance * (1 + length), "the slope of %s",
                 formula_text(bench, formula));
    return true;
}

START_TEST(outputs_and_their_errors)
{
    g_autoptr(Workbench) bench = workbench_create((unsigned)_i);
    Trial *trial = trial_create(bench, _i);
    Formula *formulas[OUTPUTS];
    for (int k = 0; k < OUTPUTS; k++) {
        formulas[k] =
            k % 4 ? formula_random_reduction(bench, DEPTH) : formula_random(bench, DEPTH, 0);
        g_string_append_printf(trial->text, "output f%d = %s\n", k,
                               formula_text(bench, formulas[k]));
    }
    g_autoptr(Fitting) fitting = trial_fit(trial);
    int checked = 0;
    for (size_t problem = 0; problem < PROBLEMS; problem++) {
        ck_assert_double_eq(fitting_value(fitting, "status", problem, 0), MODELC_STATUS_OK);
        move_to_estimate(trial, fitting, problem);
        for (int k = 0; k < OUTPUTS; k++)
            checked += assert_output(trial, fitting, problem, k, formulas[k]);
    }
    ck_assert_int_gt(checked, PROBLEMS * OUTPUTS / 2);
}
END_TEST

static constexpr double SIGMA = 30;

/* Adds one line of observations to the log likelihood and to the information. */
static void add_observations(Workbench *bench, const Formula *mean, Reckoning *reckoning,
                             double *loglik, double information[PARAMETERS][PARAMETERS])
{
    Node *index = ir_index(bench->ir, 0, ir_integer(bench->ir, LENGTH));
    Node *node = formula_build(bench, mean, (Node *[MOST_LOOPS]){index});
    for (int i = 0; i < LENGTH; i++) {
        reckoning->indices[0] = i;
        formula_value(mean, reckoning);
        evaluator_set_index(bench->evaluator, index, i);
        double residual = bench->point.arrays[ARRAY_OWN][i] - evaluate_real(bench->evaluator, node);
        *loglik -= pow(residual / SIGMA, 2) / 2 + log(SIGMA * sqrt(2 * G_PI));
        Derivatives derivatives = workbench_derive(bench, node, 1);
        for (int j = 0; j < PARAMETERS; j++)
            for (int k = 0; k < PARAMETERS; k++)
                information[j][k] +=
                    derivatives.gradient[j] * derivatives.gradient[k] / (SIGMA * SIGMA);
    }
}

/* The solver's own loop, with its caches: the last cost and curvature that it computed. */
START_TEST(likelihoods_and_their_information)
{
    g_autoptr(Workbench) bench = workbench_create(100 + (unsigned)_i);
    Trial *trial = trial_create(bench, _i);
    trial->options.covariance = true;
    Formula *means[MEANS];
    for (int k = 0; k < MEANS; k++) {
        means[k] = formula_random(bench, DEPTH, 1);
        g_string_append_printf(trial->text,
                               "let m%d[i0 in n] = %s\nown[i] ~ normal(m%d[i], %.0f)\n", k,
                               formula_text(bench, means[k]), k, SIGMA);
    }
    g_autoptr(Fitting) fitting = trial_fit(trial);
    int checked = 0;
    for (size_t problem = 0; problem < PROBLEMS; problem++) {
        if (fitting_value(fitting, "status", problem, 0) != MODELC_STATUS_OK)
            continue;
        move_to_estimate(trial, fitting, problem);
        Reckoning reckoning = reckoning_at(&bench->point);
        double loglik = 0, information[PARAMETERS][PARAMETERS] = {{0}};
        for (int k = 0; k < MEANS; k++)
            add_observations(bench, means[k], &reckoning, &loglik, information);
        if (reckoning.margin < trial->rounding)
            continue;
        /* The solver's last, unevaluated step is within its tolerance. */
        double tolerance = trial->options.precision == MODELC_PRECISION_DOUBLE ? 1e-5 : 2e-2;
        ASSERT_CLOSE(fitting_value(fitting, "loglik", problem, 0), loglik,
                     -1e-3 * tolerance * loglik, "%s", trial->text->str);
        for (size_t at = 0; at < (size_t)PARAMETERS * PARAMETERS; at++) {
            size_t row = at / PARAMETERS, column = at % PARAMETERS;
            double product = fitting_value(fitting, "covariance", problem, at);
            for (size_t k = 0; k < PARAMETERS; k++)
                product += fitting_value(fitting, "covariance", problem, row * PARAMETERS + k) *
                           information[k][column];
            ASSERT_CLOSE(product, row == column, tolerance, "the covariance of %s",
                         trial->text->str);
        }
        checked++;
    }
    ck_assert_int_gt(checked, PROBLEMS / 4);
}
END_TEST

/* Each operation in a loop, beside lanes that hold huge arguments. */
START_TEST(every_operation_in_a_loop)
{
    g_autoptr(Workbench) bench = workbench_create(200);
    Trial *trial = trial_create(bench, _i);
    Ir *ir = bench->ir;
    for (size_t problem = 0; problem < PROBLEMS; problem++)
        trial->arrays[ARRAY_OWN][problem * LENGTH + 3] = problem % 2 ? 9e6 : INFINITY;
    Node *index = ir_index(ir, 0, ir_integer(ir, LENGTH)), *sums[IR_OP_COUNT] = {nullptr};
    Node *own = workbench_element(bench, ARRAY_OWN, index);
    Node *shared = workbench_element(bench, ARRAY_SHARED, index);
    for (Op op = 0; op < IR_OP_COUNT; op++) {
        if (!op_table[op].name || (op_table[op].traits & (STANDARD_ONLY | BITWISE)))
            continue;
        bool is_binary = op_table[op].operands == 2;
        g_string_append_printf(
            trial->text,
            "let v%d[i] = 1.0 * %s(own[i]%s)\n"
            "output f%d = sum(i: v%d[i] where abs(own[i]) < 9 and v%d[i] == v%d[i])\n",
            op, op_table[op].name, is_binary ? ", shared[i]" : "", op, op, op, op);
        Node *value = ir_binary(ir, op, own, is_binary ? shared : nullptr);
        Node *is_small = ir_binary(ir, IR_LT, ir_unary(ir, IR_ABS, own), ir_real(ir, 9));
        sums[op] = ir_sum(ir, index, value,
                          ir_binary(ir, IR_AND, is_small, ir_binary(ir, IR_EQ, value, value)));
    }
    g_autoptr(Fitting) fitting = trial_fit(trial);
    for (size_t problem = 0; problem < PROBLEMS; problem++) {
        move_to_estimate(trial, fitting, problem);
        for (Op op = 0; op < IR_OP_COUNT; op++) {
            if (!sums[op])
                continue;
            double expected = evaluate_real(bench->evaluator, sums[op]);
            ASSERT_CLOSE(fitting_value(fitting, arena_printf(bench->arena, "f%d", op), problem, 0),
                         expected, trial->rounding * (1 + fabs(expected)), "%s", op_table[op].name);
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, outputs_and_their_errors, 0, LAYOUT_COUNT);
    tcase_add_loop_test(tests, likelihoods_and_their_information, 0, LAYOUT_COUNT);
    tcase_add_loop_test(tests, every_operation_in_a_loop, 0, 2);
}
