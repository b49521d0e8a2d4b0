/* The file is a Header, each result's ResultPlace, the work buffers, the results, and an MD5 sum of
 * all those. */
#include "runtime/host/snapshot.h"

#include "base/embedded.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define FORMAT "modelc chains"
enum { FORMAT_VERSION = 1, DIGEST_BYTES = 16, PIECE_BYTES = 8 << 20 };

typedef struct {
    char format[16];
    uint64_t version;
    uint8_t chains[DIGEST_BYTES]; /* Of all that sets their course. */
    /* Either shows that the buffers mean the same. The number of draws can change the source. */
    uint8_t source[DIGEST_BYTES], build_and_device[DIGEST_BYTES];
    uint64_t draws, iterations;
    uint64_t work_bytes[WORK_COUNT], result_bytes;
} Header;

static void digest_into(uint8_t *digest, GChecksum *sum)
{
    g_checksum_get_digest(sum, digest, &(gsize){DIGEST_BYTES});
    g_checksum_reset(sum);
}

static Header header_of(const Trip *trip)
{
    const KernelPlan *plan = &trip->pass->plan;
    const Options *options = &trip->options;
    Selection selection = trip->selection;
    Header header = {FORMAT, FORMAT_VERSION, .draws = (uint64_t)options->draws,
                     .iterations = (uint64_t)options->last, .result_bytes = trip->result_bytes};
    for (Work work = 0; work < WORK_COUNT; work++)
        header.work_bytes[work] = work == WORK_SORTING ? 0 : trip->work_bytes[work];
    g_autofree char *course = g_strdup_printf(
        "%d %zu %zu %u %u %d %d %d %d %zu %zu %zu %zu", plan->is_double, selection.first,
        selection.count, options->seed_low, options->seed_high, options->chains, options->warmup,
        options->thin, options->rows, plan->launches[0].items, trip->work_bytes[WORK_STATES],
        trip->work_bytes[WORK_SCRATCH], trip->place_count);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(sum, (const guchar *)course, -1);
    if (selection.offsets)
        g_checksum_update(sum, (const guchar *)selection.offsets,
                          (gssize)(selection.count * sizeof *selection.offsets));
    digest_into(header.chains, sum);
    g_checksum_update(sum, (const guchar *)plan->launches[0].source, -1);
    digest_into(header.source, sum);
    g_checksum_update(sum, (const guchar *)embedded_text("sources.sum"), -1);
    g_checksum_update(sum, (const guchar *)trip->device->info.name, -1);
    digest_into(header.build_and_device, sum);
    return header;
}

static size_t file_bytes(const Header *header, const Trip *trip)
{
    size_t bytes = sizeof *header + trip->place_count * sizeof(ResultPlace) + DIGEST_BYTES;
    for (Work work = 0; work < WORK_COUNT; work++)
        bytes += header->work_bytes[work];
    return bytes + header->result_bytes;
}

size_t snapshot_bytes(const Trip *trip)
{
    return trip->selection.count * plan_work_bytes(&trip->pass->plan) + trip->result_bytes;
}

typedef struct {
    Trip *trip;
    FILE *file;
    GChecksum *sum;
} Saving;

static bool put(const Saving *saving, const void *bytes, size_t size)
{
    g_checksum_update(saving->sum, bytes, (gssize)size);
    return fwrite(bytes, 1, size, saving->file) == size;
}

static bool put_buffer(const Saving *saving, const Buffer *buffer, size_t size)
{
    Trip *trip = saving->trip;
    g_autofree char *piece = g_malloc(MIN(size, PIECE_BYTES));
    for (size_t done = 0; done < size; done += PIECE_BYTES) {
        size_t now = MIN(size - done, PIECE_BYTES);
        if (!CALL(clEnqueueReadBuffer, trip->lane->queue, buffer->memory, CL_TRUE, done, now, piece,
                  0, nullptr, nullptr) ||
            !put(saving, piece, now))
            return false;
    }
    return true;
}

static bool put_all(Trip *trip, FILE *file)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    Saving saving = {trip, file, sum};
    Header header = header_of(trip);
    bool is_put = put(&saving, &header, sizeof header) &&
                  put(&saving, trip->places, trip->place_count * sizeof(ResultPlace));
    for (Work work = 0; work < WORK_COUNT && is_put; work++)
        is_put = put_buffer(&saving, &trip->buffers->work[work], header.work_bytes[work]);
    if (!is_put || !put_buffer(&saving, &trip->buffers->results, header.result_bytes))
        return false;
    uint8_t digest[DIGEST_BYTES];
    digest_into(digest, sum);
    return put(&saving, digest, sizeof digest) && fflush(file) == 0 && fsync(fileno(file)) == 0;
}

bool snapshot_save(Trip *trip, const char *path)
{
    g_autofree char *partial = g_strconcat(path, ".part", nullptr);
    FILE *file = fopen(partial, "wbe");
    int cause = file && put_all(trip, file) ? 0 : errno ? errno : EIO;
    if (file && fclose(file) != 0 && !cause)
        cause = errno;
    if (!cause && g_rename(partial, path) != 0)
        cause = errno;
    if (!cause)
        return true;
    g_unlink(partial);
    if (!*trip->error)
        *trip->error = g_strdup_printf("cannot write %s: %s", path, g_strerror(cause));
    return false;
}

static bool can_continue(const Trip *trip, const char *bytes, size_t size)
{
    Header wanted = header_of(trip);
    const Header *found = (const Header *)bytes;
    if (size < sizeof *found || memcmp(found, &wanted, offsetof(Header, source)) != 0 ||
        found->draws > wanted.draws || size != file_bytes(found, trip) ||
        (found->draws == wanted.draws
             ? memcmp(found->source, wanted.source, DIGEST_BYTES)
             : memcmp(found->build_and_device, wanted.build_and_device, DIGEST_BYTES)) != 0)
        return false;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(sum, (const guchar *)bytes, (gssize)(size - DIGEST_BYTES));
    uint8_t digest[DIGEST_BYTES];
    digest_into(digest, sum);
    return memcmp(digest, bytes + size - DIGEST_BYTES, DIGEST_BYTES) == 0;
}

static bool send_bytes(Trip *trip, const Buffer *buffer, size_t offset, const char *from,
                       size_t size)
{
    return !size || CALL(clEnqueueWriteBuffer, trip->lane->queue, buffer->memory, CL_TRUE, offset,
                         size, from, 0, nullptr, nullptr);
}

/* Rows that each hold one chain's draws after another's, and then a tail. */
typedef struct {
    size_t count;
    size_t saved_chain_bytes, chain_bytes, tail_bytes;
} Rows;

/* Leaves room after each chain for the draws to come. */
static bool send_rows(Trip *trip, const Buffer *buffer, size_t offset, const char *from, Rows rows)
{
    size_t chains = (size_t)trip->options.chains;
    size_t row_bytes = chains * rows.chain_bytes + rows.tail_bytes;
    size_t most = MIN(PIECE_BYTES / row_bytes + 1, rows.count);
    char *piece = g_try_malloc0_n(most, row_bytes);
    if (!piece)
        return trip_succeeded(trip, CL_OUT_OF_HOST_MEMORY, "restoring chains");
    bool is_sent = true;
    for (size_t done = 0; done < rows.count && is_sent; done += most) {
        size_t now = MIN(rows.count - done, most);
        for (size_t row = 0; row < now; row++, from += rows.tail_bytes)
            for (size_t chain = 0; chain < chains; chain++, from += rows.saved_chain_bytes)
                memcpy(piece + row * row_bytes + chain * rows.chain_bytes, from,
                       rows.saved_chain_bytes);
        is_sent = send_bytes(trip, buffer, offset + done * row_bytes, piece, now * row_bytes);
    }
    g_free(piece);
    return is_sent;
}

/* As runtime/kernels/record.cl lays them out. */
static bool send_fewer_draws(Trip *trip, const char *from, size_t saved_draws)
{
    size_t real = trip->pass->plan.is_double ? sizeof(double) : sizeof(float);
    return send_rows(trip, &trip->buffers->work[WORK_DRAWS], 0, from,
                     (Rows){trip->selection.count * (size_t)trip->options.rows, saved_draws * real,
                            (size_t)trip->options.draws * real, SUMMARY_COUNT * real});
}

static bool send_results(Trip *trip, const char *from, const ResultPlace *saved_places)
{
    const Buffer *buffer = &trip->buffers->results;
    size_t count = trip->selection.count, chains = (size_t)trip->options.chains;
    ResultPlace last = saved_places[trip->place_count - 1];
    size_t saved_count = PADDED_COUNT_IF(last.before + last.bytes < LARGE_RESULT_BYTES, count);
    bool is_sent = true;
    for (size_t k = 0; k < trip->place_count && is_sent; k++) {
        ResultPlace saved = saved_places[k], place = trip->places[k];
        const char *array = from + saved.before * saved_count;
        size_t offset = place.before * trip->buffers->padded_count;
        is_sent = saved.bytes == place.bytes
                      ? send_bytes(trip, buffer, offset, array, count * place.bytes)
                      : send_rows(trip, buffer, offset, array,
                                  (Rows){count, saved.bytes / chains, place.bytes / chains, 0});
    }
    return is_sent;
}

bool snapshot_restore(Trip *trip, const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, nullptr);
    const char *at = file ? g_mapped_file_get_contents(file) : nullptr;
    if (!at || !can_continue(trip, at, g_mapped_file_get_length(file)))
        return true;
    const Header *header = (const Header *)at;
    const ResultPlace *places = (const ResultPlace *)(header + 1);
    at = (const char *)(places + trip->place_count);
    for (Work work = 0; work < WORK_COUNT; at += header->work_bytes[work++]) {
        bool grows = work == WORK_DRAWS && header->draws < (uint64_t)trip->options.draws;
        if (grows ? !send_fewer_draws(trip, at, header->draws)
                  : !send_bytes(trip, &trip->buffers->work[work], 0, at, header->work_bytes[work]))
            return false;
    }
    trip->options.last = (int)header->iterations;
    return send_results(trip, at, places);
}
