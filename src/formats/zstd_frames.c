#include "formats/zstd_frames.h"

#include "model/alloc.h"
#include "os/stream.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { MAGIC_SIZE = 4, BLOCK_HEADER_SIZE = 3, CHECKSUM_SIZE = 4 };
enum { HAS_CHECKSUM = 0x04, SINGLE_SEGMENT = 0x20 };
enum { BLOCK_RUN = 1, BLOCK_RESERVED = 3 };

static const char magic[MAGIC_SIZE] = { 0x28, (char)0xb5, 0x2f, (char)0xfd };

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

struct frames_tail frames_inspect(int fd, uint64_t size)
{
    const struct frames_tail leave_alone = { .is_torn = true, .keep = size };
    uint64_t start = 0;

    while (start < size) {
        char header[MAGIC_SIZE + 1] = "";
        const long length = os_read_at(fd, header, sizeof header, start);

        if (length <= 0 || memcmp(header, magic, length < MAGIC_SIZE ? (size_t)length : MAGIC_SIZE) != 0)
            return leave_alone;

        const unsigned descriptor = (unsigned char)header[MAGIC_SIZE];
        const uint64_t first_block = start + header_size(descriptor);
        uint64_t at = first_block;
        const enum frame_state state = pass_blocks(fd, size, &at);

        if (state == FRAME_FOREIGN || (state == FRAME_CUT && holds_a_frame(fd, at)))
            return leave_alone;
        if (state == FRAME_CUT && at == first_block)
            return (struct frames_tail){ .is_torn = true, .keep = start };
        /* Only a frame like ours, which promises neither a checksum nor a size, can be ended early. */
        if (state == FRAME_CUT)
            return descriptor == 0 ? (struct frames_tail){ .is_torn = true, .keep = at, .needs_end = true }
                                   : leave_alone;
        start = at + (descriptor & HAS_CHECKSUM ? CHECKSUM_SIZE : 0);
    }
    return (struct frames_tail){ .is_torn = start > size, .keep = size };
}
