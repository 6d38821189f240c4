/* The part of `run` that comes from --trace. Each call accepts NULL, for a job that is not traced. */
#pragma once

#include "cli/options.h"
#include "formats/buffer.h"
#include "model/run.h"
#include "trace/stacks.h"

struct run_trace;

/* Before the job starts. When it cannot be traced this says why on stderr, and the job runs all the same. */
struct run_trace *run_trace_open(const struct options *options);
/* Names and values in turn for the job's environment, and then NULL. */
const char *const *run_trace_variables(const struct run_trace *tracing);
/* For each report while the job runs. */
void run_trace_add_readings(struct run_trace *tracing, const struct snapshot *snapshot);
/*
 * Once the job has ended: writes the file, enters the trace's hints in the report, which then holds for as long as
 * tracing does, and adds to the summary's text and JSON members. stacks may be NULL.
 */
void run_trace_finish(struct run_trace *tracing, const struct run *run, const struct stacks *stacks,
                      struct report *report, struct buffer *text, struct buffer *members);
void run_trace_close(struct run_trace *tracing);
