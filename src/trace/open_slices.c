#include "trace/open_slices.h"

#include "model/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OPEN = 4096, LONGEST_NAME = 4096 };

bool open_slices_begin(struct open_slices *slices, int pid, int tid, const struct trace_event *event)
{
    struct open_slice slice = { .pid = pid, .tid = tid };

    if (slices->count == MOST_OPEN)
        return false;
    if (event) {
        const size_t whole = strlen(event->name), length = whole < LONGEST_NAME ? whole : LONGEST_NAME;

        slice.event = *event;
        slice.event.name = slice.name = memcpy(alloc_zeroed(length + 1, 1), event->name, length);
    }
    *APPEND(slices->items, slices->count) = slice;
    return true;
}

void open_slices_end(struct open_slices *slices, int pid, int tid, int64_t end, trace_listener *listener, void *context)
{
    for (size_t at = slices->count; at-- > 0;) {
        struct open_slice *slice = &slices->items[at];

        if (slice->pid != pid || slice->tid != tid)
            continue;
        slice->event.end = end;
        if (slice->name)
            listener(context, &slice->event);
        free(slice->name);
        memmove(slice, slice + 1, (--slices->count - at) * sizeof *slice);
        return;
    }
}

void open_slices_free(struct open_slices *slices)
{
    for (size_t i = 0; i < slices->count; i++)
        free(slices->items[i].name);
    free(slices->items);
    *slices = (struct open_slices){ 0 };
}
