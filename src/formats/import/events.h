/* The events of all kernel logs, in order of time. An event that several logs hold is kept once. */
#pragma once

#include "formats/import/lines.h"
#include "model/marker.h"

struct logged_event {
    struct marker marker;
    unsigned log; /* the latest that held it */
    bool delivered;
};

struct events {
    struct logged_event *items;
    size_t count;
    unsigned logs;
};

void events_free(struct events *events);
/* The time of the next event, which is -INFINITY when it has none and INFINITY when there is none. */
double events_next_time(const struct events *events);
/* The latest time of any, or NaN. */
double events_last_time(const struct events *events);
/* Moves those up to a time, and those without one, to out. */
void events_deliver(struct events *events, double until, struct marker_list *out);

/* One file's kernel log. A bug report has several, which mostly repeat each other. */
struct log_reader {
    struct events *events;
    double now; /* gives syslog's dates their year */
    struct kernel_parser *parser;
    unsigned log;
    bool recognized, has_kernel_lines, has_undated;
    double first_ts;
};

/* Whether the file ends within an Xid's number, which would read as another Xid. */
bool log_is_cut_in_code(const struct line *line);
/* Whether the line belongs to a log, be it an event or not. */
bool log_take(struct log_reader *reader, const struct line *line);
/* Hands over the events so far. */
void log_flush(struct log_reader *reader);
/* The same, and what follows is another log. */
void log_end(struct log_reader *reader);
