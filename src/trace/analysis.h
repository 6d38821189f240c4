/* Reduces a trace to the figures that rules judge. */
#pragma once

#include "trace/trace.h"

/* A stretch in which a process's GPU waited for host work. Those of one GPU come in order of time. */
typedef void host_gap_listener(void *context, const struct trace_owner *owner, int64_t start, int64_t end);

/* Adds to figures, which start from { 0 } and may hold the reader's notes already. heard may be NULL. */
void trace_analyse(const struct trace *trace, struct trace_figures *figures, host_gap_listener *heard, void *context);
