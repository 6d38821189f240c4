/* The outline of a zstd file (RFC 8878), as far as adding to one needs it. */
#pragma once

#include "formats/xxh64.h"

#include <stdbool.h>

enum { FRAME_END_SIZE = 7 };

/* An empty block that is marked as the last, and a checksum. It ends a frame after any whole block. */
struct frame_end {
    char bytes[FRAME_END_SIZE];
};

struct frame_end frame_end_for(const struct xxh64 *content);

bool frames_start(const char *bytes, size_t length);
/* Decompresses the first bytes of a file, and returns their count. */
size_t frames_read_start(int fd, char *out, size_t size);

/*
 * Ends a last frame that was cut off, after all of it that can be decoded, and updates *size. *is_torn says whether
 * the text may stop in mid-line. Returns false, with errno set, when the file cannot be changed.
 */
bool frames_mend(int fd, uint64_t *size, bool *is_torn);
