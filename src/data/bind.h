/* Binds what the command line names to a model's variables, as one batch. */
#ifndef DATA_BIND_H
#define DATA_BIND_H

#include "data/catalog.h"
#include "data/columns.h"
#include "data/feed.h"
#include "data/groups.h"

/* Lists end in null. Anything may be null. */
typedef struct {
    char *const *data;  /* FILE, DIR/ or NAME=SOURCE. */
    char *const *fix;   /* NAME=SOURCE. */
    char *const *start; /* NAME=SOURCE. */
    char *const *by;
    const char *mask;
    const char *from;
    bool wants_checksums;
    bool wants_positions; /* For random numbers. */
    /* Observed data may then be left out, `from` fixes parameters, and if no other input has a
     * batch then `from`, `problems` or `mask` gives one. */
    bool is_simulation;
    /* The same for observed data and `from`, which can also hold draws for each problem. */
    bool is_evaluation;
    bool needs_no_data; /* Any may be left out. */
    size_t problems;    /* Or 0. */
} bind_request;

/* One variable's input. */
typedef struct {
    const modelc_variable *variable;
    data_array *array;            /* Null if it has none. */
    const data_table *table;      /* Set while the array's first axis is that table's rows. */
    const data_table *wide_table; /* For NAME=:*. */
    file_format format;           /* FORMAT_NONE if the array's axes are beyond doubt. */
    modelc_role role;
    modelc_layout layout;
    data_feed *feed;
} input_binding;

typedef struct {
    input_catalog *catalog;
    input_binding *bindings; /* One for each variable, in the model's order. */
    size_t binding_count;
    const data_table *main_table;
    data_table *wide_headers; /* The labels of a wide table's problems, a row each, or null. */
    row_groups *groups;       /* Null without --by or a wide table. */
    GPtrArray *levels;        /* A label_list for each size that `level` data give. */
    GPtrArray *whole_images;  /* Of the images that are bound whole, one of each spatial shape. */
    problem_grid grid;
    bool is_simulation, is_evaluation, needs_no_data;

    modelc_batch batch;
    GArray *inputs;
    size_t *picked_row_starts, *positions;
} bound_data;

/* Whether this parameter or these data are rightly not given. A simulation makes them up. */
bool is_left_out(const bound_data *bound, const input_binding *binding);

/* The columns that results have for the binding's variable. */
table_quantity binding_quantity(const bound_data *bound, const input_binding *binding,
                                const char *suffix);

/* Borrows the model and the request's strings. Images are still being read when it returns. */
bound_data *bind_data(const modelc_model *model, const bind_request *request, GError **error);
/* Waits for the images. False if an input could not be read, then or during a run. */
bool bound_data_check(const bound_data *bound, GError **error);
void bound_data_free(bound_data *bound);

#endif
