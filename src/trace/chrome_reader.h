/* Reads a file in Chrome's trace format as a stream: ours, or that of PyTorch's profiler. */
#pragma once

#include "formats/importer.h"
#include "trace/trace.h"

/*
 * Adds its events to the trace as those of processes of its own, and what was wrong with it to the figures' notes.
 * Returns why it is refused, as static text that follows its name; or NULL.
 */
const char *chrome_read(const struct trace_file *file, struct trace *trace, struct trace_figures *figures);
