/* The outline of a zstd file (RFC 8878), as far as adding to one needs it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An empty block that is marked as the last. It ends a frame that has no checksum, after any whole block. */
#define FRAME_END "\1\0\0"
enum { FRAME_END_SIZE = 3 };

bool frames_start(const char *bytes, size_t length);
/* Decompresses the first bytes of a file, and returns their count. */
size_t frames_read_start(int fd, char *out, size_t size);

struct frames_tail {
    bool is_torn;  /* the last frame was cut off; the other members say how to mend that */
    uint64_t keep; /* the bytes before those that nothing can decode */
    bool needs_end;
};

struct frames_tail frames_inspect(int fd, uint64_t size);
