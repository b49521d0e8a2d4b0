#include "report/slices.h"

#include "report/histogram.h"

static void subscripts_of(const problem_grid *grid, size_t position, size_t subscripts[3])
{
    subscripts[2] = 0;
    extents_subscripts(&grid->shape, grid->image != nullptr, position, subscripts);
}

/* The plane of the median problem, which a mask cannot leave empty. */
static size_t middle_plane(const batch_slices *self, size_t axis)
{
    const problem_grid *grid = self->grid;
    if (!grid->picked)
        return self->sizes[axis] / 2;
    size_t *counts = g_new0(size_t, self->sizes[axis]);
    size_t subscripts[3], plane = 0;
    for (grid_run run = {}; grid_next_run(grid, &run);)
        for (size_t position = run.start; position < run.end; position++) {
            subscripts_of(grid, position, subscripts);
            counts[subscripts[axis]]++;
        }
    for (size_t passed = counts[0]; passed <= grid->count / 2; passed += counts[plane])
        plane++;
    g_free(counts);
    return plane;
}

static void add_slice(batch_slices *self, size_t first, size_t second, size_t normal)
{
    /* Of a slab, only the face. */
    size_t shorter = MIN(self->sizes[first], self->sizes[second]);
    if (shorter < 2 || 4 * shorter < self->sizes[normal])
        return;
    /* An image's first axis runs across, as viewers show it, and an array's last. */
    size_t across = self->grid->image ? first : second, along = first + second - across;
    batch_slice *slice = &self->of[self->count++];
    *slice = (batch_slice){across,
                           along,
                           normal,
                           self->sizes[normal] > 1 ? middle_plane(self, normal) : 0,
                           .width = (self->sizes[across] - 1) / self->steps[across] + 1,
                           .height = (self->sizes[along] - 1) / self->steps[along] + 1,
                           .start = self->cells};
    self->cells += slice->width * slice->height;
}

batch_slices *slices_new(const problem_grid *grid, size_t layers)
{
    if (grid->shape.rank != 2 && grid->shape.rank != 3)
        return nullptr;
    batch_slices self = {.grid = grid};
    for (size_t axis = 0; axis < 3; axis++) {
        self.sizes[axis] = axis < grid->shape.rank ? grid->shape.axes[axis] : 1;
        self.steps[axis] = (self.sizes[axis] - 1) / LONGEST_PICTURE_SIDE + 1;
    }
    add_slice(&self, 0, 1, 2);
    add_slice(&self, 0, 2, 1);
    add_slice(&self, 1, 2, 0);
    if (!self.count)
        return nullptr;
    self.values = missing_values(self.cells * layers);
    return g_memdup2(&self, sizeof self);
}

size_t slices_find(const batch_slices *slices, size_t position, size_t *cells)
{
    size_t at[3], count = 0;
    const size_t *steps = slices->steps;
    subscripts_of(slices->grid, position, at);
    for (const batch_slice *slice = slices->of; slice < slices->of + slices->count; slice++) {
        size_t column = at[slice->across], row = at[slice->along];
        if (at[slice->normal] == slice->plane && column % steps[slice->across] == 0 &&
            row % steps[slice->along] == 0)
            cells[count++] = slice->start + row / steps[slice->along] * slice->width +
                             column / steps[slice->across];
    }
    return count;
}

double *slices_layer(const batch_slices *slices, size_t layer)
{
    return slices->values + layer * slices->cells;
}

void slices_free(batch_slices *slices)
{
    g_free(slices->values);
    g_free(slices);
}
