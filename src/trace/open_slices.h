/* The slices that a file has begun ("ph": "B") and not yet ended. Start from { 0 }. */
#pragma once

#include "trace/event.h"

#include <stddef.h>

struct open_slice {
    int pid, tid;
    struct trace_event event;
    char *name; /* NULL for a slice of no interest, which still has an end */
};

struct open_slices {
    struct open_slice *items;
    size_t count;
};

/* event is NULL for a slice of no interest. False when there is no room. */
bool open_slices_begin(struct open_slices *slices, int pid, int tid, const struct trace_event *event);
/* Ends the innermost on that thread, and tells the listener of it. */
void open_slices_end(struct open_slices *slices, int pid, int tid, int64_t end, trace_listener *listener,
                     void *context);
void open_slices_free(struct open_slices *slices);
