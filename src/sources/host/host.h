/* The host beside the GPUs: the node's load, who the GPU processes are, and the jobs that they belong to. */
#pragma once

#include "sources/source.h"

struct host;

/* Only allocates. config outlives the host. */
struct host *host_open(const struct source_config *config);
/*
 * Takes a snapshot that has its GPUs, and its processes as their drivers know them. Completes the processes, and adds
 * the host's name, the node's metrics, jobs, members, RDMA ports and the status of SOURCE_NAME_HOST. Rates are
 * unknown in the first call. It runs on a worker thread, and may block.
 */
void host_annotate(struct host *host, struct snapshot *snapshot, struct pulse *pulse);
void host_close(struct host *host);
