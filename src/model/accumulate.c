/* Terms that go to their own index's place are read off. Where the host knows the places, it lists
 * them. Only otherwise, or if that is quick, does each element search all the terms. */
#include "model/accumulate.h"

#include "ir/digits.h"
#include "ir/shorthand.h"
#include "model/place_lists.h"

enum { MOST_LISTED = 1 << 27, QUICK_SEARCH = 1 << 14, FEWEST_LISTED_PLACES = 5 };

static constexpr double LONGEST_SEARCH = 1e11;

static Guarded unguarded(Ir *ir, Node *value)
{
    Guarded found = {.value = value};
    while (found.value->op == IR_SELECT && ir_is_constant(found.value->operands[2], 0)) {
        Nodes clauses = ir_clauses(ir, found.value->operands[0], IR_AND);
        EACH_ITEM (Node *, clause, clauses)
            PUSH(ir->arena, found.guards, *clause);
        found.value = found.value->operands[1];
    }
    return found;
}

static bool is_any(const Node *, const Node *)
{
    return true;
}

bool reads_index(const Node *guard, const Node *index)
{
    return (guard->free & SLOT(index->tag)) != 0;
}

Node *take_guards(Ir *ir, Guarded *guarded, bool (*is_taken)(const Node *, const Node *),
                  const Node *index)
{
    Node *taken = ir_bool(ir, true);
    Nodes left = {};
    EACH_ITEM (Node *, guard, guarded->guards) {
        if (is_taken(*guard, index))
            taken = G(AND, taken, *guard);
        else
            PUSH(ir->arena, left, *guard);
    }
    guarded->guards = left;
    return taken;
}

Node *with_guards(Ir *ir, Guarded guarded)
{
    return ir_select(ir, take_guards(ir, &guarded, is_any, nullptr), guarded.value, ir_real(ir, 0));
}

static void sum_over(Ir *ir, Guarded *guarded, Node *loop)
{
    guarded->value = ir_sum(ir, loop, guarded->value, take_guards(ir, guarded, reads_index, loop));
}

Term term_over(Ir *ir, Term term, Node *index, Node *condition)
{
    term.value = ir_select(ir, condition, term.value, ir_real(ir, 0));
    ir->is_too_large |= term.loop_count == MAX_TERM_LOOPS;
    if (index && !ir->is_too_large)
        term.loops[term.loop_count++] = index;
    return term;
}

Term term_weighed(Ir *ir, Term term, Node *weight)
{
    Guarded guarded = unguarded(ir, term.value);
    Node *product = G(MUL, weight, guarded.value), *zero = ir_real(ir, 0);
    if (guarded.value->op != IR_CONSTANT)
        product = ir_select(ir, G(EQ, weight, zero), zero, product);
    guarded.value = product;
    term.value = with_guards(ir, guarded);
    return term;
}

static Moving moving_part(Ir *ir, const Term *term)
{
    Moving moving = {term->position, unguarded(ir, term->value), .count = 1};
    Slots moves = term->position->free;
    for (int k = 0; k < term->loop_count; k++) {
        Node *loop = term->loops[k];
        if (!(moves & SLOT(loop->tag))) {
            sum_over(ir, &moving.guarded, loop);
            continue;
        }
        moves |= loop->free;
        moving.count *= loop->high + 1;
        PUSH(ir->arena, moving.loops, loop);
    }
    return moving;
}

Node *shifted(Ir *ir, Node *value, Node *loop, int64_t first, Node *index)
{
    Node *offset = G(SUB, index, ir_integer(ir, first)), *extent = loop->operands[0];
    Node *is_there = G(AND, G(LE, ir_integer(ir, 0), offset), G(LT, offset, extent));
    return ir_select(ir, is_there, ir_substitute(ir, value, loop, G(CHECKED, offset, extent)),
                     ir_real(ir, 0));
}

/* The loop, as a subscript's own index `row` and one for the rounds that share each row. Null
 * unless the subscript is a digit of the loop. */
static Node *split_loop(Ir *ir, Moving *moving, Node *subscript)
{
    Node *loop = moving->loops.items[0];
    int64_t stride = digit_stride(subscript), rows = (int64_t)subscript->high + 1;
    if (subscript == loop)
        return loop;
    if (!stride || loop->operands[0]->op != IR_CONSTANT || (int64_t)moving->count % (stride * rows))
        return nullptr;
    Node *row = ir_index(ir, 0, ir_integer(ir, rows)), *step = ir_integer(ir, stride);
    Node *rest = ir_index(ir, 1, ir_integer(ir, (int64_t)moving->count / rows));
    Node *above = G(ADD, G(MUL, row->operands[0], G(QUOTIENT, rest, step)), row);
    Node *value = ir_substitute(ir, with_guards(ir, moving->guarded), loop,
                                G(ADD, G(MUL, step, above), G(MOD, rest, step)));
    moving->guarded = unguarded(ir, rewrite(unflattening_create(ir), value));
    sum_over(ir, &moving->guarded, rest);
    return row;
}

/* Null unless the term runs along a good part of the array. */
static Node *read_off(Ir *ir, Moving moving, Node *index)
{
    Node *position = moving.position;
    bool has_first = position->op == IR_ADD && position->operands[0]->op == IR_CONSTANT;
    Node *subscript = has_first ? position->operands[1] : position;
    if (moving.loops.count != 1 || 4 * (subscript->high + 1) <= index->high)
        return nullptr;
    Node *row = split_loop(ir, &moving, subscript);
    return row ? shifted(ir, with_guards(ir, moving.guarded), row,
                         has_first ? position->operands[0]->value.integer : 0, index)
               : nullptr;
}

static Node *searched(Ir *ir, Moving moving, Node *index)
{
    Slots taken = index->free;
    EACH_ITEM (Node *, loop, moving.loops)
        taken |= (*loop)->free;
    Node *place = ir_index(ir, ir_lowest_slot_outside(taken), index->operands[0]);
    PUSH(ir->arena, moving.guarded.guards, G(EQ, moving.position, place));
    EACH_ITEM (Node *, loop, moving.loops)
        sum_over(ir, &moving.guarded, *loop);
    return ir_substitute(ir, with_guards(ir, moving.guarded), place, index);
}

static bool can_list(Moving moving)
{
    bool are_known = is_known_to_host(moving.position);
    EACH_ITEM (Node *, loop, moving.loops)
        are_known &= is_known_to_host(*loop);
    return are_known && moving.loops.count && moving.count <= MOST_LISTED;
}

Node *accumulated(Model *model, Terms terms, Node *index)
{
    Ir *ir = model->ir;
    Node *total = ir_real(ir, 0);
    Movings lists = {};
    index = index ? index : ir_index(ir, 0, ir_integer(ir, 1));
    double length = index->high + 1;
    EACH_ITEM (Term, term, terms) {
        Moving moving = moving_part(ir, term);
        Node *share = read_off(ir, moving, index);
        if (!share && can_list(moving) && moving.count * length > QUICK_SEARCH &&
            length >= FEWEST_LISTED_PLACES) {
            PUSH(model->arena, lists, moving);
            continue;
        }
        if (!share && moving.count * length > LONGEST_SEARCH)
            fail(model->diagnostics, (Span){},
                 "give one problem at a time, with subscripts that depend on data alone",
                 "an array of %.0f elements is read at %.0f places that cannot be listed in "
                 "advance, which is too many for a gradient",
                 length, moving.count);
        total = G(ADD, total, share ? share : searched(ir, moving, index));
    }
    total = G(ADD, total, read_through_lists(model, lists, index));
    return length > 1 ? total : ir_substitute(ir, total, index, ir_integer(ir, 0));
}
