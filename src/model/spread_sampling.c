#include "model/spread_sampling.h"

#include "ir/expand.h"
#include "ir/shorthand.h"
#include "model/accumulate.h"
#include "model/hamiltonian.h"
#include "model/pullback.h"
#include "model/recording.h"
#include "model/sampling.h"
#include "model/waves.h"

#include <float.h>
#include <math.h>

enum { COUNTS_A_UNIT = 1 << 24, DEEPEST_COUNTED = 64 };

static void require_plain_parameters(Model *model)
{
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_FREE && (parameter->is_integer || parameter->wrapped))
            fail(model->diagnostics, parameter->span, nullptr,
                 "a model with fields or over %d parameters cannot have one that is %s",
                 MAX_PARAMETERS, parameter->is_integer ? "a whole number" : "wrapped");
}

static void store_coordinates(Model *model, Steps *steps, const char *vector,
                              const Parameter *parameter, Node *value)
{
    Ir *ir = model->ir;
    add_store(ir, add_loop(ir, steps, LOOP_WIDE, parameter->shape.index, nullptr), vector,
              coordinate_position(ir, parameter), value);
}

static Steps start(Model *model)
{
    Ir *ir = model->ir;
    Steps steps = {};
    Rewrite *starting = starting_create(model);
    EACH_ITEM (Parameter, parameter, model->parameters) {
        if (parameter->role != ROLE_FREE)
            continue;
        Node *coordinate = encoded_start(model, parameter, starting);
        store_coordinates(model, &steps, "start", parameter, coordinate);
        if (parameter->step)
            store_coordinates(model, &steps, "width", parameter,
                              rewrite(replacing_create(ir, IR_COORDINATE, coordinate),
                                      rewrite(starting, coordinate_width(model, parameter))));
    }
    add_statement(ir, &steps, "dispatch->is_usable = $0;", model->is_usable, nullptr, nullptr);
    add_statement(ir, &steps, "dispatch->observations = $0;", model->observations, nullptr,
                  nullptr);
    return steps;
}

/* The cost as a whole number of small units, whose sum does not round however long it is. It means
 * something only where the cost is finite. */
static Node *counted(Ir *ir, Node *cost, Node *unit, int depth)
{
    Node *a = cost->operands[0], *b = cost->operands[1], *c = cost->operands[2];
    if (depth-- > 0) {
        if (cost->op == IR_ADD || cost->op == IR_SUB)
            return ir_binary(ir, cost->op, counted(ir, a, unit, depth),
                             counted(ir, b, unit, depth));
        if (cost->op == IR_NEG)
            return ir_unary(ir, IR_NEG, counted(ir, a, unit, depth));
        if (cost->op == IR_SELECT && ir_is_constant(c, INFINITY))
            return counted(ir, b, unit, depth);
        if (cost->op == IR_MUL && (a->op == IR_SUM || b->op == IR_SUM))
            return a->op == IR_SUM ? counted(ir, a, G(MUL, unit, b), 1)
                                   : counted(ir, b, G(MUL, unit, a), 1);
        if (cost->op == IR_SUM)
            return ir_sum(ir, a, counted(ir, b, unit, 0), c);
    }
    return ir_unary(ir, IR_TO_INTEGER, G(MUL, unit, cost));
}

static Steps gradient(Model *model, Factors factors)
{
    Ir *ir = model->ir;
    Steps steps = {};
    Node **slope = pull_back(model, factors);
    for (int k = 0; k < model->parameters.count; k++)
        if (slope[k])
            store_coordinates(model, &steps, "gradient", &model->parameters.items[k], slope[k]);
    add_statement(ir, &steps, "dispatch->cost = $0;", total_cost(ir, factors, ALL_KINDS), nullptr,
                  nullptr);
    if (model->is_double)
        return steps;
    Node *counts = ir_integer(ir, 0);
    EACH_ITEM (Factor, factor, factors) {
        Node *cost = total_cost(ir, (Factors){factor, 1}, ALL_KINDS);
        counts = G(ADD, counts, counted(ir, cost, K(COUNTS_A_UNIT), DEEPEST_COUNTED));
    }
    add_statement(ir, &steps, "dispatch->counted_cost = $0;", counts, nullptr, nullptr);
    return steps;
}

static bool share_a_factor(Model *model, const Block *a, const Block *b)
{
    EACH_ITEM (Factor, factor, model->factors)
        if (factor_reads_subset(&a->subset, factor) && factor_reads_subset(&b->subset, factor))
            return true;
    return false;
}

/* Arrays of gamma effects. They are all drawn at once, so none may depend on another. */
static Blocks exact_blocks(Model *model)
{
    Blocks all = find_blocks(model), chosen = {};
    EACH_ITEM (Block, block, all) {
        bool is_chosen = block->kind == BLOCK_GAMMA && block->size > 1;
        EACH_ITEM (Block, earlier, chosen)
            is_chosen &= !share_a_factor(model, earlier, block);
        if (is_chosen)
            PUSH(model->arena, chosen, *block);
    }
    return chosen;
}

/* The block's new coordinate, which is a logarithm. A draw too small to hold is NaN, which ends its
 * trajectory as a divergence. */
static Node *exact_draw(Model *model, const Block *block, int number, SpreadTools tools)
{
    Ir *ir = model->ir;
    Rewrite *decoding = decoding_create(model, SCALE_WHILE_FITTING),
            *unrolling = unrolling_create(ir);
    Terms terms[2] = {};
    EACH_ITEM (Factor, factor, model->factors) {
        if (!factor_reads_subset(&block->subset, factor))
            continue;
        Exponents exponents = exponents_of(block, factor);
        for (int k = 0; k < 2; k++) {
            Node *value = rewrite(decoding, k ? exponents.second : exponents.first);
            Term term = {rewrite(decoding, exponents.element->operands[0]),
                         .value = rewrite(tools.hoisting, rewrite(unrolling, value))};
            PUSH(ir->arena, terms[k], term_over(ir, term, factor->index, factor->condition));
        }
    }
    Node *index = block->members.items[0]->shape.index;
    Node *shape = G(DIV, G(ADD, accumulated(model, terms[0], index), K(1)), K(block->power));
    Node *unit = tools.draw_gamma(tools.context, model, shape, index, number);
    Node *logarithm = G(SUB, ir_unary(ir, IR_LOG, unit),
                        ir_unary(ir, IR_LOG, accumulated(model, terms[1], index)));
    return ir_select(ir, G(LT, K(4 * (model->is_double ? DBL_MIN : FLT_MIN)), unit),
                     G(DIV, logarithm, K(block->power)), K(NAN));
}

static bool is_held(const Model *, const Parameter *parameter)
{
    return parameter->is_held;
}

static void add_coordinate_tests(Model *model, Interface *interface)
{
    add_logarithm_test(model, interface);
    add_start_test(model, interface);
    interface_add(model, interface,
                  "Whether exact draws move a coordinate, and trajectories do not.",
                  "bool model_is_held(int k)", coordinate_test(model, is_held), false);
    interface_add(model, interface, "No coordinate is a whole number.",
                  "bool model_is_whole(int k)", returning(model->ir, ir_bool(model->ir, false)),
                  false);
}

SpreadSampler build_spread_sampler(Model *model, Results results, SpreadTools tools)
{
    require_plain_parameters(model);
    choose_waves(model);
    SpreadSampler sampler = {.start = start(model), .exact = exact_blocks(model)};
    Interface *interface = &sampler.interface;
    Factors factors = decode_factors(model, SCALE_WHILE_FITTING);
    EACH_ITEM (Factor, factor, factors)
        *factor = factor_rewrite(tools.hoisting, *factor);
    sampler.gradient = gradient(model, factors);
    sampler.record = add_recording(model, interface, factors, results);
    for (int k = 0; k < sampler.exact.count; k++) {
        Parameter *parameter = sampler.exact.items[k].members.items[0];
        parameter->is_held = true;
        store_coordinates(model, &sampler.record, "next_draw", parameter,
                          exact_draw(model, &sampler.exact.items[k], k, tools));
    }
    rewrite_steps(tools.hoisting, sampler.record);
    add_coordinate_tests(model, interface);
    const Setting settings[] = {{"IS_SPREAD", true},
                                {"FREE", model->free_count},
                                {"HAS_WHOLE", false},
                                {"WRAPPED", 0},
                                {"COUNTS_A_UNIT", COUNTS_A_UNIT},
                                {"SAVES_DRAWS", find_result(results, RESULT_DRAWS) != nullptr}};
    for (size_t k = 0; k < G_N_ELEMENTS(settings); k++)
        PUSH(model->arena, interface->settings, settings[k]);
    return sampler;
}
