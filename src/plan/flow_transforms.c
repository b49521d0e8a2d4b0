/* Reads a Hartley transform from the half spectrum that a real Fourier transform leaves. With
 * F[k] = a + ib, H[k] is a - b, and H[-k] is a + b. */
#include "plan/flow_jobs.h"

#include "ir/iterate.h"

#define G(NAME, a, b) ir_binary(ir, IR_##NAME, a, b)
#define N(value) ir_integer(ir, value)

static int64_t half_of(Grid grid)
{
    return grid.extents[GRID_AXES - 1] / 2 + 1;
}

/* A transform is no number, so the finder's memory of it is free to hold its spectrum. */
static Temporary *spectrum_of(Rewrite *self, Node *transform)
{
    Temporary *spectrum = g_hash_table_lookup(self->done, transform);
    if (spectrum)
        return spectrum;
    Ir *ir = self->ir;
    Node *index = transform->operands[0];
    Temporary *input = tape_of(self, ir_array(ir, index, (Nodes){&transform->operands[1], 1}),
                               counting(ir, ROW_SLOT, 1));
    Job *job = add_job(self, (Job){JOB_TRANSFORM, NULL, index, .transform = transform});
    note_read(self, job, input);
    Grid grid = hartley_grid(transform);
    spectrum = new_temporary(self, job, TYPE_REAL,
                             extent_of(index) / grid.extents[GRID_AXES - 1] * half_of(grid) * 2);
    g_hash_table_insert(self->done, transform, spectrum);
    return spectrum;
}

typedef struct {
    Node *offset, *is_mirrored;
} SpectrumPlace;

static SpectrumPlace spectrum_place(Ir *ir, Grid grid, Node *position)
{
    Node *digits[GRID_AXES];
    for (int axis = GRID_AXES; axis-- > 0;) {
        digits[axis] = G(MOD, position, N(grid.extents[axis]));
        position = G(QUOTIENT, position, N(grid.extents[axis]));
    }
    Node *is_mirrored = G(LE, N(half_of(grid)), digits[GRID_AXES - 1]), *offset = position;
    for (int axis = 0; axis < GRID_AXES; axis++) {
        Node *digit = digits[axis];
        Node *turns = G(AND, is_mirrored, G(LT, N(0), digit));
        digit = ir_select(ir, turns, G(SUB, N(grid.extents[axis]), digit), digit);
        offset = G(MUL, offset, N(axis == GRID_AXES - 1 ? half_of(grid) : grid.extents[axis]));
        offset = G(ADD, offset, digit);
    }
    return (SpectrumPlace){G(MUL, N(2), offset), is_mirrored};
}

Node *read_transform(Rewrite *self, Node *element)
{
    Ir *ir = self->ir;
    Node *transform = element->operands[0];
    Rewrite *preparing = planner_of(self)->preparing;
    Temporary *spectrum = spectrum_of(
        preparing && !(transform->reads & READS_PARAMETERS) ? preparing : self, transform);
    SpectrumPlace place =
        spectrum_place(ir, hartley_grid(transform), rewrite(self, element->operands[1]));
    Node *odd = read_temporary(ir, spectrum, G(ADD, place.offset, N(1)), element);
    odd = ir_select(ir, place.is_mirrored, odd, ir_unary(ir, IR_NEG, odd));
    return element->tag == ODD_PART
               ? odd
               : G(ADD, read_temporary(ir, spectrum, place.offset, element), odd);
}
