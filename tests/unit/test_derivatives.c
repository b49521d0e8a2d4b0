/* Automatic derivatives against differences. */
#include "tests/unit/formula.h"
#include "tests/unit/suite.h"

enum { FORMULAS = 1500, DEPTH = 4 };

static constexpr double STEP = 1e-6;
static constexpr double TOLERANCE = 1e-6;

/* The gradient against differences of values, and the Hessian against those of the gradient. */
static void assert_derivatives(Workbench *bench, Node *node, double size, const char *name)
{
    Derivatives found = workbench_derive(bench, node, 2);
    for (int j = 0; j < PARAMETERS; j++) {
        double *x = &bench->point.arrays[ARRAY_PARAMETERS][j], centre = *x, values[2];
        Derivatives beside[2];
        for (int side = 0; side < 2; side++) {
            *x = centre + (side ? STEP : -STEP);
            evaluator_forget(bench->evaluator);
            values[side] = evaluate_real(bench->evaluator, node);
            beside[side] = workbench_derive(bench, node, 1);
        }
        *x = centre;
        evaluator_forget(bench->evaluator);
        double slope = (values[1] - values[0]) / (2 * STEP);
        ck_assert_msg(isfinite(slope), "%s is not finite", name);
        ASSERT_CLOSE(found.gradient[j], slope, TOLERANCE * (size + fabs(slope)), "slope %d of %s",
                     j, name);
        for (int k = 0; k < PARAMETERS; k++) {
            double bend = (beside[1].gradient[k] - beside[0].gradient[k]) / (2 * STEP);
            ASSERT_CLOSE(found.hessian[k * PARAMETERS + j], bend, TOLERANCE * (size + fabs(bend)),
                         "bend %d, %d of %s", k, j, name);
        }
    }
}

static void move_to(Workbench *bench, double first, double second)
{
    bench->point.arrays[ARRAY_PARAMETERS][0] = first;
    bench->point.arrays[ARRAY_PARAMETERS][1] = second;
    evaluator_forget(bench->evaluator);
}

START_TEST(every_operation)
{
    static const double POINTS[][2] = {{0.3, 1.7}, {0.8, -0.35}, {-0.6, 0.45}, {2.3, 0.7}};
    const OpInfo *info = &op_table[_i];
    /* What is hidden from users gets its derivative from the standard library. */
    if ((info->signature != SIGNATURE_REAL && info->signature != SIGNATURE_NUMERIC) ||
        (info->traits & STANDARD_ONLY))
        return;
    g_autoptr(Workbench) bench = workbench_create(0);
    Node *node = ir_binary(bench->ir, (Op)_i, workbench_parameter(bench, 0),
                           info->operands == 2 ? workbench_parameter(bench, 1) : nullptr);
    int checked = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(POINTS); k++) {
        move_to(bench, POINTS[k][0], POINTS[k][1]);
        if (isnan(evaluate_real(bench->evaluator, node)))
            continue;
        assert_derivatives(bench, node, 1, info->label);
        checked++;
    }
    ck_assert_int_ge(checked, 3);
}
END_TEST

/* Each element reads two parameters, one of them by the index, so the terms have loops. */
START_TEST(every_reduction)
{
    g_autoptr(Workbench) bench = workbench_create(1);
    Ir *ir = bench->ir;
    Node *index = ir_index(ir, 0, ir_integer(ir, PARAMETERS));
    Node *picked = workbench_element(bench, ARRAY_PARAMETERS, index);
    Node *body = ir_unary(ir, IR_SIN, ir_binary(ir, IR_MUL, picked, workbench_parameter(bench, 1)));
    Node *node =
        ir_ternary(ir, (Op)_i, index, body, ir_binary(ir, IR_NE, index, ir_integer(ir, 2)));
    node = ir_binary(ir, IR_MUL, node, ir_unary(ir, IR_COS, node));
    assert_derivatives(bench, node, 1, op_table[_i].label);
    move_to(bench, 0, 0.7); /* A product with a zero in it. */
    assert_derivatives(bench, node, 1, op_table[_i].label);
}
END_TEST

START_TEST(random_formulas)
{
    int checked = 0;
    for (unsigned seed = 0; seed < FORMULAS; seed++) {
        g_autoptr(Workbench) bench = workbench_create(seed);
        Formula *formula = formula_random(bench, DEPTH, 0);
        Node *node = formula_build(bench, formula, (Node *[MOST_LOOPS]){nullptr});
        Reckoning reckoning = reckoning_at(&bench->point);
        formula_value(formula, &reckoning);
        if (reckoning.margin < 1e-3 || !(node->reads & READS_PARAMETERS))
            continue;
        assert_derivatives(bench, node, reckoning.largest, formula_text(bench, formula));
        checked++;
    }
    ck_assert_int_gt(checked, FORMULAS / 2);
}
END_TEST

START_TEST(branch_not_taken_leaks_no_nan)
{
    g_autoptr(Workbench) bench = workbench_create(0);
    Ir *ir = bench->ir;
    Node *x = workbench_parameter(bench, 0), *y = workbench_parameter(bench, 1);
    Node *root = ir_binary(ir, IR_MUL, y, ir_unary(ir, IR_SQRT, x));
    Node *choice =
        ir_select(ir, ir_binary(ir, IR_LT, ir_real(ir, 0), x), root, ir_binary(ir, IR_MUL, x, y));
    for (int sign = -1; sign <= 1; sign += 2) {
        move_to(bench, sign * 0.5, 1.5);
        assert_derivatives(bench, ir_unary(ir, IR_EXP, choice), 1, "a choice");
    }
}
END_TEST

START_TEST(powers_of_zero_have_finite_derivatives)
{
    g_autoptr(Workbench) bench = workbench_create(0);
    Node *power =
        ir_binary(bench->ir, IR_POW, workbench_parameter(bench, 0), workbench_parameter(bench, 1));
    static const double EXPONENTS[] = {0, 1, 2, 2.5};
    for (size_t k = 0; k < G_N_ELEMENTS(EXPONENTS); k++) {
        move_to(bench, 0, EXPONENTS[k]);
        Derivatives found = workbench_derive(bench, power, 1);
        ck_assert_double_eq(found.gradient[0], EXPONENTS[k] == 1);
        ck_assert_double_eq(found.gradient[1], 0);
    }
}
END_TEST

/* exp(y sin(x)), where only the declaration tells how the sine changes with x. */
START_TEST(declared_derivative)
{
    g_autoptr(Workbench) bench = workbench_create(0);
    Ir *ir = bench->ir;
    Node *x = workbench_parameter(bench, 0), *y = workbench_parameter(bench, 1);
    Node *value = ir_unary(ir, IR_SIN, ir_unary(ir, IR_OPAQUE, x));
    ck_assert_double_eq(workbench_derive(bench, value, 1).gradient[0], 0);
    Node *declared =
        ir_binary(ir, IR_MUL, y, ir_ternary(ir, IR_SLOPE, value, x, ir_unary(ir, IR_COS, x)));
    assert_derivatives(bench, ir_unary(ir, IR_EXP, declared), 1, "a declared derivative");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_operation, 0, IR_OP_COUNT);
    tcase_add_loop_test(tests, every_reduction, IR_SUM, IR_ARGMAX + 1);
    tcase_add_test(tests, random_formulas);
    tcase_add_test(tests, branch_not_taken_leaks_no_nan);
    tcase_add_test(tests, powers_of_zero_have_finite_derivatives);
    tcase_add_test(tests, declared_derivative);
}
