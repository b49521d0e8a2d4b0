/* A factor whose terms all have constant places becomes pure sums, which the emitter runs in one
 * loop with the cost. Any other gets a loop of its own, which adds up its cost as well.
 * What adjoints.h cuts out follows in the same way, weighted by its adjoint. */
#include "model/gradient.h"

#include "ir/iterate.h"
#include "model/adjoints.h"
#include "model/shared_loop.h"

#include <math.h>

#define TEXT(...) arena_printf(ir->arena, __VA_ARGS__)

enum {
    /* With more places, a vector for each outgrows the cache. */
    MOST_IN_LANES = 512,
    MOST_IN_LOCAL_MEMORY = 800,
    /* With fewer observations for each place, a team's sums cost more than sharing saves. */
    FEWEST_TO_SHARE = 8
};

typedef struct {
    Model *model;
    Adjoints *adjoints;
    Node *buffer;       /* Stands for the adjoints' array until its length is known. */
    const char *weight; /* The variable that holds the adjoint being passed on, or null. */
    Summing summing;
    Node *cost;
    Terms sums;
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

static bool is_adjoint(const Builder *builder, const Term *term)
{
    return term->position->low >= builder->model->free_count;
}

/* In `form`, $0 is the position in ARRAY, and $1 the value, which has that type. */
static void add_term(const Builder *builder, Steps *steps, const char *form, const char *type,
                     const Term *term, Node *value)
{
    Ir *ir = builder->model->ir;
    GString *text = g_string_append(arena_string(ir->arena), form);
    g_string_replace(text, "ARRAY", is_adjoint(builder, term) ? "$2" : "gradient", 0);
    if (builder->weight)
        g_string_replace(text, "$1", TEXT("WEIGHED(%s, %s, $1)", type, builder->weight), 0);
    add_statement(ir, add_term_loops(ir, steps, term), text->str, term->position, value,
                  is_adjoint(builder, term) ? builder->buffer : nullptr);
}

static void add_pure_sums(Builder *builder, const Factor *factor, Terms terms)
{
    Ir *ir = builder->model->ir;
    EACH_ITEM (Term, term, terms)
        PUSH(ir->arena, builder->sums,
             (Term){term->position,
                    .value = ir_sum(ir, factor->index, term->value, factor->condition)});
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

/* A loop that takes or gives adjoints must keep its turn. The others come first, and a team sums
 * their parts together. */
typedef enum { NOT_SHARED, SHARED_FIRST, SHARED_IN_TURN } Sharing;

static Sharing choose_sharing(const Builder *builder, const Factor *factor, Terms terms,
                              bool is_in_lanes)
{
    if (!factor->index)
        return NOT_SHARED;
    double length = factor->index->operands[0]->high, work = 0, places = 0;
    bool keeps_turn = builder->weight != nullptr;
    EACH_ITEM (Term, term, terms) {
        int count = places_of(builder, term).count;
        keeps_turn |= is_adjoint(builder, term);
        work += length * (term->loop_count ? count : 1);
        places += count;
    }
    if (!keeps_turn)
        return is_in_lanes || work >= FEWEST_TO_SHARE * places ? SHARED_FIRST : NOT_SHARED;
    bool is_long = factor->index->operands[0]->op == IR_CONSTANT &&
                   length >= fmax(LONG_LOOP, FEWEST_TO_SHARE * (double)builder->adjoints->count);
    return is_long ? SHARED_IN_TURN : NOT_SHARED;
}

/* `macro` takes a team and a run of elements. */
static void add_for_all_totals(Builder *builder, const char *macro)
{
    Ir *ir = builder->model->ir;
    Steps *steps = &builder->other_loops;
    Node *places = ir_integer(ir, builder->model->free_count);
    add_statement(ir, steps, TEXT("%s(problem->team, k, 1, loop_cost)", macro), nullptr, nullptr,
                  nullptr);
    add_statement(ir, steps, TEXT("%s(problem->team, k, $0, gradient[k])", macro), places, nullptr,
                  nullptr);
    add_statement(ir, steps, TEXT("%s(problem->team, k, $0 - $1, $2[$1 + k])", macro),
                  ir_integer(ir, builder->adjoints->count), places, builder->buffer);
}

static void place_loop(Builder *builder, Steps loop, Terms terms, Sharing sharing)
{
    if (sharing == SHARED_IN_TURN)
        add_for_all_totals(builder, "KEEP_ONE_COPY");
    add_steps(builder->model->ir,
              sharing == SHARED_FIRST ? &builder->shared_loops : &builder->other_loops, loop);
    if (sharing == SHARED_IN_TURN)
        add_for_all_totals(builder, "SUM_OVER_MEMBERS");
    EACH_ITEM (Term, term, terms) {
        Places places = places_of(builder, term);
        for (int k = 0; k < places.count && sharing == SHARED_FIRST; k++)
            builder->is_shared[places.first + k] = true;
    }
}

static void add_in_lanes(Builder *builder, const Factor *factor, Terms terms)
{
    Ir *ir = builder->model->ir;
    Node *index = factor->index, *zero = ir_real(ir, 0);
    Node *is_used = ir_binary(ir, IR_AND, factor->condition,
                              ir_make(ir, IR_IS_LIVE, TYPE_BOOL, 0, index, nullptr, nullptr));
    Steps loop = {}, body = {}, after = {};
    if (!builder->weight) {
        add_statement(ir, &loop, "lane_cost = 0;", nullptr, nullptr, nullptr);
        add_statement(ir, &body, "lane_cost -= $0;",
                      ir_select(ir, is_used, factor->log_density, zero), nullptr, nullptr);
        add_statement(ir, &after, "loop_cost += lanes_sum(lane_cost);", nullptr, nullptr, nullptr);
    }
    EACH_ITEM (Term, term, terms) {
        Places places = places_of(builder, term);
        const char *text = "ARRAY[$0] += lanes_sum($1);";
        if (term->position->free & index->free) {
            text = steps_by_one(term->position, index) ? "ADD_TO_NEIGHBOURS(ARRAY, $0, $1);"
                                                       : "SCATTER_LANES(ARRAY, $0, $1);";
        } else if (places.count <= MOST_IN_LANES && !is_adjoint(builder, term)) {
            const char *array = TEXT("lanes%d", builder->array_count++);
            add_statement(ir, &loop, TEXT("reals %s[%d] = {0};", array, places.count), nullptr,
                          nullptr, nullptr);
            text = TEXT("%s[($0) - %d] += $1;", array, places.first);
            add_statement(
                ir, &after,
                TEXT("add_lanes_sums(gradient + %d, %s, %d);", places.first, array, places.count),
                nullptr, nullptr, nullptr);
        }
        add_term(builder, &body, text, "reals", term, ir_select(ir, is_used, term->value, zero));
    }
    Sharing sharing = choose_sharing(builder, factor, terms, true);
    add_steps(ir, add_loop(ir, &loop, sharing ? LOOP_WIDE : LOOP_LANES, index, nullptr), body);
    add_steps(ir, &loop, after);
    place_loop(builder, loop, terms, sharing);
}

/* Partners add at once to places that differ by observation. For the other places, each member
 * keeps parts until the loop is over. */
static void add_in_slices(Builder *builder, const Factor *factor, Terms terms)
{
    Ir *ir = builder->model->ir;
    Node *index = factor->index, *zero = ir_real(ir, 0);
    Steps *loops = &builder->shared_loops, body = {}, after = {};
    add_statement(ir, &body, "if (is_live) loop_cost -= $0;",
                  ir_select(ir, factor->condition, factor->log_density, zero), nullptr, nullptr);
    EACH_ITEM (Term, term, terms) {
        const char *text = steps_by_one(term->position, index) ? "ADD_AT_OWN_PLACE($0, $1);"
                                                               : "SCATTER_GRADIENT($0, $1);";
        if (!(term->position->free & index->free) || !suits_lanes(factor, (Terms){term, 1})) {
            Places places = places_of(builder, term);
            const char *array = TEXT("parts%d", builder->array_count++);
            add_statement(ir, loops, TEXT("real %s[%d] = {0};", array, places.count), nullptr,
                          nullptr, nullptr);
            text = TEXT("if (is_live) %s[($0) - %d] += $1;", array, places.first);
            add_statement(ir, &after,
                          TEXT("add_parts(problem->team, gradient + %d, %s, %d);", places.first,
                               array, places.count),
                          nullptr, nullptr, nullptr);
        }
        add_term(builder, &body, text, "real", term,
                 ir_select(ir, factor->condition, term->value, zero));
    }
    add_steps(ir, add_shared_loop(ir, loops, "SHARE_EVENLY", index), body);
    add_steps(ir, loops, after);
}

/* For a statement that every member runs. */
static const char *adding_once(const Builder *builder)
{
    return builder->summing == SUMMING_IN_SLICES ? "if (!problem->team.member) ARRAY[$0] += $1;"
                                                 : "ARRAY[$0] += $1;";
}

static void add_one_by_one(Builder *builder, const Factor *factor, Terms terms)
{
    Ir *ir = builder->model->ir;
    Sharing sharing = choose_sharing(builder, factor, terms, false);
    Steps loop = {};
    Steps *body =
        add_loop(ir, &loop, sharing ? LOOP_TEAM : LOOP_PLAIN, factor->index, factor->condition);
    if (!builder->weight)
        add_statement(ir, body, "loop_cost -= $0;", factor->log_density, nullptr, nullptr);
    EACH_ITEM (Term, term, terms)
        add_term(builder, body, adding_once(builder), "real", term, term->value);
    place_loop(builder, loop, terms, sharing);
}

/* Returns whether that left the factor's own cost to be added. */
static bool add_terms(Builder *builder, const Factor *factor, Terms terms)
{
    bool are_placed = true;
    EACH_ITEM (Term, term, terms)
        are_placed &= term_is_placed(term);
    if (are_placed)
        add_pure_sums(builder, factor, terms);
    else if (builder->summing == SUMMING_IN_LANES && factor->index && suits_lanes(factor, terms))
        add_in_lanes(builder, factor, terms);
    else if (builder->summing == SUMMING_IN_SLICES && factor->index)
        add_in_slices(builder, factor, terms);
    else
        add_one_by_one(builder, factor, terms);
    return are_placed;
}

static void add_factor(Builder *builder, Factor factor)
{
    Ir *ir = builder->model->ir;
    Terms terms = derive(builder->adjoints->derivation, ir_unary(ir, IR_NEG, factor.log_density));
    if (!add_terms(builder, &factor, terms)) /* What is left of its cost is its requirements. */
        factor.log_density = ir_real(ir, 0);
    builder->cost =
        ir_binary(ir, IR_ADD, builder->cost, total_cost(ir, (Factors){&factor, 1}, ALL_KINDS));
}

static void finish_terms(Builder *builder, Steps *steps)
{
    add_steps(builder->model->ir, steps, builder->other_loops);
    EACH_ITEM (Term, sum, builder->sums)
        add_term(builder, steps, adding_once(builder), "real", sum, sum->value);
    builder->other_loops = (Steps){};
    builder->sums = (Terms){};
}

static void take_weight(Builder *builder, Steps *steps, Node *position)
{
    Ir *ir = builder->model->ir;
    builder->weight = TEXT("adjoint%d", builder->array_count++);
    add_statement(ir, steps, TEXT("const real %s = $1[$0];", builder->weight), position,
                  builder->buffer, nullptr);
}

static void pass_on(Builder *builder, Steps *steps, CutOut cut)
{
    Ir *ir = builder->model->ir;
    Node *index = cut.node->operands[0];
    if (cut.node->op == IR_SUM) {
        take_weight(builder, steps, ir_integer(ir, cut.first));
        add_terms(builder, &(Factor){.index = index, .condition = cut.node->operands[2]},
                  derive(builder->adjoints->derivation, cut.node->operands[1]));
        finish_terms(builder, steps);
        return;
    }
    Steps *body = add_loop(ir, steps, LOOP_PLAIN, index, nullptr);
    Links links = links_in_reverse(builder->adjoints, cut);
    EACH_ITEM (Link, link, links) {
        take_weight(builder, body, link->position);
        EACH_ITEM (Term, term, link->terms)
            add_term(builder, body, "ARRAY[$0] += $1;", "real", term, term->value);
    }
}

static Node *zeros(Ir *ir, int64_t count)
{
    Node *zero = ir_real(ir, 0);
    Node *array = ir_array(ir, ir_index(ir, 0, ir_integer(ir, count)), (Nodes){&zero, 1});
    array->hint = "adjoints";
    return array;
}

static Node *sizing_rule(Rewrite *self, Node *node)
{
    const Builder *builder = self->context;
    return node == builder->buffer ? zeros(self->ir, builder->adjoints->count) : node;
}

static void add_team_sums(const Builder *builder, Steps *steps)
{
    Ir *ir = builder->model->ir;
    if (builder->summing == SUMMING_IN_SLICES) {
        add_statement(ir, steps, "add_parts(problem->team, gradient + FREE, &loop_cost, 1);",
                      nullptr, nullptr, nullptr);
        add_statement(ir, steps, "loop_cost = 0;", nullptr, nullptr, nullptr);
        return;
    }
    const char *text = "loop_cost = sum_with_cost(problem->team, loop_cost, gradient + $0, $1);";
    bool lacks_cost = builder->shared_loops.count > 0;
    for (int first = 0, last; first < builder->model->free_count; first = last + 1) {
        for (last = first; builder->is_shared[last];)
            last++;
        if (last == first)
            continue;
        add_statement(ir, steps, lacks_cost ? text : "team_sums(problem->team, gradient + $0, $1);",
                      ir_integer(ir, first), ir_integer(ir, last - first), nullptr);
        lacks_cost = false;
    }
}

/* No steps if adjoints turn out to be needed in slices. */
static Steps build_gradient(Model *model, Factors factors, Summing summing)
{
    Ir *ir = model->ir;
    Builder builder = {.model = model,
                       .adjoints = adjoints_create(ir, model->free_count),
                       .buffer = zeros(ir, 1),
                       .summing = summing,
                       .cost = ir_real(ir, 0),
                       .is_shared = NEW_ARRAY(ir->arena, bool, model->free_count + 1)};
    EACH_ITEM (Factor, factor, factors) {
        add_factor(&builder, *factor);
        model_check_size(model, factor->span);
    }
    Steps steps = {};
    if (summing == SUMMING_IN_SLICES && builder.adjoints->cuts.count)
        return steps;
    add_statement(ir, &steps, "real loop_cost = 0;", nullptr, nullptr, nullptr);
    add_statement(ir, &steps, "reals lane_cost;", nullptr, nullptr, nullptr);
    if (summing != SUMMING_IN_SLICES)
        add_statement(ir, &steps, "clear_gradient(gradient);", nullptr, nullptr, nullptr);
    add_steps(ir, &steps, builder.shared_loops);
    add_team_sums(&builder, &steps);
    finish_terms(&builder, &steps);
    for (CutOut cut; (cut = next_cut(builder.adjoints)).node && !ir->is_too_large;)
        pass_on(&builder, &steps, cut);
    rewrite_steps(rewrite_create(ir, sizing_rule, &builder), steps);
    add_statement(ir, &steps, "return loop_cost + ($0);", builder.cost, nullptr, nullptr);
    return steps;
}

void add_gradient_routine(Model *model, Interface *interface, Factors factors, Summing summing)
{
    bool is_sliced = summing == SUMMING_IN_SLICES;
    Steps shared = is_sliced && model->free_count <= MOST_IN_LOCAL_MEMORY
                       ? build_gradient(model, factors, summing)
                       : (Steps){};
    if (shared.count) {
        interface->gradient_room = 2 * model->free_count + 1;
        interface_set(model->arena, interface, "GRADIENT_ROOM", interface->gradient_room);
        interface_add(model, interface,
                      "Adds to a gradient and a cost. It returns the rest of the cost.",
                      "real model_gradient(const Problem *problem, local const real *x, local real "
                      "*gradient)",
                      shared, true);
        return;
    }
    interface_add(model, interface, "The cost and its gradient.",
                  "real model_gradient(const Problem *problem, const real *x, real *gradient)",
                  build_gradient(model, factors, is_sliced ? SUMMING_PLAIN : summing), true);
}
