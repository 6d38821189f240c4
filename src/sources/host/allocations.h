/* The GPUs that Slurm or Kubernetes gave to a job, which may not be using them. */
#pragma once

#include "model/snapshot.h"

struct host;

/* Starts zeroed. */
struct allocations {
    struct allocation *held;
    size_t count;
    size_t gpu_count; /* when they were listed */
    double due;
};

/* Lists the allocations every few seconds. In each tick, seeds the jobs that hold one and sets their allocated GPUs. */
void allocations_seed(struct host *host, const struct snapshot *snapshot);
void allocations_free(struct allocations *allocations);
