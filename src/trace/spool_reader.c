#include "trace/spool_reader.h"

#include "model/alloc.h"
#include "model/text.h"
#include "trace/spool.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { RECENT_CALLS = 16384, MOST_OPEN_RANGES = 1024 };

_Static_assert((int)SPOOL_DEVICES == (int)TRACE_MOST_DEVICES, "a process lists each device of its spool");

/* A wait's record names neither its thread nor its call, and may come before the call's record or after it. */
struct recent_call {
    uint32_t correlation;
    int tid;
    bool seen, polls, wait_held;
    int64_t wait_start, wait_end;
};

/* A range's two ends come in either order when they were on different threads. */
struct half_range {
    uint64_t id;
    int64_t time;
    int tid;
    char *name; /* NULL for an end */
};

struct spool_reader {
    int pid;
    trace_listener *listener;
    void *context;
    uint64_t time;
    char *names[SPOOL_NAME_SLOTS];
    struct recent_call calls[RECENT_CALLS];
    struct half_range halves[MOST_OPEN_RANGES];
    size_t half_count;
};

static void describe_devices(struct trace_process *process, const struct spool_header *header)
{
    static const uint8_t unknown[SPOOL_UUID_BYTES];

    for (int device = 0; device < SPOOL_DEVICES; device++) {
        if (memcmp(header->uuids[device], unknown, sizeof unknown) == 0)
            continue;
        process->device_count = device + 1;
        TEXT_COPY(process->device_uuids[device], "GPU");
        for (int i = 0; i < SPOOL_UUID_BYTES; i++) {
            const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;

            TEXT_APPEND(process->device_uuids[device], "%s%02x", starts_group ? "-" : "", header->uuids[device][i]);
        }
    }
}

void spool_describe(struct trace_process *process, const void *bytes, size_t length)
{
    struct spool_header header;

    *process = (struct trace_process){ .pid = process->pid, .rank = -1 };
    if (length < sizeof header || memcmp(bytes, SPOOL_MAGIC, sizeof header.magic) != 0) {
        TEXT_COPY(process->problem, "nothing could be written: the disk is full, or the size of files is limited");
        return;
    }
    memcpy(&header, bytes, sizeof header);
    header.name[sizeof header.name - 1] = header.problem[sizeof header.problem - 1] = '\0';
    TEXT_COPY(process->name, header.name);
    TEXT_COPY(process->problem, header.problem);
    process->rank = header.rank < 0 ? -1 : header.rank;
    process->dropped = header.dropped;
    process->finished = header.finished;
    describe_devices(process, &header);
}

struct spool_reader *spool_reader_new(int pid, trace_listener *listener, void *context)
{
    struct spool_reader *reader = alloc_zeroed(1, sizeof *reader);

    reader->pid = pid;
    reader->listener = listener;
    reader->context = context;
    return reader;
}

static const char *name_in(const struct spool_reader *reader, uint64_t slot)
{
    return slot < SPOOL_NAME_SLOTS && reader->names[slot] ? reader->names[slot] : "";
}

static int whole(uint64_t number)
{
    return (int)(number & INT_MAX);
}

static void tell(const struct spool_reader *reader, struct trace_event *event)
{
    event->pid = reader->pid;
    if (event->kind >= TRACE_CALL)
        event->device = -1;
    reader->listener(reader->context, event);
}

static void take_gpu_work(const struct spool_reader *reader, enum spool_type type, const uint64_t *n,
                          struct trace_event *event)
{
    event->device = whole(n[3]);
    event->stream = (uint32_t)n[4];
    event->graph = (uint32_t)n[5];
    if (type == SPOOL_KERNEL) {
        event->kind = TRACE_KERNEL;
        event->name = name_in(reader, n[6]);
        for (int i = 0; i < 3; i++) {
            event->grid[i] = (uint32_t)n[7 + i];
            event->block[i] = (uint32_t)n[10 + i];
        }
    } else {
        event->kind = type == SPOOL_COPY ? TRACE_COPY : TRACE_MEMSET;
        event->name = type == SPOOL_COPY ? "Memcpy" : "Memset";
        event->bytes = n[6];
        event->way = n[7] < COPY_WAY_COUNT ? (enum copy_way)n[7] : COPY_UNKNOWN;
        event->pageable = n[8];
    }
    tell(reader, event);
}

/* CUPTI reports cudaEventQuery and its like as waits, though they return at once. */
static void release_wait(const struct spool_reader *reader, struct recent_call *call)
{
    if (call->wait_held && !call->polls)
        tell(reader, &(struct trace_event){ .kind = TRACE_SYNC,
                                            .start = call->wait_start,
                                            .end = call->wait_end,
                                            .name = "Synchronize",
                                            .tid = call->tid,
                                            .correlation = call->correlation });
    call->wait_held = false;
}

static void take_call_or_wait(struct spool_reader *reader, enum spool_type type, const uint64_t *n,
                              struct trace_event *event)
{
    struct recent_call *call = &reader->calls[event->correlation % RECENT_CALLS];

    if (call->correlation != event->correlation) {
        release_wait(reader, call);
        *call = (struct recent_call){ .correlation = event->correlation };
    }
    if (type == SPOOL_CALL) {
        event->kind = TRACE_CALL;
        event->tid = call->tid = whole(n[3]);
        event->name = name_in(reader, n[4]);
        call->seen = true;
        call->polls = strstr(event->name, "Query");
        tell(reader, event);
    } else {
        release_wait(reader, call);
        call->wait_held = true;
        call->wait_start = event->start;
        call->wait_end = event->end;
    }
    if (call->seen)
        release_wait(reader, call);
}

static void forget_half(struct spool_reader *reader, size_t at)
{
    free(reader->halves[at].name);
    memmove(&reader->halves[at], &reader->halves[at + 1], (--reader->half_count - at) * sizeof *reader->halves);
}

static void take_half_range(struct spool_reader *reader, struct half_range half)
{
    for (size_t i = reader->half_count; i-- > 0;) {
        const struct half_range *other = &reader->halves[i];

        if (other->id != half.id || !other->name == !half.name)
            continue;

        const struct half_range *start = half.name ? &half : other, *end = half.name ? other : &half;

        if (start->time <= end->time)
            tell(reader, &(struct trace_event){ .kind = TRACE_RANGE,
                                                .start = start->time,
                                                .end = end->time,
                                                .name = start->name,
                                                .tid = start->tid });
        free(half.name);
        forget_half(reader, i);
        return;
    }
    if (reader->half_count == MOST_OPEN_RANGES)
        forget_half(reader, 0);
    reader->halves[reader->half_count++] = half;
}

static void take_timed(struct spool_reader *reader, enum spool_type type, const uint64_t *n)
{
    const uint64_t latest = INT64_MAX / 2;

    reader->time += n[0] & 1 ? ~(n[0] >> 1) : n[0] >> 1;
    if (reader->time > latest || n[1] > latest)
        return;

    const int64_t start = (int64_t)reader->time;
    struct trace_event event = { .start = start, .end = start + (int64_t)n[1], .correlation = (uint32_t)n[2] };

    if (type == SPOOL_RANGE_START)
        take_half_range(reader, (struct half_range){ n[1], start, whole(n[2]), alloc_string(name_in(reader, n[3])) });
    else if (type == SPOOL_RANGE_END)
        take_half_range(reader, (struct half_range){ .id = n[1], .time = start });
    else if (type == SPOOL_CALL || type == SPOOL_SYNC)
        take_call_or_wait(reader, type, n, &event);
    else
        take_gpu_work(reader, type, n, &event);
}

/* These return what follows, or NULL when it is cut or damaged. */
static const uint8_t *take_number(const uint8_t *at, const uint8_t *end, uint64_t *number)
{
    for (unsigned shift = 0; at < end && shift < 64; shift += 7) {
        *number |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80)
            return at;
    }
    return NULL;
}

static const uint8_t *take_name(struct spool_reader *reader, const uint8_t *at, const uint8_t *end, const uint64_t *n)
{
    const uint64_t slot = n[0], length = n[1];

    if (slot >= SPOOL_NAME_SLOTS || length > SPOOL_LONGEST_NAME || length > (size_t)(end - at))
        return NULL;
    free(reader->names[slot]);
    reader->names[slot] = memcpy(alloc_zeroed(length + 1, 1), at, length);
    return at + length;
}

static const uint8_t *take_record(struct spool_reader *reader, const uint8_t *at, const uint8_t *end)
{
    const uint8_t type = *at++;
    uint64_t numbers[SPOOL_MOST_NUMBERS] = { 0 };

    if (type < SPOOL_NAME || type >= SPOOL_TYPE_COUNT)
        return NULL;
    for (int i = 0; at && i < spool_number_counts[type]; i++)
        at = take_number(at, end, &numbers[i]);
    if (at && type == SPOOL_NAME)
        return take_name(reader, at, end, numbers);
    if (at)
        take_timed(reader, type, numbers);
    return at;
}

size_t spool_reader_take(struct spool_reader *reader, const uint8_t *bytes, size_t length)
{
    size_t taken = 0;

    for (const uint8_t *next; taken < length && (next = take_record(reader, bytes + taken, bytes + length));)
        taken = (size_t)(next - bytes);
    return taken;
}

void spool_reader_finish(struct spool_reader *reader)
{
    for (size_t i = 0; i < RECENT_CALLS; i++)
        release_wait(reader, &reader->calls[i]);
    for (size_t i = 0; i < SPOOL_NAME_SLOTS; i++)
        free(reader->names[i]);
    for (size_t i = 0; i < reader->half_count; i++)
        free(reader->halves[i].name);
    free(reader);
}
