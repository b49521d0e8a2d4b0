/* A file's bytes in order, inflated if it is gzipped. A thread works ahead of the caller. */
#ifndef DATA_STREAM_H
#define DATA_STREAM_H

#include "data/input_file.h"

typedef struct byte_stream byte_stream;

byte_stream *stream_open(input_file *file, GError **error);
bool stream_is_gzip(const byte_stream *stream);
/* Whether the file's stream can be `size` bytes long. For gzip, a size that its last bytes do not
 * confirm is checked by inflating it. */
bool stream_can_hold(const byte_stream *stream, size_t size);
/* Lends up to `most` bytes, which the caller may change, until the next call. None at the end. */
bool stream_next(byte_stream *stream, size_t most, char **bytes, size_t *size, GError **error);
/* Whether bytes may follow those of a stream_next that asked for all there were. */
bool stream_may_go_on(const byte_stream *stream);
/* Reads exactly `size` bytes, or skips them if `into` is null. */
bool stream_read(byte_stream *stream, void *into, size_t size, GError **error);
/* Skips to the end, where gzip's checksum shows whether what was read is right. */
bool stream_finish(byte_stream *stream, GError **error);
/* Like stream_next, for the start of a text: drops a byte-order mark, and refuses all but UTF-8. */
bool stream_begin_text(byte_stream *stream, char **bytes, size_t *size, GError **error);
void stream_free(byte_stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(byte_stream, stream_free)

#endif
