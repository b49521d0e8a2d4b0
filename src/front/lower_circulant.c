/* Lowers circulant_sqrt(base, z). The Hartley transform H diagonalises the matrix, whose
 * eigenvalues are H base, so the product is H (sqrt(H base) * H z) / size. */
#include "front/lowering.h"

#include "ir/hartley.h"
#include "ir/shorthand.h"

#include <float.h>
#include <math.h>

/* To take an eigenvalue of minus this share of the variance as 0 changes no covariance by more. */
static constexpr double NEGLIGIBLE = 1e-5;

typedef struct {
    Lowering *lowering;
    Span span;
    Nodes axes; /* An open index for each. */
    Slots slots;
    Grid grid;
} Lattice;

/* One index over the lattice and the loops around it that a value depends on. */
typedef struct {
    Node *index;
    Bindings flattening; /* Writes the value in terms of that index. */
    Node *position;      /* The index, in terms of the others. */
} Stack;

static Stack stack_for(const Lattice *lattice, Node *value)
{
    Lowering *lowering = lattice->lowering;
    Ir *ir = lowering->ir;
    Nodes indices = {};
    EACH_SLOT (slot, value->free & ~lattice->slots)
        PUSH(ir->arena, indices, ir_free_index(value, slot));
    EACH_ITEM (Node *, axis, lattice->axes)
        PUSH(ir->arena, indices, *axis);
    Shape shape = {};
    Stack stack = {.position = ir_integer(ir, 0)};
    EACH_ITEM (Node *, index, indices) {
        Node *extent = (*index)->operands[0];
        if (extent->op != IR_CONSTANT || reads_state(value, (*index)->tag) ||
            shape.rank == MAX_RANK)
            fail(lowering->diagnostics, lattice->span, "compute it in a `let` of its own",
                 "`circulant_sqrt` cannot be inside a recurrence, an `iterate`, or a loop whose "
                 "length varies");
        shape.extents[shape.rank++] = extent;
        stack.position = G(ADD, G(MUL, stack.position, extent), *index);
    }
    Slots outer = lowering->open;
    open_shape(lowering, &shape, lattice->span);
    lowering->open = outer;
    stack.index = shape.index;
    for (int axis = 0; axis < indices.count; axis++)
        bindings_set(&stack.flattening, indices.items[axis], shape_subscript(ir, &shape, axis));
    return stack;
}

static Node *transformed(const Lattice *lattice, Node *value, const char *hint)
{
    Ir *ir = lattice->lowering->ir;
    Stack stack = stack_for(lattice, value);
    Node *transform =
        ir_hartley(ir, stack.index, ir_substitute_all(ir, value, &stack.flattening), lattice->grid);
    transform->hint = hint;
    return ir_element(ir, transform, stack.position);
}

typedef struct {
    Node *index, *corner;
    bool is_uneven;
} Folding;

static Node *fold_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    Folding *folding = self->context;
    Node *index = folding->index, *extent = index->operands[0];
    if (node == folded(ir, index, extent->value.integer) ||
        node == G(MIN, G(SUB, extent, index), index))
        return folding->corner;
    folding->is_uneven |= node == index;
    return node->free & index->free ? rewrite_operands(self, node) : node;
}

/* A base that reads each subscript only as min(i, n - i) is needed in one corner of the grid. */
static Node *eigenvalue_of(const Lattice *lattice, Node *base)
{
    Ir *ir = lattice->lowering->ir;
    Lattice corner = *lattice;
    corner.grid.is_even = true;
    corner.axes = (Nodes){};
    Node *value = base;
    EACH_ITEM (Node *, axis, lattice->axes) {
        Node *extent = ir_integer(ir, (*axis)->operands[0]->value.integer / 2 + 1);
        Folding folding = {*axis, ir_index(ir, (int)(*axis)->tag, extent), false};
        value = rewrite(rewrite_create(ir, fold_rule, &folding), value);
        if (folding.is_uneven)
            return transformed(lattice, base, "eigenvalues");
        PUSH(ir->arena, corner.axes, folding.corner);
    }
    Node *element = transformed(&corner, value, "eigenvalues");
    return ir->is_too_large
               ? element
               : ir_element(ir, element->operands[0], stack_for(lattice, base).position);
}

/* Stored for each grid of the stack, since every element reads it. */
static Node *at_origin(const Lattice *lattice, Node *value)
{
    Ir *ir = lattice->lowering->ir;
    Bindings origin = {};
    EACH_ITEM (Node *, axis, lattice->axes)
        bindings_set(&origin, *axis, ir_integer(ir, 0));
    value = F(OPAQUE, F(ABS, ir_substitute_all(ir, value, &origin)));
    if (!value->free)
        return value;
    Stack stack =
        stack_for(&(Lattice){.lowering = lattice->lowering, .span = lattice->span}, value);
    value = ir_substitute_all(ir, value, &stack.flattening);
    return ir_element(ir, ir_array(ir, stack.index, (Nodes){&value, 1}), stack.position);
}

/* In an `if`, only the branch that is taken counts. */
static void add_check(const Lattice *lattice, Node *holds, const char *message)
{
    Lowering *lowering = lattice->lowering;
    Ir *ir = lowering->ir;
    holds = G(OR, F(NOT, lowering->is_reached), holds);
    Stack stack = stack_for(lattice, holds);
    Node *fails = F(NOT, ir_substitute_all(ir, holds, &stack.flattening));
    PUSH(ir->arena, lowering->model->early_checks,
         (Check){lowering->diagnostics->caller.source ? lowering->diagnostics->caller
                                                      : lattice->span,
                 message, nullptr, ir_bool(ir, true), F(NOT, ir_any(ir, stack.index, fails))});
}

/* NaN unless the matrix is symmetric and positive semi-definite. */
static Node *root_of_eigenvalue(const Lattice *lattice, Node *base)
{
    Ir *ir = lattice->lowering->ir;
    double epsilon = lattice->lowering->model->is_double ? DBL_EPSILON : FLT_EPSILON;
    Node *eigenvalue = eigenvalue_of(lattice, base);
    if (ir->is_too_large)
        return eigenvalue;
    Node *odd = ir_make(ir, IR_ELEMENT, TYPE_REAL, ODD_PART, eigenvalue->operands[0],
                        eigenvalue->operands[1], nullptr);
    Node *variance = at_origin(lattice, base);
    Node *rounding = G(ADD, G(MUL, K(NEGLIGIBLE), variance),
                       G(MUL, K(16 * epsilon), at_origin(lattice, eigenvalue)));
    Node *is_symmetric = G(OR, ir_bool(ir, hartley_grid(eigenvalue->operands[0]).is_even),
                           F(NOT, G(LT, rounding, F(ABS, odd))));
    Node *is_definite = G(LE, F(NEG, rounding), eigenvalue);
    add_check(lattice, is_symmetric,
              "the base of `circulant_sqrt` is not symmetric: along each axis of n elements, "
              "element n - i must equal element i");
    add_check(lattice, is_definite,
              "the circulant matrix is not positive definite, so it has no square root: embed the "
              "field in a larger grid, or make its correlation shorter or rougher");
    Node *root =
        ir_select(ir, G(LT, G(MUL, K(epsilon), variance), eigenvalue), F(SQRT, eigenvalue), K(0));
    return ir_select(ir, G(AND, is_symmetric, is_definite), root, K(NAN));
}

static Lattice open_lattice(Lowering *lowering, const Expr *call, const Value *base)
{
    Lattice lattice = {lowering, call->span, .grid = {{1, 1, 1}, false}};
    Span span = call->items.items[0]->span;
    int rank = value_rank(base);
    if (rank < 1 || rank > GRID_AXES)
        fail(lowering->diagnostics, span, nullptr,
             "`circulant_sqrt` takes arrays with 1 to %d axes", GRID_AXES);
    for (int axis = GRID_AXES - rank; axis < GRID_AXES; axis++, base = base->element) {
        Node *extent = value_extent(base);
        bool is_sound = extent->op == IR_CONSTANT && extent->low >= 1 &&
                        (axis == GRID_AXES - 1 || extent->low <= LONGEST_LEADING_AXIS);
        if (lowering->model->has_batch && !is_sound)
            fail(lowering->diagnostics, span, nullptr,
                 "a grid must have one size for all problems, and from 1 to %d elements along each "
                 "axis but the last",
                 LONGEST_LEADING_AXIS);
        lattice.grid.extents[axis] = extent->value.integer;
        Node *index = open_index(lowering, extent, span);
        PUSH(lowering->arena, lattice.axes, index);
        lattice.slots |= SLOT(index->tag);
    }
    return lattice;
}

static Node *element_on(const Lattice *lattice, Value *array, const Expr *written)
{
    Lowering *lowering = lattice->lowering;
    EACH_ITEM (Node *, axis, lattice->axes) {
        Node *wanted = (*axis)->operands[0];
        if (value_rank(array) != lattice->axes.items + lattice->axes.count - axis ||
            (lowering->model->has_batch && value_extent(array) != wanted))
            fail(lowering->diagnostics, written->span, nullptr,
                 "the two arrays of `circulant_sqrt` must have one shape");
        array = value_at(lowering->ir, array, *axis);
    }
    return ir_convert(lowering->ir, require_scalar(lowering, array, written), TYPE_REAL);
}

Value *lower_circulant_sqrt(Lowering *lowering, const Expr *call)
{
    Ir *ir = lowering->ir;
    Expr **written = call->items.items;
    Value *first = lower(lowering, written[0]), *second = lower(lowering, written[1]);
    Slots outer = lowering->open;
    Lattice lattice = open_lattice(lowering, call, first);
    Node *base = element_on(&lattice, first, written[0]);
    Node *z = element_on(&lattice, second, written[1]), *product = G(MUL, base, z);
    if (lowering->model->has_batch) {
        product = G(MUL, root_of_eigenvalue(&lattice, base), transformed(&lattice, z, "waves"));
        product =
            transformed(&lattice, G(MUL, K(1 / (double)grid_size(lattice.grid)), product), "field");
        lowering->model->is_spread |= !is_known_to_host(product);
    }
    lowering->open = outer;
    return value_nested(ir, lattice.axes.items, lattice.axes.count, value_scalar(ir, product));
}
