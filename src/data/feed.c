#include "data/feed.h"

#include "data/voxels.h"

#include <string.h>

static constexpr size_t TILE_PROBLEMS = 16384;
static constexpr size_t TILE_SIZE = 8 << 20;
static constexpr size_t WINDOW_SIZE = 1 << 18;
/* Reading through a shorter gap costs less than another call. */
static constexpr size_t LONGEST_GAP = 4096;

/* An item to copy: its index among the stored ones, and its place in the tile. */
typedef struct {
    size_t index, slot;
} pick;

typedef struct {
    const data_array *array;
    pick picks[TILE_PROBLEMS]; /* In order of index. */
    size_t count;
    size_t runs[TILE_PROBLEMS]; /* From each pick, how many follow on both in index and in slot. */
    alignas(double) char window[WINDOW_SIZE];
} feed_tile;

static bool counts_differently(const data_feed *feed)
{
    return feed->grid->shape.rank > 1 && feed->array->is_column_major != !!feed->grid->image;
}

/* Whether each element of a problem lies in a plane of its own. */
static bool is_planar(const data_feed *feed)
{
    size_t spread = feed->grid->size > 1 ? extents_count(&feed->item) : feed->item.rank;
    return feed->array->is_column_major && spread > 1;
}

static bool is_stored_in_order(const data_feed *feed)
{
    return !feed->grid->picked && !counts_differently(feed) && !is_planar(feed);
}

static void *load_image(void *context)
{
    data_feed *feed = context;
    feed->loaded = voxels_load(feed->array, feed->grid, &feed->error);
    g_clear_pointer(&feed->array->stream, stream_free);
    return nullptr;
}

data_feed *feed_open(data_array *array, const problem_grid *grid)
{
    data_feed *feed = g_new0(data_feed, 1);
    feed->array = array;
    feed->grid = grid;
    feed->item = extents_after(&array->shape, grid->shape.rank);
    feed->item_size = extents_bytes(&feed->item, modelc_type_size(array->type));
    feed->values = is_stored_in_order(feed) ? array->values : nullptr;
    g_mutex_init(&feed->lock);
    if (array->file)
        g_clear_pointer(&array->stream, stream_free);
    if (array->stream)
        feed->loader = g_thread_new("image", load_image, feed);
    return feed;
}

static void await_loader(data_feed *feed)
{
    g_mutex_lock(&feed->lock);
    if (feed->loader)
        g_thread_join(g_steal_pointer(&feed->loader));
    g_mutex_unlock(&feed->lock);
}

static int compare_picks(const void *left, const void *right)
{
    const pick *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static void choose_picks(const data_feed *feed, feed_tile *tile, size_t first)
{
    const problem_grid *grid = feed->grid;
    bool reorders = counts_differently(feed);
    size_t position = grid_position(grid, first);
    for (size_t slot = 0; slot < tile->count; slot++) {
        tile->picks[slot] = (pick){
            reorders ? extents_reorder(&grid->shape, grid->image != nullptr, position) : position,
            slot};
        data_array_place(feed->array, tile->picks[slot].index, &tile->picks[slot].index);
        position = grid_find(grid, position + 1, true);
    }
    if (reorders)
        qsort(tile->picks, tile->count, sizeof(pick), compare_picks);
    const pick *picks = tile->picks;
    for (size_t k = tile->count; k-- > 0;) {
        bool goes_on = k + 1 < tile->count && picks[k + 1].index == picks[k].index + 1 &&
                       picks[k + 1].slot == picks[k].slot + 1;
        tile->runs[k] = goes_on ? tile->runs[k + 1] + 1 : 1;
    }
}

static void copy_item(char *into, const char *from, size_t size)
{
    /* A size that the compiler knows makes a move and not a call. */
    if (size == sizeof(float))
        memcpy(into, from, sizeof(float));
    else if (size == sizeof(double))
        memcpy(into, from, sizeof(double));
    else
        memcpy(into, from, size);
}

/* The end of the picks from `first` on that one read can cover. */
static size_t window_end(const feed_tile *tile, size_t first, size_t size)
{
    const pick *picks = tile->picks;
    size_t end = first + tile->runs[first];
    while (end < tile->count &&
           (picks[end].index + tile->runs[end] - picks[first].index) * size <= WINDOW_SIZE &&
           (picks[end].index - picks[end - 1].index - 1) * size <= LONGEST_GAP)
        end += tile->runs[end];
    return end;
}

/* Copies the picked items of `size` bytes, which are stored from `base` on. */
static bool gather(feed_tile *tile, size_t base, size_t size, char *into, GError **error)
{
    const data_array *array = tile->array;
    const pick *picks = tile->picks;
    for (size_t first = 0, end; first < tile->count; first = end) {
        end = array->values ? tile->count : window_end(tile, first, size);
        size_t start = base + picks[first].index * size;
        size_t span = (picks[end - 1].index - picks[first].index + 1) * size;
        bool is_direct = !array->values && end == first + tile->runs[first];
        char *from = array->values ? (char *)array->values + start
                     : is_direct   ? into + picks[first].slot * size
                                   : tile->window;
        if (!array->values && !data_array_read(array, start, span, from, error))
            return false;
        for (size_t k = first; !is_direct && k < end; k += tile->runs[k])
            copy_item(into + picks[k].slot * size,
                      from + (picks[k].index - picks[first].index) * size, tile->runs[k] * size);
    }
    return true;
}

static bool gather_tile(const data_feed *feed, feed_tile *tile, char *into, GError **error)
{
    if (!is_planar(feed))
        return gather(tile, 0, feed->item_size, into, error);
    size_t size = modelc_type_size(feed->array->type), length = extents_count(&feed->item);
    g_autofree char *planes =
        checked_alloc(tile->count, feed->item_size, feed->array->origin, error);
    for (size_t k = 0; planes && k < length; k++)
        if (!gather(tile, k * feed->grid->size * size, size, planes + k * tile->count * size,
                    error))
            return false;
    problem_grid part = {.shape = feed->grid->shape, .count = tile->count};
    if (planes && length)
        voxels_copy(feed->array, &part, planes, 0, tile->count, into);
    return planes != nullptr;
}

static bool read_scattered(const data_feed *feed, size_t first, size_t count, char *into,
                           GError **error)
{
    feed_tile *tile = g_new(feed_tile, 1);
    tile->array = feed->array;
    size_t most = CLAMP(TILE_SIZE / MAX(feed->item_size, 1), 1, TILE_PROBLEMS);
    bool is_read = true;
    for (size_t done = 0; is_read && done < count; done += tile->count) {
        tile->count = MIN(most, count - done);
        choose_picks(feed, tile, first + done);
        is_read = gather_tile(feed, tile, into + done * feed->item_size, error);
    }
    g_free(tile);
    return is_read;
}

bool feed_read(void *context, size_t first, size_t count, void *into)
{
    data_feed *feed = context;
    const data_array *array = feed->array;
    size_t start = first * feed->item_size, size = count * feed->item_size;
    if (feed->values) {
        memcpy(into, (const char *)feed->values + start, size);
        return true;
    }
    if (array->image && !array->values && !array->file) {
        await_loader(feed);
        if (feed->loaded)
            voxels_copy(array, feed->grid, feed->loaded, first, count, into);
        return feed->loaded != nullptr;
    }
    GError *error = nullptr;
    bool is_read = is_stored_in_order(feed) ? data_array_read(array, start, size, into, &error)
                                            : read_scattered(feed, first, count, into, &error);
    if (is_read)
        data_array_unswap(array, into, count * extents_count(&feed->item));
    else if (!g_atomic_pointer_compare_and_exchange(&feed->error, nullptr, error))
        g_error_free(error);
    return is_read;
}

bool feed_check(data_feed *feed, GError **error)
{
    await_loader(feed);
    return !feed->error || FAIL(error, "%s", feed->error->message);
}

void feed_free(data_feed *feed)
{
    await_loader(feed);
    g_mutex_clear(&feed->lock);
    g_clear_error(&feed->error);
    g_free(feed->loaded);
    g_free(feed);
}

/* Spares a whole column-major array a call for each number. */
static bool cache_stored(data_array *array, size_t size, GError **error)
{
    array->values = checked_alloc(1, size, array->origin, error);
    array->owns_values = true;
    return array->values && data_array_read(array, 0, size, array->values, error);
}

data_feed *feed_load(data_array *array, GError **error)
{
    data_feed *feed = feed_open(array, &GRID_OF_ONE);
    if (feed->values)
        return feed;
    if (!is_planar(feed) || cache_stored(array, feed->item_size, error))
        feed->loaded = checked_alloc(1, feed->item_size, array->origin, error);
    if (feed->loaded && (feed_read(feed, 0, 1, feed->loaded) || feed_check(feed, error))) {
        feed->values = feed->loaded;
        return feed;
    }
    feed_free(feed);
    return nullptr;
}

data_array *feed_load_doubles(data_array *array, GError **error)
{
    data_feed *feed = feed_load(array, error);
    if (!feed)
        return nullptr;
    data_array *copy = data_array_of_doubles(array->origin, &array->shape, error);
    if (copy)
        data_array_decode(array, copy->values, feed->values, extents_count(&array->shape));
    feed_free(feed);
    return copy;
}
