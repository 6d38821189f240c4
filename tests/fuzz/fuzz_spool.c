/* A traced process's spool. Its events must be sound, and the same however the bytes are cut into pieces. */
#include "fuzz.h"

#include "trace/spool.h"
#include "trace/spool_reader.h"

#include <string.h>

static void add_to_digest(void *context, const struct trace_event *event)
{
    uint64_t *digest = context;

    REQUIRE(event->kind < TRACE_KIND_COUNT && event->way < COPY_WAY_COUNT && event->name);
    REQUIRE(event->start >= 0 && event->end >= event->start && event->tid >= 0);
    REQUIRE((event->device >= 0) == (event->kind < TRACE_CALL));
    *digest = *digest * 31 + (uint64_t)event->end + event->kind + strlen(event->name);
}

static uint64_t digest_of(const uint8_t *bytes, size_t length, size_t first_piece)
{
    uint64_t digest = 0;
    struct spool_reader *reader = spool_reader_new(1, add_to_digest, &digest);
    const size_t taken = spool_reader_take(reader, bytes, first_piece);

    REQUIRE(taken <= first_piece && spool_reader_take(reader, bytes + taken, length - taken) <= length - taken);
    spool_reader_finish(reader);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct trace_process process = { .pid = 1 };
    /* Without the magic, all of it is records: mutations reach them sooner. */
    const bool has_header = length >= sizeof(struct spool_header) && memcmp(bytes, SPOOL_MAGIC, 8) == 0;
    const size_t skipped = has_header ? sizeof(struct spool_header) : 0, rest = length - skipped;

    spool_describe(&process, bytes, length);
    REQUIRE(fuzz_is_clean(process.name) && fuzz_is_clean(process.problem) && process.rank >= -1);
    REQUIRE(process.device_count <= TRACE_MOST_DEVICES);
    REQUIRE(digest_of(bytes + skipped, rest, rest) == digest_of(bytes + skipped, rest, rest / 2));
    return 0;
}
