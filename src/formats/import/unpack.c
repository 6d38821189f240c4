#include "formats/import/unpack.h"

#include "model/alloc.h"
#include "os/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { CHUNK_SIZE = 64 * 1024, MAGIC_SIZE = 6, GZIP_WINDOW = 16 + MAX_WBITS, ZSTD_WINDOW_LOG = 25 };

enum packing { PLAIN, GZIP, ZSTD };

struct unpacker {
    struct packed from;
    struct unpack_status *status;
    enum packing packing;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    bool in_frame;
    size_t start, end;
    char chunk[CHUNK_SIZE];
};

static const char *const magics[] = { [GZIP] = "\x1f\x8b\x08", [ZSTD] = "\x28\xb5\x2f\xfd" };

static const struct {
    const char *magic, *failure;
} foreign_packings[] = {
    { "\375\067zXZ", "it is compressed with xz: use `xzcat FILE | gpuwhy explain -`" },
    { "BZh9", "it is compressed with bzip2: use `bzcat FILE | gpuwhy explain -`" },
    { "PK\3\4", "it is a zip archive or a workbook: unpack it, or save the sheet as CSV" },
    { "LPKSHH", "it is a binary journal: use `journalctl -k --file FILE | gpuwhy explain -`" },
};

/* Adds to the chunk, and returns whether there was more. */
static bool refill(struct unpacker *u)
{
    memmove(u->chunk, u->chunk + u->start, u->end - u->start);
    u->end -= u->start;
    u->start = 0;

    const size_t room = CHUNK_SIZE - u->end;
    long got = 0;

    if (u->from.bytes) {
        const size_t left = u->from.length - u->status->consumed;

        got = (long)(left < room ? left : room);
        memcpy(u->chunk + u->end, u->from.bytes + u->status->consumed, (size_t)got);
    } else {
        while ((got = os_read_next(u->from.fd, u->chunk + u->end, room)) < 0 && errno == EAGAIN)
            os_wait_readable(u->from.fd, 1);
    }
    if (got < 0)
        u->status->failure = strerror(errno);
    if (got <= 0)
        return false;
    u->end += (size_t)got;
    u->status->consumed += (uint64_t)got;
    return true;
}

static bool is_at(struct unpacker *u, const char *magic)
{
    while (u->end - u->start < MAGIC_SIZE && refill(u))
        continue;
    return u->end - u->start >= strlen(magic) && memcmp(u->chunk + u->start, magic, strlen(magic)) == 0;
}

struct unpacker *unpacker_new(struct packed from, struct unpack_status *status)
{
    struct unpacker *u = alloc_zeroed(1, sizeof *u);

    u->from = from;
    u->status = status;
    if (is_at(u, magics[GZIP]) && inflateInit2(&u->gzip, GZIP_WINDOW) == Z_OK) {
        u->packing = GZIP;
    } else if (is_at(u, magics[ZSTD]) || is_at(u, "\x50\x2a\x4d\x18") /* pzstd starts with a skippable frame */) {
        u->packing = ZSTD;
        u->zstd = ZSTD_createDCtx();
        ZSTD_DCtx_setParameter(u->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG);
    }
    for (size_t i = 0; i < COUNT_OF(foreign_packings); i++)
        if (is_at(u, foreign_packings[i].magic))
            status->failure = foreign_packings[i].failure;
    return u;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (unpacker->packing == GZIP)
        inflateEnd(&unpacker->gzip);
    ZSTD_freeDCtx(unpacker->zstd);
    free(unpacker);
}

/* Each step_ function fills what it can of out from the chunk, and returns false when the frame is damaged. */

static bool step_plain(struct unpacker *u, ZSTD_outBuffer *out)
{
    out->pos = u->end - u->start < out->size ? u->end - u->start : out->size;
    memcpy(out->dst, u->chunk + u->start, out->pos);
    u->start += out->pos;
    return true;
}

static bool step_gzip(struct unpacker *u, ZSTD_outBuffer *out)
{
    u->gzip.next_in = (const Bytef *)u->chunk + u->start;
    u->gzip.avail_in = (uInt)(u->end - u->start);
    u->gzip.next_out = out->dst;
    u->gzip.avail_out = (uInt)out->size;

    const int result = inflate(&u->gzip, Z_NO_FLUSH);

    u->start = u->end - u->gzip.avail_in;
    out->pos = out->size - u->gzip.avail_out;
    u->in_frame = result == Z_OK || result == Z_BUF_ERROR;
    u->status->altered_frames += result == Z_DATA_ERROR && u->gzip.msg && strstr(u->gzip.msg, "data check");
    if (!u->in_frame)
        inflateReset(&u->gzip);
    return u->in_frame || result == Z_STREAM_END;
}

static bool step_zstd(struct unpacker *u, ZSTD_outBuffer *out)
{
    ZSTD_inBuffer in = { u->chunk, u->end, u->start };
    const size_t result = ZSTD_decompressStream(u->zstd, out, &in);

    u->start = in.pos;
    u->in_frame = result > 0 && !ZSTD_isError(result);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        u->status->failure = "it needs over 32 MiB to decompress: use `zstdcat --long=31 FILE | gpuwhy explain -`";
    u->status->altered_frames += ZSTD_getErrorCode(result) == ZSTD_error_checksum_wrong;
    if (ZSTD_isError(result))
        ZSTD_DCtx_reset(u->zstd, ZSTD_reset_session_only);
    return !ZSTD_isError(result);
}

static void skip_to_next_frame(struct unpacker *u)
{
    u->status->damaged_frames++;
    do
        u->start += u->start < u->end;
    while (!is_at(u, magics[u->packing]) && u->start < u->end);
}

size_t unpacker_read(struct unpacker *u, char *out, size_t size)
{
    static bool (*const steps[])(struct unpacker *, ZSTD_outBuffer *) = { step_plain, step_gzip, step_zstd };
    /* One byte is kept for the line break that parts a damaged frame's last words from the next frame's first. */
    ZSTD_outBuffer filled = { out, size - 1, 0 };

    while (filled.pos == 0 && !u->status->failure) {
        const bool ended = u->start == u->end && !refill(u);

        if (ended && !u->in_frame)
            break;
        if (!steps[u->packing](u, &filled)) {
            skip_to_next_frame(u);
            out[filled.pos++] = '\n';
        } else if (ended && filled.pos == 0) {
            u->status->cut_off = u->in_frame;
            u->in_frame = false;
        }
    }
    return filled.pos;
}
