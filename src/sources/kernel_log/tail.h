/* Follows a file, a pipe or the kernel's log device line by line, and never waits for it. */
#pragma once

#include "formats/kernel_record.h"
#include "os/stream.h"

enum { TAIL_CHUNK_SIZE = 2 * KERNEL_LINE_SIZE, TAIL_MARK_SIZE = 256 };

struct tail {
    int fd; /* -1 when nothing is followed */
    struct os_file_info file;
    int error;      /* why the latest read failed, or 0 */
    bool caught_up; /* all that was there at the start has been read */
    bool ended;     /* the latest read met the end; for a pipe, nobody is writing */

    /* In a regular file: how far it has been read, and the bytes just before there. */
    uint64_t offset;
    char mark[TAIL_MARK_SIZE];
    size_t mark_length;

    char chunk[TAIL_CHUNK_SIZE];
    size_t chunk_at, chunk_length;
    char line[KERNEL_LINE_SIZE]; /* a longer one is cut */
    size_t line_length;
};

/* Takes over fd, which may be -1, and closes the one before. */
void tail_follow(struct tail *tail, int fd);
/* Starts a regular file again if what was read of it is no longer there. */
void tail_notice_truncation(struct tail *tail);
/* Reads once. False when there is nothing more for now. */
bool tail_fill(struct tail *tail);
/* The next whole line of what was read, or NULL. It holds until the next call. */
const char *tail_next_line(struct tail *tail);
/* The line that has no end yet; empty when there is none. */
const char *tail_unended_line(struct tail *tail);
void tail_drop_unended_line(struct tail *tail);
