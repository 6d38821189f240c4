/* One event of a trace file, as gpuwhy writes it and as PyTorch's profiler does and did. */
#pragma once

#include "trace/json_scan.h"
#include "trace/open_slices.h"
#include "trace/trace.h"

/* The metadata events that only gpuwhy writes. */
#define PROCESS_EVENT "gpuwhy_process"
#define GPU_EVENT "gpuwhy_gpu"
#define HOST_FUNCTION_EVENT "gpuwhy_host_function"
#define NOTE_EVENT "gpuwhy_note"

struct event_reader {
    struct trace *trace;
    struct trace_figures *figures;
    struct buffer name;
    struct open_slices open;
    uint64_t timeless; /* events whose times the profiler lost */
};

enum event_result {
    EVENT_READ,
    EVENT_UNUSABLE, /* the scan is past it, but it lacks a time or the like */
    EVENT_BROKEN,   /* or not all there */
};

/* The scan is at the event's opening brace. */
enum event_result chrome_event_read(struct event_reader *reader, struct scan *scan);
