#include "data/stream.h"

#include <isa-l/igzip_lib.h>
#include <string.h>

static constexpr size_t BLOCK_SIZE = 1 << 20;
static constexpr size_t BLOCK_COUNT = 8;
static constexpr size_t DEFLATE_BEST_RATIO = 1032;
/* ISA-L forgets a gzip header's flags between calls, so it is given a header in one piece. */
static constexpr size_t HEADER_ROOM = 4096;

typedef struct {
    char *bytes;
    size_t size; /* Less than BLOCK_SIZE only in the last block. */
    GError *error;
} block;

struct byte_stream {
    input_file *file;
    GThread *thread;
    GAsyncQueue *empty, *full;
    block blocks[BLOCK_COUNT];
    int is_closing;

    /* The thread's. */
    size_t offset;
    struct inflate_state *inflater; /* Null for a plain file. */
    unsigned char *packed;

    /* The caller's. */
    block *current;
    size_t used;
};

static bool starts_gzip(const unsigned char *bytes, size_t size)
{
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

static bool read_plain(byte_stream *stream, void *into, size_t *size, GError **error)
{
    size_t offset = stream->offset;
    *size = MIN(BLOCK_SIZE, stream->file->size - offset);
    stream->offset += *size;
    return input_file_read(stream->file, offset, *size, into, error);
}

static bool refill_inflater(byte_stream *stream, GError **error)
{
    size_t size;
    stream->offset -= stream->inflater->avail_in;
    if (!read_plain(stream, stream->packed, &size, error))
        return false;
    stream->inflater->next_in = stream->packed;
    stream->inflater->avail_in = (uint32_t)size;
    return true;
}

/* A gzip file can be several members in a row, and then zeros. */
static bool begin_member(byte_stream *stream, bool *is_end, GError **error)
{
    struct inflate_state *state = stream->inflater;
    if (state->avail_in < HEADER_ROOM && !refill_inflater(stream, error))
        return false;
    *is_end = state->avail_in == 0 || state->next_in[0] == 0;
    if (!*is_end) {
        isal_inflate_reset(state);
        state->crc_flag = ISAL_GZIP;
    }
    return true;
}

static bool read_gzip(byte_stream *stream, char *into, size_t *size, GError **error)
{
    struct inflate_state *state = stream->inflater;
    for (*size = 0; *size < BLOCK_SIZE;) {
        bool is_end = false;
        if (state->block_state == ISAL_BLOCK_FINISH && !begin_member(stream, &is_end, error))
            return false;
        if (is_end)
            break;
        if (state->avail_in == 0 && !refill_inflater(stream, error))
            return false;
        bool is_starved = state->avail_in == 0;
        state->next_out = (unsigned char *)into + *size;
        state->avail_out = (uint32_t)(BLOCK_SIZE - *size);
        if (isal_inflate(state) != ISAL_DECOMP_OK)
            return FAIL(error, "%s is damaged: its gzip data are not valid", stream->file->path);
        *size = BLOCK_SIZE - state->avail_out;
        if (is_starved && state->avail_out && state->block_state != ISAL_BLOCK_FINISH)
            return FAIL(error, "%s ends early: its gzip data are cut short", stream->file->path);
    }
    return true;
}

static void *work_ahead(void *context)
{
    byte_stream *stream = context;
    for (bool has_more = true; has_more;) {
        block *next = g_async_queue_pop(stream->empty);
        if (g_atomic_int_get(&stream->is_closing))
            break;
        if (!next->bytes)
            next->bytes = g_malloc(BLOCK_SIZE);
        has_more = stream->inflater ? read_gzip(stream, next->bytes, &next->size, &next->error)
                                    : read_plain(stream, next->bytes, &next->size, &next->error);
        has_more = has_more && next->size == BLOCK_SIZE;
        g_async_queue_push(stream->full, next);
    }
    return nullptr;
}

byte_stream *stream_open(input_file *file, GError **error)
{
    unsigned char magic[2];
    size_t size = MIN(sizeof magic, file->size);
    if (!input_file_read(file, 0, size, magic, error))
        return nullptr;

    byte_stream *stream = g_new0(byte_stream, 1);
    stream->file = file;
    if (starts_gzip(magic, size)) {
        stream->packed = g_malloc(BLOCK_SIZE);
        stream->inflater = g_new0(struct inflate_state, 1);
        isal_inflate_init(stream->inflater);
        stream->inflater->crc_flag = ISAL_GZIP;
    }
    stream->empty = g_async_queue_new();
    stream->full = g_async_queue_new();
    for (size_t k = 0; k < BLOCK_COUNT; k++)
        g_async_queue_push(stream->empty, &stream->blocks[k]);
    stream->thread = g_thread_new("read", work_ahead, stream);
    return stream;
}

bool stream_is_gzip(const byte_stream *stream)
{
    return stream->inflater != nullptr;
}

bool stream_can_hold(const byte_stream *stream, size_t size)
{
    input_file *file = stream->file;
    if (!stream->inflater)
        return size <= file->size;
    if (size / DEFLATE_BEST_RATIO > file->size)
        return false;
    uint32_t last_member_size;
    if (input_file_read(file, file->size - sizeof last_member_size, sizeof last_member_size,
                        &last_member_size, nullptr) &&
        GUINT32_FROM_LE(last_member_size) == (uint32_t)size)
        return true;
    g_autoptr(byte_stream) trial = stream_open(file, nullptr);
    return trial && stream_read(trial, nullptr, size, nullptr);
}

bool stream_may_go_on(const byte_stream *stream)
{
    return stream->used == BLOCK_SIZE;
}

bool stream_next(byte_stream *stream, size_t most, char **bytes, size_t *size, GError **error)
{
    if (!stream->current || stream->used == BLOCK_SIZE) {
        if (stream->current)
            g_async_queue_push_front(stream->empty, stream->current);
        stream->current = g_async_queue_pop(stream->full);
        stream->used = 0;
    }
    if (stream->current->error)
        return FAIL(error, "%s", stream->current->error->message);
    *bytes = stream->current->bytes + stream->used;
    *size = MIN(most, stream->current->size - stream->used);
    stream->used += *size;
    return true;
}

bool stream_read(byte_stream *stream, void *into, size_t size, GError **error)
{
    char *bytes;
    for (size_t done = 0, got; done < size; done += got) {
        if (!stream_next(stream, size - done, &bytes, &got, error))
            return false;
        if (got == 0)
            return FAIL(error, "%s ends early: it holds less than its header says",
                        stream->file->path);
        if (into)
            memcpy((char *)into + done, bytes, got);
    }
    return true;
}

bool stream_finish(byte_stream *stream, GError **error)
{
    char *bytes;
    for (size_t size = 1; size;)
        if (!stream_next(stream, SIZE_MAX, &bytes, &size, error))
            return false;
    return true;
}

bool stream_begin_text(byte_stream *stream, char **bytes, size_t *size, GError **error)
{
    if (!stream_next(stream, SIZE_MAX, bytes, size, error))
        return false;
    if (memchr(*bytes, 0, *size))
        return FAIL(error, "%s is binary or UTF-16, not UTF-8 text; save it as UTF-8",
                    stream->file->path);
    while (*size >= 3 && !memcmp(*bytes, "\xef\xbb\xbf", 3)) {
        *bytes += 3;
        *size -= 3;
    }
    return true;
}

void stream_free(byte_stream *stream)
{
    g_atomic_int_set(&stream->is_closing, true);
    g_async_queue_push(stream->empty, stream->blocks); /* Only to wake the thread. */
    g_thread_join(stream->thread);
    for (size_t k = 0; k < BLOCK_COUNT; k++) {
        g_free(stream->blocks[k].bytes);
        g_clear_error(&stream->blocks[k].error);
    }
    g_async_queue_unref(stream->empty);
    g_async_queue_unref(stream->full);
    g_free(stream->inflater);
    g_free(stream->packed);
    g_free(stream);
}
