#include "formats/spool.h"

#include "formats/recording.h"
#include "model/alloc.h"
#include "os/file.h"
#include "os/output_file.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { CHUNK_BYTES = 2 * 1024 * 1024, COMPRESSION_LEVEL = 1 };

/* Stands before each line, with what a line would not give back as it was. */
struct label {
    size_t length;
    double position, ts, clock, session;
    bool recorded;
};

struct chunk {
    double position; /* of its first report */
    uint64_t offset;
    size_t packed_size, size;
};

struct spool {
    int fd;

    /* The adder's. */
    struct buffer open, line;
    struct chunk next;
    struct marker_list earlier; /* of this session */
    double session;

    struct os_mutex *mutex;
    struct chunk *chunks;
    size_t chunk_count;
};

struct spool_cursor {
    struct spool *spool;
    struct recording_decoder *decoder;
    size_t next_chunk;
    char *bytes;
    size_t at, size;
};

struct spool *spool_new(void)
{
    const int fd = os_scratch_open();

    if (fd < 0)
        return NULL;

    struct spool *spool = alloc_zeroed(1, sizeof *spool);

    *spool = (struct spool){ .fd = fd, .mutex = os_mutex_new() };
    return spool;
}

void spool_free(struct spool *spool)
{
    os_close(&spool->fd);
    buffer_free(&spool->open);
    buffer_free(&spool->line);
    marker_list_free(&spool->earlier);
    os_mutex_free(spool->mutex);
    free(spool->chunks);
    free(spool);
}

bool spool_flush(struct spool *spool)
{
    struct chunk *chunk = &spool->next;

    if (spool->open.length == 0)
        return true;

    const size_t room = ZSTD_compressBound(spool->open.length);
    char *packed = alloc_resized(NULL, room, 1);

    chunk->size = spool->open.length;
    chunk->packed_size = ZSTD_compress(packed, room, spool->open.bytes, chunk->size, COMPRESSION_LEVEL);
    spool->open.length = 0;

    const bool written =
        !ZSTD_isError(chunk->packed_size) && os_write_at(spool->fd, packed, chunk->packed_size, chunk->offset);

    free(packed);
    if (written) {
        os_lock(spool->mutex);
        *APPEND(spool->chunks, spool->chunk_count) = *chunk;
        os_unlock(spool->mutex);
        chunk->offset += chunk->packed_size;
    }
    return written;
}

bool spool_add(struct spool *spool, const struct report *report, double position)
{
    enum { ANY_SESSION = 1 };
    const struct snapshot *snapshot = report->snapshot;
    struct report readings = *report;

    if (snapshot->session != spool->session)
        spool->earlier.count = 0;
    spool->session = snapshot->session;

    readings.hint_count = 0;
    spool->line.length = 0;
    recording_encode(&spool->line, &readings, ANY_SESSION);
    if (spool->open.length == 0) {
        recording_recall(&spool->line, &spool->earlier);
        spool->next.position = position;
    }
    marker_list_extend(&spool->earlier, &snapshot->markers);

    struct label label = { spool->line.length, position,          snapshot->ts,
                           snapshot->clock,    snapshot->session, snapshot->recorded };

    buffer_add(&spool->open, &label, sizeof label);
    buffer_add(&spool->open, spool->line.bytes, spool->line.length);
    return spool->open.length < CHUNK_BYTES || spool_flush(spool);
}

struct spool_cursor *spool_cursor_new(struct spool *spool, double position)
{
    struct spool_cursor *cursor = alloc_zeroed(1, sizeof *cursor);

    *cursor = (struct spool_cursor){ .spool = spool, .decoder = recording_decoder_new() };
    os_lock(spool->mutex);
    while (cursor->next_chunk + 1 < spool->chunk_count && spool->chunks[cursor->next_chunk + 1].position <= position)
        cursor->next_chunk++;
    os_unlock(spool->mutex);
    return cursor;
}

void spool_cursor_free(struct spool_cursor *cursor)
{
    recording_decoder_free(cursor->decoder);
    free(cursor->bytes);
    free(cursor);
}

static bool load_chunk(struct spool_cursor *cursor)
{
    struct spool *spool = cursor->spool;

    os_lock(spool->mutex);

    const struct chunk chunk =
        cursor->next_chunk < spool->chunk_count ? spool->chunks[cursor->next_chunk] : (struct chunk){ 0 };

    os_unlock(spool->mutex);
    if (chunk.size == 0)
        return false;

    char *packed = alloc_resized(NULL, chunk.packed_size, 1);

    cursor->bytes = alloc_resized(cursor->bytes, chunk.size, 1);

    const bool loaded = os_read_at(spool->fd, packed, chunk.packed_size, chunk.offset) == (long)chunk.packed_size &&
                        ZSTD_decompress(cursor->bytes, chunk.size, packed, chunk.packed_size) == chunk.size;

    free(packed);
    cursor->next_chunk++;
    cursor->at = 0;
    cursor->size = loaded ? chunk.size : 0;
    return true;
}

static struct label next_label(const struct spool_cursor *cursor)
{
    struct label label;

    memcpy(&label, cursor->bytes + cursor->at, sizeof label);
    return label;
}

double spool_peek(struct spool_cursor *cursor)
{
    while (cursor->at == cursor->size)
        if (!load_chunk(cursor))
            return NAN;
    return next_label(cursor).position;
}

struct snapshot *spool_take(struct spool_cursor *cursor)
{
    const struct label label = next_label(cursor);
    const char *line = cursor->bytes + cursor->at + sizeof label;
    struct snapshot *snapshot = NULL;

    cursor->at += sizeof label + label.length;
    if (recording_decode(cursor->decoder, line, label.length, &snapshot) != RECORDING_SNAPSHOT)
        return NULL;
    snapshot->ts = label.ts;
    snapshot->clock = snapshot->session_clock = label.clock;
    snapshot->session = label.session;
    snapshot->recorded = label.recorded;
    return snapshot;
}
