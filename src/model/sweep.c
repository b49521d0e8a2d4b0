#include "model/sweep.h"

#include "ir/expand.h"
#include "model/conditional.h"

#define TEXT(...) arena_printf(model->arena, __VA_ARGS__)
#define CONDITIONAL "const real *x, const Sums *sums, const real *fixed, Conditional *c"

static void unstretch(Model *model, Parameter *parameter)
{
    Node *jacobian = is_stretched(model, parameter) ? log_jacobian(model, parameter) : nullptr;
    int kept = 0;
    EACH_ITEM (Factor, factor, model->factors)
        if (factor->kind != FACTOR_JACOBIAN || factor->log_density != jacobian)
            model->factors.items[kept++] = *factor;
    g_assert(kept == model->factors.count - (jacobian != nullptr));
    model->factors.count = kept;
    parameter->is_drawn_exactly = true;
}

void unstretch_blocks(Model *model, Blocks blocks)
{
    EACH_ITEM (Block, block, blocks)
        EACH_ITEM (Parameter *, member, block->members)
            if (block->kind != BLOCK_METROPOLIS)
                unstretch(model, *member);
}

static int triangle(int size)
{
    return size * (size + 1) / 2;
}

/* The vector `x` holds the coordinates, then the centre and each summed factor's squares. Returns
 * its length. */
static int add_sums(Sweep *sweep, Interface *interface, SweepNeeds *needs)
{
    Model *model = sweep->model;
    Ir *ir = model->ir;
    int features = 0, most = 1, held = 2 * model->free_count;
    EACH_ITEM (Factor, factor, model->factors) {
        bool varies = factor->log_density->reads & READS_PARAMETERS;
        SummedFactor summed = varies ? sum_factor(model, factor) : (SummedFactor){};
        if (!summed.factor)
            continue;
        PUSH(model->arena, sweep->sums,
             (PlacedSums){summed, features, (int)needs->products,
                          ir_unary(ir, IR_COORDINATE, ir_integer(ir, held++))});
        features += summed.size;
        most = MAX(most, summed.size);
        needs->products += triangle(summed.size);
    }
    needs->products = MAX(needs->products, 1);
    interface_set(model->arena, interface, "SUMMED", sweep->sums.count);
    interface_set(model->arena, interface, "FEATURES", MAX(features, 1));
    interface_set(model->arena, interface, "MOST_FEATURES", most);
    interface_set(model->arena, interface, "PRODUCTS", needs->products);
    interface_add(model, interface, "Sums the data, around the centre.",
                  "void model_sum_products(" PROBLEM ", const real *x, Sums *sums)",
                  build_products(sweep), false);
    interface_add(model, interface, "The residuals' sums of squares at x, from those sums.",
                  "void model_weigh(" PROBLEM ", real *x, Sums *sums)", build_weights(sweep), true);
    return sweep->sums.count ? held : model->free_count;
}

static void add_exact_blocks(Sweep *sweep, Interface *interface, Blocks blocks, SweepNeeds *needs)
{
    Model *model = sweep->model;
    Steps choice = {};
    int count = 0, largest = 1, largest_joint = 1;
    bool has[BLOCK_METROPOLIS] = {false}, has_truncated_joint = false;
    EACH_ITEM (Block, block, blocks) {
        if (block->kind == BLOCK_METROPOLIS)
            continue;
        interface_add(model, interface, describe_block(model->arena, block),
                      TEXT("void model_block_%d(" PROBLEM ", " CONDITIONAL ")", count),
                      build_conditional(sweep, block), true);
        add_statement(model->ir, &choice,
                      TEXT("%s (block == %d) model_block_%d(problem, x, sums, fixed, c);",
                           count ? "else if" : "if", count, count),
                      nullptr, nullptr, nullptr);
        count++;
        largest = MAX(largest, block->size);
        largest_joint = MAX(largest_joint, block->is_elementwise ? 1 : block->size);
        has[block->kind] |= block->is_elementwise || block->is_truncated;
        has_truncated_joint |= block->is_truncated && !block->is_elementwise;
    }
    interface_add(model, interface, "A block's distribution, given the other parameters.",
                  "void model_condition(" PROBLEM ", int block, " CONDITIONAL ")", choice, false);
    interface_add(model, interface, "The parts of exponents that no parameter changes.",
                  "void model_fix_exponents(" PROBLEM ", real *fixed)", sweep->fixed, false);
    const Setting settings[] = {{"BLOCKS", count},
                                {"LARGEST_BLOCK", largest},
                                {"LARGEST_JOINT", largest_joint},
                                {"HAS_SINGLE_NORMALS", has[BLOCK_NORMAL]},
                                {"HAS_GAMMAS", has[BLOCK_GAMMA]},
                                {"HAS_BETAS", has[BLOCK_BETA]},
                                {"HAS_TRUNCATED_JOINT", has_truncated_joint},
                                {"FIXED", MAX(sweep->fixed_count, 1)}};
    for (size_t k = 0; k < G_N_ELEMENTS(settings); k++)
        PUSH(model->arena, interface->settings, settings[k]);
    needs->matrices = needs->products + 2L * triangle(largest_joint);
}

/* What stays of a summed factor is its requirements. Its density is a factor of its own. */
static void add_summed_density(Model *part, const PlacedSums *placed)
{
    Ir *ir = part->ir;
    const SummedFactor *summed = &placed->summed;
    Factor factor = {summed->factor->kind,
                     summed->factor->span,
                     summed->factor->index,
                     summed->factor->condition,
                     ir_real(ir, 0),
                     ir_real(ir, 0),
                     .requirements = summed->factor->requirements};
    PUSH(part->arena, part->factors, factor);
    Node *variance = ir_binary(ir, IR_MUL, summed->sd, summed->sd);
    Node *twice = ir_binary(ir, IR_ADD, ir_binary(ir, IR_DIV, placed->squares, variance),
                            ir_binary(ir, IR_MUL, summed->count, ir_unary(ir, IR_LOG, variance)));
    PUSH(part->arena, part->factors,
         (Factor){factor.kind, factor.span, nullptr, ir_bool(ir, true),
                  ir_binary(ir, IR_MUL, ir_real(ir, -0.5), twice), .offset = factor.offset});
}

static Node *metropolis_cost(Sweep *sweep, const Block *block)
{
    Model part = *sweep->model;
    part.factors.items = nullptr;
    part.factors.count = 0;
    EACH_ITEM (Factor, factor, sweep->model->factors) {
        if (factor->kind != FACTOR_JACOBIAN && !factor_reads_subset(&block->subset, factor) &&
            !ir_contains(part.ir, factor->log_density, IR_COORDINATE, ANY_TAG))
            continue;
        const PlacedSums *placed = sums_of(sweep, factor);
        if (placed)
            add_summed_density(&part, placed);
        else
            PUSH(part.arena, part.factors, *factor);
        sweep->reads_observations |= !placed && is_observed(factor);
    }
    return total_cost(part.ir, decode_factors(&part, SCALE_WHILE_FITTING), ALL_KINDS);
}

static void add_metropolis_block(Sweep *sweep, Interface *interface, const Block *last)
{
    Model *model = sweep->model;
    Ir *ir = model->ir;
    Members members = last && last->kind == BLOCK_METROPOLIS ? last->members : (Members){};
    Steps positions = {};
    int64_t count = 0;
    EACH_ITEM (Parameter *, member, members) {
        Node *shift = ir_integer(ir, (*member)->position - count);
        count += shape_length(&(*member)->shape);
        add_statement(ir, &positions, "if (move < $0) return move + $1;", ir_integer(ir, count),
                      shift, nullptr);
    }
    add_steps(ir, &positions, returning(ir, ir_integer(ir, 0)));
    interface_set(model->arena, interface, "METROPOLIS_MOVES", count);
    interface_add(model, interface, "The coordinate that a Metropolis move changes.",
                  "int model_moved(int move)", positions, false);
    interface_add(model, interface, "The part of the cost that those moves change.",
                  "real model_moved_cost(" PROBLEM ", const real *x)",
                  returning(ir, count ? metropolis_cost(sweep, last) : ir_real(ir, 0)), true);
}

SweepNeeds add_sweep_routines(Model *model, Interface *interface, Blocks blocks, Results results)
{
    enum { VECTORS = 4, SCALARS = 4 }; /* In a Chain, besides x and the fixed exponents. */
    Sweep sweep = {model, decoding_create(model, SCALE_REPORTED),
                   .unrolling = unrolling_create(model->ir)};
    SweepNeeds needs = {};
    int held = add_sums(&sweep, interface, &needs);
    add_exact_blocks(&sweep, interface, blocks, &needs);
    add_metropolis_block(&sweep, interface,
                         blocks.count ? &blocks.items[blocks.count - 1] : nullptr);
    interface_set(model->arena, interface, "HELD", held);
    interface_set(model->arena, interface, "RECORDS_COST",
                  find_result(results, RESULT_BEST) || find_result(results, RESULT_DRAWS));
    needs.state = held + VECTORS * model->free_count + MAX(sweep.fixed_count, 1) + SCALARS;
    needs.reads_observations = sweep.reads_observations;
    return needs;
}
