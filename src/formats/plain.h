/* A report as text for a pipe, a ticket or a terminal that can only print. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

enum { PLAIN_WIDTH = 100 };

/* What a verdict's line starts with. */
extern const char *const status_labels[STATUS_COUNT];

/* Everything: the verdict, the GPUs, the host, the processes and the hints. */
void plain_report(struct buffer *out, const struct report *report);
/* The verdict and the hints. */
void plain_check(struct buffer *out, const struct report *report);
/* The same in two parts. */
void plain_verdict(struct buffer *out, const struct report *report);
void plain_findings(struct buffer *out, const struct report *report);
void plain_hint(struct buffer *out, const struct hint *hint, double now);
/* A source's state, with its remedy. */
void plain_source(struct buffer *out, const struct source_status *source);
