/* Results as the rows of a table: key columns that say which problem it is, then a column for each
 * element of each result. */
#ifndef DATA_ROWS_H
#define DATA_ROWS_H

#include "data/sink.h"

typedef struct {
    char *name;
    size_t result, element;
} row_column;

typedef struct {
    result_set set;
    GPtrArray *keys; /* Names: the columns of --by, else one for each axis of the grid. */
    GArray *columns; /* Of row_column. */
} row_layout;

/* Fails if two names collide. The layout is to be cleared even then. */
bool row_layout_init(row_layout *layout, const result_set *set, GError **error);
void row_layout_clear(row_layout *layout);

/* "beta[0,1]" or "alpha[LABEL]" for an element of a result, then `suffix`. */
char *row_element_name(const result_set *set, const modelc_result *result, size_t element,
                       const char *suffix);
/* Sets `text` to one key of a position: a label if there are groups, else a whole number. */
void row_key(const row_layout *layout, size_t position, size_t key, GString *text);
/* A cell of one of the problems that a sink takes. */
double row_value(const row_layout *layout, const row_column *column, const void *const *arrays,
                 size_t problem);
/* The word for a cell of `status`, else null. */
const char *row_word(const row_layout *layout, const row_column *column, double value);
/* False unless the result is of 64-bit integers, which a double cannot always hold. */
bool row_whole(const row_layout *layout, const row_column *column, const void *const *arrays,
               size_t problem, int64_t *whole);
/* Appends a cell's number so that it reads back exactly. */
void row_append_number(const row_layout *layout, const row_column *column, double value,
                       GString *text);

#endif
