/* Planes through a batch of two or three axes, thinned to a size that a page can hold. */
#ifndef REPORT_SLICES_H
#define REPORT_SLICES_H

#include "data/grid.h"

static constexpr size_t MOST_SLICES = 3;
static constexpr size_t LONGEST_PICTURE_SIDE = 128;

typedef struct {
    size_t across, along; /* The axes that run left to right, and from row to row. */
    size_t normal, plane; /* The third axis, and the place on it. */
    size_t width, height;
    size_t start; /* Of its cells in a layer. */
} batch_slice;

typedef struct {
    const problem_grid *grid;
    size_t sizes[3], steps[3]; /* Of each axis: one subscript in `step` is kept. */
    batch_slice of[MOST_SLICES];
    size_t count, cells;
    double *values; /* Layer after layer. They start as NaN. */
} batch_slices;

/* The planes through the middle of the problems. Null if the grid has none worth a picture. */
batch_slices *slices_new(const problem_grid *grid, size_t layers);
/* Sets the cells that show a position, and returns how many there are. */
size_t slices_find(const batch_slices *slices, size_t position, size_t *cells);
double *slices_layer(const batch_slices *slices, size_t layer);
void slices_free(batch_slices *slices);

#endif
