#include "model/conditional.h"

#include "ir/expand.h"
#include "ir/shorthand.h"

#define TEXT(...) arena_printf(ir->arena, __VA_ARGS__)

const PlacedSums *sums_of(const Sweep *sweep, const Factor *factor)
{
    EACH_ITEM (PlacedSums, placed, sweep->sums)
        if (placed->summed.factor == factor)
            return placed;
    return nullptr;
}

/* In terms of coordinates. */
static Node *sweep_value(const Sweep *sweep, Node *node)
{
    return rewrite(sweep->unrolling, rewrite(sweep->decoding, node));
}

static Steps *add_feature_loops(Ir *ir, Steps *steps, const Feature *feature)
{
    for (int k = feature->loop_count; k-- > 0;)
        steps = add_loop(ir, steps, LOOP_PLAIN, feature->loops[k], nullptr);
    return steps;
}

/* Moves `count` loops `by` slots, and notes that in `moved`. */
static void move_loops(Ir *ir, Node **loops, int count, int by, Bindings *moved)
{
    for (int k = count; k-- > 0;) {
        Node *extent = ir_substitute_all(ir, loops[k]->operands[0], moved);
        Node *loop = ir_index(ir, (int)loops[k]->tag + by, extent);
        bindings_set(moved, loops[k], loop);
        loops[k] = loop;
    }
}

/* The same feature with loops of its own, so that the two can nest. */
static Feature feature_twin(Ir *ir, Feature feature, Bindings *moved)
{
    move_loops(ir, feature.loops, feature.loop_count, MOST_FEATURE_LOOPS, moved);
    feature.value = ir_substitute_all(ir, feature.value, moved);
    feature.row = ir_substitute_all(ir, feature.row, moved);
    return feature;
}

/* Where an element of a symmetric matrix lies in its lower triangle. */
static Node *packed(Ir *ir, int first, Node *a, Node *b)
{
    Node *row = G(MAX, a, b);
    Node *above = G(QUOTIENT, G(MUL, row, G(ADD, row, ir_integer(ir, 1))), ir_integer(ir, 2));
    return G(ADD, ir_integer(ir, first), G(ADD, above, G(MIN, a, b)));
}

static void add_shared_products(Sweep *sweep, Steps *steps, const PlacedSums *placed)
{
    Ir *ir = sweep->model->ir;
    const SummedFactor *summed = &placed->summed;
    EACH_ITEM (Feature, a, summed->features) {
        for (const Feature *other = summed->features.items;
             other <= a && is_shared_feature(summed, a); other++) {
            Feature b = feature_twin(ir, *other, &(Bindings){});
            add_statement(ir, add_feature_loops(ir, add_feature_loops(ir, steps, a), &b),
                          "AT(sums->products, $0) = $1;",
                          packed(ir, placed->first_product, a->row, b.row),
                          ir_sum(ir, summed->factor->index, G(MUL, a->value, b.value),
                                 summed->factor->condition),
                          nullptr);
        }
    }
}

Steps build_products(Sweep *sweep)
{
    Ir *ir = sweep->model->ir;
    Steps steps = {};
    EACH_ITEM (PlacedSums, placed, sweep->sums) {
        const SummedFactor *summed = &placed->summed;
        Steps *body =
            add_loop(ir, &steps, LOOP_TEAM, summed->factor->index, summed->factor->condition);
        EACH_ITEM (Feature, feature, summed->features)
            add_statement(ir, add_feature_loops(ir, body, feature), "sums->feature[$0] = $1;",
                          feature->row, rewrite(sweep->unrolling, feature->value), nullptr);
        add_statement(ir, body,
                      TEXT("add_products(sums, %d, %d, %d);", placed->first_product,
                           summed->shared_size, summed->size),
                      nullptr, nullptr, nullptr);
    }
    add_statement(ir, &steps, "sum_products_over_team(problem->team, sums);", nullptr, nullptr,
                  nullptr);
    EACH_ITEM (PlacedSums, placed, sweep->sums)
        add_shared_products(sweep, &steps, placed);
    return steps;
}

Steps build_weights(Sweep *sweep)
{
    Ir *ir = sweep->model->ir;
    Steps steps = {};
    EACH_ITEM (PlacedSums, placed, sweep->sums) {
        EACH_ITEM (Feature, feature, placed->summed.features)
            add_statement(ir, add_feature_loops(ir, &steps, feature), "sums->feature[$0] = $1;",
                          feature->row, sweep_value(sweep, feature->weight), nullptr);
        add_statement(ir, &steps,
                      TEXT("x[$0] = weigh_products(sums, %d, %d, %d);", placed->first_product,
                           placed->first_feature, placed->summed.size),
                      placed->squares->operands[0], nullptr, nullptr);
    }
    return steps;
}

typedef struct {
    Sweep *sweep;
    const Block *block;
    Rewrite *localising;
    Derivation *derivation;
    Steps steps;
    int first_fixed;
} Builder;

/* Its position in the block. */
static Node *local_position(const Builder *builder, Node *element)
{
    Model *model = builder->sweep->model;
    int64_t before = 0;
    for (Parameter **member = builder->block->members.items;
         *member != &model->parameters.items[element->tag]; member++)
        before += shape_length(&(*member)->shape);
    return ir_binary(model->ir, IR_ADD, ir_integer(model->ir, before),
                     sweep_value(builder->sweep, element->operands[0]));
}

/* Makes the block's elements the only coordinates that derivatives see. A value that is affine in
 * them has derivatives that read none of them. */
static Node *local_rule(Rewrite *self, Node *node)
{
    const Builder *builder = self->context;
    if (degree_in(&builder->block->subset, node))
        return node->op == IR_PARAMETER
                   ? ir_unary(self->ir, IR_COORDINATE, local_position(builder, node))
                   : rewrite_operands(self, node);
    Node *value = rewrite(builder->sweep->decoding, node);
    return value->type == TYPE_REAL ? ir_unary(self->ir, IR_OPAQUE, value) : value;
}

/* How a residual, or the weight of a summed factor's feature, changes with an element. */
typedef struct {
    Term term;
    Feature feature;
} Slope;

typedef LIST(Slope) Slopes;

static void add_slopes(Builder *builder, Slopes *slopes, Node *value, Feature feature)
{
    Node *local = rewrite(builder->sweep->unrolling, rewrite(builder->localising, value));
    Terms terms = derive(builder->derivation, local);
    EACH_ITEM (Term, term, terms)
        PUSH(builder->sweep->model->arena, *slopes, (Slope){*term, feature});
}

static Slope slope_twin(Ir *ir, Slope slope)
{
    Bindings moved = {};
    if (slope.feature.row)
        slope.feature = feature_twin(ir, slope.feature, &moved);
    move_loops(ir, slope.term.loops, slope.term.loop_count, MAX_TERM_LOOPS, &moved);
    slope.term.position = ir_substitute_all(ir, slope.term.position, &moved);
    slope.term.value = ir_substitute_all(ir, slope.term.value, &moved);
    return slope;
}

static Steps *add_slope_loops(Ir *ir, Steps *steps, const Slope *slope)
{
    return add_term_loops(ir, add_feature_loops(ir, steps, &slope->feature), &slope->term);
}

static bool has_loops(const Slope *slope)
{
    return slope->term.loop_count || slope->feature.loop_count;
}

/* The observations that statements add up. */
typedef struct {
    Node *index, *condition;
    Steps *outside, *inside; /* Of their loop, which is opened when it is first needed. */
} Domain;

static Steps *loop_over(Ir *ir, Domain *domain)
{
    if (!domain->inside)
        domain->inside =
            add_loop(ir, domain->outside, LOOP_PLAIN, domain->index, domain->condition);
    return domain->inside;
}

/* What every observation adds to one place is a sum, which vectors and teams can share out. */
static Steps *gather(Ir *ir, Domain *domain, bool has_one_place, Node **value)
{
    if (!has_one_place)
        return loop_over(ir, domain);
    *value = ir_sum(ir, domain->index, *value, domain->condition);
    return domain->outside;
}

static bool is_in_one_place(const Slope *slope)
{
    return !has_loops(slope) && !slope->term.position->free;
}

static void add_precision(Builder *builder, Domain *domain, const Slopes *slopes, Node *weight,
                          const PlacedSums *placed)
{
    Ir *ir = builder->sweep->model->ir;
    bool is_elementwise = builder->block->is_elementwise;
    const char *text =
        TEXT("%s += $1%s;", is_elementwise ? "c->second[$0]" : "AT(c->precision, $0)",
             placed ? " * AT(sums->products, $2)" : "");
    EACH_ITEM (Slope, a, *slopes) {
        EACH_ITEM (Slope, other, *slopes) {
            Slope b = slope_twin(ir, *other);
            Node *row = a->term.position, *column = b.term.position;
            Node *is_kept = ir_binary(ir, is_elementwise ? IR_EQ : IR_LE, column, row);
            bool has_mirror = row == column && a != other && !has_loops(a) && !has_loops(&b);
            if (ir_is_constant(is_kept, false) || (has_mirror && a > other))
                continue;
            Node *value = G(MUL, G(MUL, weight, a->term.value), b.term.value);
            value = G(MUL, ir_real(ir, has_mirror ? 2 : 1), value);
            Steps *steps = gather(ir, domain, is_in_one_place(a) && is_in_one_place(&b), &value);
            steps = add_slope_loops(ir, add_slope_loops(ir, steps, a), &b);
            add_statement(ir, add_loop(ir, steps, LOOP_PLAIN, nullptr, is_kept), text,
                          is_elementwise ? row : packed(ir, 0, row, column), value,
                          placed ? packed(ir, placed->first_product, a->feature.row, b.feature.row)
                                 : nullptr);
        }
    }
}

static Node *precision_of(const Sweep *sweep, Node *sd)
{
    Ir *ir = sweep->model->ir;
    sd = sweep_value(sweep, sd);
    return G(DIV, ir_real(ir, 1), sd->op == IR_SQRT ? sd->operands[0] : G(MUL, sd, sd));
}

static void add_summed_normal(Builder *builder, const PlacedSums *placed)
{
    Ir *ir = builder->sweep->model->ir;
    Slopes slopes = {};
    EACH_ITEM (Feature, feature, placed->summed.features)
        add_slopes(builder, &slopes, feature->weight, *feature);
    Node *weight = precision_of(builder->sweep, placed->summed.sd);
    EACH_ITEM (Slope, slope, slopes)
        add_statement(ir, add_slope_loops(ir, &builder->steps, slope),
                      "c->first[$0] -= $1 * sums->pull[$2];", slope->term.position,
                      G(MUL, weight, slope->term.value),
                      G(ADD, ir_integer(ir, placed->first_feature), slope->feature.row));
    add_precision(builder, &(Domain){nullptr, ir_bool(ir, true), &builder->steps, nullptr}, &slopes,
                  weight, placed);
}

static void add_deviations(Builder *builder, Domain domain, Deviation deviation)
{
    Ir *ir = builder->sweep->model->ir;
    Slopes slopes = {};
    add_slopes(builder, &slopes, deviation.residual, (Feature){});
    Node *weight = precision_of(builder->sweep, deviation.sd);
    Node *pull = G(MUL, weight, sweep_value(builder->sweep, deviation.residual));
    EACH_ITEM (Slope, slope, slopes) {
        Node *value = G(MUL, pull, slope->term.value);
        Steps *steps = gather(ir, &domain, is_in_one_place(slope), &value);
        add_statement(ir, add_slope_loops(ir, steps, slope), "c->first[$0] -= $1;",
                      slope->term.position, value, nullptr);
    }
    add_precision(builder, &domain, &slopes, weight, nullptr);
}

/* A short prior is written out, so that a small block can live in registers. */
static void add_normal(Builder *builder, const Factor *factor)
{
    Ir *ir = builder->sweep->model->ir;
    Deviation deviation = deviation_of(ir, factor);
    Node *index = deviation.index, *extent = index ? index->operands[0] : nullptr;
    if (factor->kind != FACTOR_PRIOR || !extent || extent->op != IR_CONSTANT ||
        extent->value.integer > LONGEST_UNROLLED) {
        builder->sweep->reads_observations |= factor->kind == FACTOR_LIKELIHOOD;
        add_deviations(builder, (Domain){index, factor->condition, &builder->steps, nullptr},
                       deviation);
        return;
    }
    for (int64_t k = 0; k < extent->value.integer; k++) {
        Node *at = ir_integer(ir, k);
        add_deviations(builder,
                       (Domain){nullptr, ir_substitute(ir, factor->condition, index, at),
                                &builder->steps, nullptr},
                       (Deviation){ir_substitute(ir, deviation.residual, index, at),
                                   ir_substitute(ir, deviation.sd, index, at), nullptr});
    }
}

/* `which` is 0 for the first exponent and 1 for the second. */
static void add_exponent(Builder *builder, const Factor *factor, Node *position, int which,
                         Node *value)
{
    Sweep *sweep = builder->sweep;
    Ir *ir = sweep->model->ir;
    Domain domain = {factor->index, factor->condition, &builder->steps, nullptr};
    if (!((value->reads | position->reads) & READS_PARAMETERS)) {
        domain.outside = &sweep->fixed;
        bool is_shared = is_known_to_host(ir_sum(ir, factor->index, value, factor->condition));
        Steps *steps = gather(ir, &domain, is_shared && !position->free, &value);
        add_statement(
            ir, steps, "add_fixed(fixed, $0, $1);",
            G(ADD, ir_integer(ir, builder->first_fixed + which * builder->block->size), position),
            value, nullptr);
        return;
    }
    Factoring product =
        position->free ? (Factoring){nullptr, nullptr} : split_product(ir, value, factor->index);
    Node *scale = product.of_data ? sweep_value(sweep, product.of_parameters) : ir_real(ir, 1);
    value = sweep_value(sweep, product.of_data ? product.of_data : value);
    sweep->reads_observations |= factor->kind == FACTOR_LIKELIHOOD && !product.of_data;
    Steps *steps = gather(ir, &domain, !position->free, &value);
    add_statement(ir, steps, which ? "c->second[$0] += $1;" : "c->first[$0] += $1;", position,
                  G(MUL, scale, value), nullptr);
}

static void add_exponents(Builder *builder, const Factor *factor)
{
    Ir *ir = builder->sweep->model->ir;
    Exponents exponents = exponents_of(builder->block, factor);
    Node *position = local_position(builder, exponents.element);
    add_exponent(builder, factor, position, 0, exponents.first);
    const PlacedSums *placed = sums_of(builder->sweep, factor);
    if (!placed) {
        add_exponent(builder, factor, position, 1, exponents.second);
        return;
    }
    Node *weight =
        precision_of(builder->sweep, coefficient_of(ir, placed->summed.sd, exponents.element));
    Node *rate = G(MUL, ir_real(ir, 0.5), G(MUL, weight, placed->squares));
    add_statement(
        ir, &builder->steps, "c->second[$0] += $1;", position,
        ir_select(ir, sweep_value(builder->sweep, exponents.is_read), rate, ir_real(ir, 0)),
        nullptr);
}

static void open_conditional(Builder *builder)
{
    static const char *const KINDS[] = {"NORMAL", "GAMMA", "BETA"};
    Ir *ir = builder->sweep->model->ir;
    const Block *block = builder->block;
    add_statement(ir, &builder->steps,
                  TEXT("open_conditional(c, %s%s, %d, $0, $1);", KINDS[block->kind],
                       block->is_elementwise ? "" : "_JOINT", block->size),
                  ir_bool(ir, block->is_truncated), ir_real(ir, block->power), nullptr);
    int before = 0;
    EACH_ITEM (Parameter *, member, block->members) {
        int length = (int)shape_length(&(*member)->shape);
        add_statement(ir, &builder->steps,
                      TEXT("add_member(c, %d, %d, %d); /* %s */", before, (*member)->position,
                           length, (*member)->name),
                      nullptr, nullptr, nullptr);
        before += length;
    }
    if (block->kind == BLOCK_NORMAL)
        return;
    add_statement(ir, &builder->steps, TEXT("take_fixed(c, fixed + %d);", builder->first_fixed),
                  nullptr, nullptr, nullptr);
    builder->sweep->fixed_count += 2 * block->size;
}

Steps build_conditional(Sweep *sweep, const Block *block)
{
    Ir *ir = sweep->model->ir;
    Builder builder = {sweep, block, .derivation = derivation_create(ir, IR_COORDINATE, 1),
                       .first_fixed = sweep->fixed_count};
    builder.localising = rewrite_create(ir, local_rule, &builder);
    open_conditional(&builder);
    EACH_ITEM (Factor, factor, sweep->model->factors) {
        if (!factor_reads_subset(&block->subset, factor))
            continue;
        if (block->kind != BLOCK_NORMAL)
            add_exponents(&builder, factor);
        else if (sums_of(sweep, factor))
            add_summed_normal(&builder, sums_of(sweep, factor));
        else
            add_normal(&builder, factor);
    }
    return builder.steps;
}
