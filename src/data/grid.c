#include "data/grid.h"

#include "data/feed.h"
#include "data/nifti.h"

static constexpr size_t WORD_BITS = 64;
static constexpr size_t MASK_TILE = 4096;

static size_t word_count(const problem_grid *grid)
{
    return (grid->size + WORD_BITS - 1) / WORD_BITS;
}

problem_grid grid_of(const extents *shape, const char *origin)
{
    size_t size = extents_count(shape);
    return (problem_grid){*shape, size, size, .origin = origin};
}

bool grid_include(problem_grid *grid, const data_array *array, size_t rank, GError **error)
{
    extents shape = extents_of(array->shape.axes, rank);
    if (rank > MODELC_MAX_RANK)
        return FAIL(error, "%s has more than %d batch axes", array->origin, MODELC_MAX_RANK);
    if (extents_count(&array->shape) == 0)
        return FAIL(error, "%s is empty: its shape is %s", array->origin,
                    SHOW_EXTENTS(&array->shape));
    if (array->blank_line)
        return FAIL(
            error,
            "%s: each row is a problem, but line %zu is empty; remove it, or fill it with NA",
            array->origin, array->blank_line);
    if (!grid->origin)
        *grid = grid_of(&shape, array->origin);
    if (!extents_equal(&grid->shape, &shape))
        return FAIL(error, "the batches differ: %s has %s problem%s, but %s has %s", grid->origin,
                    SHOW_EXTENTS(&grid->shape), PLURAL(grid->size), array->origin,
                    SHOW_EXTENTS(&shape));
    if (array->image && grid->image)
        return image_check_geometry(grid->image, array, error);
    if (array->image)
        grid->image = array;
    return true;
}

static bool read_mask(const problem_grid *grid, data_array *mask, uint64_t *picked, GError **error)
{
    g_autoptr(data_feed) feed = feed_open(mask, grid);
    double stored[MASK_TILE], values[MASK_TILE];
    for (size_t first = 0; first < grid->size; first += MASK_TILE) {
        size_t count = MIN(MASK_TILE, grid->size - first);
        if (!feed_read(feed, first, count, stored))
            return feed_check(feed, error);
        data_array_decode(mask, values, stored, count);
        for (size_t k = 0; k < count; k++) {
            uint64_t *word = &picked[(first + k) / WORD_BITS];
            uint64_t is_picked = values[k] < 0 || values[k] > 0;
            *word = (k % WORD_BITS ? *word : 0) | is_picked << k % WORD_BITS;
        }
    }
    return true;
}

bool grid_apply_mask(problem_grid *grid, data_array *mask, GError **error)
{
    size_t words = word_count(grid);
    uint64_t *picked = checked_alloc(words, sizeof *picked, mask->origin, error);
    bool is_read = picked && read_mask(grid, mask, picked, error);
    grid->picked = picked;
    grid->picked_before =
        is_read ? checked_alloc(words, sizeof(size_t), mask->origin, error) : nullptr;
    if (!grid->picked_before)
        return false;
    grid->count = 0;
    for (size_t word = 0; word < words; word++) {
        grid->picked_before[word] = grid->count;
        grid->count += (size_t)__builtin_popcountll(picked[word]);
    }
    return grid->count > 0 ||
           FAIL(error, "the mask %s leaves no problems: it is 0 everywhere", mask->origin);
}

size_t grid_position(const problem_grid *grid, size_t problem)
{
    if (!grid->picked)
        return problem;
    size_t low = 0, high = word_count(grid);
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(grid->picked_before[middle] <= problem ? &low : &high) = middle;
    }
    uint64_t bits = grid->picked[low];
    for (size_t k = grid->picked_before[low]; k < problem; k++)
        bits &= bits - 1;
    return low * WORD_BITS + (size_t)__builtin_ctzll(bits);
}

size_t grid_row_major_index(const problem_grid *grid, size_t position)
{
    return grid->image ? extents_reorder(&grid->shape, true, position) : position;
}

size_t *grid_row_major_indices(const problem_grid *grid, GError **error)
{
    size_t *indices = checked_alloc(grid->count, sizeof *indices, grid->origin, error), count = 0;
    for (grid_run run = {}; indices && grid_next_run(grid, &run);)
        for (size_t at = run.start; at < run.end; at++)
            indices[count++] = grid_row_major_index(grid, at);
    return indices;
}

size_t grid_find(const problem_grid *grid, size_t from, bool is_picked)
{
    if (!grid->picked)
        return is_picked ? from : grid->size;
    for (; from < grid->size; from += WORD_BITS - from % WORD_BITS) {
        uint64_t word = grid->picked[from / WORD_BITS];
        uint64_t bits = (is_picked ? word : ~word) >> from % WORD_BITS;
        if (bits)
            return MIN(from + (size_t)__builtin_ctzll(bits), grid->size);
    }
    return grid->size;
}

bool grid_next_run(const problem_grid *grid, grid_run *run)
{
    run->start = grid_find(grid, run->end, true);
    run->end = grid_find(grid, run->start, false);
    return run->start < grid->size;
}

void grid_clear(problem_grid *grid)
{
    g_clear_pointer(&grid->picked, g_free);
    g_clear_pointer(&grid->picked_before, g_free);
}
