/* The last guard against a driver or a file that answers with nonsense: what no machine could read becomes unknown. */
#pragma once

#include "model/snapshot.h"

/* The most that each metric can be. */
struct sanity {
    float gpu[GPU_METRIC_COUNT], proc[PROC_METRIC_COUNT], job[JOB_METRIC_COUNT], node[NODE_METRIC_COUNT],
        port[PORT_METRIC_COUNT];
};

void sanity_init(struct sanity *sanity);
void sanity_enforce(const struct sanity *sanity, struct snapshot *snapshot);
