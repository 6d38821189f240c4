/* Takes off what /dev/kmsg, dmesg, journalctl or syslog wrapped around a kernel message. */
#pragma once

#include <stdbool.h>

enum { KERNEL_LINE_SIZE = 8192 };

struct kernel_record {
    double date;                 /* wall time, or NaN */
    double since_boot;           /* in seconds, or NaN */
    char text[KERNEL_LINE_SIZE]; /* with escapes undone, so it may hold several lines */
};

/* False when the line says that a program wrote it, and not the kernel. `now` gives syslog's dates their year. */
bool kernel_record_parse(struct kernel_record *record, const char *line, double now);
