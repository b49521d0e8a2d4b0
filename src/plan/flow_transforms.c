/* Reads a Hartley transform from the half spectrum that a real Fourier transform leaves. With
 * F[k] = a + ib, H[k] is a - b, and H[-k] is a + b. An even grid's transform is real and
 * even, and only its corner is stored. */
#include "plan/flow_jobs.h"

#include "ir/digits.h"
#include "ir/iterate.h"
#include "ir/shorthand.h"

static int64_t half_of(Grid grid)
{
    return grid.extents[GRID_AXES - 1] / 2 + 1;
}

Temporary *add_transform_job(Rewrite *self, Node *transform)
{
    Ir *ir = self->ir;
    Node *index = transform->operands[0];
    Temporary *input = tape_of(self, ir_array(ir, index, (Nodes){&transform->operands[1], 1}),
                               counting(ir, ROW_SLOT, 1));
    Job *job = add_job(self, (Job){JOB_TRANSFORM, nullptr, index, .transform = transform});
    note_read(self, job, input);
    Grid grid = hartley_grid(transform);
    int64_t complexes = extent_of(index) / grid.extents[GRID_AXES - 1] * half_of(grid);
    return new_temporary(self, job, TYPE_REAL, grid.is_even ? extent_of(index) : 2 * complexes);
}

static Node *read_corner(Ir *ir, const Temporary *spectrum, GridPlace place, const Node *element)
{
    Grid grid = hartley_grid(element->operands[0]);
    for (int axis = 0; axis < GRID_AXES; axis++)
        place.subscripts[axis] = folded(ir, place.subscripts[axis], grid.extents[axis]);
    return read_temporary(ir, spectrum, position_in(ir, input_grid(grid), place), element);
}

static Node *read_half(Ir *ir, const Temporary *spectrum, GridPlace place, const Node *element)
{
    Grid grid = hartley_grid(element->operands[0]);
    Node *is_mirrored = G(LE, N(half_of(grid)), place.subscripts[GRID_AXES - 1]);
    for (int axis = 0; axis < GRID_AXES; axis++) {
        Node *subscript = place.subscripts[axis];
        place.subscripts[axis] = ir_select(ir, G(AND, is_mirrored, G(LT, N(0), subscript)),
                                           G(SUB, N(grid.extents[axis]), subscript), subscript);
    }
    grid.extents[GRID_AXES - 1] = half_of(grid);
    Node *offset = G(MUL, N(2), position_in(ir, grid, place));
    Node *odd = read_temporary(ir, spectrum, G(ADD, offset, N(1)), element);
    odd = ir_select(ir, is_mirrored, odd, ir_unary(ir, IR_NEG, odd));
    return element->tag == ODD_PART ? odd
                                    : G(ADD, read_temporary(ir, spectrum, offset, element), odd);
}

Node *read_transform(Rewrite *self, Node *element)
{
    Ir *ir = self->ir;
    Node *transform = element->operands[0];
    Rewrite *unflattening = unflattening_create(ir);
    Temporary *spectrum = spectrum_of(finder_for(self, transform), transform);
    Grid grid = hartley_grid(transform);
    GridPlace place = place_in(ir, grid, rewrite(self, element->operands[1]));
    place.layer = rewrite(unflattening, place.layer);
    for (int axis = 0; axis < GRID_AXES; axis++)
        place.subscripts[axis] = rewrite(unflattening, place.subscripts[axis]);
    return (grid.is_even ? read_corner : read_half)(ir, spectrum, place, element);
}
