#include "plan/abreast.h"

#include "plan/nests.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_VECTORS = 8,
    LONGEST_TAPES = 1 << 16, /* In numbers, for one problem. */
    /* In plain operations. */
    MOVE_COST = 2,       /* Of a number into or out of a lane. */
    GENERATOR_COST = 80, /* Of one call. */
    JOIN_COST = 8,       /* Of a vector's lanes, after a sum. */
    LAUNCH_COST = 100,   /* Of a work-item. */
    SOLVER_COST = 400,   /* Between evaluations. */
    LEAST_SAVING = 20'000'000
};

/* What one problem costs in each layout. */
typedef struct {
    int width, problems;
    bool is_hot;
    double usual, abreast, tapes;
} Estimate;

static double vectors_for(const Estimate *estimate, const Nest *nest)
{
    if (!nest->lanes) /* Each round of a loop is likely to wait for the last. */
        return nest->evaluations * (nest->outer ? 2 : 1);
    double elements = MAX(rounds_of(nest->lanes), 1);
    return nest->evaluations * ceil(elements / estimate->width) / elements;
}

static bool add_node(void *context, const Nest *nest, Node *node)
{
    Estimate *estimate = context;
    bool is_staged = estimate->is_hot && stage_of(node) == STAGE_PROBLEM && ir_is_number(node);
    double cost = is_staged                                       ? 1
                  : node->op == IR_RANDOM                         ? GENERATOR_COST
                  : ir_is_annotation(node) || !ir_is_number(node) ? 0
                                                                  : operation_cost(node->op);
    estimate->usual += vectors_for(estimate, nest) * cost + is_wide_reduction(node) * JOIN_COST;
    estimate->abreast += nest->evaluations * cost / estimate->problems;
    if (is_staged || node->op == IR_PROBLEM_INPUT)
        estimate->abreast += nest->evaluations * MOVE_COST;
    if (node->op == IR_TAPE)
        estimate->tapes += node->operands[2]->high;
    return !is_staged;
}

static void add_statement_cost(void *context, const Nest *nest)
{
    Estimate *estimate = context;
    estimate->usual += vectors_for(estimate, nest) * MOVE_COST;
    estimate->abreast += nest->evaluations * MOVE_COST;
}

/* All lanes must run the same statements. Rows of J have their own use for lanes. */
static bool can_run_abreast(const Routine *routine, Steps steps)
{
    EACH_ITEM (Step *, item, steps) {
        const Step *step = *item;
        if (step->text)
            continue;
        bool has_rows = routine->is_hot && step->kind != LOOP_PLAIN;
        if (has_rows || !step->index || step->index->operands[0]->op != IR_CONSTANT ||
            !ir_is_constant(step->condition, true) || !can_run_abreast(routine, step->body))
            return false;
    }
    return true;
}

static bool is_named(const Routine *routine, const char *const *names)
{
    while (*names && !strstr(routine->header, *names))
        names++;
    return *names != nullptr;
}

bool runs_abreast(const Layout *layout, const Routine *routine)
{
    return layout->abreast && is_named(routine, layout->routines_abreast);
}

static bool pays(const Estimate *estimate, double problems)
{
    const char *forced = g_getenv("MODELC_LANES");
    if (forced)
        return strcmp(forced, "problems") == 0;
    /* A solver's lanes wait for the problem that takes the most evaluations. */
    double evaluations = estimate->is_hot ? 5 : 1, margin = estimate->is_hot ? 2.5 : 1.3;
    double solver = estimate->is_hot ? SOLVER_COST : 0, abreast = estimate->abreast + solver;
    double usual = estimate->usual + solver + LAUNCH_COST / evaluations;
    return problems >= FEWEST_VECTORS * estimate->problems && usual > margin * abreast &&
           problems * evaluations * (usual - abreast) > LEAST_SAVING;
}

void plan_abreast(Model *model, Interface *interface, Layout *layout, Target target,
                  double problems, const char *const *names)
{
    /* A fit's derivatives leave no registers for a second vector. */
    int width = native_width(model, target);
    Estimate estimate = {
        layout->width, .problems = model->purpose == PURPOSE_FIT ? width : MAX(width, BUSY_WIDTH)};
    bool is_abreast = problems > 0 && !target.is_gpu && layout->team == 1 && !layout->scratch_bytes;
    EACH_ITEM (Input, input, model->inputs)
        is_abreast &= !input->is_ragged && !input->is_transposed;
    EACH_ITEM (Routine, routine, interface->routines) {
        if (!is_abreast || !is_named(routine, names))
            continue;
        is_abreast = can_run_abreast(routine, routine->steps);
        estimate.is_hot = routine->is_hot;
        visit_nests(model->arena, routine->steps,
                    (NestVisitor){add_node, add_statement_cost, &estimate});
    }
    is_abreast = is_abreast && estimate.tapes <= LONGEST_TAPES && pays(&estimate, problems);
    if (is_abreast)
        layout->abreast = layout->width = estimate.problems;
    layout->routines_abreast = names;
    interface_set(model->arena, interface, "ABREAST", MAX(layout->abreast, 1));
}
