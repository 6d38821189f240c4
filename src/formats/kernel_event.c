#include "formats/kernel_event.h"

#include "model/text.h"

#include <math.h>

/* The lines of one event lie this close, by the log's clock or else by position. A reset can take half a minute. */
enum { EVENT_SPAN_S = 60, EVENT_SPAN_LINES = 400 };

struct kernel_event *event_begin(struct kernel_events *events, enum marker_kind kind, const struct kernel_match *match)
{
    struct kernel_event *event = &events->recent[events->count % RECENT_EVENTS];

    if (events->count++ >= RECENT_EVENTS && !event->delivered)
        marker_list_add(&events->ready, &event->marker);
    *event = (struct kernel_event){ .marker = { .ts = events->ts, .kind = kind, .count = 1 },
                                    .moment = events->moment,
                                    .line = events->line };
    TEXT_COPY(event->marker.pci, match->pci);
    TEXT_COPY(event->marker.msg, match->text);
    return event;
}

struct kernel_event *event_latest(struct kernel_events *events, enum marker_kind kind, const char *pci)
{
    for (size_t back = 1; back <= RECENT_EVENTS && back <= events->count; back++) {
        struct kernel_event *event = &events->recent[(events->count - back) % RECENT_EVENTS];
        const double span = fabs(events->moment - event->moment);

        if (event->marker.kind == kind && (!pci[0] || !event->marker.pci[0] || text_equal(pci, event->marker.pci)))
            return (isnan(span) ? events->line - event->line <= EVENT_SPAN_LINES : span <= EVENT_SPAN_S) ? event : NULL;
    }
    return NULL;
}

struct kernel_event *event_awaiting(struct kernel_events *events, enum marker_kind kind, const char *pci)
{
    struct kernel_event *event = event_latest(events, kind, pci);

    return event && event->unfinished ? event : NULL;
}

struct kernel_event *event_resume(struct kernel_events *events, enum marker_kind kind, const struct kernel_match *match)
{
    struct kernel_event *event = event_awaiting(events, kind, match->pci);

    if (!event)
        return event_begin(events, kind, match);
    event->unfinished = false;
    TEXT_COPY(event->marker.msg, match->text);
    return event;
}
