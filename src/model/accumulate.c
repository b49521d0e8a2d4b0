/* Terms that go to their own index's place are read off. Where the host knows the places, it lists
 * them. Only otherwise, or if that is quick, does each element search all the terms. */
#include "model/accumulate.h"

#include "ir/digits.h"
#include "ir/iterate.h"

#define G(NAME, a, b) ir_binary(ir, IR_##NAME, a, b)

enum {
    LONGEST_RUN = 32, /* Of terms that one work-item adds up. */
    MOST_LISTED = 1 << 27,
    QUICK_SEARCH = 1 << 14,
    FEWEST_LISTED_PLACES = 5
};

static const double LONGEST_SEARCH = 1e11;

/* A term's value is 0 unless all its guards hold. */
typedef struct {
    Nodes guards;
    Node *value;
} Guarded;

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

static bool is_any(G_GNUC_UNUSED const Node *guard, G_GNUC_UNUSED const Node *index)
{
    return true;
}

static bool reads_index(const Node *guard, const Node *index)
{
    return (guard->free & SLOT(index->tag)) != 0;
}

static bool is_known_without(const Node *guard, const Node *index)
{
    return is_known_to_host(guard) && !(index && reads_index(guard, index));
}

/* Removes the guards of one kind, and returns their conjunction. */
static Node *take_guards(Ir *ir, Guarded *guarded, bool (*is_taken)(const Node *, const Node *),
                         const Node *index)
{
    Node *taken = ir_bool(ir, true);
    Nodes left = {0};
    EACH_ITEM (Node *, guard, guarded->guards) {
        if (is_taken(*guard, index))
            taken = G(AND, taken, *guard);
        else
            PUSH(ir->arena, left, *guard);
    }
    guarded->guards = left;
    return taken;
}

static Node *with_guards(Ir *ir, Guarded guarded)
{
    return ir_select(ir, take_guards(ir, &guarded, is_any, NULL), guarded.value, ir_real(ir, 0));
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

/* A term, summed over the loops that do not move it. */
typedef struct {
    Node *position;
    Guarded guarded;
    Nodes loops; /* Innermost first. */
    double count;
    Node *column; /* If it is set, `position` is of a row, which this loop runs along. */
} Moving;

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

/* `value`, a function of `loop`, at the places from `first` on. */
static Node *shifted(Ir *ir, Node *value, Node *loop, int64_t first, Node *index)
{
    Node *offset = G(SUB, index, ir_integer(ir, first)), *extent = loop->operands[0];
    Node *is_there = G(AND, G(LE, ir_integer(ir, 0), offset), G(LT, offset, extent));
    return ir_select(ir, is_there, ir_substitute(ir, value, loop, G(CHECKED, offset, extent)),
                     ir_real(ir, 0));
}

/* The loop, as a subscript's own index `row` and one for the rounds that share each row. NULL
 * unless the subscript is a digit of the loop. */
static Node *split_loop(Ir *ir, Moving *moving, Node *subscript)
{
    Node *loop = moving->loops.items[0];
    int64_t stride = digit_stride(subscript), rows = (int64_t)subscript->high + 1;
    if (subscript == loop)
        return loop;
    if (!stride || loop->operands[0]->op != IR_CONSTANT || (int64_t)moving->count % (stride * rows))
        return NULL;
    Node *row = ir_index(ir, 0, ir_integer(ir, rows)), *step = ir_integer(ir, stride);
    Node *rest = ir_index(ir, 1, ir_integer(ir, (int64_t)moving->count / rows));
    Node *above = G(ADD, G(MUL, row->operands[0], G(QUOTIENT, rest, step)), row);
    Node *value = ir_substitute(ir, with_guards(ir, moving->guarded), loop,
                                G(ADD, G(MUL, step, above), G(MOD, rest, step)));
    moving->guarded = unguarded(ir, rewrite(unflattening_create(ir), value));
    sum_over(ir, &moving->guarded, rest);
    return row;
}

/* NULL unless the term runs along a good part of the array. */
static Node *read_off(Ir *ir, Moving moving, Node *index)
{
    Node *position = moving.position;
    bool has_first = position->op == IR_ADD && position->operands[0]->op == IR_CONSTANT;
    Node *subscript = has_first ? position->operands[1] : position;
    if (moving.loops.count != 1 || 4 * (subscript->high + 1) <= index->high)
        return NULL;
    Node *row = split_loop(ir, &moving, subscript);
    return row ? shifted(ir, with_guards(ir, moving.guarded), row,
                         has_first ? position->operands[0]->value.integer : 0, index)
               : NULL;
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

/* Whole numbers, as the evaluator holds shared data. */
typedef GArray Numbers;

#define NUMBER(numbers, k) g_array_index(numbers, double, k)

static Numbers *new_numbers(Model *model, size_t count)
{
    Numbers *numbers = g_array_sized_new(false, true, sizeof(double), (guint)count);
    return arena_own(model->arena, g_array_set_size(numbers, (guint)count),
                     (GDestroyNotify)g_array_unref);
}

static void append(Numbers *numbers, double number)
{
    g_array_append_val(numbers, number);
}

static bool counts_up(const Numbers *numbers)
{
    for (guint k = 1; k < numbers->len; k++)
        if (NUMBER(numbers, k) != NUMBER(numbers, 0) + k)
            return false;
    return true;
}

static Node *listed(Model *model, const Numbers *numbers, Node *index)
{
    Ir *ir = model->ir;
    if (counts_up(numbers))
        return G(ADD, ir_integer(ir, (int64_t)NUMBER(numbers, 0)), index);
    Input list = {.name = "places", .is_shared = true, .is_integral = true, .length = numbers->len};
    return ir_make(ir, IR_SHARED_INPUT, TYPE_INTEGER,
                   model_add_input(model, list, (const double *)numbers->data), index, NULL, NULL);
}

/* A stored array of rows, and the place of each row among those of the whole. These never fall. */
typedef struct {
    Numbers *places;
    Node *width, *array;
} Sparse;

/* An index over the elements of such rows. */
typedef struct {
    Node *index, *row, *column;
} Cell;

static Cell cell_at(Ir *ir, Node *index, Node *width)
{
    return (Cell){index, G(QUOTIENT, index, width), G(MOD, index, width)};
}

static Cell cell_over(Ir *ir, const Numbers *places, Node *width)
{
    return cell_at(ir, ir_index(ir, 0, G(MUL, ir_integer(ir, places->len), width)), width);
}

static Sparse sparse_of(Ir *ir, Numbers *places, Node *width, Node *value)
{
    Node *array = ir_array(ir, cell_over(ir, places, width).index, (Nodes){&value, 1});
    array->hint = "shares";
    return (Sparse){places, width, array};
}

static Node *element_at(Ir *ir, Sparse sparse, Node *row, Node *column)
{
    row = G(CHECKED, row, ir_integer(ir, sparse.places->len));
    return ir_element(ir, sparse.array, G(ADD, G(MUL, sparse.width, row), column));
}

typedef struct {
    Evaluator *evaluator;
    Moving moving;
    Node *is_kept;
    Numbers *places, *rounds[MAX_TERM_LOOPS];
} Listing;

static void list_rounds(Listing *listing, int depth)
{
    Evaluator *evaluator = listing->evaluator;
    Nodes loops = listing->moving.loops;
    if (depth) {
        Node *loop = loops.items[depth - 1];
        for (int64_t k = 0, count = evaluate(evaluator, loop->operands[0]).integer; k < count;
             k++) {
            evaluator_set_index(evaluator, loop, k);
            list_rounds(listing, depth - 1);
        }
    } else if (evaluate(evaluator, listing->is_kept).integer) {
        append(listing->places, evaluate_real(evaluator, listing->moving.position));
        for (int k = 0; k < loops.count; k++)
            append(listing->rounds[k], evaluate_real(evaluator, loops.items[k]));
    }
}

static int by_place(const void *a, const void *b, void *places)
{
    double first = NUMBER((Numbers *)places, (guint) * (const double *)a);
    double second = NUMBER((Numbers *)places, (guint) * (const double *)b);
    return (first > second) - (first < second);
}

static Numbers *in_order(Model *model, const Numbers *numbers, const Numbers *order)
{
    Numbers *ordered = new_numbers(model, order->len);
    for (guint k = 0; k < order->len; k++)
        NUMBER(ordered, k) = NUMBER(numbers, (guint)NUMBER(order, k));
    return ordered;
}

/* It has no array if the guards leave nothing. */
static Sparse list_term(Model *model, Moving moving)
{
    Ir *ir = model->ir;
    Listing listing = {model->evaluator, moving,
                       take_guards(ir, &moving.guarded, is_known_without, moving.column),
                       .places = new_numbers(model, 0)};
    for (int k = 0; k < moving.loops.count; k++)
        listing.rounds[k] = new_numbers(model, 0);
    list_rounds(&listing, moving.loops.count);
    if (!listing.places->len)
        return (Sparse){0};
    Numbers *order = new_numbers(model, 0);
    for (guint k = 0; k < listing.places->len; k++)
        append(order, k);
    g_array_sort_with_data(order, by_place, listing.places);
    Node *width = moving.column ? moving.column->operands[0] : ir_integer(ir, 1);
    Cell cell = cell_over(ir, order, width);
    Bindings bindings = {0};
    if (moving.column)
        bindings_set(&bindings, moving.column, cell.column);
    for (int k = 0; k < moving.loops.count; k++) {
        Node *loop = moving.loops.items[k];
        Node *round = listed(model, in_order(model, listing.rounds[k], order), cell.row);
        bindings_set(&bindings, loop, G(CHECKED, round, ir_integer(ir, (int64_t)loop->high + 1)));
    }
    return sparse_of(ir, in_order(model, listing.places, order), width,
                     ir_substitute_all(ir, with_guards(ir, moving.guarded), &bindings));
}

/* Adds up runs of elements with one place, until no place has two. */
static Sparse collapsed(Model *model, Sparse sparse)
{
    Ir *ir = model->ir;
    Numbers *places = new_numbers(model, 0), *firsts = new_numbers(model, 0),
            *counts = new_numbers(model, 0);
    for (guint k = 0; k < sparse.places->len; k++) {
        double place = NUMBER(sparse.places, k);
        if (!k || place != NUMBER(sparse.places, k - 1) ||
            NUMBER(counts, counts->len - 1) == LONGEST_RUN) {
            append(places, place);
            append(firsts, k);
            append(counts, 0);
        }
        NUMBER(counts, counts->len - 1)++;
    }
    if (places->len == sparse.places->len)
        return sparse;
    Cell run = cell_over(ir, places, sparse.width);
    Node *turn = ir_index(
        ir, 1, G(CHECKED, listed(model, counts, run.row), ir_integer(ir, LONGEST_RUN + 1)));
    Node *element =
        element_at(ir, sparse, G(ADD, listed(model, firsts, run.row), turn), run.column);
    return collapsed(
        model, sparse_of(ir, places, sparse.width, ir_sum(ir, turn, element, ir_bool(ir, true))));
}

/* Its element at `index` of the whole, or 0. */
static Node *read_sparse(Model *model, Sparse sparse, Node *index)
{
    Ir *ir = model->ir;
    const Numbers *places = sparse.places;
    if (counts_up(places)) {
        Node *loop = cell_over(ir, places, sparse.width).index;
        return shifted(ir, ir_element(ir, sparse.array, loop), loop,
                       (int64_t)NUMBER(places, 0) * sparse.width->value.integer, index);
    }
    Cell cell = cell_at(ir, index, sparse.width);
    Numbers *ranks = new_numbers(model, (size_t)cell.row->high + 1);
    for (guint k = 0; k < places->len; k++)
        NUMBER(ranks, (guint)NUMBER(places, k)) = k + 1;
    Node *rank = listed(model, ranks, cell.row);
    return ir_select(ir, G(LT, ir_integer(ir, 0), rank),
                     element_at(ir, sparse, G(SUB, rank, ir_integer(ir, 1)), cell.column),
                     ir_real(ir, 0));
}

typedef LIST(Sparse) Sparses;

/* So that a long array needs one list of its elements, and not one for each term. */
static Sparse merged(Model *model, Sparses all, size_t length)
{
    Ir *ir = model->ir;
    guint *ranks = g_new0(guint, length);
    EACH_ITEM (Sparse, sparse, all)
        for (guint k = 0; k < sparse->places->len; k++)
            ranks[(size_t)NUMBER(sparse->places, k)] = 1;
    Numbers *places = new_numbers(model, 0);
    for (size_t place = 0; place < length; place++)
        if (ranks[place]) {
            ranks[place] = places->len;
            append(places, (double)place);
        }
    Node *total = ir_real(ir, 0), *width = ir_integer(ir, 1);
    EACH_ITEM (Sparse, sparse, all) {
        for (guint k = 0; k < sparse->places->len; k++)
            NUMBER(sparse->places, k) = ranks[(size_t)NUMBER(sparse->places, k)];
        total = G(ADD, total, read_sparse(model, *sparse, cell_over(ir, places, width).index));
    }
    g_free(ranks);
    return sparse_of(ir, places, width, total);
}

/* As in A[group[i], k], where only the rows need to be listed. */
static Moving by_rows(Ir *ir, Moving moving)
{
    Node *position = moving.position,
         *column = moving.loops.count > 1 ? moving.loops.items[0] : NULL;
    if (!column || position->op != IR_ADD || column->operands[0]->op != IR_CONSTANT)
        return moving;
    Node *start = position->operands[position->operands[0] == column];
    if (start->op != IR_MUL || start->operands[0] != column->operands[0] ||
        reads_index(start, column) || G(ADD, start, column) != position)
        return moving;
    return (Moving){start->operands[1],
                    moving.guarded,
                    {moving.loops.items + 1, moving.loops.count - 1},
                    moving.count,
                    column};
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
    Sparses lists = {0};
    index = index ? index : ir_index(ir, 0, ir_integer(ir, 1));
    double length = index->high + 1;
    EACH_ITEM (Term, term, terms) {
        Moving moving = moving_part(ir, term);
        Node *share = read_off(ir, moving, index);
        if (!share && can_list(moving) && moving.count * length > QUICK_SEARCH &&
            length >= FEWEST_LISTED_PLACES) {
            Sparse sparse = list_term(model, by_rows(ir, moving));
            if (sparse.array && ir_is_constant(sparse.width, 1))
                PUSH(model->arena, lists, collapsed(model, sparse));
            else if (sparse.array)
                total = G(ADD, total, read_sparse(model, collapsed(model, sparse), index));
            continue;
        }
        if (!share && moving.count * length > LONGEST_SEARCH)
            fail(model->diagnostics, (Span){0},
                 "give one problem at a time, with subscripts that depend on data alone",
                 "an array of %.0f elements is read at %.0f places that cannot be listed in "
                 "advance, which is too many for a gradient",
                 length, moving.count);
        total = G(ADD, total, share ? share : searched(ir, moving, index));
    }
    if (lists.count) {
        Sparse all = lists.count > 1 ? merged(model, lists, (size_t)length) : lists.items[0];
        total = G(ADD, total, read_sparse(model, all, index));
    }
    return length > 1 ? total : ir_substitute(ir, total, index, ir_integer(ir, 0));
}
