#include "formats/zstd_frames.h"

#include "model/alloc.h"
#include "os/output_file.h"
#include "os/stream.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { MAGIC_SIZE = 4, BLOCK_HEADER_SIZE = 3, CHECKSUM_SIZE = 4 };
enum { HAS_CHECKSUM = 0x04, SINGLE_SEGMENT = 0x20 };
enum { BLOCK_RUN = 1, BLOCK_RESERVED = 3 };

static const char magic[MAGIC_SIZE] = { 0x28, (char)0xb5, 0x2f, (char)0xfd };
static const char last_block[BLOCK_HEADER_SIZE] = { 1, 0, 0 };

struct frame_end frame_end_for(const struct xxh64 *content)
{
    const uint64_t checksum = xxh64_value(content);
    struct frame_end end;

    memcpy(end.bytes, last_block, BLOCK_HEADER_SIZE);
    for (int i = 0; i < CHECKSUM_SIZE; i++)
        end.bytes[BLOCK_HEADER_SIZE + i] = (char)(checksum >> 8 * i);
    return end;
}

bool frames_start(const char *bytes, size_t length)
{
    return length >= MAGIC_SIZE && memcmp(bytes, magic, MAGIC_SIZE) == 0;
}

size_t frames_read_start(int fd, char *out, size_t size)
{
    const size_t room = 2 * (size_t)ZSTD_BLOCKSIZE_MAX;
    char *packed = alloc_resized(NULL, room, 1);
    const long length = os_read_at(fd, packed, room, 0);
    ZSTD_inBuffer from = { packed, length > 0 ? (size_t)length : 0, 0 };
    ZSTD_outBuffer to = { NULL, size, 0 };
    ZSTD_DCtx *context = ZSTD_createDCtx();

    to.dst = out;
    if (context)
        ZSTD_decompressStream(context, &to, &from);
    ZSTD_freeDCtx(context);
    free(packed);
    return to.pos;
}

static uint64_t header_size(unsigned descriptor)
{
    static const unsigned dictionary_sizes[] = { 0, 1, 2, 4 }, content_sizes[] = { 0, 2, 4, 8 };
    const unsigned content = content_sizes[descriptor >> 6];

    /* There is a window size, or in its place a content size of at least one byte. */
    return MAGIC_SIZE + 1 + dictionary_sizes[descriptor & 3] + content + !(descriptor & SINGLE_SEGMENT && content);
}

enum frame_state { FRAME_WHOLE, FRAME_CUT, FRAME_FOREIGN };

/* Moves *at past the frame's whole blocks. */
static enum frame_state pass_blocks(int fd, uint64_t size, uint64_t *at)
{
    for (unsigned char bytes[BLOCK_HEADER_SIZE];;) {
        if (*at + sizeof bytes > size)
            return FRAME_CUT;
        if (os_read_at(fd, (char *)bytes, sizeof bytes, *at) != sizeof bytes)
            return FRAME_FOREIGN;

        const unsigned header = bytes[0] | (unsigned)bytes[1] << 8 | (unsigned)bytes[2] << 16;
        const unsigned type = header >> 1 & 3, length = type == BLOCK_RUN ? 1 : header >> 3;

        if (type == BLOCK_RESERVED || length > ZSTD_BLOCKSIZE_MAX || header == 0)
            return FRAME_FOREIGN;
        if (*at + sizeof bytes + length > size)
            return FRAME_CUT;
        *at += sizeof bytes + length;
        if (header & 1)
            return FRAME_WHOLE;
    }
}

/* A block's size may be wrong, rather than the file cut off. Frames that follow it are then worth keeping. */
static bool holds_a_frame(int fd, uint64_t from)
{
    const size_t room = ZSTD_BLOCKSIZE_MAX + BLOCK_HEADER_SIZE;
    char *bytes = alloc_resized(NULL, room, 1);
    const long length = os_read_at(fd, bytes, room, from);
    const bool found = length < 0 || memmem(bytes, (size_t)length, magic, MAGIC_SIZE);

    free(bytes);
    return found;
}

struct tail {
    bool is_torn;
    uint64_t keep;    /* the bytes before those that nothing can decode */
    uint64_t flag_at; /* of a descriptor that promises a checksum that is gone, or 0 */
    unsigned descriptor;
    bool needs_end;
};

static struct tail inspect(int fd, uint64_t size)
{
    const struct tail leave_alone = { .is_torn = true, .keep = size };

    for (uint64_t start = 0; start < size;) {
        char header[MAGIC_SIZE + 1] = "";
        const long length = os_read_at(fd, header, sizeof header, start);

        if (length <= 0 || memcmp(header, magic, length < MAGIC_SIZE ? (size_t)length : MAGIC_SIZE) != 0)
            return leave_alone;

        const unsigned descriptor = (unsigned char)header[MAGIC_SIZE];
        const uint64_t first_block = start + header_size(descriptor);
        const uint64_t flag_at = descriptor & HAS_CHECKSUM ? start + MAGIC_SIZE : 0;
        uint64_t at = first_block;
        const enum frame_state state = pass_blocks(fd, size, &at);

        if (state == FRAME_FOREIGN || (state == FRAME_CUT && holds_a_frame(fd, at)))
            return leave_alone;
        if (state == FRAME_CUT && at == first_block)
            return (struct tail){ .is_torn = true, .keep = start };
        /* Only a frame like ours, which promises no size, can be ended early. */
        if (state == FRAME_CUT && (descriptor | HAS_CHECKSUM) != HAS_CHECKSUM)
            return leave_alone;
        start = at + (flag_at ? CHECKSUM_SIZE : 0);
        if (state == FRAME_CUT || start > size)
            return (struct tail){
                .is_torn = true,
                .keep = at,
                .flag_at = flag_at,
                .descriptor = descriptor,
                .needs_end = state == FRAME_CUT,
            };
    }
    return (struct tail){ .keep = size };
}

bool frames_mend(int fd, uint64_t *size, bool *is_torn)
{
    const struct tail tail = inspect(fd, *size);
    const char without_checksum = (char)(tail.descriptor & ~(unsigned)HAS_CHECKSUM);

    *is_torn = tail.is_torn;
    if (tail.keep < *size && !os_truncate(fd, tail.keep))
        return false;
    if (tail.flag_at && !os_write_at(fd, &without_checksum, 1, tail.flag_at))
        return false;
    *size = tail.keep + (tail.needs_end ? sizeof last_block : 0);
    return !tail.needs_end || os_write_at(fd, last_block, sizeof last_block, tail.keep);
}
