/* The counters' instances summed for one adapter, as Task Manager sums them. */
#pragma once

#include "model/snapshot.h"
#include "sources/windows/counters.h"

/* Everything in it is NaN when unknown. */
struct use {
    double busiest_pct, kind_pct[KIND_COUNT];
    double dedicated_bytes, shared_bytes;
};

struct client {
    int pid;
    struct use use;
    double lean; /* its compute work less its drawing and video, over all collections */
};

struct usage {
    struct use whole;
    struct client *clients; /* by pid */
    size_t count;
};

/* Replaces what usage held, which at first is zeroes. */
void usage_sum(struct usage *usage, const struct counters *counters, uint64_t luid);
/* Into out->gpus[0], whose totals must be there, and as its processes. */
void usage_write(const struct usage *usage, struct snapshot *out);
void usage_free(struct usage *usage);
