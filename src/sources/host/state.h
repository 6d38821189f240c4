/* All that the host source keeps between ticks. */
#pragma once

#include "sources/host/allocations.h"
#include "sources/host/census.h"
#include "sources/host/jobs.h"
#include "sources/host/node.h"
#include "sources/host/peer_path.h"
#include "sources/host/ports.h"
#include "sources/host/surroundings.h"
#include "sources/host/users.h"

struct host {
    struct reader reader;
    struct node node;
    struct users users;
    struct process_table processes;
    struct job_table jobs;
    struct cgroups cgroups;
    struct surroundings surroundings;
    struct allocations allocations;
    struct census census;
    struct ports ports;
    struct peer_path peer_path;
    char *own_cgroups;
    bool rival_missing;    /* a job waits for CPUs, and nothing that is followed takes them */
    bool in_pid_namespace; /* so a driver's pid may be another namespace's */
    bool sees_whole_host;
};
