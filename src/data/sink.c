#include "data/sink.h"

#include <math.h>
#include <string.h>

const char *result_suffix(const modelc_result *result)
{
    return result->name + strlen(result->subject);
}

size_t result_size(const modelc_result *result)
{
    return result->length * modelc_type_size(result->type);
}

extents result_shape(const modelc_result *result)
{
    return extents_of(result->shape, result->rank);
}

extents result_extents(const result_set *set, const modelc_result *result)
{
    extents item = result_shape(result);
    return extents_join(&set->grid->shape, &item);
}

void result_fill_blank(const modelc_result *result, void *into, size_t count)
{
    size_t size = modelc_type_size(result->type), total = count * size;
    if (result->type != MODELC_FLOAT32 && result->type != MODELC_FLOAT64) {
        memset(into, 0, total);
        return;
    }
    modelc_convert(into, result->type, &(double){NAN}, MODELC_FLOAT64, MIN(count, 1));
    for (size_t filled = size; filled < total; filled *= 2)
        memcpy((char *)into + filled, into, MIN(filled, total - filled));
}

static bool advance(result_sink *sink, size_t end, const void *const *arrays, GError **error)
{
    size_t position = sink->taken;
    sink->taken = end;
    bool is_taken = end == position || sink->take(sink, position, end - position, arrays, error);
    sink->received += arrays ? end - position : 0;
    return is_taken;
}

void sink_skip(result_sink *sink, size_t count)
{
    sink->received = count;
    sink->taken = count ? grid_position(sink->set.grid, count - 1) + 1 : 0;
}

bool sink_write(result_sink *sink, size_t first, size_t count, const void *const *arrays,
                GError **error)
{
    const result_set *set = &sink->set;
    const void **parts = g_new(const void *, set->count);
    size_t last = grid_position(set->grid, first + count - 1);
    bool is_written = true;
    for (size_t done = 0; is_written && done < count;) {
        grid_run run = {.end = sink->taken};
        grid_next_run(set->grid, &run);
        run.end = MIN(run.end, last + 1);
        for (size_t k = 0; k < set->count; k++)
            parts[k] = (const char *)arrays[k] + done * result_size(&set->results[k]);
        is_written =
            advance(sink, run.start, nullptr, error) && advance(sink, run.end, parts, error);
        done += run.end - run.start;
    }
    g_free(parts);
    return is_written;
}

bool sink_finish(result_sink *sink, GError **error)
{
    return advance(sink, sink->set.grid->size, nullptr, error) &&
           (!sink->finish || sink->finish(sink, error));
}

void sink_free(result_sink *sink)
{
    sink->free(sink);
}
