/* A card's usage in the model's terms. */
#pragma once

#include "model/snapshot.h"
#include "sources/drm/usage.h"

struct process_summary {
    int pid;
    enum proc_kind kind;
    double value[PROC_METRIC_COUNT];
};

struct summary {
    double util, encoder, decoder; /* the sums over the clients that can be seen, in percent */
    double vram_mb, shared_mb;
    bool has_rocm; /* whose work the sums leave out */
    struct process_summary *processes;
    size_t count;
};

/* Replaces what it held. Zero it first, and free its processes last. */
void summary_fill(struct summary *summary, const struct card_usage *usage);
/* Keeps the processes and makes every figure unknown, for a tick in which the clients were not read. */
void summary_blank(struct summary *summary);
void summary_add_processes(const struct summary *summary, struct snapshot *out);
