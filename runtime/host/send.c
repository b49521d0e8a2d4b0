/* Small problems are packed whole, and other lanes work meanwhile. Large ones go in pieces, on
 * several threads: straight into a CPU's buffer, or through a little pinned memory to a GPU's. */
#include "runtime/host/send.h"

#include "base/rounding.h"

#include <string.h>

enum { LARGE_PROBLEM_BYTES = 4 << 20, PIECE_BYTES = 2 << 20, BLOCK_BYTES = 16 << 10 };

/* One problem's numbers of one column, as `rows` of `width`. The device has them transposed. */
typedef struct {
    Trip *trip;
    char *mapped; /* The whole of the device's buffer, or null. */
    const modelc_input *input;
    const char *from;
    modelc_type type;
    size_t offset, rows, width, rows_a_piece;
    cl_int status;
} Sending;

static void transpose(const char *from, size_t rows, size_t width, size_t size, char *into,
                      size_t pitch)
{
#define TRANSPOSE(type)                                                                            \
    if (size == sizeof(type))                                                                      \
        for (size_t column = 0; column < width; column++)                                          \
            for (size_t row = 0; row < rows; row++)                                                \
                ((type *)(into + column * pitch))[row] = ((const type *)from)[row * width + column];
    TRANSPOSE(uint8_t)
    TRANSPOSE(uint16_t)
    TRANSPOSE(uint32_t)
    TRANSPOSE(uint64_t)
}

static void fill(const Sending *sending, size_t first, size_t rows, char *into, size_t pitch)
{
    enum { FEWEST_ROWS = 16 };
    size_t width = sending->width, size = modelc_type_size(sending->type);
    size_t row_bytes = width * modelc_type_size(sending->input->type);
    const char *from = sending->from + first * row_bytes;
    if (width == 1) {
        convert_input(sending->input, from, rows, sending->type, into);
        return;
    }
    size_t most = MAX(BLOCK_BYTES / (width * size), FEWEST_ROWS);
    char *block = g_malloc(most * width * size);
    for (size_t done = 0; done < rows; done += most) {
        size_t now = MIN(most, rows - done);
        convert_input(sending->input, from + done * row_bytes, now * width, sending->type, block);
        transpose(block, now, width, size, into + done * size, pitch);
    }
    g_free(block);
}

static cl_int stage(const Sending *sending, size_t first, size_t rows, Buffer *piece)
{
    const Trip *trip = sending->trip;
    size_t size = modelc_type_size(sending->type), offset = sending->offset + first * size;
    cl_command_queue queue = trip->lane->queue;
    cl_mem memory = trip->buffers->inputs.memory;
    cl_int status = buffer_reserve(trip->device, trip->lane, piece, PIECE_BYTES, true);
    if (status != CL_SUCCESS)
        return status;
    fill(sending, first, rows, piece->host, rows * size);
    /* A blocking write would hold up the other threads. */
    cl_event sent;
    if (sending->width == 1)
        status = clEnqueueWriteBuffer(queue, memory, CL_FALSE, offset, rows * size, piece->host, 0,
                                      nullptr, &sent);
    else
        status = clEnqueueWriteBufferRect(
            queue, memory, CL_FALSE, (size_t[]){offset, 0, 0}, (size_t[]){0, 0, 0},
            (size_t[]){rows * size, sending->width, 1}, sending->rows * size, 0, rows * size, 0,
            piece->host, 0, nullptr, &sent);
    if (status != CL_SUCCESS)
        return status;
    status = clWaitForEvents(1, &sent);
    clReleaseEvent(sent);
    return status;
}

static void send_piece(void *context, size_t part, int thread)
{
    Sending *sending = context;
    size_t first = part * sending->rows_a_piece, size = modelc_type_size(sending->type);
    size_t rows = MIN(sending->rows_a_piece, sending->rows - first);
    if (sending->mapped) {
        fill(sending, first, rows, sending->mapped + sending->offset + first * size,
             sending->rows * size);
        return;
    }
    cl_int status = stage(sending, first, rows, &sending->trip->lane->pieces[thread]);
    if (status != CL_SUCCESS)
        g_atomic_int_set(&sending->status, status);
}

static bool send_column(Trip *trip, const Columns *columns, const Column *column, size_t offset,
                        void *mapped)
{
    modelc_type type = sent_type(column, trip->pass->plan.is_double);
    size_t width = MAX(column->transposed_width, 1), size = modelc_type_size(type);
    for (size_t k = 0; k < trip->selection.count; k++) {
        size_t problem = problem_at(trip->selection, k);
        size_t numbers = column_numbers(columns, column, problem, 1);
        g_autofree char *read = nullptr;
        const char *from = column_stored(columns, column, problem, 1, &read, trip->error);
        if (!from)
            return false;
        Sending sending = {trip,
                           mapped,
                           &column->input,
                           from,
                           type,
                           offset,
                           numbers / width,
                           width,
                           .rows_a_piece = PIECE_BYTES / (width * size)};
        in_parallel(PARTS_OF(sending.rows, sending.rows_a_piece), send_piece, &sending);
        if (!trip_succeeded(trip, sending.status, "sending inputs"))
            return false;
        offset += numbers * size;
    }
    return true;
}

static bool send_in_pieces(Trip *trip, const Columns *columns, size_t bytes)
{
    cl_command_queue queue = trip->lane->queue;
    cl_mem memory = trip->buffers->inputs.memory;
    size_t head_bytes = chunk_head_bytes(columns, trip->selection);
    g_autofree uint64_t *head = g_malloc0(head_bytes);
    chunk_pack_head(columns, trip->selection, trip->pass->plan.is_double, (char *)head);
    cl_int status = CL_SUCCESS;
    char *mapped = trip->device->info.is_gpu
                       ? nullptr
                       : clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION,
                                            0, bytes, 0, nullptr, nullptr, &status);
    bool is_sent = trip_succeeded(trip, status, "clEnqueueMapBuffer");
    for (size_t k = 0; k < columns->column_count && is_sent; k++)
        is_sent =
            send_column(trip, columns, &columns->columns[k], head[SECTION_INPUTS + k], mapped);
    if (mapped)
        is_sent &= CALL(clEnqueueUnmapMemObject, queue, memory, mapped, 0, nullptr, nullptr);
    return is_sent && CALL(clEnqueueWriteBuffer, queue, memory, CL_TRUE, 0, head_bytes, head, 0,
                           nullptr, nullptr);
}

bool send_inputs(Trip *trip, const Columns *columns)
{
    bool is_double = trip->pass->plan.is_double;
    Buffer *inputs = &trip->buffers->inputs;
    size_t bytes = chunk_bytes(columns, trip->selection, is_double);
    bool is_in_pieces = bytes / trip->selection.count >= LARGE_PROBLEM_BYTES;
    for (size_t k = 0; k < columns->column_count; k++)
        is_in_pieces |= columns->columns[k].transposed_width > 0;
    if (!trip_reserve(trip, inputs, bytes, !is_in_pieces))
        return false;
    if (is_in_pieces)
        return send_in_pieces(trip, columns, bytes);
    return chunk_pack(columns, trip->selection, is_double, inputs->host, trip->error) &&
           CALL(clEnqueueWriteBuffer, trip->lane->queue, inputs->memory, CL_FALSE, 0, bytes,
                inputs->host, 0, nullptr, nullptr);
}
