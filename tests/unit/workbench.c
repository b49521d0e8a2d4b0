#include "tests/unit/workbench.h"

#include <check.h>

static void draw(Workbench *bench, Array array)
{
    for (int k = 0; k < LENGTH; k++)
        bench->point.arrays[array][k] = array == ARRAY_POSITIONS
                                            ? (double)g_rand_int_range(bench->random, 0, LENGTH)
                                            : (float)g_rand_double_range(bench->random, -2, 2);
}

Workbench *workbench_create(unsigned seed)
{
    Arena *arena = arena_create();
    Workbench *bench = NEW(arena, Workbench);
    bench->arena = arena;
    bench->ir = ir_create(arena);
    bench->evaluator = evaluator_create(arena);
    bench->random = arena_own(arena, g_rand_new_with_seed(seed), (GDestroyNotify)g_rand_free);
    for (Array array = 0; array < ARRAY_PARAMETERS; array++)
        PUSH(arena, bench->evaluator->inputs, bench->point.arrays[array]);
    bench->evaluator->coordinates = bench->point.arrays[ARRAY_PARAMETERS];
    draw(bench, ARRAY_SHARED);
    workbench_move(bench);
    return bench;
}

void workbench_free(Workbench *bench)
{
    arena_destroy(bench->arena);
}

void workbench_move(Workbench *bench)
{
    for (Array array = ARRAY_OWN; array < ARRAY_COUNT; array++)
        draw(bench, array);
    evaluator_forget(bench->evaluator);
}

Node *workbench_element(Workbench *bench, Array array, Node *position)
{
    if (array == ARRAY_PARAMETERS)
        return ir_unary(bench->ir, IR_COORDINATE, position);
    return ir_make(bench->ir, array == ARRAY_SHARED ? IR_SHARED_INPUT : IR_PROBLEM_INPUT,
                   array == ARRAY_POSITIONS ? TYPE_INTEGER : TYPE_REAL, array, position, nullptr,
                   nullptr);
}

Node *workbench_parameter(Workbench *bench, int position)
{
    return workbench_element(bench, ARRAY_PARAMETERS, ir_integer(bench->ir, position));
}

/* Runs the term's first `loops` loops. With `bends`, its own derivatives, it fills a matrix. */
static void add_term(Evaluator *evaluator, const Term *term, int loops, const Terms *bends,
                     double *into)
{
    if (loops) {
        const Node *index = term->loops[loops - 1];
        int64_t extent = evaluate(evaluator, index->operands[0]).integer;
        for (int64_t k = 0; k < extent; k++) {
            evaluator_set_index(evaluator, index, k);
            add_term(evaluator, term, loops - 1, bends, into);
        }
        return;
    }
    int64_t position = evaluate(evaluator, term->position).integer;
    if (position < 0 || position >= PARAMETERS)
        ck_abort_msg("a term is outside the gradient");
    if (!bends) {
        into[position] += evaluate_real(evaluator, term->value);
        return;
    }
    EACH_ITEM (Term, bend, *bends)
        add_term(evaluator, bend, bend->loop_count, nullptr, into + position * PARAMETERS);
}

Derivatives workbench_derive(Workbench *bench, Node *node, int order)
{
    Derivatives found = {{0}, {0}};
    Derivation *second = derivation_create(bench->ir, IR_COORDINATE, 2);
    Terms slopes = derive(derivation_create(bench->ir, IR_COORDINATE, 1), node);
    EACH_ITEM (Term, slope, slopes) {
        add_term(bench->evaluator, slope, slope->loop_count, nullptr, found.gradient);
        Terms bends = order == 2 ? derive(second, slope->value) : (Terms){};
        if (bends.count)
            add_term(bench->evaluator, slope, slope->loop_count, &bends, found.hessian);
    }
    return found;
}
