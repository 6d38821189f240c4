#include "trace/sink.h"

#include "model/alloc.h"
#include "os/output_file.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

enum { DRAIN_BYTES = 256 * 1024, CHUNK_SIZE = 32 * 1024, GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

struct sink sink_start(int fd, bool compressed)
{
    struct sink sink = { .fd = fd, .gzip = compressed ? alloc_zeroed(1, sizeof *sink.gzip) : NULL };

    /* The user is waiting, and even the fastest level makes a trace ten times smaller. */
    if (compressed &&
        deflateInit2(sink.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        sink.error = ENOMEM;
    return sink;
}

static void put(struct sink *sink, const char *bytes, size_t length)
{
    if (!sink->error && !os_write(sink->fd, bytes, length))
        sink->error = errno;
}

static void put_compressed(struct sink *sink, int flush)
{
    char chunk[CHUNK_SIZE];

    sink->gzip->next_in = (Bytef *)sink->text.bytes;
    sink->gzip->avail_in = (uInt)sink->text.length;
    for (bool more = true; more && !sink->error; more = sink->gzip->avail_out == 0) {
        sink->gzip->next_out = (Bytef *)chunk;
        sink->gzip->avail_out = sizeof chunk;
        deflate(sink->gzip, flush);
        put(sink, chunk, sizeof chunk - sink->gzip->avail_out);
    }
}

static void pour(struct sink *sink, int flush)
{
    if (sink->gzip)
        put_compressed(sink, flush);
    else
        put(sink, sink->text.bytes, sink->text.length);
    sink->text.length = 0;
}

bool sink_drain(struct sink *sink)
{
    if (sink->text.length >= DRAIN_BYTES)
        pour(sink, Z_NO_FLUSH);
    return !sink->error;
}

int sink_finish(struct sink *sink)
{
    pour(sink, Z_FINISH);
    if (sink->gzip)
        deflateEnd(sink->gzip);
    free(sink->gzip);
    buffer_free(&sink->text);
    return sink->error;
}
