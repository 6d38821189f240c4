/* The stretches in which a GPU waited for the host, and what the job's threads ran in them. Start from { 0 }. */
#pragma once

#include "trace/stacks.h"
#include "trace/trace.h"

struct host_gaps {
    struct host_gap *items;
    size_t count;
    uint64_t heard;
    unsigned thinned; /* only one in 2 to this power is kept */
};

/* A host_gap_listener whose context is the host_gaps. */
void host_gaps_add(void *context, const struct trace_owner *owner, int64_t start, int64_t end);
/* Fills the figures' host functions, and frees the gaps. */
void host_gaps_explain(struct host_gaps *gaps, const struct stacks *stacks, struct trace_figures *figures);
