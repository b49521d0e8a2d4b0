/* Where results go as they arrive. */
#ifndef DATA_SINK_H
#define DATA_SINK_H

#include "data/groups.h"

typedef struct {
    const problem_grid *grid;
    const row_groups *groups; /* Or null. */
    const modelc_result *results;
    size_t count;
    const GPtrArray *levels;       /* As in bound_data, or null. */
    const GPtrArray *whole_images; /* The same. */
} result_set;

typedef struct result_sink result_sink;

/* The first member of each kind of sink. */
struct result_sink {
    /* Takes `count` positions, in order and with none left out. `arrays` is as for a modelc_writer,
     * or null for positions that are masked out. */
    bool (*take)(result_sink *sink, size_t position, size_t count, const void *const *arrays,
                 GError **error);
    bool (*finish)(result_sink *sink, GError **error);
    void (*free)(result_sink *sink);
    result_set set;
    size_t taken;    /* Positions so far. */
    size_t received; /* The problems among them. */
    char **held;     /* If it keeps results in memory until the end, each one's array. Else null. */
};

/* Passes on what a modelc_writer receives. */
bool sink_write(result_sink *sink, size_t first, size_t count, const void *const *arrays,
                GError **error);
/* Goes on after so many problems, which its files or its held arrays have already. */
void sink_skip(result_sink *sink, size_t count);
/* After the last problem. */
bool sink_finish(result_sink *sink, GError **error);
void sink_free(result_sink *sink);

/* "_se" for "beta_se", and "" for "beta". */
const char *result_suffix(const modelc_result *result);
/* Bytes a problem. */
size_t result_size(const modelc_result *result);
/* For one problem. */
extents result_shape(const modelc_result *result);
/* The grid's axes, then the result's. */
extents result_extents(const result_set *set, const modelc_result *result);
/* Fills `count` numbers with what masked-out problems get: NaN, or 0 for integers. */
void result_fill_blank(const modelc_result *result, void *into, size_t count);

#endif
