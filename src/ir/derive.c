/* A graph is cut into regions: stretches of smooth arithmetic inside one loop. Each region is swept
 * once in reverse, which costs the same for any number of parameters. Regions are joined forwards,
 * through choices and reductions, so a branch that is not taken never leaks a NaN, and what a loop
 * does not change is differentiated outside it. */
#include "ir/derive.h"

#include "ir/iterate.h"
#include "ir/rewrite.h"
#include "ir/shorthand.h"

#include <math.h>
#include <string.h>

struct Derivation {
    Ir *ir;
    Op variable;
    int first_slot; /* For the loops of terms, clear of the slots that models use. */
    GHashTable *done;
    Cut *cut;
    void *cut_context;
    Derivation *outer; /* Inside an `iterate`: for what does not depend on */
    Slots round;       /* its round. */
    Terms places;      /* For each, the loop has a derivative of every part but the first, */
    int part_count;    /* after this many of its own. */
};

Derivation *derivation_create(Ir *ir, Op variable, int order)
{
    Derivation *derivation = NEW(ir->arena, Derivation);
    int first_slot = FIRST_DERIVATIVE_SLOT + (order - 1) * MAX_TERM_LOOPS;
    *derivation = (Derivation){ir, variable, first_slot, .done = arena_map(ir->arena)};
    return derivation;
}

void derivation_set_cut(Derivation *derivation, Cut *cut, void *context)
{
    derivation->cut = cut;
    derivation->cut_context = context;
}

/* The derivative of an operation by one operand, or null for zero. */
static Node *partial(Ir *ir, Node *r, int operand)
{
    Node *a = r->operands[0], *b = r->operands[1];
#define IF(condition, x, y) ir_select(ir, condition, x, y)
#define TIMES(x, y) G(MUL, x, y)
#define SQUARE(x) G(MUL, x, x)
#define INV(x) G(DIV, K(1), x)
#define NONE nullptr
#define OPERATION(NAME, name, operands, signature, traits, spelling, value, by_a, by_b)            \
    case IR_##NAME:                                                                                \
        return operand == 0 ? by_a : by_b; // NOLINT(bugprone-branch-clone)
#define FORM(NAME, operands)
    switch (r->op) {
#include "ir/operations.def" // NOLINT(bugprone-branch-clone)
    case IR_SLOPE:
        return operand == 0 ? K(1) : operand == 1 ? r->operands[2] : NONE;
    default:
        return ir_is_annotation(r) && r->op != IR_OPAQUE && operand == 0 ? K(1) : NONE;
    }
}

static bool varies(const Node *node)
{
    return node && node->type == TYPE_REAL && (node->reads & READS_PARAMETERS);
}

static bool is_choice(const Node *node)
{
    return node->op == IR_SELECT || node->op == IR_MIN || node->op == IR_MAX;
}

static bool ends_region(const Derivation *derivation, const Node *node)
{
    return node->op == derivation->variable || is_choice(node) || ir_binds_index(node) ||
           ir_is_state(node) || node->op == IR_ELEMENT || node->op == IR_RANDOM;
}

static bool have_one_place(const Term *a, const Term *b)
{
    return a->position == b->position && memcmp(a->loops, b->loops, sizeof a->loops) == 0;
}

static void add_term(Ir *ir, Terms *terms, Term term)
{
    EACH_ITEM (Term, known, *terms) {
        if (have_one_place(known, &term)) {
            known->value = ir_binary(ir, IR_ADD, known->value, term.value);
            return;
        }
    }
    PUSH(ir->arena, *terms, term);
}

/* A zero that a choice made stays zero, whatever the factor. */
static Node *scaled(Ir *ir, Node *factor, Node *value)
{
    if (ir_is_constant(value, 0))
        return value;
    if (value->op == IR_SELECT &&
        (ir_is_constant(value->operands[1], 0) || ir_is_constant(value->operands[2], 0)))
        return ir_select(ir, value->operands[0], scaled(ir, factor, value->operands[1]),
                         scaled(ir, factor, value->operands[2]));
    return ir_binary(ir, IR_MUL, factor, value);
}

typedef struct {
    Nodes nodes;
    GHashTable *adjoints; /* Has every node of the region as a key. */
    Slots free;
    bool is_singular;
} Region;

static bool is_inside(const Derivation *derivation, const Region *region, const Node *node)
{
    return node->free == region->free && !ends_region(derivation, node);
}

static void gather(Derivation *derivation, Region *region, Node *node)
{
    if (!varies(node) || !g_hash_table_insert(region->adjoints, node, nullptr))
        return;
    if (is_inside(derivation, region, node) && node->op != IR_OPAQUE) {
        region->is_singular |= (op_table[node->op].traits & SINGULAR) != 0;
        gather(derivation, region, node->operands[0]);
        gather(derivation, region, node->operands[1]);
    }
    PUSH(derivation->ir->arena, region->nodes, node);
}

static void pass_to_operands(Ir *ir, Region *region, Node *node, Node *adjoint)
{
    for (int k = 0; k < 2; k++) {
        Node *operand = node->operands[k];
        Node *slope = varies(operand) ? partial(ir, node, k) : nullptr;
        if (!slope)
            continue;
        Node *share = ir_binary(ir, IR_MUL, adjoint, slope);
        Node *earlier = g_hash_table_lookup(region->adjoints, operand);
        g_hash_table_insert(region->adjoints, operand,
                            earlier ? ir_binary(ir, IR_ADD, earlier, share) : share);
    }
}

static Terms derive_region(Derivation *derivation, Node *root)
{
    Ir *ir = derivation->ir;
    g_autoptr(GHashTable) adjoints = g_hash_table_new(nullptr, nullptr);
    Region region = {.adjoints = adjoints, .free = root->free};
    gather(derivation, &region, root);
    g_hash_table_insert(adjoints, root, ir_real(ir, 1));

    Terms terms = {};
    for (int k = region.nodes.count; k-- > 0;) {
        Node *node = region.nodes.items[k], *adjoint = g_hash_table_lookup(adjoints, node);
        if (!adjoint)
            continue;
        if (is_inside(derivation, &region, node)) {
            pass_to_operands(ir, &region, node, adjoint);
            continue;
        }
        /* An observation can saturate a curve, as a dose of 0 does in 1 / (1 + (k / dose)^h). The
         * value is then finite and flat, but the chain rule meets 0 * inf. A NaN in the value
         * itself still reaches the cost. */
        if (region.is_singular && region.free)
            adjoint = ir_select(ir, ir_is_nan(ir, adjoint), ir_real(ir, 0), adjoint);
        Terms inner = derive(derivation, node);
        EACH_ITEM (Term, term, inner) {
            Term chained = *term;
            chained.value = scaled(ir, adjoint, term->value);
            add_term(ir, &terms, chained);
        }
    }
    return terms;
}

static void add_guarded(Derivation *derivation, Terms *terms, Node *condition, Node *branch)
{
    Ir *ir = derivation->ir;
    Terms inner = derive(derivation, branch);
    EACH_ITEM (Term, term, inner) {
        Term guarded = *term;
        guarded.value = ir_select(ir, condition, term->value, ir_real(ir, 0));
        add_term(ir, terms, guarded);
    }
}

static Terms derive_choice(Derivation *derivation, Node *node)
{
    bool is_select = node->op == IR_SELECT;
    Node *condition = is_select ? node->operands[0] : partial(derivation->ir, node, 0);
    Terms terms = {};
    add_guarded(derivation, &terms, condition, node->operands[is_select]);
    add_guarded(derivation, &terms, ir_unary(derivation->ir, IR_NOT, condition),
                node->operands[is_select + 1]);
    return terms;
}

static Term term_at(Ir *ir, Term term, const Node *index, Node *value)
{
    term.position = ir_substitute(ir, term.position, index, value);
    term.value = ir_substitute(ir, term.value, index, value);
    for (int k = 0; k < term.loop_count; k++)
        term.loops[k] = ir_substitute(ir, term.loops[k], index, value);
    return term;
}

bool term_is_placed(const Term *term)
{
    return term->position->op == IR_CONSTANT && !term->loop_count;
}

Slots term_placement(const Term *term)
{
    Slots placement = term->position->free;
    for (int k = 0; k < term->loop_count; k++)
        placement |= term->loops[k]->free;
    return placement;
}

static Term summed(Derivation *derivation, Term term, Node *index, Node *condition)
{
    Ir *ir = derivation->ir;
    if (!(term_placement(&term) & SLOT(index->tag))) {
        term.value = ir_sum(ir, index, term.value, condition);
        return term;
    }
    if (term.loop_count == MAX_TERM_LOOPS) {
        ir->is_too_large = true;
        return term;
    }
    Node *loop = ir_index(ir, derivation->first_slot + term.loop_count, index->operands[0]);
    term.value = ir_select(ir, condition, term.value, ir_real(ir, 0));
    term = term_at(ir, term, index, loop);
    term.loops[term.loop_count++] = loop;
    return term;
}

/* The product without one element, rather than a division by it, which fails at zero. */
static Node *product_of_others(Ir *ir, Node *product)
{
    Node *index = product->operands[0];
    int slot = ir_lowest_slot_outside(product->free | index->free);
    Node *other = ir_index(ir, slot, index->operands[0]);
    Node *condition = ir_binary(ir, IR_AND, ir_substitute(ir, product->operands[2], index, other),
                                ir_binary(ir, IR_NE, other, index));
    return ir_ternary(ir, IR_PRODUCT, other, ir_substitute(ir, product->operands[1], index, other),
                      condition);
}

static Terms derive_reduction(Derivation *derivation, Node *node)
{
    Ir *ir = derivation->ir;
    Node *index = node->operands[0], *body = node->operands[1], *condition = node->operands[2];
    Terms inner = derive(derivation, body), terms = {};
    EACH_ITEM (Term, item, inner) {
        Term term = *item;
        if (node->op == IR_MINIMUM || node->op == IR_MAXIMUM) {
            Op finder = node->op == IR_MINIMUM ? IR_ARGMIN : IR_ARGMAX;
            Node *winner = ir_ternary(ir, finder, index, body, condition);
            term = term_at(ir, term, index, ir_binary(ir, IR_CHECKED, winner, index->operands[0]));
        } else {
            if (node->op == IR_PRODUCT)
                term.value = scaled(ir, product_of_others(ir, node), term.value);
            term = summed(derivation, term, index, condition);
        }
        add_term(ir, &terms, term);
    }
    return terms;
}

static Node *value_at_place(Ir *ir, Terms terms, const Term *place)
{
    EACH_ITEM (Term, term, terms)
        if (have_one_place(term, place))
            return term->value;
    return ir_real(ir, 0);
}

static Derivation *inside_rounds(Derivation *derivation, const Node *round, Terms places,
                                 int part_count)
{
    Derivation *inner = derivation_create(derivation->ir, derivation->variable, 1);
    inner->first_slot = derivation->first_slot;
    inner->outer = derivation;
    inner->round = SLOT(round->tag);
    inner->places = places;
    inner->part_count = part_count;
    return inner;
}

static Terms derive_state(Derivation *derivation, const Node *state)
{
    Ir *ir = derivation->ir;
    while (derivation && derivation->round != SLOT(state->operands[0]->tag))
        derivation = derivation->outer;
    Terms terms = {};
    for (int k = 0; derivation && k < derivation->places.count; k++) {
        Term term = derivation->places.items[k];
        term.value =
            state_of_part(ir, state, (k + 1) * (derivation->part_count - 1) + state_part(state));
        PUSH(ir->arena, terms, term);
    }
    return terms;
}

/* A term whose place moves with the round becomes one over every place that it can have. */
static Term anchored(const Derivation *inner, Term term)
{
    Ir *ir = inner->ir;
    if (!(term_placement(&term) & inner->round))
        return term;
    Node *first = ir_integer(ir, (int64_t)term.position->low);
    Node *count = ir_integer(ir, (int64_t)(term.position->high - term.position->low) + 1);
    Node *spare = ir_index(ir, inner->first_slot + MAX_TERM_LOOPS - 1, count);
    Node *is_there = ir_binary(ir, IR_EQ, term.position, ir_binary(ir, IR_ADD, first, spare));
    Node *value = ir_select(ir, is_there, term.value, ir_real(ir, 0));
    for (int k = 0; k < term.loop_count; k++)
        value = ir_sum(ir, term.loops[k], value, ir_bool(ir, true));
    Node *loop = ir_index(ir, inner->first_slot, count);
    return (Term){
        ir_binary(ir, IR_ADD, first, loop), ir_substitute(ir, value, spare, loop), {loop}, 1};
}

static Terms derive_in_round(Derivation *inner, Node *node)
{
    Terms moving = derive(inner, node), terms = {};
    EACH_ITEM (Term, term, moving)
        add_term(inner->ir, &terms, anchored(inner, *term));
    return terms;
}

/* The loop again, with parts for the derivatives at these places, which follow the rounds. Adds a
 * term for each place, whose value is the derivative of part 1. */
static void add_slopes(Derivation *derivation, const Node *loop, Terms places, Terms *slopes)
{
    Ir *ir = derivation->ir;
    Parts parts = loop_parts(ir->arena, loop);
    int count = parts.count;
    Derivation *inner = inside_rounds(derivation, loop->operands[0], places, count);
    EACH_ITEM (Term, place, places) {
        for (int k = 1; k < count; k++) {
            Part slope = {value_at_place(ir, derive_in_round(inner, parts.items[k].start), place),
                          value_at_place(ir, derive_in_round(inner, parts.items[k].next), place)};
            PUSH(ir->arena, parts, slope);
        }
    }
    for (int k = 0; k < places.count; k++) {
        Term term = places.items[k];
        term.value = ir_loop(ir, IR_ITERATE, loop->operands[0], parts, loop->operands[2],
                             (k + 1) * (count - 1) + 1);
        PUSH(ir->arena, *slopes, term);
    }
}

/* Single places share one loop. A place with indices of its own needs a loop inside those. */
static Terms derive_first_part(Derivation *derivation, const Node *loop)
{
    Ir *ir = derivation->ir;
    Terms places = {}, single = {}, slopes = {};
    Parts parts = loop_parts(ir->arena, loop);
    Derivation *inner = inside_rounds(derivation, loop->operands[0], places, parts.count);
    EACH_ITEM (Part, part, parts) {
        Terms direct = derive_in_round(inner, ir_binary(ir, IR_ADD, part->start, part->next));
        EACH_ITEM (Term, term, direct)
            add_term(ir, &places, *term);
    }
    EACH_ITEM (Term, place, places) {
        if (place->loop_count)
            add_slopes(derivation, loop, (Terms){place, 1}, &slopes);
        else
            PUSH(ir->arena, single, *place);
    }
    add_slopes(derivation, loop, single, &slopes);
    return slopes;
}

static Terms derive_loop(Derivation *derivation, const Node *loop)
{
    Ir *ir = derivation->ir;
    Terms terms = {};
    if (!loop->tag)
        return terms;
    /* What all parts share is remembered under the tape of part 0, which nothing else reads. */
    Node *key = loop_sibling(ir, loop, IR_TAPE, 0);
    Terms *first = g_hash_table_lookup(derivation->done, key);
    if (!first) {
        first = NEW(ir->arena, Terms);
        *first = derive_first_part(derivation, loop);
        g_hash_table_insert(derivation->done, key, first);
    }
    EACH_ITEM (Term, slope, *first) {
        Term term = *slope;
        term.value =
            loop_sibling(ir, slope->value, loop->op, (int)(slope->value->tag + loop->tag) - 1);
        PUSH(ir->arena, terms, term);
    }
    return terms;
}

static Terms derive_element(Derivation *derivation, const Node *element)
{
    Terms tapes = derive(derivation, element->operands[0]), terms = {};
    EACH_ITEM (Term, tape, tapes) {
        Term term = *tape;
        if (tape->value->op == IR_TAPE)
            term.value = ir_element(derivation->ir, tape->value, element->operands[1]);
        else /* It has been cut. */
            term.position = ir_binary(derivation->ir, IR_ADD, term.position, element->operands[1]);
        PUSH(derivation->ir->arena, terms, term);
    }
    return terms;
}

static Terms variable_at(Ir *ir, Node *position)
{
    Terms terms = {};
    PUSH(ir->arena, terms, (Term){.position = position, .value = ir_real(ir, 1)});
    return terms;
}

static Terms derive_new(Derivation *derivation, Node *node)
{
    Ir *ir = derivation->ir;
    if (node->op == derivation->variable)
        return variable_at(ir,
                           node->op == IR_ARGUMENT ? ir_integer(ir, node->tag) : node->operands[0]);
    if (node->op == IR_RANDOM)
        return (Terms){};
    if (ir_is_state(node))
        return derive_state(derivation, node);
    if (node->op == IR_ELEMENT)
        return derive_element(derivation, node);
    if (ir_is_loop(node))
        return derive_loop(derivation, node);
    if (is_choice(node))
        return derive_choice(derivation, node);
    return ir_is_reduction(node) ? derive_reduction(derivation, node)
                                 : derive_region(derivation, node);
}

Terms derive(Derivation *derivation, Node *node)
{
    if (!varies(node) || derivation->ir->is_too_large)
        return (Terms){};
    if (derivation->outer && !(node->free & derivation->round))
        return derive(derivation->outer, node);
    Terms *terms = g_hash_table_lookup(derivation->done, node);
    if (!terms) {
        terms = NEW(derivation->ir->arena, Terms);
        *terms = derive_new(derivation, node);
        bool can_cut = derivation->cut && !node->free && (node->op == IR_SUM || ir_is_loop(node));
        Node *position = can_cut ? derivation->cut(derivation->cut_context, node, *terms) : nullptr;
        if (position)
            *terms = variable_at(derivation->ir, position);
        g_hash_table_insert(derivation->done, node, terms);
    }
    return *terms;
}
