#include "runtime/host/chunk.h"

#include "base/rounding.h"
#include "runtime/kernels/contract.h"

#include <glib.h>
#include <stdint.h>

/* A warp then reads whole lines of a GPU's cache. */
enum { ALIGNMENT = 256, BLOCK = 1024 };

modelc_type sent_type(const Column *column, bool is_double)
{
    if (column->input.scale != 0 || column->input.type == MODELC_FLOAT64)
        return is_double ? MODELC_FLOAT64 : MODELC_FLOAT32;
    return column->input.type;
}

size_t column_numbers(const Columns *columns, const Column *column, size_t first, size_t count)
{
    bool is_ragged = column->input.layout == MODELC_RAGGED && columns->row_starts;
    return column->length *
           (is_ragged ? columns->row_starts[first + count] - columns->row_starts[first] : count);
}

void convert_input(const modelc_input *input, const char *from, size_t count, modelc_type type,
                   char *into)
{
    if (input->scale == 0) {
        modelc_convert(into, type, from, input->type, count);
        return;
    }
    double block[BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t now = MIN(count - done, BLOCK);
        modelc_convert(block, MODELC_FLOAT64, from + done * modelc_type_size(input->type),
                       input->type, now);
        for (size_t k = 0; k < now; k++)
            block[k] = block[k] * input->scale + input->offset;
        modelc_convert(into + done * modelc_type_size(type), type, block, MODELC_FLOAT64, now);
    }
}

static bool read_stored(const modelc_input *input, size_t first, size_t count, void *into,
                        char **error)
{
    if (into && input->read(input->read_context, first, count, into))
        return true;
    if (error)
        *error = g_strdup_printf("cannot read `%s`%s%s", input->name, input->origin ? " from " : "",
                                 input->origin ? input->origin : "");
    return false;
}

const char *column_stored(const Columns *columns, const Column *column, size_t first, size_t count,
                          char **read, char **error)
{
    const modelc_input *input = &column->input;
    size_t size = modelc_type_size(input->type);
    if (input->values)
        return (const char *)input->values + column_numbers(columns, column, 0, first) * size;
    if (column->common && count == 1)
        return column->common;
    *read = g_try_malloc_n(column_numbers(columns, column, first, count), size);
    return read_stored(input, first, count, *read, error) ? *read : nullptr;
}

bool column_read(const Columns *columns, const Column *column, size_t first, size_t count,
                 modelc_type type, void *into, char **error)
{
    const modelc_input *input = &column->input;
    if (!input->values && type == input->type && input->scale == 0)
        return read_stored(input, first, count, into, error);
    g_autofree char *read = nullptr;
    const char *stored = column_stored(columns, column, first, count, &read, error);
    if (stored)
        convert_input(input, stored, column_numbers(columns, column, first, count), type, into);
    return stored != nullptr;
}

size_t problem_at(Selection selection, size_t k)
{
    return selection.first + (selection.offsets ? selection.offsets[k] : k);
}

/* How many neighbouring problems the selection has from its k-th. */
static size_t run_length(Selection selection, size_t k)
{
    if (!selection.offsets)
        return selection.count - k;
    size_t length = 1;
    while (k + length < selection.count &&
           selection.offsets[k + length] == selection.offsets[k] + length)
        length++;
    return length;
}

static size_t header_bytes(const Columns *columns)
{
    return ROUND_UP((SECTION_INPUTS + columns->column_count) * sizeof(uint64_t), ALIGNMENT);
}

static size_t row_bytes(const Columns *columns, Selection selection)
{
    return columns->row_starts ? ROUND_UP((selection.count + 1) * sizeof(uint64_t), ALIGNMENT) : 0;
}

static size_t position_bytes(const Columns *columns, Selection selection)
{
    bool are_listed = columns->sends_positions && (columns->positions || selection.offsets);
    return are_listed ? ROUND_UP(selection.count * sizeof(uint64_t), ALIGNMENT) : 0;
}

size_t chunk_head_bytes(const Columns *columns, Selection selection)
{
    return header_bytes(columns) + row_bytes(columns, selection) +
           position_bytes(columns, selection);
}

static size_t section_bytes(const Columns *columns, const Column *column, Selection selection,
                            bool is_double)
{
    size_t numbers = 0;
    for (size_t k = 0, length; k < selection.count; k += length) {
        length = run_length(selection, k);
        numbers += column_numbers(columns, column, problem_at(selection, k), length);
    }
    return ROUND_UP(numbers * modelc_type_size(sent_type(column, is_double)), ALIGNMENT);
}

size_t chunk_bytes(const Columns *columns, Selection selection, bool is_double)
{
    size_t bytes = chunk_head_bytes(columns, selection);
    for (size_t number = 0; number < columns->column_count; number++)
        bytes += section_bytes(columns, &columns->columns[number], selection, is_double);
    return bytes;
}

void chunk_pack_head(const Columns *columns, Selection selection, bool is_double, char *into)
{
    uint64_t *sections = (uint64_t *)into;
    size_t at = sections[SECTION_ROWS] = header_bytes(columns);
    if (columns->row_starts) {
        uint64_t *rows = (uint64_t *)(into + at);
        rows[0] = 0;
        for (size_t k = 0; k < selection.count; k++) {
            const size_t *start = columns->row_starts + problem_at(selection, k);
            rows[k + 1] = rows[k] + start[1] - start[0];
        }
    }
    at += row_bytes(columns, selection);
    sections[SECTION_FIRST] = selection.first;
    sections[SECTION_POSITIONS] = position_bytes(columns, selection) ? at : 0;
    for (size_t k = 0; k < selection.count && sections[SECTION_POSITIONS]; k++) {
        size_t problem = problem_at(selection, k);
        ((uint64_t *)(into + at))[k] = columns->positions ? columns->positions[problem] : problem;
    }
    at += position_bytes(columns, selection);
    for (size_t number = 0; number < columns->column_count; number++) {
        sections[SECTION_INPUTS + number] = at;
        at += section_bytes(columns, &columns->columns[number], selection, is_double);
    }
}

bool chunk_pack(const Columns *columns, Selection selection, bool is_double, char *into,
                char **error)
{
    chunk_pack_head(columns, selection, is_double, into);
    for (size_t number = 0; number < columns->column_count; number++) {
        const Column *column = &columns->columns[number];
        modelc_type type = sent_type(column, is_double);
        size_t at = ((const uint64_t *)into)[SECTION_INPUTS + number];
        for (size_t k = 0, length; k < selection.count; k += length) {
            length = run_length(selection, k);
            if (!column_read(columns, column, problem_at(selection, k), length, type, into + at,
                             error))
                return false;
            at += column_numbers(columns, column, problem_at(selection, k), length) *
                  modelc_type_size(type);
        }
    }
    return true;
}
