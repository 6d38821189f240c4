/* What seldom changes about a process, and so is seldom read: its command, user, affinity and cgroups. */
#pragma once

#include "sources/command.h"
#include "sources/host/cpu_set.h"
#include "sources/host/owner.h"
#include "sources/host/procfs.h"
#include "sources/host/reader.h"

enum { NAMESPACE_SIZE = JOB_ID_SIZE + 8 };

/* The freezer is where Slurm keeps its processes when it sets no limits. */
enum controller { CONTROLLER_UNIFIED, CONTROLLER_CPU, CONTROLLER_MEMORY, CONTROLLER_FREEZER, CONTROLLER_COUNT };
enum { MEASURED_CONTROLLERS = CONTROLLER_FREEZER };

struct process;

struct identity {
    char *command;
    char name[COMM_SIZE];
    bool has_arguments; /* else both of those are the kernel's short name for it */
    enum role role;
    double uid, swap_bytes, rss_bytes;
    struct cpu_set cpus;
    int memory_node;                             /* the only one that it may allocate on, or -1 */
    char *cgroups;                               /* the text of /proc/PID/cgroup */
    char *cgroup;                                /* the path to show */
    struct cgroup *groups[MEASURED_CONTROLLERS]; /* kept by cgroups.h, which last did so in groups_tick, or 0 */
    unsigned groups_tick;
    struct owner owner;
    char network_namespace[NAMESPACE_SIZE], mount_namespace[NAMESPACE_SIZE]; /* filled in by surroundings.h */
    double read_at, command_read_at;
    bool ran_since, command_ran_since;
};

/* At first sight, and after an exec. */
void identity_read_anew(struct process *process, struct reader *reader);
/* In each tick: reads again whatever has grown old. */
void identity_keep_fresh(struct process *process, struct reader *reader);
/* Reads it again, unless it is younger than max_age seconds. */
void identity_freshen(struct process *process, struct reader *reader, double max_age);
void identity_free(struct identity *identity);
