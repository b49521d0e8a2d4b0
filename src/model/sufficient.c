#include "model/sufficient.h"

#include "model/coordinates.h"

#include <string.h>

enum {
    MOST_TERMS = 64,
    MOST_FEATURES = 1024,
    MOST_FEATURES_AN_OBSERVATION = 4,
    MOST_WRITTEN_OUT = 26,
    /* Reading an observation's own group costs about as much as this many elements of G. */
    COST_OF_A_GATHER = 16
};

typedef struct {
    Model *model;
    Slots observation;
    Rewrite *decoding, *centring;
    GHashTable *done;
    bool has_failed, has_gather;
} Expansion;

static Node *centre_rule(Rewrite *self, Node *node)
{
    const Model *model = self->context;
    if (!(node->reads & READS_PARAMETERS))
        return node;
    if (node->op != IR_COORDINATE)
        return rewrite_operands(self, node);
    Node *position = rewrite(self, node->operands[0]);
    return ir_unary(self->ir, IR_COORDINATE,
                    ir_binary(self->ir, IR_ADD, ir_integer(self->ir, model->free_count), position));
}

static Node *at_centre(Expansion *expansion, Node *node)
{
    return ir_unary(expansion->model->ir, IR_OPAQUE,
                    rewrite(expansion->centring, rewrite(expansion->decoding, node)));
}

static void add_feature(Expansion *expansion, Features *features, Feature feature)
{
    Ir *ir = expansion->model->ir;
    EACH_ITEM (Feature, known, *features) {
        if (known->weight == feature.weight &&
            memcmp(known->loops, feature.loops, sizeof feature.loops) == 0) {
            known->value = ir_binary(ir, IR_ADD, known->value, feature.value);
            return;
        }
    }
    expansion->has_failed |= features->count == MOST_TERMS;
    if (!expansion->has_failed)
        PUSH(ir->arena, *features, feature);
}

/* Has the feature repeat over `index`, which it reads. Equal loops get equal slots, so that
 * features of one weight merge. */
static void add_feature_loop(Expansion *expansion, Feature *feature, Node *index)
{
    Ir *ir = expansion->model->ir;
    expansion->has_failed |=
        feature->loop_count == MOST_FEATURE_LOOPS || index->operands[0]->op != IR_CONSTANT;
    if (expansion->has_failed)
        return;
    Node *loop = ir_index(ir, FIRST_FEATURE_SLOT + feature->loop_count, index->operands[0]);
    feature->value = ir_substitute(ir, feature->value, index, loop);
    feature->weight = ir_substitute(ir, feature->weight, index, loop);
    feature->loops[feature->loop_count++] = loop;
}

static Feature product_of(Expansion *expansion, const Feature *a, const Feature *b)
{
    Ir *ir = expansion->model->ir;
    Feature product = *a;
    Bindings moved = {};
    expansion->has_failed |= a->loop_count + b->loop_count > MOST_FEATURE_LOOPS;
    for (int k = 0; k < b->loop_count && !expansion->has_failed; k++) {
        Node *loop =
            ir_index(ir, FIRST_FEATURE_SLOT + product.loop_count, b->loops[k]->operands[0]);
        bindings_set(&moved, b->loops[k], product.loops[product.loop_count++] = loop);
    }
    product.value = ir_binary(ir, IR_MUL, a->value, ir_substitute_all(ir, b->value, &moved));
    product.weight = ir_binary(ir, IR_MUL, a->weight, ir_substitute_all(ir, b->weight, &moved));
    return product;
}

static Features expand(Expansion *expansion, Node *node);

/* Adds the features of `node`, times `sign`, where `condition` holds. */
static void add_expansion(Expansion *expansion, Features *features, Node *node, double sign,
                          Node *condition)
{
    Ir *ir = expansion->model->ir;
    Features own = expand(expansion, node);
    EACH_ITEM (Feature, item, own) {
        Feature feature = *item;
        feature.value = ir_select(
            ir, condition, ir_binary(ir, IR_MUL, ir_real(ir, sign), item->value), ir_real(ir, 0));
        add_feature(expansion, features, feature);
    }
}

static void add_sum(Expansion *expansion, Features *features, Node *sum)
{
    Ir *ir = expansion->model->ir;
    Node *index = sum->operands[0], *condition = sum->operands[2];
    Features inner = expand(expansion, sum->operands[1]);
    EACH_ITEM (Feature, item, inner) {
        Feature feature = *item;
        if (feature.weight->free & SLOT(index->tag)) {
            feature.value = ir_select(ir, condition, feature.value, ir_real(ir, 0));
            add_feature_loop(expansion, &feature, index);
        } else {
            feature.value = ir_sum(ir, index, feature.value, condition);
        }
        add_feature(expansion, features, feature);
    }
}

static Node *distance(Expansion *expansion, Node *node)
{
    return ir_binary(expansion->model->ir, IR_SUB, node, at_centre(expansion, node));
}

/* An element that the observation picks: each element has the feature of being the one. */
static void add_gather(Expansion *expansion, Features *features, Node *element)
{
    Ir *ir = expansion->model->ir;
    const Parameter *parameter = &expansion->model->parameters.items[element->tag];
    Node *loop = ir_index(ir, FIRST_FEATURE_SLOT, parameter->shape.size);
    Node *each = ir_rebuild(ir, element, (Node *[]){loop, nullptr, nullptr});
    Node *is_picked = ir_convert(ir, ir_binary(ir, IR_EQ, element->operands[0], loop), TYPE_REAL);
    add_feature(expansion, features,
                (Feature){at_centre(expansion, element), .weight = ir_real(ir, 1)});
    add_feature(expansion, features,
                (Feature){is_picked, .weight = distance(expansion, each), {loop}, 1});
    expansion->has_gather = true;
}

static void add_operation(Expansion *expansion, Features *features, Node *node)
{
    Ir *ir = expansion->model->ir;
    Node *a = node->operands[0], *b = node->operands[1], *c = node->operands[2];
    Node *always = ir_bool(ir, true);
    if (node->op == IR_ADD || node->op == IR_SUB || node->op == IR_NEG) {
        add_expansion(expansion, features, a, node->op == IR_NEG ? -1 : 1, always);
        if (b)
            add_expansion(expansion, features, b, node->op == IR_SUB ? -1 : 1, always);
    } else if (node->op == IR_MUL) {
        Features left = expand(expansion, a), right = expand(expansion, b);
        EACH_ITEM (Feature, first, left)
            EACH_ITEM (Feature, second, right)
                add_feature(expansion, features, product_of(expansion, first, second));
    } else if (node->op == IR_SELECT && !ir_reads_parameters(a)) {
        add_expansion(expansion, features, b, 1, a);
        add_expansion(expansion, features, c, 1, ir_unary(ir, IR_NOT, a));
    } else if (node->op == IR_SUM && !ir_reads_parameters(a) && !ir_reads_parameters(c)) {
        add_sum(expansion, features, node);
    } else if (node->op == IR_PARAMETER && !ir_reads_parameters(a)) {
        add_gather(expansion, features, node);
    } else {
        expansion->has_failed = true;
    }
}

static Features expand(Expansion *expansion, Node *node)
{
    Ir *ir = expansion->model->ir;
    Features *features = g_hash_table_lookup(expansion->done, node);
    if (features || expansion->has_failed)
        return features ? *features : (Features){};
    features = NEW(ir->arena, Features);
    Node *one = ir_real(ir, 1);
    if (!ir_reads_parameters(node)) {
        add_feature(expansion, features, (Feature){node, .weight = one});
    } else if (node->free & expansion->observation) {
        add_operation(expansion, features, node);
    } else {
        add_feature(expansion, features, (Feature){at_centre(expansion, node), .weight = one});
        add_feature(expansion, features, (Feature){one, .weight = distance(expansion, node)});
    }
    g_hash_table_insert(expansion->done, node, features);
    return *features;
}

static double feature_count(const Feature *feature)
{
    double count = 1;
    for (int k = 0; k < feature->loop_count; k++)
        count *= ir_constant_value(feature->loops[k]->operands[0]);
    return count;
}

/* A feature for each element of its loops, so that a small G can live in registers. */
static void write_out(Ir *ir, Features *features, Feature feature)
{
    if (!feature.loop_count) {
        PUSH(ir->arena, *features, feature);
        return;
    }
    Node *loop = feature.loops[--feature.loop_count];
    for (int64_t k = 0; k < loop->operands[0]->value.integer; k++) {
        Feature single = feature;
        single.value = ir_substitute(ir, feature.value, loop, ir_integer(ir, k));
        single.weight = ir_substitute(ir, feature.weight, loop, ir_integer(ir, k));
        write_out(ir, features, single);
    }
}

bool is_shared_feature(const SummedFactor *summed, const Feature *feature)
{
    return is_known_to_host(feature->value) && is_known_to_host(summed->count);
}

static void add_rows(Ir *ir, SummedFactor *summed, Features features, bool are_shared)
{
    EACH_ITEM (Feature, feature, features) {
        if (is_shared_feature(summed, feature) != are_shared)
            continue;
        Node *row = ir_integer(ir, 0);
        for (int k = feature->loop_count; k-- > 0;)
            row = ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, row, feature->loops[k]->operands[0]),
                            feature->loops[k]);
        feature->row = ir_binary(ir, IR_ADD, ir_integer(ir, summed->size), row);
        summed->size += (int)feature_count(feature);
        PUSH(ir->arena, summed->features, *feature);
    }
}

SummedFactor sum_factor(Model *model, const Factor *factor)
{
    Ir *ir = model->ir;
    const SummedFactor none = {};
    Deviation deviation = deviation_of(ir, factor);
    if (factor->kind != FACTOR_LIKELIHOOD || !factor->index || !deviation.residual ||
        ir_reads_parameters(factor->index))
        return none;
    Factoring sd = split_product(ir, deviation.sd, factor->index);
    Expansion expansion = {model, SLOT(factor->index->tag), decoding_create(model, SCALE_REPORTED),
                           rewrite_create(ir, centre_rule, model), .done = arena_map(ir->arena)};
    Features expanded = expand(&expansion, deviation.residual), features = {};
    double size = 0, observations = factor->index->high + 1;
    EACH_ITEM (Feature, feature, expanded)
        size += feature_count(feature);
    if (!sd.of_data || expansion.has_failed ||
        size > MIN(MOST_FEATURES_AN_OBSERVATION * observations, MOST_FEATURES) ||
        (expansion.has_gather && size * size > COST_OF_A_GATHER * observations))
        return none;
    EACH_ITEM (Feature, feature, expanded) {
        feature->value = ir_binary(ir, IR_DIV, feature->value, sd.of_data);
        if (size <= MOST_WRITTEN_OUT)
            write_out(ir, &features, *feature);
        else
            PUSH(ir->arena, features, *feature);
    }
    SummedFactor summed = {factor, .sd = sd.of_parameters,
                           .count = ir_sum(ir, factor->index, ir_real(ir, 1), factor->condition)};
    add_rows(ir, &summed, features, true);
    summed.shared_size = summed.size;
    add_rows(ir, &summed, features, false);
    return summed;
}
