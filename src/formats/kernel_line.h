/*
 * Lines of a kernel log to markers. It does no I/O and reads no clock. The lines may come from /dev/kmsg, dmesg in
 * any of its formats, journalctl or a syslog file. An event that takes several lines gives one marker.
 */
#pragma once

#include "formats/kernel_record.h"
#include "model/marker.h"

/* How a line's time becomes wall time. */
struct kernel_clock {
    double now;     /* no marker is later; for a saved file, when it was written or read */
    double boot;    /* what times since boot count from; NaN leaves them unusable */
    double untimed; /* the time of a line without a usable one; may be NaN */
};

struct kernel_parser;

struct kernel_parser *kernel_parser_new(void);
void kernel_parser_free(struct kernel_parser *parser);
/* Takes one line, without its line break. Returns whether it was part of an event. */
bool kernel_parser_feed(struct kernel_parser *parser, const char *line, const struct kernel_clock *clock);
/* Adds the events since the last call to out. Later lines of these events are still not counted again. */
void kernel_parser_take(struct kernel_parser *parser, struct marker_list *out);
