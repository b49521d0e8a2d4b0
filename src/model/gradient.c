/* A factor whose terms all have constant places becomes pure sums, which the emitter runs in one
 * loop with the cost. Any other gets a loop of its own, which adds up its cost as well. */
#include "model/gradient.h"

#include <math.h>

#define TEXT(...) arena_printf(ir->arena, __VA_ARGS__)

enum {
    /* With more places, a vector for each outgrows the cache. */
    MOST_IN_LANES = 512,
    /* With fewer observations for each place, a team's sums cost more than sharing saves. */
    FEWEST_TO_SHARE = 8
};

typedef struct {
    Model *model;
    Derivation *derivation;
    bool has_lanes;
    Node *cost, **sums;
    Steps shared_loops, other_loops;
    bool *is_shared; /* Of each place: whether a team's members each hold a part of it. */
    int array_count;
} Builder;

typedef struct {
    int first, count;
} Places;

static Places places_of(const Builder *builder, const Term *term)
{
    double last = builder->model->free_count - 1;
    int first = (int)fmin(fmax(term->position->low, 0), last);
    return (Places){first, (int)fmax(fmin(term->position->high, last), first) - first + 1};
}

static bool is_placed(const Term *term)
{
    return term->position->op == IR_CONSTANT && !term->loop_count;
}

static void add_pure_sums(Builder *builder, const Factor *factor, Terms terms)
{
    Ir *ir = builder->model->ir;
    EACH_ITEM (Term, term, terms) {
        Node **total = &builder->sums[term->position->value.integer];
        Node *sum = ir_sum(ir, factor->index, term->value, factor->condition);
        *total = *total ? ir_binary(ir, IR_ADD, *total, sum) : sum;
    }
}

/* Lanes need every observation to run the same inner loops. */
static bool suits_lanes(const Factor *factor, Terms terms)
{
    EACH_ITEM (Term, term, terms)
        for (int k = 0; k < term->loop_count; k++)
            if (term->loops[k]->operands[0]->free & factor->index->free)
                return false;
    return true;
}

static bool steps_by_one(const Node *position, const Node *index)
{
    for (int k = 0; k < 2 && position->op == IR_ADD; k++)
        if (!(position->operands[k]->free & index->free))
            return steps_by_one(position->operands[1 - k], index);
    return position == index;
}

static void add_in_lanes(Builder *builder, const Factor *factor, Terms terms)
{
    Ir *ir = builder->model->ir;
    Node *index = factor->index, *zero = ir_real(ir, 0);
    Node *is_used = ir_binary(ir, IR_AND, factor->condition,
                              ir_make(ir, IR_IS_LIVE, TYPE_BOOL, 0, index, NULL, NULL));
    Steps body = {0}, after = {0};
    add_statement(ir, &body, "lane_cost -= $0;", ir_select(ir, is_used, factor->log_density, zero),
                  NULL, NULL);
    EACH_ITEM (Term, term, terms) {
        Places places = places_of(builder, term);
        const char *text = "gradient[$0] += lanes_sum($1);";
        if (term->position->free & index->free) {
            text = steps_by_one(term->position, index) ? "add_to_neighbours(gradient, $0, $1);"
                                                       : "scatter_lanes(gradient, $0, $1);";
        } else if (places.count <= MOST_IN_LANES) {
            const char *array = TEXT("lanes%d", builder->array_count++);
            add_statement(ir, &builder->other_loops,
                          TEXT("reals %s[%d] = {0};", array, places.count), NULL, NULL, NULL);
            text = TEXT("%s[($0) - %d] += $1;", array, places.first);
            add_statement(
                ir, &after,
                TEXT("add_lanes_sums(gradient + %d, %s, %d);", places.first, array, places.count),
                NULL, NULL, NULL);
        }
        add_statement(ir, add_term_loops(ir, &body, term), text, term->position,
                      ir_select(ir, is_used, term->value, zero), NULL);
    }
    add_steps(ir, add_loop(ir, &builder->other_loops, LOOP_WIDE, index, NULL), body);
    add_steps(ir, &builder->other_loops, after);
}

static bool is_worth_sharing(const Builder *builder, const Factor *factor, Terms terms)
{
    if (builder->has_lanes || !factor->index)
        return false;
    double work = 0, places = 0;
    EACH_ITEM (Term, term, terms) {
        int count = places_of(builder, term).count;
        work += factor->index->operands[0]->high * (term->loop_count ? count : 1);
        places += count;
    }
    return work >= FEWEST_TO_SHARE * places;
}

static void add_one_by_one(Builder *builder, const Factor *factor, Terms terms)
{
    Ir *ir = builder->model->ir;
    bool is_shared = is_worth_sharing(builder, factor, terms);
    Steps *body = add_loop(ir, is_shared ? &builder->shared_loops : &builder->other_loops,
                           is_shared ? LOOP_TEAM : LOOP_PLAIN, factor->index, factor->condition);
    add_statement(ir, body, "loop_cost -= $0;", factor->log_density, NULL, NULL);
    EACH_ITEM (Term, term, terms) {
        add_statement(ir, add_term_loops(ir, body, term), "gradient[$0] += $1;", term->position,
                      term->value, NULL);
        Places places = places_of(builder, term);
        for (int k = 0; k < places.count && is_shared; k++)
            builder->is_shared[places.first + k] = true;
    }
}

static void add_factor(Builder *builder, Factor factor)
{
    Ir *ir = builder->model->ir;
    Terms terms = derive(builder->derivation, ir_unary(ir, IR_NEG, factor.log_density));
    bool are_placed = true;
    EACH_ITEM (Term, term, terms)
        are_placed &= is_placed(term);
    if (are_placed)
        add_pure_sums(builder, &factor, terms);
    else if (builder->has_lanes && factor.index && suits_lanes(&factor, terms))
        add_in_lanes(builder, &factor, terms);
    else
        add_one_by_one(builder, &factor, terms);
    if (!are_placed) /* What is left of its cost is its requirements. */
        factor.log_density = ir_real(ir, 0);
    builder->cost =
        ir_binary(ir, IR_ADD, builder->cost, total_cost(ir, (Factors){&factor, 1}, ALL_KINDS));
}

static void add_team_sums(const Builder *builder, Steps *steps)
{
    Ir *ir = builder->model->ir;
    if (builder->shared_loops.count)
        add_statement(ir, steps, "loop_cost = members_sum(problem->team, loop_cost);", NULL, NULL,
                      NULL);
    for (int first = 0, last; first < builder->model->free_count; first = last + 1) {
        for (last = first; builder->is_shared[last];)
            last++;
        if (last > first)
            add_statement(ir, steps, "sum_over_members(problem->team, gradient + $0, $1);",
                          ir_integer(ir, first), ir_integer(ir, last - first), NULL);
    }
}

Steps build_gradient(Model *model, Factors factors, Summing summing)
{
    Ir *ir = model->ir;
    Builder builder = {.model = model,
                       .derivation = derivation_create(ir, IR_COORDINATE, 1),
                       .has_lanes = summing == SUMMING_IN_LANES,
                       .cost = ir_real(ir, 0),
                       .sums = NEW_ARRAY(ir->arena, Node *, model->free_count + 1),
                       .is_shared = NEW_ARRAY(ir->arena, bool, model->free_count + 1)};
    EACH_ITEM (Factor, factor, factors) {
        add_factor(&builder, *factor);
        model_check_size(model, factor->span);
    }
    Steps steps = {0};
    add_statement(ir, &steps, "real loop_cost = 0;", NULL, NULL, NULL);
    add_statement(ir, &steps, "reals lane_cost = 0;", NULL, NULL, NULL);
    add_statement(ir, &steps, "clear_gradient(gradient);", NULL, NULL, NULL);
    add_steps(ir, &steps, builder.shared_loops);
    add_team_sums(&builder, &steps);
    add_steps(ir, &steps, builder.other_loops);
    for (int k = 0; k < model->free_count; k++)
        if (builder.sums[k])
            add_statement(ir, &steps, "gradient[$0] += $1;", ir_integer(ir, k), builder.sums[k],
                          NULL);
    add_statement(ir, &steps, "return loop_cost + lanes_sum(lane_cost) + ($0);", builder.cost, NULL,
                  NULL);
    return steps;
}
