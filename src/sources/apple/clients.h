/* The processes that use an accelerator, from the user clients that hang below it in the registry. */
#pragma once

#include "model/snapshot.h"
#include "sources/apple/frameworks.h"
#include "sources/pulse.h"

struct apple_client {
    uint64_t id; /* in the registry, where ids only grow */
    int pid;
    enum proc_kind kind;
    bool has_usage;
    double total_ns, gained_ns;
};

/* Starts zeroed. */
struct apple_clients {
    struct apple_client *all;
    size_t count;
    uint64_t newest_id;
    bool missed_some;
    double walked_at; /* 0 unless the previous walk succeeded */
};

/* Adds the processes, the busiest first; where their use cannot be told, says so in the GPU's detail. */
void apple_clients_read(struct apple_clients *clients, const struct frameworks *api, io_object accelerator,
                        struct snapshot *out, struct pulse *pulse);
void apple_clients_free(struct apple_clients *clients);
