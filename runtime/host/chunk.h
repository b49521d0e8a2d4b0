/* Some of a batch's problems, laid out as runtime/kernels/contract.h says. */
#ifndef HOST_CHUNK_H
#define HOST_CHUNK_H

#include "public/modelc.h"

/* An input that differs by problem. */
typedef struct {
    modelc_input input;
    size_t length;           /* Numbers a problem; if it is ragged, a row. */
    const char *common;      /* If set, the numbers that `input.read` gives for every problem. */
    size_t transposed_width; /* If not 0, rows of so many numbers are sent column by column. */
} Column;

typedef struct {
    size_t problem_count;
    const size_t *row_starts; /* Null unless some column is ragged. */
    const Column *columns;
    size_t column_count;
    const size_t *positions; /* Before masking, or null if they count up from 0. */
    bool sends_positions;    /* Only random numbers need them. */
} Columns;

/* Problems first, first + 1, ...; or, with `offsets`, first + offsets[0], first + offsets[1], ...
 */
typedef struct {
    size_t first, count;
    const unsigned *offsets;
} Selection;

/* Integers travel as they are stored, and so do reals that the kernel's precision can hold. */
modelc_type sent_type(const Column *column, bool is_double);

size_t problem_at(Selection selection, size_t k);
/* The head is all that precedes the inputs. */
size_t chunk_head_bytes(const Columns *columns, Selection selection);
void chunk_pack_head(const Columns *columns, Selection selection, bool is_double, char *into);
size_t chunk_bytes(const Columns *columns, Selection selection, bool is_double);
bool chunk_pack(const Columns *columns, Selection selection, bool is_double, char *into,
                char **error);
/* The column's numbers for problems [first, first + count), scaled and converted to `type`. */
bool column_read(const Columns *columns, const Column *column, size_t first, size_t count,
                 modelc_type type, void *into, char **error);
/* The same as they are stored. If they had to be read, they are in `*read`, for g_free. */
const char *column_stored(const Columns *columns, const Column *column, size_t first, size_t count,
                          char **read, char **error);
/* Scales and converts stored numbers. */
void convert_input(const modelc_input *input, const char *from, size_t count, modelc_type type,
                   char *into);
size_t column_numbers(const Columns *columns, const Column *column, size_t first, size_t count);

#endif
