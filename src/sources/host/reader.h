/* What every part of the host source reads with: the root, the tick, files kept open, and rates. */
#pragma once

#include "os/file.h"
#include "sources/pulse.h"
#include "sources/rate.h"

enum { SCRATCH_SIZE = 256 * 1024 };

struct reader {
    const char *root;
    bool dumped;   /* root's /proc is a tree of ordinary files */
    bool our_pids; /* its pids are those of our own namespace, so the kernel can be asked about them directly */
    double ticks_per_second, page_bytes;
    size_t spare_descriptors;
    char *scratch; /* SCRATCH_SIZE bytes, for a long file that is parsed at once */

    /* Of the tick under way. */
    struct pulse *pulse;
    unsigned tick;   /* from 1 */
    double now;      /* on os_monotonic */
    double previous; /* the tick before */
    double uptime;
    int newest_pid;
    double forks; /* changes whenever a process or thread starts; NaN when that cannot be told */
};

/* A file that is read again and again. Starts zeroed. */
struct kept_file {
    int fd;
    bool open, read_before;
    double retry_at;
};

/*
 * Reads a whole file, and returns as os_reread does. It stays open from its second
 * reading on, while descriptors last. One that cannot be opened is not tried again for a few seconds.
 */
long reader_read(struct reader *reader, struct kept_file *file, char *out, size_t size, const char *path, ...)
    OS_PATH_FORMAT(5);
void reader_release(struct reader *reader, struct kept_file *file);
/* Whether *due_at has come. If so, moves it a period on. */
bool reader_due(const struct reader *reader, double *due_at, double period);
