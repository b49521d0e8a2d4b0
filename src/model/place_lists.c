/* The host sorts a term's rounds by their places. The device stores each round's value in that
 * order, and adds up the neighbours that share a place. */
#include "model/place_lists.h"

#include "ir/derive.h"
#include "ir/iterate.h"
#include "ir/shorthand.h"

enum { LONGEST_RUN = 32 }; /* Of terms that one work-item adds up. */

static bool is_known_without(const Node *guard, const Node *index)
{
    return is_known_to_host(guard) && !(index && reads_index(guard, index));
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
                   model_add_input(model, list, (const double *)numbers->data), index, nullptr,
                   nullptr);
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
        return (Sparse){};
    Numbers *order = new_numbers(model, 0);
    for (guint k = 0; k < listing.places->len; k++)
        append(order, k);
    g_array_sort_with_data(order, by_place, listing.places);
    Node *width = moving.column ? moving.column->operands[0] : ir_integer(ir, 1);
    Cell cell = cell_over(ir, order, width);
    Bindings bindings = {};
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
         *column = moving.loops.count > 1 ? moving.loops.items[0] : nullptr;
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

Node *read_through_lists(Model *model, Movings terms, Node *index)
{
    Ir *ir = model->ir;
    Node *total = ir_real(ir, 0);
    Sparses lists = {};
    EACH_ITEM (Moving, moving, terms) {
        Sparse sparse = list_term(model, by_rows(ir, *moving));
        if (sparse.array && ir_is_constant(sparse.width, 1))
            PUSH(model->arena, lists, collapsed(model, sparse));
        else if (sparse.array)
            total = G(ADD, total, read_sparse(model, collapsed(model, sparse), index));
    }
    if (!lists.count)
        return total;
    Sparse all = lists.count > 1 ? merged(model, lists, (size_t)index->high + 1) : lists.items[0];
    return G(ADD, total, read_sparse(model, all, index));
}
