/* One thing that happened in a traced job: what the tracer and the trace files give, and the analysis takes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum trace_kind {
    TRACE_KERNEL, /* these three are on a GPU's stream */
    TRACE_COPY,
    TRACE_MEMSET,
    TRACE_CALL,  /* of the runtime or the driver; these three are on a host thread */
    TRACE_SYNC,  /* a wait for the GPU, within the call of the same correlation */
    TRACE_RANGE, /* NVTX, or a profiler's annotation */
    TRACE_KIND_COUNT
};

enum copy_way {
    COPY_UNKNOWN,
    COPY_TO_DEVICE,
    COPY_TO_HOST,
    COPY_ON_DEVICE,
    COPY_TO_PEER,
    COPY_ON_HOST,
    COPY_WAY_COUNT
};

struct trace_event {
    enum trace_kind kind;
    int64_t start, end; /* nanoseconds since 1970 */
    const char *name;   /* never NULL, not yet clean, perhaps mangled; it holds for the listener's call only */
    int pid;
    int tid;              /* on a host thread; else 0 */
    int device;           /* on a GPU: its number within that process; else -1 */
    uint32_t stream;      /* on a GPU */
    uint32_t correlation; /* joins a call to its work, within one process; 0 for none */
    uint32_t graph;       /* of the CUDA graph that launched it; 0 for none */
    uint32_t grid[3], block[3];
    uint64_t bytes; /* of a copy or a memset */
    enum copy_way way;
    bool pageable;  /* the host's side of a copy is not pinned */
    bool operation; /* a range that is a framework's operator or function, and not the program's own mark */
};

/* Events come a process at a time, and only roughly in order of time. */
typedef void trace_listener(void *context, const struct trace_event *event);
