/* The cost with its gradient and curvature, in one pass over the observations.
 *
 * For a distribution that declares weights W over its arguments, with J the arguments' derivatives
 * by the coordinates, the curvature is J'WJ. Any other factor gives its exact second derivatives.
 */
#include "model/cost.h"

#include "ir/derive.h"
#include "ir/expand.h"
#include "model/shared_loop.h"

enum {
    /* With more coordinates, a triangle of vectors outgrows the cache, or tiles the registers. */
    MOST_IN_LANES = 64,
    MOST_IN_TILES = 200,
    FEWEST_IN_BLOCKS = 64 /* Observations, for rows in lanes. */
};

typedef struct {
    Ir *ir;
    Derivation *by_argument, *first, *second;
    Curvature curvature;
    Summing summing;
    int count;
    /* Sums with a constant place are values; the rest are added by loops. */
    Node **gradient, **matrix, *magnitude;
    Steps lane_loops, row_loops, scatter_loops;
    bool has_hessians, has_tiles, has_parts;
} Builder;

static void add_to(Ir *ir, Node **total, Node *value)
{
    *total = *total ? ir_binary(ir, IR_ADD, *total, value) : value;
}

/* `weight * value` over the factor's observations, with a constant weight outside the loop. */
static Node *weighted_sum(Ir *ir, const Factor *factor, Node *weight, Node *a, Node *b)
{
    if (weight->free || !factor->index)
        return ir_sum(ir, factor->index, ir_binary(ir, IR_MUL, ir_binary(ir, IR_MUL, weight, a), b),
                      factor->condition);
    /* A factor without observations adds nothing, even if its weight is missing. */
    if (weight->reads)
        weight =
            ir_select(ir, ir_any(ir, factor->index, factor->condition), weight, ir_real(ir, 0));
    return ir_binary(ir, IR_MUL, weight,
                     ir_sum(ir, factor->index, ir_binary(ir, IR_MUL, a, b), factor->condition));
}

static Node **matrix_element(Builder *builder, const Term *row, const Term *column)
{
    int64_t a = row->position->value.integer, b = column->position->value.integer;
    return a >= b ? &builder->matrix[a * (a + 1) / 2 + b] : nullptr;
}

/* Of a factor without an index, such as a sum written by hand: the loop that a team shares out. */
static Node *long_loop_of(const Factor *factor, const Term *term)
{
    Node *outermost = term->loop_count ? term->loops[term->loop_count - 1] : nullptr;
    bool is_whole = !factor->index && ir_is_constant(factor->condition, true);
    return is_whole && is_long_loop(outermost) ? outermost : nullptr;
}

static void add_exact(Builder *builder, const Factor *factor)
{
    Ir *ir = builder->ir;
    Steps scattered = {};
    bool is_shared = is_long_loop(factor->index);
    Terms slopes = derive(builder->first, ir_unary(ir, IR_NEG, factor->log_density));
    EACH_ITEM (Term, slope, slopes) {
        Steps inside = {};
        Node *long_loop = long_loop_of(factor, slope);
        bool is_in_parts = is_shared || long_loop;
        if (term_is_placed(slope))
            add_to(ir, &builder->gradient[slope->position->value.integer],
                   ir_sum(ir, factor->index, slope->value, factor->condition));
        else
            add_statement(ir, &inside, "gradient[$0] += $1;", slope->position, slope->value,
                          nullptr);
        Terms bends = derive(builder->second, slope->value);
        builder->has_hessians |= bends.count > 0;
        EACH_ITEM (Term, bend, bends) {
            if (!term_is_placed(slope) || !term_is_placed(bend))
                add_statement(ir, add_term_loops(ir, &inside, bend),
                              is_in_parts ? "add_to_part(q, $0, $1, $2);"
                                          : "add_curvature(q, $0, $1, $2);",
                              slope->position, bend->position, bend->value);
            else if (matrix_element(builder, slope, bend))
                add_to(ir, matrix_element(builder, slope, bend),
                       ir_sum(ir, factor->index, bend->value, factor->condition));
        }
        if (!inside.count)
            continue;
        builder->has_parts |= is_in_parts && bends.count;
        Term inner = *slope;
        inner.loop_count -= long_loop != nullptr;
        Steps *around = long_loop ? add_loop(ir, &builder->row_loops, LOOP_TEAM, long_loop, nullptr)
                                  : &scattered;
        add_steps(ir, add_term_loops(ir, around, &inner), inside);
    }
    if (scattered.count)
        add_steps(ir,
                  add_loop(ir, is_shared ? &builder->row_loops : &builder->scatter_loops,
                           is_shared ? LOOP_TEAM : LOOP_PLAIN, factor->index, factor->condition),
                  scattered);
}

/* One argument of a distribution. */
typedef struct {
    Terms row;   /* Its derivatives by the coordinates. */
    Node *score; /* The cost's derivative by it. */
} Argument;

static void write_out_products(Builder *builder, const Factor *factor, Terms rows, Terms columns,
                               Node *weight)
{
    EACH_ITEM (Term, row, rows)
        EACH_ITEM (Term, column, columns)
            if (matrix_element(builder, row, column))
                add_to(builder->ir, matrix_element(builder, row, column),
                       weighted_sum(builder->ir, factor, weight, row->value, column->value));
}

static void write_out(Builder *builder, const Factor *factor, const Argument *arguments,
                      Weights weights)
{
    Ir *ir = builder->ir;
    for (int k = 0; k < factor->arguments.count; k++)
        EACH_ITEM (Term, term, arguments[k].row)
            add_to(ir, &builder->gradient[term->position->value.integer],
                   weighted_sum(ir, factor, ir_real(ir, 1), arguments[k].score, term->value));
    EACH_ITEM (Weight, weight, weights) {
        Terms first = arguments[weight->first].row, second = arguments[weight->second].row;
        write_out_products(builder, factor, first, second, weight->value);
        if (weight->first != weight->second)
            write_out_products(builder, factor, second, first, weight->value);
    }
}

/* The loop over a factor's observations that builds their rows of J. */
typedef struct {
    Ir *ir;
    Steps *body;
    const Argument *arguments;
    Node *is_used; /* Lanes cannot skip an observation, so they make its numbers 0. */
    bool has_lanes;
    int blocked; /* The argument whose own products go in blocks of rows, or -1. */
} RowLoop;

static Node *if_used(const RowLoop *loop, Node *value)
{
    return ir_select(loop->ir, loop->is_used, value, ir_real(loop->ir, 0));
}

/* Says whether the product goes to a member's own part. */
static bool add_outer_product(const RowLoop *loop, int row, int column, Node *weight)
{
    if (!loop->arguments[row].row.count || !loop->arguments[column].row.count)
        return false;
    Arena *arena = loop->ir->arena;
    bool is_blocked = row == loop->blocked && column == row;
    const char *text =
        is_blocked
            ? arena_printf(arena, "%s, row%d, $0);",
                           loop->has_lanes ? "add_lane_square(&lane_sums" : "ADD_TO_TILES(q", row)
            : arena_printf(arena, "%s, row%d, row%d, $0);",
                           loop->has_lanes ? "add_lane_outer_product(&lane_sums"
                                           : "add_outer_product(q",
                           row, column);
    add_statement(loop->ir, loop->body, text, if_used(loop, weight), nullptr, nullptr);
    return !is_blocked;
}

static void add_rows(Builder *builder, const RowLoop *loop, int argument_count, Weights weights)
{
    Ir *ir = loop->ir;
    for (int k = 0; k < argument_count; k++) {
        const Argument *argument = &loop->arguments[k];
        if (!argument->row.count)
            continue;
        add_statement(
            ir, loop->body,
            arena_printf(ir->arena, "%s row%d[P] = {0};", loop->has_lanes ? "reals" : "real", k),
            nullptr, nullptr, nullptr);
        EACH_ITEM (Term, term, argument->row)
            add_statement(ir, add_term_loops(ir, loop->body, term),
                          arena_printf(ir->arena, "row%d[$0] += $1;", k), term->position,
                          if_used(loop, term->value), nullptr);
        add_statement(
            ir, loop->body,
            arena_printf(ir->arena, "%s, row%d, $0);",
                         loop->has_lanes ? "add_lane_gradient(&lane_sums" : "add_gradient(gradient",
                         k),
            if_used(loop, argument->score), nullptr, nullptr);
    }
    EACH_ITEM (Weight, weight, weights) {
        builder->has_parts |= add_outer_product(loop, weight->first, weight->second, weight->value);
        if (weight->first != weight->second)
            add_outer_product(loop, weight->second, weight->first, weight->value);
    }
}

static bool is_dense(const Builder *builder, Terms row)
{
    EACH_ITEM (Term, term, row)
        if (term->loop_count)
            return true;
    return row.count > MIN(LONGEST_UNROLLED, builder->count / 2);
}

static void add_sparse_products(Builder *builder, const Factor *factor, const RowLoop *loop,
                                const char *text, int first, int second, Node *weight)
{
    Ir *ir = loop->ir;
    Node *zero = ir_real(ir, 0);
    EACH_ITEM (Term, row, loop->arguments[first].row)
        EACH_ITEM (Term, column, loop->arguments[second].row) {
            Node *product =
                ir_binary(ir, IR_MUL, ir_binary(ir, IR_MUL, weight, row->value), column->value);
            if (term_is_placed(row) && term_is_placed(column))
                write_out_products(builder, factor, (Terms){row, 1}, (Terms){column, 1}, weight);
            else if (row->position->high >= column->position->low)
                add_statement(ir, loop->body, text, row->position, column->position,
                              if_used(loop, ir_select(ir, ir_binary(ir, IR_EQ, row->value, zero),
                                                      zero, product)));
        }
}

/* Rows of a few elements whose places vary, as with an intercept for each group. */
static void add_sparsely(Builder *builder, const Factor *factor, const Argument *arguments,
                         Weights weights)
{
    Ir *ir = builder->ir;
    RowLoop loop = {ir, .arguments = arguments, .is_used = factor->condition};
    const char *to_gradient = "gradient[$0] += $1;", *text = "add_to_part(q, $0, $1, $2);";
    if (builder->summing == SUMMING_IN_LANES) {
        loop.is_used =
            ir_binary(ir, IR_AND, factor->condition,
                      ir_make(ir, IR_IS_LIVE, TYPE_BOOL, 0, factor->index, nullptr, nullptr));
        loop.body = add_loop(ir, &builder->row_loops, LOOP_WIDE, factor->index, nullptr);
        to_gradient = "scatter_gradient(q, (integers)($0), (reals)($1));";
        text = "scatter_curvature(q, (integers)($0), (integers)($1), (reals)($2));";
    } else if (builder->summing == SUMMING_IN_SLICES) {
        loop.body = add_shared_loop(ir, &builder->row_loops, "SHARE_EVENLY", factor->index);
        to_gradient = "if (is_live) gradient[$0] += $1;";
        text = "SCATTER_CURVATURE(q, $0, $1, $2);";
    } else {
        loop.is_used = ir_bool(ir, true);
        loop.body = add_loop(ir, &builder->row_loops, LOOP_TEAM, factor->index, factor->condition);
    }
    for (int k = 0; k < factor->arguments.count; k++)
        EACH_ITEM (Term, term, arguments[k].row)
            add_statement(ir, loop.body, to_gradient, term->position,
                          if_used(&loop, ir_binary(ir, IR_MUL, arguments[k].score, term->value)),
                          nullptr);
    EACH_ITEM (Weight, weight, weights) {
        add_sparse_products(builder, factor, &loop, text, weight->first, weight->second,
                            weight->value);
        if (weight->first != weight->second)
            add_sparse_products(builder, factor, &loop, text, weight->second, weight->first,
                                weight->value);
    }
}

/* Lanes need every observation's row to fill the same places. */
static bool suits_lanes(const Builder *builder, const Factor *factor, const Argument *arguments)
{
    Slots placement = 0;
    for (int k = 0; k < factor->arguments.count; k++)
        EACH_ITEM (Term, term, arguments[k].row)
            placement |= term_placement(term);
    return builder->summing == SUMMING_IN_LANES && builder->count <= MOST_IN_LANES &&
           factor->index && !(placement & SLOT(factor->index->tag));
}

/* The first argument with a long row, if it has just one weight of its own. Else -1. */
static int blocked_argument(const Builder *builder, const Factor *factor, const Argument *arguments,
                            Weights weights)
{
    for (int k = 0; k < factor->arguments.count; k++) {
        int own_weights = 0;
        EACH_ITEM (Weight, weight, weights)
            own_weights += weight->first == k && weight->second == k;
        if (is_dense(builder, arguments[k].row) && own_weights == 1)
            return k;
    }
    return -1;
}

static void add_by_rows(Builder *builder, const Factor *factor, const Argument *arguments,
                        Weights weights)
{
    Ir *ir = builder->ir;
    Node *index = factor->index ? factor->index : ir_index(ir, 0, ir_integer(ir, 1));
    int blocked = blocked_argument(builder, factor, arguments, weights);
    if (suits_lanes(builder, factor, arguments)) {
        Node *is_live = ir_make(ir, IR_IS_LIVE, TYPE_BOOL, 0, index, nullptr, nullptr);
        RowLoop loop = {ir,        add_loop(ir, &builder->lane_loops, LOOP_WIDE, index, nullptr),
                        arguments, ir_binary(ir, IR_AND, factor->condition, is_live),
                        true,      index->operands[0]->high >= FEWEST_IN_BLOCKS ? blocked : -1};
        add_rows(builder, &loop, factor->arguments.count, weights);
        if (is_long_loop(index))
            add_statement(ir, loop.body, "count_lane_rows(&lane_sums, q);", nullptr, nullptr,
                          nullptr);
    } else {
        bool suits_tiles = builder->count <= MOST_IN_TILES &&
                           (builder->summing == SUMMING_IN_SLICES ||
                            (builder->summing == SUMMING_PLAIN && is_long_loop(factor->index)));
        int tiled = suits_tiles ? blocked : -1;
        builder->has_tiles |= tiled >= 0;
        RowLoop loop = {ir,
                        add_loop(ir, &builder->row_loops, tiled < 0 ? LOOP_TEAM : LOOP_ROWS, index,
                                 factor->condition),
                        arguments,
                        ir_bool(ir, true),
                        false,
                        tiled};
        add_rows(builder, &loop, factor->arguments.count, weights);
    }
}

static Node *diagonal_weight(Weights weights, int argument)
{
    EACH_ITEM (Weight, weight, weights)
        if (weight->first == argument && weight->second == argument)
            return weight->value;
    return nullptr;
}

static Node *hide_arguments_rule(Rewrite *self, Node *node)
{
    return node->op == IR_ARGUMENT
               ? ir_make(self->ir, IR_SIZE, node->type, 0, nullptr, nullptr, nullptr)
               : rewrite_operands(self, node);
}

/* Null unless the density reads parameters only through arguments that all have weights. */
static Argument *weighted_arguments(Builder *builder, const Factor *factor, Weights weights)
{
    Ir *ir = builder->ir;
    Node *rest = rewrite(rewrite_create(ir, hide_arguments_rule, nullptr), factor->log_density);
    if (!weights.count || (rest->reads & READS_PARAMETERS))
        return nullptr;
    Argument *arguments = NEW_ARRAY(ir->arena, Argument, factor->arguments.count);
    for (int k = 0; k < factor->arguments.count; k++) {
        const Node *argument = factor->arguments.items[k];
        arguments[k].score = ir_real(ir, 0);
        if (argument && argument->op == IR_ARGUMENT)
            arguments[k].row = derive(builder->first, argument->operands[0]);
        if (arguments[k].row.count && !diagonal_weight(weights, k))
            return nullptr;
    }
    Terms scores = derive(builder->by_argument, ir_unary(ir, IR_NEG, factor->log_density));
    EACH_ITEM (Term, score, scores)
        arguments[score->position->value.integer].score = score->value;
    return arguments;
}

/* What sets the size of an argument's rounding error. In a square such as (f(x) - y)^2 that is
 * f(x), which does not vanish with the difference. */
static Node *rounded_part(const Factor *factor, Node *argument)
{
    if (!factor->is_square || argument->op != IR_ARGUMENT)
        return argument;
    Node *root = argument->operands[0];
    if (root->op != IR_SUB && root->op != IR_ADD)
        return argument;
    return root->operands[root->operands[0]->reads & READS_PARAMETERS ? 0 : 1];
}

static bool is_short_and_placed(Terms row)
{
    EACH_ITEM (Term, term, row)
        if (!term_is_placed(term))
            return false;
    return row.count <= LONGEST_UNROLLED;
}

/* An argument such as the noise's scale needs no row, if no weight ties it to another. */
static void write_out_loners(Builder *builder, const Factor *factor, Argument *arguments,
                             Weights weights)
{
    Argument *loners = NEW_ARRAY(builder->ir->arena, Argument, factor->arguments.count);
    for (int k = 0; k < factor->arguments.count; k++) {
        bool is_alone = is_short_and_placed(arguments[k].row);
        EACH_ITEM (Weight, weight, weights)
            is_alone &= (weight->first == k) == (weight->second == k);
        if (!is_alone)
            continue;
        loners[k] = arguments[k];
        arguments[k].row = (Terms){};
    }
    write_out(builder, factor, loners, weights);
}

static void add_factor(Builder *builder, const Factor *factor)
{
    Ir *ir = builder->ir;
    bool is_for_steps = builder->curvature == CURVATURE_FOR_STEPS && factor->curvature.count;
    Weights weights = is_for_steps ? factor->curvature : factor->information;
    bool is_exact = builder->curvature == CURVATURE_EXACT || factor->kind == FACTOR_PRIOR;
    Argument *arguments = is_exact ? nullptr : weighted_arguments(builder, factor, weights);
    if (!arguments) {
        add_exact(builder, factor);
        return;
    }
    bool is_small = builder->summing != SUMMING_EXTENDED, is_sparse = is_small && factor->index;
    for (int k = 0; k < factor->arguments.count; k++) {
        is_small &= is_short_and_placed(arguments[k].row);
        is_sparse &= !is_dense(builder, arguments[k].row);
        Node *value = rounded_part(factor, factor->arguments.items[k]);
        if (arguments[k].row.count)
            add_to(ir, &builder->magnitude,
                   weighted_sum(ir, factor, diagonal_weight(weights, k), value, value));
    }
    if (!is_small && builder->summing != SUMMING_EXTENDED)
        write_out_loners(builder, factor, arguments, weights);
    (is_small    ? write_out
     : is_sparse ? add_sparsely
                 : add_by_rows)(builder, factor, arguments, weights);
}

static Steps assemble(Builder *builder, Node *cost)
{
    Ir *ir = builder->ir;
    Steps steps = {};
    bool has_rows = builder->row_loops.count || builder->lane_loops.count;
    add_statement(ir, &steps, "OPEN_QUADRATIC(q);", nullptr, nullptr, nullptr);
    if (builder->lane_loops.count) {
        add_statement(ir, &steps, "LaneSums lane_sums = {0};", nullptr, nullptr, nullptr);
        add_steps(ir, &steps, builder->lane_loops);
        add_statement(ir, &steps, "sum_over_lanes(&lane_sums, q);", nullptr, nullptr, nullptr);
    }
    if (builder->has_tiles)
        add_statement(ir, &steps, "OPEN_TILES;", nullptr, nullptr, nullptr);
    add_steps(ir, &steps, builder->row_loops);
    if (builder->has_tiles)
        add_statement(ir, &steps, "CLOSE_TILES(q);", nullptr, nullptr, nullptr);
    if (has_rows)
        add_statement(ir, &steps, "sum_over_team(problem->team, q, gradient);", nullptr, nullptr,
                      nullptr);
    /* After the rows, so that these sums can run in their loops. */
    add_statement(ir, &steps, "q->cost = $0;", cost, nullptr, nullptr);
    add_statement(ir, &steps, "q->magnitude = $0;", builder->magnitude, nullptr, nullptr);
    for (int a = 0, at = 0; a < builder->count; a++) {
        if (builder->gradient[a])
            add_statement(ir, &steps, has_rows ? "gradient[$0] += $1;" : "gradient[$0] = $1;",
                          ir_integer(ir, a), builder->gradient[a], nullptr);
        for (int b = 0; b <= a; b++, at++)
            if (builder->matrix[at])
                add_statement(ir, &steps,
                              has_rows ? "add_curvature(q, $0, $1, $2);"
                                       : "set_curvature(q, $0, $1, $2);",
                              ir_integer(ir, a), ir_integer(ir, b), builder->matrix[at]);
    }
    add_steps(ir, &steps, builder->scatter_loops);
    add_statement(ir, &steps, "close_quadratic(q, gradient);", nullptr, nullptr, nullptr);
    return steps;
}

QuadraticSteps build_quadratic(Model *model, Factors factors, Curvature curvature, Summing summing)
{
    Ir *ir = model->ir;
    int count = model->free_count;
    Builder builder = {.ir = ir,
                       .by_argument = derivation_create(ir, IR_ARGUMENT, 1),
                       .first = derivation_create(ir, IR_COORDINATE, 1),
                       .second = derivation_create(ir, IR_COORDINATE, 2),
                       .curvature = curvature,
                       .summing = summing,
                       .count = count,
                       .gradient = NEW_ARRAY(ir->arena, Node *, count),
                       .matrix = NEW_ARRAY(ir->arena, Node *, count * (count + 1) / 2),
                       .magnitude = ir_real(ir, 0)};
    EACH_ITEM (Factor, factor, factors) {
        add_factor(&builder, factor);
        model_check_size(model, factor->span);
    }
    return (QuadraticSteps){assemble(&builder, total_cost(ir, factors, ALL_KINDS)),
                            builder.has_hessians,
                            builder.row_loops.count || builder.lane_loops.count, builder.has_parts};
}
