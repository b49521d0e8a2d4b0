/* The builder and the rewrites keep values. */
#include "ir/expand.h"
#include "tests/unit/formula.h"
#include "tests/unit/suite.h"

enum { FORMULAS = 4000, DEPTH = 5 };

/* Returns whether the point was far enough from any jump to tell. */
static bool assert_value(Workbench *bench, const Formula *formula, Reckoning reckoning, Node *node,
                         const char *stage)
{
    double expected = formula_value(formula, &reckoning);
    if (reckoning.margin < 1e-9)
        return false;
    ASSERT_CLOSE(evaluate_real(bench->evaluator, node), expected, 1e-11 * reckoning.largest,
                 "%s %s", stage, formula_text(bench, formula));
    return true;
}

START_TEST(building_unrolling_and_finishing_keep_values)
{
    int checked = 0;
    for (unsigned seed = 0; seed < FORMULAS; seed++) {
        g_autoptr(Workbench) bench = workbench_create(seed);
        Formula *formula = formula_random(bench, DEPTH, 0);
        Node *built = formula_build(bench, formula, (Node *[MOST_LOOPS]){nullptr});
        Node *unrolled = rewrite(unrolling_create(bench->ir), built);
        Node *finished = rewrite(finishing_create(bench->ir), unrolled);
        Reckoning reckoning = reckoning_at(&bench->point);
        checked += assert_value(bench, formula, reckoning, built, "building") &&
                   assert_value(bench, formula, reckoning, unrolled, "unrolling") &&
                   assert_value(bench, formula, reckoning, finished, "finishing");
    }
    ck_assert_int_gt(checked, FORMULAS * 9 / 10);
}
END_TEST

/* The new indices take the slots that the formula's own reductions have bound. */
START_TEST(substitution_captures_nothing)
{
    int checked = 0;
    for (unsigned seed = 0; seed < FORMULAS; seed++) {
        g_autoptr(Workbench) bench = workbench_create(seed);
        Ir *ir = bench->ir;
        Node *length = ir_integer(ir, LENGTH), *last = ir_integer(ir, LENGTH - 1);
        Node *indices[MOST_LOOPS] = {ir_index(ir, 0, length), ir_index(ir, 1, length)};
        Node *other = ir_index(ir, 1 + (int)(seed % 2), length), *first = indices[0];
        Bindings bindings = {};
        bindings_set(&bindings, indices[0], ir_binary(ir, IR_SUB, last, other));
        bindings_set(&bindings, indices[1], first);
        Formula *formula = formula_random(bench, DEPTH, 2);
        Node *node = ir_substitute_all(ir, formula_build(bench, formula, indices), &bindings);

        Reckoning reckoning = reckoning_at(&bench->point);
        for (int k = 0; k < 2; k++)
            reckoning.indices[k] = g_rand_int_range(bench->random, 0, LENGTH);
        evaluator_set_index(bench->evaluator, other, LENGTH - 1 - reckoning.indices[0]);
        evaluator_set_index(bench->evaluator, first, reckoning.indices[1]);
        checked += assert_value(bench, formula, reckoning, node, "substituting");
    }
    ck_assert_int_gt(checked, FORMULAS * 9 / 10);
}
END_TEST

START_TEST(no_rule_hides_a_nan_or_an_infinity)
{
    static const double AWKWARD[] = {NAN, INFINITY, -INFINITY, 0, 1, -1, 2, -3};
    g_autoptr(Workbench) bench = workbench_create(0);
    Ir *ir = bench->ir;
    Node *x = workbench_parameter(bench, 0);
    for (size_t j = 0; j < G_N_ELEMENTS(AWKWARD); j++) {
        double a = bench->point.arrays[ARRAY_PARAMETERS][0] = AWKWARD[j];
        evaluator_forget(bench->evaluator);
        for (size_t k = 0; k <= G_N_ELEMENTS(AWKWARD); k++) {
            bool is_itself = k == G_N_ELEMENTS(AWKWARD);
            double b = is_itself ? a : AWKWARD[k];
            const struct {
                Op op;
                double value;
            } cases[] = {{IR_ADD, a + b}, {IR_SUB, a - b}, {IR_MUL, a * b}, {IR_DIV, a / b},
                         {IR_LT, a < b},  {IR_LE, a <= b}, {IR_EQ, a == b}, {IR_NE, a != b}};
            for (size_t c = 0; c < G_N_ELEMENTS(cases); c++) {
                Node *node = ir_binary(ir, cases[c].op, x, is_itself ? x : ir_real(ir, b));
                ASSERT_CLOSE(evaluate_real(bench->evaluator, node), cases[c].value, 1e-15,
                             "%s of %g and %g", op_table[cases[c].op].label, a, b);
            }
        }
    }
}
END_TEST

START_TEST(equal_values_are_one_node)
{
    g_autoptr(Workbench) bench = workbench_create(0);
    Ir *ir = bench->ir;
    Node *sums[2], *x = workbench_parameter(bench, 0);
    for (int k = 0; k < 2; k++) {
        Node *index = ir_index(ir, 3 * k, ir_integer(ir, LENGTH));
        Node *datum = workbench_element(bench, ARRAY_OWN, index);
        sums[k] = ir_sum(ir, index, ir_binary(ir, IR_MUL, k ? x : datum, k ? datum : x),
                         ir_bool(ir, true));
    }
    ck_assert_ptr_eq(sums[0], sums[1]);
    ck_assert_ptr_eq(ir_binary(ir, IR_DIV, ir_integer(ir, 7), ir_integer(ir, 2)), ir_real(ir, 3.5));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, building_unrolling_and_finishing_keep_values);
    tcase_add_test(tests, substitution_captures_nothing);
    tcase_add_test(tests, no_rule_hides_a_nan_or_an_infinity);
    tcase_add_test(tests, equal_values_are_one_node);
}
