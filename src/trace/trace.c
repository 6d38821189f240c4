#include "trace/trace.h"

#include "model/alloc.h"
#include "trace/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    RUN_LENGTH = 1024 * 1024,
    MOST_LANES = 64 * 1024,
    LONGEST_NAME = 4096,
    /* Past these a name stands for its family, and past twice these for "(other)". */
    MOST_NAMES = 100 * 1000,
    MOST_NAME_BYTES = 16 * 1024 * 1024,
};

static uint32_t add_name(struct trace *trace, const char *name, size_t length, uint32_t family)
{
    const uint32_t number = keys_add(&trace->name_keys, name, length);
    const char *text = trace_name(trace, number);

    *APPEND(trace->names, trace->name_count) = (struct trace_name){ .family = family == NO_KEY ? number : family,
                                                                    .as_kernel = (uint8_t)role_of_kernel(text),
                                                                    .as_call = (uint8_t)role_of_call(text) };
    return number;
}

struct trace *trace_new(void)
{
    struct trace *trace = alloc_zeroed(1, sizeof *trace);

    trace->records = sorter_new(RUN_LENGTH);
    trace->start = TRACE_LATEST;
    add_name(trace, "(other)", strlen("(other)"), NO_KEY);
    return trace;
}

void trace_free(struct trace *trace)
{
    sorter_free(trace->records);
    keys_free(&trace->name_keys);
    keys_free(&trace->owner_keys);
    keys_free(&trace->lane_keys);
    free(trace->names);
    free(trace->owners);
    free(trace->lanes);
    free(trace);
}

static bool has_room_for_names(const struct trace *trace, size_t times)
{
    return trace->name_count < times * MOST_NAMES && trace->name_keys.bytes.length < times * MOST_NAME_BYTES;
}

/* Each number or address becomes an N. */
static uint32_t family_of(struct trace *trace, const char *name, size_t length)
{
    char family[LONGEST_NAME];
    size_t used = 0;

    for (size_t at = 0; at < length;) {
        const bool is_address = name[at] == '0' && name[at + 1] == 'x';

        if (!isdigit((unsigned char)name[at])) {
            family[used++] = name[at++];
            continue;
        }
        family[used++] = 'N';
        at += strspn(name + at, is_address ? "0123456789abcdefx" : "0123456789");
    }

    const uint32_t known = keys_find(&trace->name_keys, family, used);

    return known != NO_KEY ? known : has_room_for_names(trace, 2) ? add_name(trace, family, used, NO_KEY) : 0;
}

static uint32_t number_of_name(struct trace *trace, const char *name, bool of_host)
{
    const size_t whole = strlen(name), length = whole < LONGEST_NAME ? whole : LONGEST_NAME;
    const uint32_t known = keys_find(&trace->name_keys, name, length);

    if (known != NO_KEY)
        return known;
    if (!of_host || strcspn(name, "0123456789") >= length)
        return has_room_for_names(trace, 2) ? add_name(trace, name, length, NO_KEY) : 0;

    const uint32_t family = family_of(trace, name, length);

    return has_room_for_names(trace, 1) ? add_name(trace, name, length, family) : family;
}

struct trace_owner *trace_owner(struct trace *trace, int pid)
{
    const int key[] = { trace->source, pid };
    const uint32_t known = keys_find(&trace->owner_keys, key, sizeof key);

    if (known != NO_KEY)
        return &trace->owners[known];
    if (trace->owner_count == MOST_OWNERS)
        return NULL;
    keys_add(&trace->owner_keys, key, sizeof key);

    struct trace_owner *owner = APPEND(trace->owners, trace->owner_count);

    *owner = (struct trace_owner){ .pid = pid, .source = trace->source, .rank = -1 };
    for (size_t i = 0; i < MOST_DEVICES; i++)
        owner->gpu_indexes[i] = -1;
    return owner;
}

static uint32_t lane_of(struct trace *trace, int pid, int device, uint32_t id)
{
    const uint32_t key[] = { (uint32_t)trace->source, (uint32_t)pid, (uint32_t)device, id };
    const uint32_t known = keys_find(&trace->lane_keys, key, sizeof key);

    if (known != NO_KEY || trace->lane_count == MOST_LANES || device >= MOST_DEVICES)
        return known;

    const struct trace_owner *owner = trace_owner(trace, pid);

    if (!owner)
        return NO_KEY;
    /* A wait is recorded without its thread. */
    *APPEND(trace->lanes, trace->lane_count) = (struct trace_lane){
        .owner = (uint32_t)(owner - trace->owners), .device = device, .id = id, .feeds = device < 0 && id == 0
    };
    return keys_add(&trace->lane_keys, key, sizeof key);
}

/* As PyTorch's profiler names them, which is also how the reader tells their way. */
static const char *copy_name(const struct trace_event *event)
{
    static const char *const names[COPY_WAY_COUNT][2] = {
        [COPY_TO_DEVICE] = { "Memcpy HtoD", "Memcpy HtoD (Pageable -> Device)" },
        [COPY_TO_HOST] = { "Memcpy DtoH", "Memcpy DtoH (Device -> Pageable)" },
        [COPY_ON_DEVICE] = { "Memcpy DtoD", "Memcpy DtoD" },
        [COPY_TO_PEER] = { "Memcpy PtoP", "Memcpy PtoP" },
        [COPY_ON_HOST] = { "Memcpy HtoH", "Memcpy HtoH (Pageable)" },
        [COPY_UNKNOWN] = { "Memcpy", "Memcpy (Pageable)" },
    };

    return text_after(event->name, "Memcpy ") && event->pageable == (strstr(event->name, "Pageable") != NULL)
               ? event->name
               : names[event->way][event->pageable];
}

static enum role role_of(const struct trace_event *event, const struct trace_name *name)
{
    switch (event->kind) {
    case TRACE_KERNEL:
        return name->as_kernel;
    case TRACE_COPY:
        return ROLE_COPY;
    case TRACE_MEMSET:
        return ROLE_MEMSET;
    case TRACE_CALL:
        return name->as_call;
    case TRACE_SYNC:
        return ROLE_WAIT;
    default:
        return event->operation ? ROLE_OPERATION : ROLE_RANGE;
    }
}

static void describe_work(struct record *record, const struct trace_event *event)
{
    record->graph = event->graph;
    if (event->kind != TRACE_KERNEL) {
        record->bytes = event->bytes;
        record->way = event->way;
        record->pageable = event->pageable;
        return;
    }
    record->grid.x = event->grid[0];
    record->grid.y = (uint16_t)event->grid[1];
    record->grid.z = (uint16_t)event->grid[2];
    for (size_t i = 0; i < COUNT_OF(record->block); i++)
        record->block[i] = (uint16_t)event->block[i];
}

void trace_add(void *context, const struct trace_event *event)
{
    struct trace *trace = context;
    const bool on_gpu = event->kind <= TRACE_MEMSET;
    struct record record = { .start = event->start, .end = event->end, .correlation = event->correlation };

    record.lane = on_gpu ? lane_of(trace, event->pid, event->device < 0 ? 0 : event->device, event->stream)
                         : lane_of(trace, event->pid, -1, (uint32_t)event->tid);
    record.name = number_of_name(trace, event->kind == TRACE_COPY ? copy_name(event) : event->name, !on_gpu);
    record.role = (uint8_t)role_of(event, &trace->names[record.name]);
    if (on_gpu)
        describe_work(&record, event);
    if (record.lane == NO_KEY || event->start < TRACE_EARLIEST || event->end < event->start ||
        event->end > TRACE_LATEST || !sorter_add(trace->records, &record)) {
        trace->refused++;
        return;
    }
    trace->lanes[record.lane].feeds |= gives_work(record.role);
    trace->start = record.start < trace->start ? record.start : trace->start;
    trace->record_count++;
}

const char *trace_name(const struct trace *trace, uint32_t name)
{
    return keys_text(&trace->name_keys, name);
}

void trace_readable_name(const struct trace *trace, uint32_t name, char *out, size_t size)
{
    demangle(out, size, trace_name(trace, name));
}
