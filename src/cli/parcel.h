/* The results of some problems, on their way from a device to the outputs. */
#ifndef CLI_PARCEL_H
#define CLI_PARCEL_H

#include "data/checked.h"
#include "public/modelc.h"

/* What the library's report says of some problems. */
typedef struct {
    size_t status_counts[MODELC_STATUS_COUNT], redone;
    double kernel_seconds, chain_seconds;
} run_tally;

void tally_add(run_tally *sum, const run_tally *part);

typedef struct {
    size_t first, count;
} problem_range;

/* The results of a range. `arrays` is as for a modelc_writer. */
typedef struct {
    problem_range range;
    run_tally tally;
    const void *const *arrays;
} result_parcel;

/* The bytes of `count` problems' results, and where each result starts among them at `bytes`. */
size_t parcel_bytes(const modelc_result *results, size_t result_count, size_t count);
const void **parcel_arrays(const modelc_result *results, size_t result_count, size_t count,
                           const char *bytes);
/* A copy of its arrays in that form, for g_free. */
char *parcel_pack(const modelc_result *results, size_t result_count, const result_parcel *parcel,
                  GError **error);

#endif
