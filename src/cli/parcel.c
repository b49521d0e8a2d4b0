#include "cli/parcel.h"

#include "data/sink.h"

#include <string.h>

void tally_add(run_tally *sum, const run_tally *part)
{
    for (size_t code = 0; code < MODELC_STATUS_COUNT; code++)
        sum->status_counts[code] += part->status_counts[code];
    sum->redone += part->redone;
    sum->kernel_seconds += part->kernel_seconds;
    sum->chain_seconds += part->chain_seconds;
}

static size_t aligned_bytes(const modelc_result *result, size_t count)
{
    return (count * result_size(result) + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

size_t parcel_bytes(const modelc_result *results, size_t result_count, size_t count)
{
    size_t bytes = 0;
    for (size_t k = 0; k < result_count; k++)
        bytes += aligned_bytes(&results[k], count);
    return bytes;
}

const void **parcel_arrays(const modelc_result *results, size_t result_count, size_t count,
                           const char *bytes)
{
    const void **arrays = g_new(const void *, result_count);
    for (size_t k = 0; k < result_count; bytes += aligned_bytes(&results[k++], count))
        arrays[k] = bytes;
    return arrays;
}

char *parcel_pack(const modelc_result *results, size_t result_count, const result_parcel *parcel,
                  GError **error)
{
    size_t count = parcel->range.count;
    char *bytes =
        checked_alloc(1, parcel_bytes(results, result_count, count), "the results", error);
    for (size_t k = 0, at = 0; bytes && k < result_count; at += aligned_bytes(&results[k++], count))
        memcpy(bytes + at, parcel->arrays[k], count * result_size(&results[k]));
    return bytes;
}
