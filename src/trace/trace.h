/* A job's events, gathered in any order and walked in order of time, in bounded memory. */
#pragma once

#include "model/trace_figures.h"
#include "trace/keys.h"
#include "trace/sorter.h"

enum { MOST_OWNERS = 4096, MOST_DEVICES = 64 };

/* Times outside these are no trace's, and refusing them keeps every sum and difference within 64 bits. */
#define TRACE_EARLIEST (-100000000000000000LL)
#define TRACE_LATEST 4000000000000000000LL

struct trace_name {
    uint32_t family;            /* the name without its numbers, which "step 1" and "step 2" share */
    uint8_t as_kernel, as_call; /* its roles */
};

/* A process. */
struct trace_owner {
    int pid, source;
    int rank; /* -1 when unknown */
    char name[64];
    int gpu_indexes[MOST_DEVICES]; /* the node's, by its own numbers; -1 when unknown */
    int64_t base;                  /* added to its times, it gives nanoseconds since 1970 */
    uint64_t dropped;
    bool cut_short; /* an unknown number of its records is missing */
    bool declared;  /* the file says that it is a process; a profiler's may stand for a GPU */
};

/* A stream or a thread. */
struct trace_lane {
    uint32_t owner;
    int device;  /* -1 for a thread */
    uint32_t id; /* the stream's or the thread's */
    bool feeds;  /* a thread that gives the GPU work */
};

struct trace {
    struct sorter *records;
    uint64_t record_count, refused; /* the latter found no room */
    int64_t start;                  /* of the earliest */
    int source;                     /* which file is being added: each has process ids of its own */

    struct keys name_keys, owner_keys, lane_keys;
    struct trace_name *names;
    struct trace_owner *owners;
    struct trace_lane *lanes;
    size_t name_count, owner_count, lane_count;
};

struct trace *trace_new(void);
void trace_free(struct trace *trace);

/* The current source's process, which is added if it is new; NULL past MOST_OWNERS. It holds until the next call. */
struct trace_owner *trace_owner(struct trace *trace, int pid);
/* A trace_listener whose context is the trace. Copies are renamed after their way. */
void trace_add(void *context, const struct trace_event *event);
/* Not clean, and perhaps mangled. */
const char *trace_name(const struct trace *trace, uint32_t name);
/* Clean, and demangled where that is possible. */
void trace_readable_name(const struct trace *trace, uint32_t name, char *out, size_t size);
