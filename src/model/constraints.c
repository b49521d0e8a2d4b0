#include "model/constraints.h"

#include "ir/expand.h"

/* Each has a multiplier in private memory. */
enum { MOST_ELEMENTS = 2000 };

static int64_t element_count(const Constraint *constraint)
{
    return constraint->index ? constraint->index->operands[0]->value.integer : 1;
}

static int64_t total_count(const Model *model)
{
    int64_t count = 0;
    EACH_ITEM (Constraint, constraint, model->constraints)
        count += element_count(constraint);
    return count;
}

void simplify_constraints(Model *model)
{
    Ir *ir = model->ir;
    int kept = 0;
    int64_t count = 0;
    EACH_ITEM (Constraint, constraint, model->constraints) {
        if (!(constraint->slack->reads & READS_PARAMETERS))
            continue;
        Node *index = constraint->index;
        if (index && (index->operands[0]->op != IR_CONSTANT ||
                      count + element_count(constraint) > MOST_ELEMENTS)) {
            Node *least =
                ir_ternary(ir, IR_MINIMUM, index, constraint->slack, constraint->condition);
            *constraint =
                (Constraint){constraint->span, nullptr, ir_bool(ir, true), .slack = least};
        }
        count += element_count(constraint);
        model->constraints.items[kept++] = *constraint;
    }
    model->constraints.count = kept;
}

static Node *position_of(Ir *ir, const Constraint *constraint, int64_t first)
{
    Node *position = ir_integer(ir, first);
    return constraint->index ? ir_binary(ir, IR_ADD, position, constraint->index) : position;
}

static Node *penalty_at(Ir *ir, Node *position)
{
    return ir_unary(ir, IR_OPAQUE,
                    ir_make(ir, IR_PENALTY, TYPE_REAL, 0, position, nullptr, nullptr));
}

/* With m = min(slack, shift), a term is weight m (m / 2 - shift). The array holds each one's shift,
 * then each one's weight, then a factor of 0 or 1 for them all. */
Factors with_penalties(Model *model, Factors factors)
{
    if (model->purpose != PURPOSE_FIT || !model->constraints.count)
        return factors;
    Ir *ir = model->ir;
    Model penalties = *model;
    penalties.factors.count = 0;
    penalties.factors.items = NEW_ARRAY(model->arena, Factor, model->constraints.count);
    int64_t count = total_count(model), first = 0;
    EACH_ITEM (Constraint, constraint, model->constraints) {
        Node *shift = penalty_at(ir, position_of(ir, constraint, first));
        Node *weight = ir_binary(ir, IR_MUL, penalty_at(ir, ir_integer(ir, 2 * count)),
                                 penalty_at(ir, position_of(ir, constraint, count + first)));
        Node *m = ir_binary(ir, IR_MIN, constraint->slack, shift);
        Node *rest = ir_binary(ir, IR_SUB, shift, ir_binary(ir, IR_MUL, ir_real(ir, 0.5), m));
        penalties.factors.items[penalties.factors.count++] =
            (Factor){FACTOR_PRIOR,
                     constraint->span,
                     constraint->index,
                     ir_bool(ir, true),
                     ir_binary(ir, IR_MUL, weight, ir_binary(ir, IR_MUL, m, rest)),
                     .offset = ir_real(ir, 0)};
        first += element_count(constraint);
    }
    Factors all = decode_factors(&penalties, SCALE_WHILE_FITTING);
    EACH_ITEM (Factor, factor, factors)
        PUSH(model->arena, all, *factor);
    return all;
}

static Steps slacks(Model *model)
{
    Ir *ir = model->ir;
    Steps steps = {};
    Rewrite *decoding = decoding_create(model, SCALE_WHILE_FITTING),
            *unrolling = unrolling_create(ir);
    Derivation *derivation = derivation_create(ir, IR_COORDINATE, 1);
    int64_t first = 0;
    EACH_ITEM (Constraint, constraint, model->constraints) {
        Node *slack = rewrite(unrolling, rewrite(decoding, constraint->slack));
        Steps *body = add_loop(ir, &steps, LOOP_PLAIN, constraint->index, nullptr);
        Terms terms = derive(derivation, slack);
        EACH_ITEM (Term, term, terms)
            add_statement(ir, add_term_loops(ir, body, term), "survey->slope[$0] += $1;",
                          term->position, term->value, nullptr);
        add_statement(ir, body, "survey_slack(survey, x, $0, $1);",
                      position_of(ir, constraint, first), slack, nullptr);
        first += element_count(constraint);
    }
    return steps;
}

void add_slacks(Model *model, Interface *interface)
{
    interface_set(model->arena, interface, "CONSTRAINTS", total_count(model));
    if (model->constraints.count)
        interface_add(model, interface, "How far each constraint is from failing, with its slope.",
                      "void model_slacks(const Problem *problem, const real *x, Survey *survey)",
                      slacks(model), false);
}
