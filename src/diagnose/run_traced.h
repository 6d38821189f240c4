/* A traced job's GPU time over its whole run. A trace is exact, where the driver's readings are averages. */
#pragma once

#include "model/run.h"
#include "model/trace_figures.h"

struct traced_job {
    const struct trace_figures *figures;
    bool cut_short; /* a process did not end by itself, so work may have followed the last record */
};

/*
 * If the trace covers the job's GPUs, this replaces the busy and idle times in run and in the story, whose lists must
 * be the caller's. Energy is left.
 */
void run_take_trace(struct run *run, struct story *story, const struct traced_job *job);
