/* The part of `run` that comes from --trace. Each call accepts NULL, for a job that is not traced. */
#pragma once

#include "cli/run_output.h"
#include "diagnose/run_traced.h"
#include "trace/stacks.h"

struct run_trace;

/* Before the job starts. When it cannot be traced this says why on stderr, and the job runs all the same. */
struct run_trace *run_trace_open(const struct options *options, struct export *file);
/* Names and values in turn for the job's environment, and then NULL. */
const char *const *run_trace_variables(const struct run_trace *tracing);
/* For each report while the job runs. */
void run_trace_add_readings(struct run_trace *tracing, const struct snapshot *snapshot);
/* Once the job has ended. Returns NULL unless the trace covers the job's work on GPUs. stacks may be NULL. */
const struct traced_job *run_trace_analyse(struct run_trace *tracing, const struct snapshot *snapshot,
                                           const struct stacks *stacks);
/* Then this writes the file, and enters the trace's hints in the report, which holds for as long as tracing does. */
void run_trace_finish(struct run_trace *tracing, const struct run *run, struct report *report,
                      struct run_extras *extras);
void run_trace_close(struct run_trace *tracing);
