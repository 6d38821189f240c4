/* CPU quotas and memory limits, on a process's cgroup or any ancestor. A cgroup that jobs share is read once. */
#pragma once

#include "sources/host/process.h"

/* Starts zeroed. */
struct cgroups {
    const char *own; /* the text of gpuwhy's /proc/PID/cgroup, or NULL */
    /* Where each version 1 hierarchy and the version 2 one are; NULL for those that this machine lacks. */
    const char *mounts[CONTROLLER_COUNT];
    struct cgroup **known;
    size_t count;
};

void cgroups_find_mounts(struct cgroups *cgroups, const char *root);
/*
 * Sets a job's quota, throttling, memory limit, pressure and refaults from one of its processes, unless those already
 * set bind harder. Returns the path of the cgroup whose quota it set, or NULL.
 */
const char *cgroups_measure(struct cgroups *cgroups, struct reader *reader, struct process *process, double *value);
/* The share of time that some thread in an owned process's cgroup waited for storage, or NaN. Measure it first. */
double cgroups_io_stall_pct(struct cgroups *cgroups, struct reader *reader, struct process *process);
/* Appends the pids in a cgroup and below it, from the first hierarchy that has any. */
void cgroups_list_pids(const struct cgroups *cgroups, struct reader *reader, const char *path, int **pids,
                       size_t *count);
/* Forgets the cgroups that were not measured in this tick. */
void cgroups_prune(struct cgroups *cgroups, struct reader *reader);
void cgroups_free(struct cgroups *cgroups, struct reader *reader);
