#include "ir/hartley.h"

#include <complex.h>

int64_t grid_size(Grid grid)
{
    return grid.extents[0] * grid.extents[1] * grid.extents[2];
}

Grid input_grid(Grid grid)
{
    for (int axis = 0; axis < GRID_AXES && grid.is_even; axis++)
        grid.extents[axis] = grid.extents[axis] / 2 + 1;
    grid.is_even = false;
    return grid;
}

GridPlace place_in(Ir *ir, Grid grid, Node *position)
{
    GridPlace place = {.layer = position};
    for (int axis = GRID_AXES; axis-- > 0;) {
        Node *extent = ir_integer(ir, grid.extents[axis]);
        place.subscripts[axis] = ir_binary(ir, IR_MOD, place.layer, extent);
        place.layer = ir_binary(ir, IR_QUOTIENT, place.layer, extent);
    }
    return place;
}

Node *position_in(Ir *ir, Grid grid, GridPlace place)
{
    Node *position = place.layer;
    for (int axis = 0; axis < GRID_AXES; axis++)
        position = ir_binary(ir, IR_ADD,
                             ir_binary(ir, IR_MUL, position, ir_integer(ir, grid.extents[axis])),
                             place.subscripts[axis]);
    return position;
}

Node *folded(Ir *ir, Node *subscript, int64_t extent)
{
    return ir_binary(ir, IR_MIN, subscript,
                     ir_binary(ir, IR_SUB, ir_integer(ir, extent), subscript));
}

Node *ir_hartley(Ir *ir, Node *index, Node *value, Grid grid)
{
    uint64_t packed = (uint64_t)grid.extents[2] << 33 | (uint64_t)grid.is_even << 32 |
                      (uint64_t)(grid.extents[1] << 16 | grid.extents[0]);
    int64_t layers = index->operands[0]->value.integer / grid_size(input_grid(grid));
    return ir_make(ir, IR_HARTLEY, TYPE_REAL, (int64_t)packed, index,
                   ir_convert(ir, value, TYPE_REAL), ir_integer(ir, layers * grid_size(grid)));
}

Grid hartley_grid(const Node *transform)
{
    int64_t packed = transform->tag;
    return (Grid){{packed & 0xffff, packed >> 16 & 0xffff, (int64_t)((uint64_t)packed >> 33)},
                  packed >> 32 & 1};
}

static int64_t least_factor(int64_t count)
{
    for (int64_t factor = 2; factor * factor <= count; factor++)
        if (count % factor == 0)
            return factor;
    return count;
}

bool is_transformed_on_device(const Ir *ir, const Node *transform)
{
    double products = 0, length = ir_constant_value(transform->operands[2]);
    for (int64_t rest = grid_size(hartley_grid(transform)); rest > 1; rest /= least_factor(rest))
        products += length * (double)least_factor(rest);
    return products > (ir->is_patient ? 5e9 : 5e6);
}

typedef struct {
    int64_t length;
    double complex *roots, *spare;
} Axis;

/* Cooley and Tukey's splitting, of `count` numbers that lie `stride` apart. */
static void fourier(const Axis *axis, const double complex *from, int64_t stride, int64_t count,
                    double complex *to)
{
    if (count == 1) {
        *to = *from;
        return;
    }
    int64_t parts = least_factor(count), each = count / parts, turn = axis->length / count;
    for (int64_t part = 0; part < parts; part++)
        fourier(axis, from + part * stride, stride * parts, each, to + part * each);
    for (int64_t k = 0; k < count; k++) {
        axis->spare[k] = to[k % each];
        for (int64_t part = 1; part < parts; part++)
            axis->spare[k] += axis->roots[part * k % count * turn] * to[part * each + k % each];
    }
    for (int64_t k = 0; k < count; k++)
        to[k] = axis->spare[k];
}

static void transform_axis(double complex *values, int64_t size, int64_t length, int64_t stride)
{
    double complex *room = g_new(double complex, 3 * length);
    Axis axis = {length, room, room + length};
    double complex *line = room + 2 * length;
    for (int64_t k = 0; k < length; k++)
        axis.roots[k] = cexp(2 * G_PI * I * (double)k / (double)length);
    for (int64_t number = 0; number < size / length; number++) {
        double complex *first = values + number / stride * stride * length + number % stride;
        fourier(&axis, first, stride, length, line);
        for (int64_t k = 0; k < length; k++)
            first[k * stride] = line[k];
    }
    g_free(room);
}

void hartley_transform(Grid grid, Number *values)
{
    int64_t size = grid_size(grid), stride = size;
    double complex *spectrum = g_new(double complex, size);
    for (int64_t k = 0; k < size; k++)
        spectrum[k] = values[k].real;
    for (int axis = 0; axis < GRID_AXES; axis++) {
        stride /= grid.extents[axis];
        transform_axis(spectrum, size, grid.extents[axis], stride);
    }
    for (int64_t k = 0; k < size; k++)
        values[k].real = creal(spectrum[k]) + cimag(spectrum[k]);
    g_free(spectrum);
}

int64_t input_position(Grid grid, int64_t position)
{
    Grid input = input_grid(grid);
    int64_t found = position / grid_size(grid), stride = grid_size(grid);
    for (int axis = 0; axis < GRID_AXES; axis++) {
        int64_t extent = grid.extents[axis], subscript = position / (stride /= extent) % extent;
        found = found * input.extents[axis] +
                (subscript < input.extents[axis] ? subscript : extent - subscript);
    }
    return found;
}

int64_t mirror_position(Grid grid, int64_t position)
{
    int64_t mirror = position - position % grid_size(grid), stride = 1;
    for (int axis = GRID_AXES; axis-- > 0;) {
        int64_t extent = grid.extents[axis];
        mirror += (extent - position / stride % extent) % extent * stride;
        stride *= extent;
    }
    return mirror;
}
