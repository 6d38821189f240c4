/* What each node does for a job that may span several. */
#pragma once

#include "model/fleet.h"

/* One node's part of a job. */
struct part {
    char job[JOB_ID_SIZE]; /* the same on every node */
    struct fleet_node *node;
    const struct job *local;   /* the first of its jobs there */
    const struct gpu *slowest; /* by clock */
    struct gpu_set gpus;
    bool in_step; /* its nodes surely work in step, unlike a server's replicas */
    bool lags;    /* it is one of a few whose clock is far below the rest's */
    double count, load, power, memory, clock;
    double peak_load, peak_power; /* its GPUs' mean, at the look where that was highest */
};

/* Appends one for each such job on a node that has a report. */
void add_parts(struct part **parts, size_t *count, struct fleet_node *node);
